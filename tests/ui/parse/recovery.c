struct Point { float x, y }; // error: expected `;`
struct Size { int w, h; } // error: expected `;`

int semicolon(int a) {
    int b = a + 1 // error: expected `;`
    return b;
}

int operand(int a) {
    int b = a * / 2; // error: expected an expression
    return b + a;
}

void header(int n, float *x) {
    for (int i = 0; i < n; i++ { // error: expected `\)`
        x[i] = 0;
    }
    if n > 0 { // error: expected `\(`
        x[0] = 1;
    }
    x[n - 1 = 2; // error: expected `\]`
}

int type(void) {
    flaot x = 1; // error: flaot
    return x;
}

int still_checked(void) { return missing; } // error: missing
