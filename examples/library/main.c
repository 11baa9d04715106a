// Calls the library made from blas.c: as plain C, and then with arrays that stay on the device.
#include <stdio.h>
#include <stdlib.h>

#include "blas.h"

enum { N = 10000 };
static float x[N], y[N];

static void check(kc_status status) {
    if (status != KC_OK) {
        fprintf(stderr, "%s\n", kc_last_error());
        exit(1);
    }
}

int main(void) {
    for (int i = 0; i < N; i++) x[i] = y[i] = 1;
    axpy(N, 2, x, y);
    printf("plain: %g\n", total(N, y));
    axpy(N - 1, 1, y, y + 1);
    printf("overlapping: %g\n", y[N - 1]);

    kc_context *context;
    kc_buffer *ones, *sums;
    check(kc_context_open(NULL, &context));
    check(kc_buffer_create(context, sizeof x, &ones));
    check(kc_buffer_create(context, sizeof y, &sums));
    check(kc_buffer_write(context, ones, 0, x, sizeof x));
    for (int step = 0; step < 100; step++) check(axpy_kc(context, N, 0.5f, ones, sums));
    double sum;
    check(total_kc(context, N, sums, &sum));
    check(kc_buffer_read(context, sums, 0, y, sizeof y));
    printf("resident: %g, each %g\n", sum, y[N - 1]);

    if (axpy_kc(context, N + 1, 1, ones, sums) == KC_FAULT) puts(kc_last_error());
    kc_context_close(context);
}
