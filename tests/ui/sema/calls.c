static float half_of(float v) { return v / 2; }

float calls(float x, float (*f)(float)) {
    x = half_of(x, 2); // error: takes 1 argument, but 2
    x = f(); // error: takes 1 argument, but 0
    x = min(x, f); // error: no function matches
    return x(2); // error: cannot be called
}
