// Reductions give what the sequential loop gives: its ties, its signed zeros and its NaNs.
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

// run: several 20 i32[20] i64[6] => 1
void several(int n, const int *x, int64_t *out) {
    int low = 99, high = -99, count = 0, product = 1;
    uint8_t bytes = 3;
    int64_t rest = 5;
    for (int i = 0; i < n; i++) { // reduction: `rest` is a sum
        if (x[i] < low) low = x[i];
        high = high > x[i] ? high : x[i];
        if (x[i] > 0) count++, product *= x[i];
        bytes += x[i];
        rest -= x[i];
    }
    out[0] = low, out[1] = high, out[2] = count, out[3] = product, out[4] = bytes, out[5] = rest;
}

// run: brightest 20 i8[20]:0..255 => 1
int brightest(int n, const uint8_t *x) {
    uint8_t most = 0;
    for (int i = 0; i < n; i++) // reduction: `most` is a maximum
        if (x[i] > most) most = x[i];
    return most;
}

// run: zeros 6 f32[6]:-0.0 => 1
float zeros(int n, const float *x) {
    float sum = -0.0f;
    for (int i = 0; i < n; i++) sum += x[i]; // reduction
    return sum;
}

// run: logical 12 i32[12]:1..3 0 => 1
// run: logical 12 i32[12]:-1..1 1 => 1
// run: logical 12 i32[12]:-1..1 5 => none
int logical(int n, const int *x, int any) {
    bool all = true;
    int found = 0;
    for (int i = 0; i < n; i++) { // reduction
        any = any || x[i] == 0;
        all = all && x[i] > 0;
        if (x[i] < 0) found = 1;
    }
    return any + 2 * all + 4 * found;
}

// run: short_circuit 8 i32[8]:0 i32[8]:0 => 1
// run: short_circuit 8 i32[8]:0,1 i32[2]:0 => none
int short_circuit(int n, const int *a, const int *b) {
    int same = 1;
    for (int i = 0; i < n; i++) same = same && a[i] == b[i]; // reduction
    return same;
}

// run: first_least 30 i32[30]:0..3 => 1
int first_least(int n, const int *x) {
    int best = x[0], at = 0;
    for (int i = 1; i < n; i++) // reduction: `at` from its first place
        if (x[i] < best) best = x[i], at = i;
    return at;
}

// run: last_greatest 5 6 f32[30]:0..3 => 2
// run: last_greatest 2 4 f32[8]:nan,0,-0.0,nan,-1,-0.0,nan,-3 => 2
int last_greatest(int h, int w, const float a[h][w]) {
    float best = -INFINITY;
    int row = -1, column = -1;
    for (int y = 0; y < h; y++) // reduction: from its last place
        for (int x = 0; x < w; x++) {
            if (!(a[y][x] >= best)) continue;
            best = a[y][x], row = y, column = x;
        }
    return row * 100 + column + 10000 * !!signbit(best);
}

// run: by_index 30 i32[30]:0..3 => 1
int by_index(int n, const int *x) {
    int at = 0;
    for (int i = 1; i < n; i++) // reduction: `at` from its first place
        if (x[i] > x[at]) at = i;
    return at;
}

// run: masked 30 i32[30]:0..3 i32[30]:0..1 i32[30] => 1
int masked(int n, const int *x, const int *mask, const int *labels) {
    int best = 99, label = 0;
    for (int i = 0; i < n; i++) // reduction
        if (x[i] < best && mask[i]) best = x[i], label = labels[i];
    return best * 100 + label;
}

// run: skips_nan 6 f32[6]:3,nan,0,-0.0,nan,2 9f => 1
// run: skips_nan 6 f32[6] nanf => 1
float skips_nan(int n, const float *x, float least) {
    for (int i = 0; i < n; i++) least = x[i] < least ? x[i] : least; // reduction
    return least;
}

// run: takes_nan 6 f32[6]:3,-0.0,1,0,4,2 => 1
// run: takes_nan 6 f32[6]:-3,nan,5,4,7,6 => 1
float takes_nan(int n, const float *x) {
    float least = 9;
    for (int i = 0; i < n; i++) least = least < x[i] ? least : x[i]; // reduction
    return least;
}

float takes_nan_and_writes(int n, float *x) {
    float least = 9;
    for (int i = 0; i < n; i++) { // sequential: a NaN would restart
        least = least < x[i] ? least : x[i];
        x[i] += 1;
    }
    return least;
}

// run: by_fmax 5 f32[5]:nan,1,-3,nan,0 => 1
float by_fmax(int n, const float *x) {
    float most = NAN;
    for (int i = 0; i < n; i++) most = fmaxf(most, x[i]); // reduction
    return most;
}

// run: last_match 20 i32[20] => 1
// run: last_match 20 i32[20]:0 => 1
int last_match(int n, const int *x) {
    int at = -1;
    for (int i = 0; i < n; i++) // parallel: `at` keeps its last value
        if (x[i] > 5) at = i;
    return at;
}

