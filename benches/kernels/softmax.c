// Several passes along each row, two of them transcendental.
#include <math.h>

void softmax(int n, int m, const float *x, float *y) {
    //omp parallel for
    for (int i = 0; i < n; i++) {
        float top = x[i * m], sum = 0;
        for (int k = 1; k < m; k++) top = fmaxf(top, x[i * m + k]);
        for (int k = 0; k < m; k++) sum += expf(x[i * m + k] - top);
        for (int k = 0; k < m; k++) y[i * m + k] = expf(x[i * m + k] - top) / sum;
    }
}
