// A box blur of a colour picture.
#include <stdint.h>

enum { RADIUS = 2 };

void blur(int h, int w, const uint8_t in[h][w][3], uint8_t out[h][w][3]) {
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++)
            for (int c = 0; c < 3; c++) {
                int sum = 0, count = 0;
                for (int v = y - RADIUS; v <= y + RADIUS; v++)
                    for (int u = x - RADIUS; u <= x + RADIUS; u++)
                        if (v >= 0 && v < h && u >= 0 && u < w) sum += in[v][u][c], count++;
                out[y][x][c] = (sum + count / 2) / count;
            }
}
