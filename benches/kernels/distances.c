// A contraction that is no matrix product: city-block distances between two sets of rows.
#include <math.h>

void distances(int n, int m, const float *p, const float *q, float *d) {
    //omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int k = 0; k < m; k++) sum += fabsf(p[i * m + k] - q[j * m + k]);
            d[i * n + j] = sum;
        }
}
