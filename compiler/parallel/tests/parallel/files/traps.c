// Loops that resemble parallel ones.
#include <stdint.h>
#include <string.h>

void over_the_first(int n, float *a) {
    for (int i = 0; i < n; i++) a[i] /= a[0]; // sequential
}

void into_the_row_above(int n, int a[n][n]) {
    for (int i = 1; i < n; i++) // sequential
        for (int j = 0; j < n; j++) a[i][j] = a[i][j - 1] + 1; // sequential
}

void overrun(int a[21][20]) {
    for (int i = 0; i < 20; i++) // sequential
        for (int j = 0; j <= 20; j++) a[i][j] = a[i][j] * 2 + i; // parallel
}

void by_remainders(int n, int *a, int *b) {
    for (int i = 0; i < n; i++) a[i % 10] = b[i]; // sequential
    for (int i = 0; i < n; i++) a[(2 * i) % n] = b[i]; // sequential
    for (int i = 0; i <= n - 1; i++) a[i % (n - 1)] = b[i]; // sequential
}

void by_masks(int n, int *a, int *b) {
    for (int i = 0; i < n; i++) a[i & ~1] = b[i]; // sequential
    for (int i = 0; i < n - 1; i++) a[i ^ 1] = a[i]; // sequential
    for (int i = 0; i < n; i++) a[i < 5 ? 5 : i] = b[i]; // sequential
}

void wrapping_byte(int *a) {
    unsigned char c = 250;
    for (int i = 0; i < 300; i++) a[c++] = i; // sequential
}

void wrapping_product(int n, int *a) {
    for (unsigned i = 0; i < n; i++) a[(i * 0x40000000u) >> 24] = i; // sequential
}

void read_as_bytes(int n, int *a) {
    char *c = (char *)a;
    for (int i = 0; i < n; i++) a[i] = c[i] + 1; // sequential
}

void overlapping_words(int n, unsigned char *a) {
    for (int i = 0; i < n; i++) { int v = i * 1000003; memcpy(a + 3 * i, &v, 4); } // sequential
}

void skipping(int n, int *a) {
    for (int i = 0; i < n; i++) { if (a[i] > 50) i++; a[i] = 0; } // sequential
}

void partly_filled(int n, int *a) {
    int t[4] = {0};
    for (int i = 0; i < n; i++) { t[i & 3] = a[i]; a[i] = t[0] + t[1] + t[2] + t[3]; } // sequential
}

void sometimes_filled(int n, int m, int *a, int *t) {
    for (int i = 0; i < n; i++) { // sequential: declare it inside the loop
        for (int j = 0; j < m; j++) if (a[i] > j) t[j] = a[i];
        for (int j = 0; j < m; j++) a[i] += t[j];
    }
}

int records(int n, int *a) {
    int m = -200, c = 0;
    for (int i = 0; i < n; i++) if (a[i] > m) m = a[i], c++; // sequential
    return c;
}

int second_best(int n, int *a) {
    int m = -200, s = -200;
    for (int i = 0; i < n; i++) if (a[i] > m) s = m, m = a[i]; // sequential
    return s;
}

int saturating(int n, int *a) {
    int s = 0;
    for (int i = 0; i < n; i++) { s += a[i]; if (s > 300) s = 300; } // sequential
    return s;
}

void ranks(int n, uint8_t *a, int *h, int *o) {
    for (int i = 0; i < n; i++) o[i] = h[a[i]]++; // sequential
}

void not_histograms(int n, uint8_t *a, unsigned *h) {
    for (int i = 0; i < n; i++) { h[a[i]] += 3; h[a[i] / 2] *= 3; } // sequential
    for (int i = 0; i < n; i++) h[a[i]] = h[a[i]] * 2 + i; // sequential
    for (int i = 0; i < n; i++) h[a[i]] += h[0]; // sequential
    for (int i = 0; i < n; i++) h[a[i]] = i - h[a[i]]; // sequential
}

void through_a_union(int n, int *a) {
    union { int w[100]; short h[200]; } u = {0};
    for (int i = 0; i < n; i++) u.w[i] = u.h[i] + a[i]; // sequential
    memcpy(a, u.w, 400);
}

void transposed_in_place(int n, int a[n][n]) {
    for (int i = 0; i < n; i++) // sequential
        for (int j = 0; j < n; j++) a[i][j] = a[j][i] + 1; // parallel
}

void either_array(int n, int *a, int *b) {
    for (int i = 0; i < n; i++) { int *p = i & 1 ? a : b; p[i + 1] = a[i] + b[i]; } // sequential
}

void moved_down(int n, int *a) {
    for (int i = 0; i < n; i++) memmove(a + i, a + i + 1, 8); // sequential
}

void uneven_output(int n, int *a, int *b) {
    int k = 0;
    for (int i = 0; i < n; i++) { b[k++] = 1; if (a[i] > 0) b[k++] = 2; } // sequential: needs the `k`
}

void sums_in_the_array(int n, int *a) {
    for (int i = 1; i < n; i++) { a[0] += a[i]; a[i] = a[0]; } // sequential
    for (int i = 1; i < n; i++) a[0] += a[i]; // reduction
    for (int i = 0; i < n; i++) a[n - 1] += a[i]; // sequential
}

void at_a_distance(int n, int k, int *a) {
    for (int i = 0; i < n; i++) a[i + k] = a[i] + 1; // parallel: either `k == 0`,
}
