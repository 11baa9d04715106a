// kc: cc --no-fallback -c FILE -o /dev/null => E0921
long double half(long double x) { return x / 2; }
