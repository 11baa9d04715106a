// A picture of the Mandelbrot set. Every pixel is independent, and kc proves it.
#include <math.h>
#include <stdint.h>

// How long the orbit of re + im i stays near the origin, smoothed; 0 if it never leaves.
static float escape_time(float re, float im) {
    float x = 0, y = 0;
    for (int step = 1; step <= 500; step++) {
        float next = x * x - y * y + re;
        y = 2 * x * y + im;
        x = next;
        if (x * x + y * y > 256) return step + 4 - log2f(log2f(x * x + y * y));
    }
    return 0;
}

void mandelbrot(int h, int w, uint8_t picture[h][w][3]) {
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            float time = escape_time(-0.7453f + (x - w / 2) * 0.005f / w, 0.1127f + (y - h / 2) * 0.005f / w);
            for (int c = 0; c < 3; c++)
                picture[y][x][c] = time ? 127.5f + 127 * cosf(3 * logf(time) + 0.6f * c + 3.9f) : 0;
        }
}
