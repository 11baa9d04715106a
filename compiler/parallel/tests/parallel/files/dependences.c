// Accesses that meet, accesses that do not, and the guards in between.
#include <string.h>

void recurrence(int n, int *a) {
    for (int i = 1; i < n; i++) a[i] = a[i - 1] + 1; // sequential: iteration i = 2 reads the same element
}

void read_ahead(int n, int *a) {
    for (int i = 0; i < n; i++) a[i] = a[i + 64]; // sequential: write the results to a second array
}

void one_element(int n, int *a) {
    for (int i = 0; i < n; i++) a[i] = a[i] * a[n / 2]; // sequential
}

void compacting(int n, int *a) {
    for (int i = 0; i < n; i++) a[i] = a[32 * i]; // sequential
}

// run: distance 8 8 i32[16] => 1
// run: distance 8 7 i32[16] => none
// run: distance 8 0 i32[16] => 1
void distance(int n, int k, int *a) {
    for (int i = 0; i < n; i++) a[i + k] = a[i] + 1; // parallel: `n <= k`
}

// run: copy 8 i32[16] i32[8] => 1
// run: copy 8 i32[16] @1+32 => 1
// run: copy 8 i32[16] @1+28 => none
// run: copy 9 i32[16] i32[8] => none
void copy(int n, const int *from, int *to) {
    for (int i = 0; i < n; i++) to[i] = from[i] + 1; // parallel: `to` does not overlap `from`
}

// run: pitched 4 5 5 i32[20] => 2
// run: pitched 4 5 4 i32[20] => none
void pitched(int h, int w, int pitch, int *a) {
    for (int y = 0; y < h; y++) // parallel: `w <= pitch`
        for (int x = 0; x < w; x++) a[y * pitch + x] = a[y * pitch + x] * a[y * pitch + x] + y; // parallel
}

// run: padded 4 5 i32[42] => 2
void padded(int h, int w, int *a) {
    for (int y = 1; y <= h; y++) // parallel
        for (int x = 1; x <= w; x++) a[y * (w + 2) + x] = a[y * (w + 2)] + a[(y + 1) * (w + 2) - 1]; // parallel
}

void wraps_into_the_row_above(int h, int w, int a[h][w]) {
    for (int y = 1; y < h; y++) // sequential
        for (int x = 0; x < w; x++) a[y][x] = a[y][x - 1]; // sequential
}

void transposes_in_place(int h, int w, int *a) {
    for (int y = 0; y < h; y++) // sequential
        for (int x = 0; x < w; x++) a[y * w + x] = a[x * h + y];
}

// run: fixed_rows 5 6 i32[100] => 2
// run: fixed_rows 3 21 i32[100] => none
void fixed_rows(int n, int m, int a[][20]) {
    for (int i = 0; i < n; i++) // parallel: `m <= 20`
        for (int j = 0; j < m; j++) a[i][j] = a[i][j] * a[i][j] + i;
}

// run: mirrored 6 i32[36] => 2
void mirrored(int n, int a[n][n]) {
    for (int i = 0; i < n; i++) // parallel
        for (int j = i + 1; j < n; j++) { // parallel
            int t = a[i][j];
            a[i][j] = a[j][i], a[j][i] = t;
        }
}

// run: two_planes 3 4 12 0 i32[24] => 2
// run: two_planes 3 4 11 0 i32[24] => 3x1
// run: two_planes 3 4 2 0 i32[24] => none
// run: two_planes 3 4 5 5 i32[24] => 2
void two_planes(int h, int w, int to, int from, int *a) {
    for (int y = 0; y < h; y++) // parallel
        for (int x = 0; x < w; x++) a[to + y * w + x] = a[from + y * w + x];
}

// run: flattened 3 4 i32[12] i32[12] => 1
void flattened(int h, int w, int *a, int *t) {
    for (int i = 0; i < h * w; i++) { // parallel
        int y = i / w, x = i % w;
        t[x * h + y] = a[y * w + x];
        a[y * w + x] = y;
    }
}

// run: red_black 6 6 i32[36] => 2x2
void red_black(int h, int w, int a[h][w]) {
    for (int colour = 0; colour < 2; colour++) // sequential
        for (int y = 1; y < h - 1; y++) // parallel
            for (int x = 1 + (y + colour) % 2; x < w - 1; x += 2) // parallel
                a[y][x] = a[y - 1][x] + a[y + 1][x] + a[y][x - 1] + a[y][x + 1];
}

// run: eliminate 5 i32[25] => 4x2
void eliminate(int n, int a[n][n]) {
    for (int k = 0; k < n; k++) // sequential
        for (int i = 0; i < n; i++) // parallel
            if (i != k)
                for (int j = k + 1; j < n; j++) a[i][j] -= a[i][k] * a[k][j]; // parallel
}

// Row and column `k` are launched alone, between the others.
// run: shortest_paths 3 i32[9] => 17x2
void shortest_paths(int n, int d[n][n]) {
    for (int k = 0; k < n; k++) // sequential
        for (int i = 0; i < n; i++) // sequential
            for (int j = 0; j < n; j++) d[i][j] = d[i][k] + d[k][j]; // sequential
}

