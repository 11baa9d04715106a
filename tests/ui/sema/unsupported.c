double unsupported(double x) {
    _Atomic int counter; // error: _Atomic
    return x * 1.5L; // error: long double
}
