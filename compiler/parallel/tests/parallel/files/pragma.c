// `#pragma omp parallel for` vouches for what cannot be proved, and not for what is disproved.

// run: permute 4 i32[4]:2,0,3,1 i32[4] => 1
void permute(int n, const int *to, int *out) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) out[to[i]] = i; // parallel: vouches
}

// run: in_place 4 i32[4] @1+0 => 1
void in_place(int n, const int *from, int *to) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) to[i] = from[i] + 1; // parallel
}

// run: by_pointers 5 i32[5] i32[5] => 1
static void clear(int n, int w, int **rows) {
#pragma omp parallel for
    for (int y = 0; y < n; y++) // parallel: vouches
        for (int x = 0; x < w; x++) rows[y][x] = y;
}

void by_pointers(int w, int *a, int *b) { clear(2, w, (int *[]){a, b}); }

void shift(int n, int *a) {
#pragma omp parallel for
    for (int i = 1; i < n; i++) a[i] = a[i - 1]; // error: iteration i = 1 writes
}

void smooth(int n, float *a) {
    float t = 0;
#pragma omp parallel for
    for (int i = 0; i < n; i++) a[i] = t = t * 0.5f + a[i]; // error: `t`
}

// The condition may never hold twice.
void rarely(int n, const int *x, int *a) {
#pragma omp parallel for
    for (int i = 1; i < n; i++) // parallel: vouches
        if (x[i]) a[i] = a[i - 1];
}

// The inner loop is proved too, unless the arrays overlap.
// run: gathered_rows 3 4 i32[3]:0,1,2 i32[12] i32[12] => 2
// run: gathered_rows 3 4 i32[3]:0,1,2 i32[12] @3+0 => 1
void gathered_rows(int h, int w, const int *row, const int *from, int *to) {
#pragma omp parallel for
    for (int y = 0; y < h; y++) // parallel
        for (int x = 0; x < w; x++) to[y * w + x] = from[row[y] * w + x] + 1;
}
