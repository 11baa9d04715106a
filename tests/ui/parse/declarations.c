long float wide(void) { return 0; } // error: `long float` is not a type

void classes(void) {
    static extern int x; // error: one storage class
}

int outer(int a) {
    int inner(int b) { return a + b; } // error: inside another
    return a;
}

void misplaced(int n, float *x) {
#pragma omp parallel for // error: followed by a `for`
    while (n--) x[n] = 0;
}
