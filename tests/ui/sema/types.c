struct Point { float x, y; };
struct Hidden;
struct Flags { unsigned on : 1; };

void mismatched(float *x, int *i, struct Point p) {
    x = i; // error: expected `float \*`, found `int \*`
    *i = i; // error: expected `int`
    x = *x; // error: expected `float \*`, found `float`
    *x = p; // error: found `struct Point`
}

void operands(float x, int i, struct Point p, struct Point *q) {
    x = x % 2; // error: needs integers
    x = x ^ 2; // error: needs integers
    x = i[0]; // error: needs an array or a pointer
    x = q[x].x; // error: index must be an integer
    x = p->x; // error: `->`
    x = q.x; // error: `\.`
    if (p) i++; // error: condition
}

void casts(float x, struct Point p) {
    x = (float)p; // error: cannot cast
    x = *(float *)x; // error: cannot cast
}

void not_objects(int i, struct Flags f) {
    int a[2], b[2];
    i + 1 = 2; // error: not an object
    a = b; // error: array
    (void)&f.on; // error: bit-field
}

void read_only(const struct Point *p) {
    p->x++; // error: read-only
    struct Point *q = p; // warning: drops a qualifier
}

void incomplete(struct Hidden *h, void *v) {
    h++; // error: never defined
    void nothing; // error: no size
}

void invalid(void) {
    int a[-1]; // error: -1 elements
    struct { char c : 9; } s; // error: 9 bits
    _Alignas(3) int i; // error: power of two
}

int generic(double d) {
    return _Generic(d, int: 1, float: 2); // error: no association for `double`
}

struct Keyed { const int key; int values[], count; }; // error: only the last member
void whole(struct Keyed *a, struct Keyed *b) {
    a->count = 0;
    *a = *b; // error: has a `const` member
}
