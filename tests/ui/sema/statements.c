void misplaced(int n) {
    break; // error: outside any loop
    case 1:; // error: outside any `switch`
    switch (n) {
    case 1: continue; // error: outside any loop
    case 2 - 1:; // error: duplicate `case 1`
    }
    return n; // error: takes no value
}

int jumps(int n) {
    goto inside; // error: skips a declaration
    int room[n];
inside:
    return; // error: must return a value
}

int silent(int n) { n++; } // warning: never returns
