// A floating sum.
void dot(int n, const float *x, const float *y, float *result) {
    float sum = 0;
    //omp parallel for reduction(+ : sum)
    for (int i = 0; i < n; i++) sum += x[i] * y[i];
    result[0] += sum;
}
