// For the system's compiler: it touches arrays without asking.
#include <stdlib.h>

extern float *hidden;

float peek(int i) { return hidden[i]; }
void poke(int i, float value) { hidden[i] = value; }

float call_back(void (*function)(int, float *), int n) {
    function(n, hidden);
    return hidden[0];
}

char *enlarge(char *text, size_t size) { return realloc(text, size); }
