// Narrow integers and interleaved fields, which a CPU packs into vectors.
// run: clip n=1003 level=90 a=u8[1003]:any b=i8[1003]:any c=i16[1003]:any out=u8[1003]:0 wide=i16[1003]:0
// run: box h=9 w=203 a=u8[9,203]:any out=u8[9,203]:0
// run: distance n=5001 a=u8[5001]:any b=u8[5001]:any => returns=int
// run: swap_channels n=1001 a=u8[1001,3]:any out=u8[1001,4]:0
// run: multiply n=1001 a=f32[1001,2] b=f64[1001,2] out=f32[1001,2]:0 twice=f64[1001,2]:0
// run: halve h=7 w=101 a=i16[14,202]:any out=i16[7,101]:0
#include <stdint.h>
#include <stdlib.h>

void clip(int n, uint8_t level, const uint8_t *a, const int8_t *b, const int16_t *c, uint8_t *out, int16_t *wide) {
    for (int i = 0; i < n; i++) { // parallel
        int sum = a[i] + b[i];
        out[i] = a[i] > level ? (a[i] * 77 + level * 179) >> 8 : sum < 0 ? 0 : sum > 255 ? 255 : sum;
        wide[i] = c[i] < b[i] ? abs(c[i]) >> 1 : c[i] * 3 - sum;
    }
}

void box(int h, int w, const uint8_t a[h][w], uint8_t out[h][w]) {
    for (int y = 1; y < h - 1; y++)
        for (int x = 1; x < w - 1; x++) { // parallel
            int sum = 0;
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++) sum += a[y + dy][x + dx];
            out[y][x] = (sum + 4) / 9;
        }
}

int distance(int n, const uint8_t *a, const uint8_t *b) {
    int sum = 0;
    for (int i = 0; i < n; i++) sum += abs(a[i] - b[i]); // parallel
    return sum;
}

void swap_channels(int n, const uint8_t a[n][3], uint8_t out[n][4]) {
    for (int i = 0; i < n; i++) { // parallel
        uint8_t r = a[i][0], g = a[i][1], b = a[i][2];
        out[i][0] = b + 1, out[i][1] = ~g, out[i][2] = r / 2, out[i][3] = r > g ? r : b;
    }
}

void multiply(int n, const float a[n][2], const double b[n][2], float out[n][2], double twice[n][2]) {
    for (int i = 0; i < n; i++) { // parallel
        double real = a[i][0] * b[i][0] - a[i][1] * b[i][1], imaginary = a[i][0] * b[i][1] + a[i][1] * b[i][0];
        out[i][0] = real, out[i][1] = imaginary;
        twice[i][0] = 2 * real, twice[i][1] = 2 * imaginary;
    }
}

void halve(int h, int w, const int16_t a[2 * h][2 * w], int16_t out[h][w]) {
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) // parallel
            out[y][x] = (a[2 * y][2 * x] + a[2 * y][2 * x + 1] + a[2 * y + 1][2 * x] + a[2 * y + 1][2 * x + 1]) >> 2;
}