// run: into_cells 9 i32[9] i32[3] => 1
// run: into_cells 9 i32[9] @1+8 => none
void into_cells(int n, const int *x, int *out) {
    for (int i = 0; i < n; i++) { // reduction
        out[0] += x[i];
        if (x[i] < out[1]) out[1] = x[i], out[2] = i;
    }
}

// run: into_own_array 9 i32[10] => 1
void into_own_array(int n, int *x) {
    for (int i = 0; i < n; i++) x[n] += x[i]; // reduction
}

void into_an_input(int n, int *x) {
    for (int i = 0; i < n; i++) x[0] += x[i]; // sequential
}

// run: histogram 40 i8[40]:0..7 i32[8] i32[8] => 1
void histogram(int n, const uint8_t *x, int *bins, int *last) {
    for (int i = 0; i < n; i++) { // reduction: each element of `bins` is a sum
        bins[x[i]]++;
        if (i > last[x[i]]) last[x[i]] = i;
    }
}

// run: products 40 i32[40]:0..7 f32[8]:1..2 f32[8] => 1
void products(int n, const int *x, float *product, float *most) {
    for (int i = 0; i < n; i++) { // reduction: each element of `product` is a product
        product[x[i]] *= 2;
        most[x[i]] = fmaxf(most[x[i]], i);
    }
}

// run: column_maxima 5 4 f32[20] f32[4] => 1
void column_maxima(int h, int w, const float a[h][w], float *most) {
    for (int y = 0; y < h; y++) // reduction
        for (int x = 0; x < w; x++) // parallel
            if (a[y][x] > most[x]) most[x] = a[y][x];
}

// run: centroid 30 f32[90] f32[3] => 1
void centroid(int n, const float p[n][3], float *sum) {
    for (int i = 0; i < n; i++) // reduction
        for (int c = 0; c < 3; c++) sum[c] += p[i][c];
}

void ranks(int n, const int *x, int *bins, int *rank) {
    for (int i = 0; i < n; i++) rank[i] = bins[x[i]]++; // sequential
}

void prefix_sums(int n, const int *x, int *out) {
    for (int i = 0, sum = 0; i < n; i++) out[i] = sum += x[i]; // sequential: its running value is used here
}

int two_operations(int n, const int *x) {
    int h = 1;
    for (int i = 0; i < n; i++) h = h * 31 + x[i]; // sequential: two operations
    return h;
}

int restarts(int n, const int *x) {
    int run = 0;
    for (int i = 0; i < n; i++) run = x[i] ? run + 1 : 0; // sequential
    return run;
}

int alternates(int n, const int *x) {
    int s = 0;
    for (int i = 0; i < n; i++) s = x[i] - s; // sequential
    return s;
}

int counts_records(int n, const int *x) {
    int best = 0, records = 0;
    for (int i = 0; i < n; i++) // sequential
        if (x[i] > best) best = x[i], records++;
    return records;
}

int one_or_the_other(int n, const int *x, int low, int high) {
    for (int i = 0; i < n; i++) // sequential
        if (x[i] < low) low = x[i];
        else if (x[i] > high) high = x[i];
    return high - low;
}

int truncates(int n, const float *x) {
    int sum = 0;
    for (int i = 0; i < n; i++) sum += x[i]; // sequential
    return sum;
}

// run: pivot_row 9 2 f32[81] => 1
int pivot_row(int n, int k, const float a[n][n]) {
    int at = k;
    for (int i = k + 1; i < n; i++) // reduction: `at` from its first place
        if (fabs(a[i][k]) > fabs(a[at][k])) at = i;
    return at;
}

// run: largest_magnitude 30 f32[30] => 1
float largest_magnitude(int n, const float *x) {
    float most = 0, squares = 0;
    _Bool all = 1;
    for (int i = 0; i < n; i++) { // reduction
        if (fabs(x[i]) > most) most = fabs(x[i]);
        squares = fmaf(x[i], x[i], squares);
        all = all && x[n - 1 - i] < 20;
    }
    return most + squares + all;
}

// run: bounding_box 30 f32[90] f32[3] => 1
void bounding_box(int n, const float x[n][3], float low[3]) {
    for (int i = 0; i < n; i++) // reduction
        for (int c = 0; c < 3; c++)
            if (x[i][c] < low[c]) low[c] = x[i][c];
}

// run: furthest_and_odd 30 i32[30] => 1
int furthest_and_odd(int n, const int *x) {
    int furthest = 0;
    _Bool odd = 0;
    for (int i = 0; i < n; i++) { // reduction
        if (x[i] * x[i] > furthest * furthest) furthest = x[i];
        odd ^= x[i] > 0;
    }
    return 2 * furthest + odd;
}
