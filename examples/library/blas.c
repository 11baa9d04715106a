// Two functions for another program to link:
//
//     kc blas.c --emit staticlib,header
//     cc main.c libblas.a -lm -ldl -lpthread

void axpy(int n, float a, const float *x, float *y) {
    for (int i = 0; i < n; i++) y[i] += a * x[i];
}

double total(int n, const float *x) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += x[i];
    return sum;
}
