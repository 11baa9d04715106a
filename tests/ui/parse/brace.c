void clear(int n, float *x) {
    for (int i = 0; i < n; i++) {
        x[i] = 0;
} // error: expected `\}`

int still_checked(void) { return missing; } // error: missing
