// An interpreter: a switch in a loop, and calls.
#include <stdio.h>

enum { PUSH, LOAD, ADD, SUBTRACT, LESS, BRANCH, CALL, RETURN };

struct machine {
    const signed char *code;
    long stack[256], *top;
};

static long run(struct machine *machine, long argument) {
    for (const signed char *next = machine->code;;) {
        long *top = machine->top;
        switch (*next++) {
        case PUSH: *machine->top++ = *next++; break;
        case LOAD: *machine->top++ = argument; break;
        case ADD: top[-2] += *--machine->top; break;
        case SUBTRACT: top[-2] -= *--machine->top; break;
        case LESS: top[-2] = top[-2] < *--machine->top; break;
        case BRANCH: next += 1 + (*--machine->top ? *next : 0); break;
        case CALL: top[-1] = run(machine, top[-1]); break;
        case RETURN: return *--machine->top;
        }
    }
}

int main(void) {
    static const signed char fibonacci[] = {
        LOAD, PUSH, 2, LESS, BRANCH, 12, LOAD, PUSH, 1, SUBTRACT, CALL,
        LOAD, PUSH, 2, SUBTRACT, CALL, ADD, RETURN, LOAD, RETURN,
    };
    struct machine machine = {fibonacci, {0}, machine.stack};
    printf("%ld\n", run(&machine, 31));
}
