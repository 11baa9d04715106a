// A mistake comes with its likeliest cause.
static float norm(const float *v, int count);

float hints(int n, float x[n]) {
    for (int i = 0; i < n; i++) x[i] = sqrtff(x[i]); // error: sqrtff
    x[i] = x[i] * x[i]; // error: `i`
    x[0] = FLT_MAX; // error: FLT_MAX
    char separator = ","; // error: expected `char`
    whille (n) { n--; } // error: whille
    if (n) n = 1; x[0] = 2;
    else n = 2; // error: has no `if`
    x[1] = norm(x[0], n); // error: expected `const float \*`
    retrun total; // error: retrun
}
