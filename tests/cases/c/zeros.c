// A choice between a one and a zero keeps the zero's sign.
// run: choose n=64 c=i32[64]:0,1,1 a=f32[64,2]:5 b=f64[64,2]:5 => ulp=0
void choose(int n, int c[n], float a[n][2], double b[n][2]) {
    for (int i = 0; i < n; i++) { // parallel
        a[i][0] = c[i] ? -1.0f : 0.0f, a[i][1] = c[i] ? 1.0f : -0.0f;
        double chosen = 0;
        if (c[i]) c[i] = 7, chosen = -1;
        b[i][0] = chosen, b[i][1] = c[i] ? -0.0 : 1.0;
    }
}
