// Scalars and scratch arrays that each iteration may have to itself.

// run: last_values 4 5 i32[20] => 1
int last_values(int h, int w, int a[h][w]) {
    int y, x = -1, t = 0;
    for (y = 0; y < h; y++) // parallel
        for (x = 0; x < w; x++) a[y][x] = t = a[y][x] + 1;
    return t + 100 * x + 10000 * y;
}

void set_sometimes(int n, const int *x, int *out) {
    int t = 0;
    for (int i = 0; i < n; i++) { // sequential: needs the `t` that the one before left
        if (x[i]) t = x[i];
        out[i] = t;
    }
}

void set_afterwards(int n, int *out) {
    for (int i = 0, t = 9; i < n; i++) out[i] = t, t = i; // sequential
}

int shared;

// run: global_temporary 6 i32[6] i32[6] => 1
void global_temporary(int n, const int *x, int *out) {
    for (int i = 0; i < n; i++) { // parallel: `shared` keeps its last value
        shared = x[i] * 2;
        out[i] = shared;
        out[i] += shared;
    }
}

// run: window 6 i32[14] i32[6] => 1
void window(int n, const int *x, int *out) {
    int v[8];
    for (int i = 0; i < n; i++) { // parallel: each has its own `v`
        for (int j = 0; j < 8; j++) v[j] = x[i + j];
        out[i] = v[x[i] & 7];
    }
}

// run: window_kept 6 i32[14] i32[6] => 1
int window_kept(int n, const int *x, int *out) {
    int v[8] = {0};
    for (int i = 0; i < n; i++) { // parallel: each has its own `v`
        for (int j = 0; j < 8; j++) v[j] = x[i + j];
        out[i] = v[x[i] & 7];
    }
    return v[n];
}

void window_with_a_gap(int n, const int *x, int *out) {
    int v[8] = {0};
    for (int i = 0; i < n; i++) { // sequential
        for (int j = 0; j < 7; j++) v[j] = x[i + j];
        out[i] = v[x[i] & 7];
        v[7] = i;
    }
}

// run: caller_scratch 3 4 5 i32[60] i32[6] => 2
void caller_scratch(int h, int w, int n, int a[h][w][n], int *scratch) {
    for (int y = 0; y < h; y++) // parallel: each has its own `scratch`
        for (int x = 0; x < w; x++) { // parallel
            for (int i = 0; i < n; i++) scratch[i] = a[y][x][i] * 2;
            for (int i = 0; i < n; i++) a[y][x][i] = scratch[n - 1 - i];
        }
}

// run: running_scratch 4 5 i32[20] i32[5] => 1
void running_scratch(int h, int w, int a[h][w], int *sums) {
    for (int y = 0; y < h; y++) { // parallel: each has its own `sums`
        sums[0] = a[y][0];
        for (int x = 1; x < w; x++) sums[x] = sums[x - 1] + a[y][x]; // sequential
        for (int x = 0; x < w; x++) a[y][x] = sums[w - 1 - x];
    }
}

// run: declared_inside 4 5 i32[20] => 1
void declared_inside(int h, int w, int a[h][w]) {
    for (int y = 0; y < h; y++) { // parallel
        int row[w];
        for (int x = 0; x < w; x++) row[x] = a[y][x];
        for (int x = 0; x < w; x++) a[y][x] = row[w - 1 - x];
    }
}

// run: own_histogram 4 9 i32[36]:0..3 i32[4] => 1
void own_histogram(int h, int w, const int a[h][w], int *out) {
    for (int y = 0; y < h; y++) { // parallel
        int bins[4] = {0};
        for (int x = 0; x < w; x++) bins[a[y][x]]++; // reduction
        out[y] = bins[y];
    }
}

void shrinking_scratch(int n, int *out, int *scratch) {
    for (int i = 0; i < n; i++) { // sequential
        for (int j = i; j < n; j++) scratch[j] = i + j;
        out[i] = scratch[0];
    }
}