// run: tiled 20 i32[20] => 2
void tiled(int n, int *a) {
    for (int t = 0; t < n; t += 8) // parallel
        for (int i = t; i < (t + 8 < n ? t + 8 : n); i++) a[i] = i; // parallel
}

// run: rows_by_memcpy 4 5 i32[20] i32[20] => 1
void rows_by_memcpy(int h, int w, int *to, const int *from) {
    for (int y = 0; y < h; y++) memcpy(to + y * w, from + (h - 1 - y) * w, w * sizeof(int)); // parallel
}

void overlapping_widths(int n, char *a) {
    for (int i = 0; i < n; i++) memcpy(a + 2 * i, &i, 4); // sequential: write the same element
}

// run: either_array 8 i32[8] i32[8] i32[8] => 1
void either_array(int n, const int *x, int *low, int *high) {
    for (int i = 0; i < n; i++) (x[i] < 0 ? low : high)[i] = x[i]; // parallel
}

// run: gather 8 i32[8]:0..7 i32[8] i32[8] => 1
// run: gather 8 i32[8]:0..7 i32[16] @2+32 => none
void gather(int n, const int *at, const int *a, int *out) {
    for (int i = 0; i < n; i++) out[i] = a[at[i]]; // parallel
}

void gather_in_place(int n, const int *at, int *a) {
    for (int i = 0; i < n; i++) a[i] = a[at[i]]; // sequential: cannot tell where this index points
}

// run: own_column 4 5 i32[4]:0..3 i32[20] => 1
void own_column(int h, int w, const int *row, int a[h][w]) {
    for (int x = 0; x < w; x++) // parallel
        for (int y = 0; y < h; y++) a[row[y]][x] = y; // sequential
}

void rows_by_pointer(int n, int **rows) {
    for (int i = 0; i < n; i++) rows[i][0] = i; // sequential: a pointer from memory
}

int unknown(int);

void calls(int n, int *a) {
    for (int i = 0; i < n; i++) a[i] = unknown(i); // sequential: it calls `unknown`
}

void device_register(int n, volatile int *a) {
    for (int i = 0; i < n; i++) a[i] = 0; // sequential: volatile
}

// run: over_one_element 9 4 i32[9] => 3x1
// run: over_one_element 9 0 i32[9] => 2x1
// run: over_one_element 9 9 i32[10] => 1
void over_one_element(int n, int k, int *a) {
    for (int i = 0; i < n; i++) a[i] -= a[k];
}

// run: over_two_elements 9 i32[9] => none
void over_two_elements(int n, int *a) {
    for (int i = 0; i < n; i++) a[i] -= a[1] + a[n - 2]; // sequential
}

// run: strided 5 3 i32[15] => 1
// run: strided 5 0 i32[15] => none
void strided(int n, int step, int *a) {
    for (int i = 0; i < n; i++) a[i * step] += i; // parallel: `step > 0`
}

// run: rotated 9 4 i32[9] i32[9] => 1
void rotated(int n, int k, const int *a, int *b) {
    for (int i = 0; i < n; i++) b[(i + k) % n] = a[i]; // parallel
    for (int i = 0; i <= n; i++) b[(i + k) % n] = b[0]; // sequential
}

// run: tiled_transpose 20 i32[400] i32[400] => 3
void tiled_transpose(int n, const int a[n][n], int b[n][n]) {
    for (int y = 0; y < n; y += 16) // parallel
        for (int x = 0; x < n; x += 16) // parallel
            for (int i = y; i < (y + 16 < n ? y + 16 : n); i++)
                for (int j = x; j < x + 16 && j < n; j++) b[j][i] = a[i][j];
}

// run: joined_bits 9 i32[144] => 2
void joined_bits(int n, int *a) {
    for (int y = 0; y < 2 * n; y += 2) // parallel
        for (int x = 0; x < 16; x++) a[y / 2 << 4 | x] += y; // parallel
}

void clashing_bits(int n, int *a) {
    for (int y = 0; y < n; y++) // sequential
        for (int x = 0; x < 17; x++) a[y << 4 | x] = y; // sequential
}

// Sizes that are constants prove as much as those that are not.
// run: fixed_paths i32[400] => 170x2
void fixed_paths(int d[20][20]) {
    for (int k = 0; k < 20; k++)
        for (int i = 0; i < 20; i++) // sequential
            for (int j = 0; j < 20; j++) d[i][j] = d[i][k] ^ d[k][j]; // sequential
}

void fixed_factors(int a[100][100]) {
    for (int i = 0; i < 100; i++) // parallel
        for (int j = 0; j < i; j++) // sequential
            for (int k = 0; k < j; k++) a[i][j] -= a[i][k] * a[k][j]; // reduction
}

// run: shrinking_rows 6 i32[40] => 4x2
void shrinking_rows(int n, int *a) {
    for (int step = 0; step < 4; step++)
        for (int y = 0; y < n - 1; y++) // parallel
            for (int x = 0; x < n - step; x++) a[step + y * (n - step) + x] = y - step;
}
