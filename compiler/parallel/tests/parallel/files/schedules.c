// Which launches a nest becomes.

// run: product_ikj 3 4 5 i32[15] i32[20] i32[12] => 2
// run: product_ikj 3 4 0 i32[1] i32[1] i32[12] => 2
void product_ikj(int n, int m, int p, const int a[n][p], const int b[p][m], int c[n][m]) {
    for (int i = 0; i < n; i++) { // parallel
        for (int j = 0; j < m; j++) c[i][j] *= 2;
        for (int k = 0; k < p; k++) // reduction
            for (int j = 0; j < m; j++) c[i][j] += a[i][k] * b[k][j];
    }
}

// run: triangular 5 3 i32[15] i32[25] => 2
void triangular(int n, int p, const int a[n][p], int c[n][n]) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++) c[i][j] *= 2;
        for (int k = 0; k < p; k++)
            for (int j = 0; j <= i; j++) c[i][j] += a[i][k] * a[j][k];
    }
}

// run: with_a_diagonal 5 i32[25] => 2
void with_a_diagonal(int n, int c[n][n]) {
    for (int i = 0; i < n; i++) {
        c[i][i] = 1;
        for (int j = i + 1; j < n; j++) c[i][j] = c[j][i] = i + j;
    }
}

// run: down_the_columns 5 6 i32[30] => 1
void down_the_columns(int h, int w, int a[h][w]) {
    for (int y = 1; y < h; y++) // sequential
        for (int x = 0; x < w; x++) a[y][x] += a[y - 1][x]; // parallel
}

// run: time_steps 3 8 i32[8] i32[8] => 6x1
void time_steps(int steps, int n, int *a, int *b) {
    for (int t = 0; t < steps; t++) { // sequential
        for (int i = 1; i < n - 1; i++) b[i] = a[i - 1] + a[i + 1];
        for (int i = 1; i < n - 1; i++) a[i] = b[i];
    }
}

// run: swapped_buffers 3 8 i32[8] i32[8] => 3x1
void swapped_buffers(int steps, int n, int *a, int *b) {
    for (int t = 0; t < steps; t++) { // sequential
        for (int i = 1; i < n - 1; i++) b[i] = a[i - 1] + a[i + 1];
        int *old = a;
        a = b, b = old;
    }
}

// run: channels_in_time 2 1500 i32[4500] i32[4500] => 4x1
void channels_in_time(int steps, int n, int a[n][3], int b[n][3]) {
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int c = 0; c < 3; c++) b[i][c] = a[i - 1][c] + a[i + 1][c];
        for (int i = 1; i < n - 1; i++)
            for (int c = 0; c < 3; c++) a[i][c] = b[i][c];
    }
}

// run: fused 3 4 i32[12] i32[12] => 2
int fused(int h, int w, int a[h][w], int b[h][w]) {
    int sum = 0;
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) b[y][x] = a[y][x] * a[y][x];
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) a[y][x] = b[y][x] - 1;
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) sum += a[y][x];
    return sum;
}

// run: partly_fused 8 i32[8] i32[8] i32[8] => 2x1
void partly_fused(int n, int *a, int *b, int *c) {
    for (int i = 0; i < n; i++) b[i] = a[i] + 1;
    for (int i = 0; i < n; i++) a[i] = b[i] * 2;
    for (int i = 0; i < n; i++) c[i] = a[n - 1 - i];
}

// run: distributed 4 5 i32[20] i32[4] i32[5] => 2x1
void distributed(int h, int w, const int a[h][w], int *rows, int *columns) {
    for (int y = 0; y < h; y++) { // reduction
        rows[y] = 0;
        for (int x = 0; x < w; x++) rows[y] += a[y][x];
        for (int x = 0; x < w; x++) columns[x] += a[y][x] * rows[y];
    }
}

// run: one_after_the_other 8 i32[8] i32[8] => 2x1
void one_after_the_other(int n, int *a, int *b) {
    for (int i = 1; i < n; i++) { // sequential
        a[i] = i * i;
        b[i] = a[i - 1];
    }
}

// run: the_other_before_the_one 8 i32[8] i32[8] => 2x1
void the_other_before_the_one(int n, int *a, int *b) {
    for (int i = 1; i < n; i++) { // sequential
        b[i] = a[i - 1];
        a[i] = i * i;
    }
}

// run: collapsed 2 3 2 3 2 i32[72] => 3
void collapsed(int p, int q, int r, int s, int t, int a[p][q][r][s][t]) {
    for (int i = 0; i < p; i++)
        for (int j = 0; j < q; j++)
            for (int k = 0; k < r; k++)
                for (int l = 0; l < s; l++)
                    for (int m = 0; m < t; m++) a[i][j][k][l][m] += i - j + k * l - m;
}

// run: colours 3 4 i8[36] => 2
void colours(int h, int w, char a[h][w][3]) {
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++)
            for (int c = 0; c < 3; c++) a[y][x][c] += c;
}

// run: normalised_rows 3 4 i32[12] i32[12] => 1
void normalised_rows(int h, int w, const int a[h][w], int out[h][w]) {
    for (int y = 0; y < h; y++) {
        int sum = 0;
        for (int x = 0; x < w; x++) sum += a[y][x];
        for (int x = 0; x < w; x++) out[y][x] = a[y][x] - sum;
    }
}

// With few batches, each time step is launched instead.
// run: batches 9 2 4 i32[36] i32[36] => 1
// run: batches 1 2 12 i32[12] i32[12] => 1
// run: batches 1 2 900 i32[900] i32[900] => 4x1
void batches(int count, int steps, int n, int a[count][n], int b[count][n]) {
    for (int k = 0; k < count; k++)
        for (int t = 0; t < steps; t++) {
            for (int i = 1; i < n - 1; i++) b[k][i] = a[k][i - 1] + a[k][i + 1];
            for (int i = 1; i < n - 1; i++) a[k][i] = b[k][i];
        }
}

// Large copies and fills between launches are launched too, unless they overlap.
// run: in_bulk 8192 0 i32[8200] i32[8200] => 3x1
// run: in_bulk 8192 1 i32[8200] i32[8200] => 3x1
// run: in_bulk 8192 1 i32[8200] @2+0 => 2x1
// run: in_bulk 100 0 i32[101] i32[101] => 1
void in_bulk(int n, int shift, int *a, int *b) {
    __builtin_memset(b, 0x81, n * sizeof *b);
    for (int i = 0; i < 9; i++) b[i] += i;
    __builtin_memmove(a + shift, b, n * sizeof *a);
}
