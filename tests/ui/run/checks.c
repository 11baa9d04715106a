// kc: run FILE --entry gather at=[0,3] a=[1,2,3] --device cpu => E0800
// kc: run FILE --entry ratio a=[4,0] --device cpu => E0801
// kc: run FILE --entry positive n=-1 --device cpu => E0802
// kc: run FILE --entry square a=[300] -C half=half --device cpu => E0803
// kc: run FILE --entry elsewhere --device cpu => E0730
#include <assert.h>

void gather(int n, const int at[n], int m, const float a[m], float out[n]) {
    for (int i = 0; i < n; i++) out[i] = a[at[i]];
}

void ratio(int n, int a[n]) {
    for (int i = 0; i < n; i++) a[i] = 100 / a[i];
}

void positive(int n) { assert(n > 0); }

void square(int n, float a[n]) {
    for (int i = 0; i < n; i++) a[i] *= a[i];
}

int defined_in_another_file(void);
int elsewhere(void) { return defined_in_another_file(); }
