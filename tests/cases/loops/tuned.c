// Shapes that the tuned path treats specially, at sizes on both sides of each of its thresholds.
// run: layer_norm h=37 w=131 x=f32[37,131] y=f32[37,131]:0 => tol=1e-4
// run: layer_norm h=70 w=5 x=f32[70,5] y=f32[70,5]:0 => tol=1e-4
// run: row_peaks h=21 w=67 x=f32[21,67]:-1,-0.0,0.0,-3 peak=f32[21]:0 => ulp=0
// run: row_peaks h=21 w=64 x=f32[21,64] peak=f32[21]:0 => ulp=0
// run: segments n=40 start=i32[41]:0..300 x=i32[300]:-99..99 sums=i32[40]:0
// run: segments n=40 start=i32[41]:0..300 x=i32[100]:-99..99 sums=i32[40]:0 => fails=bounds
// run: swap_colours n=333 in=u8[999]:any out=u8[999]:0
// run: reverse n=203 x=i16[203]:any y=i16[203]:0
// run: wrapped n=256 x=f32[1024] y=f32[256]:0 => ulp=0
// run: pitches n=48 a=f32[2304] => ulp=0
// run: low_bits n=5000 x=i32[5000]:any bins=i32[64]
#include <math.h>
#include <stdint.h>

void layer_norm(int h, int w, const float x[h][w], float y[h][w]) {
    for (int i = 0; i < h; i++) {
        float mean = 0, spread = 0;
        for (int k = 0; k < w; k++) mean += x[i][k];
        mean /= w;
        for (int k = 0; k < w; k++) spread += (x[i][k] - mean) * (x[i][k] - mean);
        for (int k = 0; k < w; k++) y[i][k] = tanhf((x[i][k] - mean) / sqrtf(spread / w + 1e-3f));
    }
}

// The sign of a zero shows which of two equals was kept.
void row_peaks(int h, int w, const float x[h][w], float peak[h]) {
    for (int i = 0; i < h; i++) {
        float best = -9;
        for (int k = 0; k < w; k++)
            if (x[i][k] > best) best = x[i][k];
        peak[i] = best + copysignf(20, best);
    }
}

void segments(int n, const int *start, const int *x, int *sums) {
    for (int i = 0; i < n; i++) {
        int sum = 0;
        for (int k = start[i]; k < start[i + 1]; k++) sum += x[k];
        sums[i] = sum;
    }
}

void swap_colours(int n, const uint8_t *in, uint8_t *out) {
    for (int i = 0; i < n; i++)
        for (int c = 0; c < 3; c++) out[3 * i + c] = in[3 * i + 2 - c] / 2 + (int8_t)in[3 * i] / 4;
}

void reverse(int n, const int16_t *x, int16_t *y) {
    for (int i = 0; i < n; i++) y[i] = x[n - 1 - i] >> 1;
}

// The index is in bounds only because the product wraps.
void wrapped(int n, const float *x, float *y) {
    for (int i = 0; i < n; i++) {
        uint32_t at = (i | 0xc0000000u) * 4u;
        y[i] = x[at] + x[at + 1] + x[at + 2] + x[at + 3];
    }
}

static void bump(int rows, int pitch, float *a) {
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < pitch; x++) a[y * pitch + x] = a[y * pitch + x] / 2 + x;
}

// One nest meets a round pitch and address first, and then others.
void pitches(int n, float *a) {
    for (int step = 0; step < 4; step++) bump(n - 4, n ^ step, a + step);
}

void low_bits(int n, const int *x, int *bins) {
    for (int i = 0; i < n; i++) bins[x[i] & 63] += x[i] >> 24;
}
