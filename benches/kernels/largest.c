// An integer maximum.
void largest(int n, const int *x, int *result) {
    int best = 0;
    //omp parallel for reduction(max : best)
    for (int i = 0; i < n; i++)
        if (x[i] > best) best = x[i];
    result[0] = best;
}
