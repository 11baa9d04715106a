// Meets foreign code in every way that it can, and prints what the system's compiler would have it print.
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 40000, THREADS = 3 };

void fill(int n, float *a), step(int n, float *a), poke(int i, float value);
float peek(int i), call_back(void (*function)(int, float *), int n);
char *enlarge(char *text, size_t size);

float *hidden;
static jmp_buf escape;

static int descending(const void *a, const void *b) { return *(const float *)b - *(const float *)a; }
static void at_exit(void) { printf("at exit %g\n", hidden[1]); }

static void leap(int n) {
    float scratch[n], small[64];
    fill(n, scratch), fill(64, small);
    longjmp(escape, 1 + (int)(scratch[n - 1] + small[5]));
}

static void jumps(int seed) {
    long a = seed * 3L, b = seed * 5L, c = seed * 7L, d = seed * 11L, e = seed * 13L, f = seed * 17L;
    volatile int tries = 0;
    int code = setjmp(escape);
    if (++tries < 3) {
        long g = peek(0), h = peek(1), i = peek(2), j = peek(3), k = peek(4), l = peek(5), m = peek(6);
        leap(100 + g + h + i + j + k + l + m);
    }
    printf("jumps %d %d %ld\n", tries, code, a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f);
}

// Each thread has one column, so their arrays are interleaved.
static void *work(void *argument) {
    float *column = argument;
    for (int round = 0; round < 4; round++) {
        for (int i = 0; i < N / THREADS; i++) column[i * THREADS] += 2;
        for (int i = 1; i < N / THREADS; i++) column[i * THREADS] += column[(i - 1) * THREADS] > 4;
    }
    return NULL;
}

static double total(void) {
    double sum = 0;
    for (int i = 0; i < N; i++) sum += hidden[i];
    return sum;
}

int main(int argc, char **argv) {
    if (posix_memalign((void **)&hidden, 64, N * sizeof *hidden)) return 1;
    atexit(at_exit);
    fill(N, hidden);
    printf("peek %g\n", peek(N - 1));
    step(N, hidden), poke(5, 100), step(N, hidden);
    printf("poke %g\n", hidden[5]);
    printf("callback %g\n", call_back(step, N));
    step(N, hidden), qsort(hidden, N, sizeof *hidden, descending);
    printf("sorted %g %g\n", hidden[0], hidden[N - 1]);

    // The same address now has a larger object.
    char *text = enlarge(calloc(4, 1), 20);
    for (int i = 0; i < 19; i++) text[i] = 'a' + i * argc;
    printf("%.19s\n", text);
    free(text);

    step(N, hidden);
    printf("errno %d\n", fopen("/no/such/file", "r") ? 0 : errno == ENOENT);
    fill(N, hidden), jumps(argc);

    fflush(stdout);
    if (fork() == 0) {
        step(N, hidden);
        printf("child %g\n", total());
        exit(0);
    }
    wait(NULL);

    pthread_t threads[THREADS];
    for (int t = 0; t < THREADS; t++) pthread_create(&threads[t], NULL, work, hidden + t);
    for (int t = 0; t < THREADS; t++) pthread_join(threads[t], NULL);
    printf("threads %g\n", total());
    step(N, hidden);
    exit(0);
}
