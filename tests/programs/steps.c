void fill(int n, float *a) {
    for (int i = 0; i < n; i++) a[i] = i % 7;
}

void step(int n, float *a) {
    for (int i = 0; i < n; i++) a[i] += 1;
}

float ends(int n, const float *a) { return a[0] + a[n - 1]; }
