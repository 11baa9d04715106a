void numbers(double *x) {
    x[0] = 1f; // error: decimal point
    x[1] = 089; // error: octal
    x[2] = 99999999999999999999; // error: 64 bits
    x[3] = 1.5e; // error: exponent
    x[4] = 12px; // error: suffix
}

void characters(int *c, const char **s) {
    c[0] = ''; // error: empty
    c[1] = 'hello'; // error: double quotes
    s[0] = "\x100"; // error: too large
    c[2] = 5 − 3; // error: stray `−` \(U\+2212\)
    s[1] = "open; // error: unterminated
}
