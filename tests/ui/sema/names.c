struct Point { float x, y; };
typedef int Count;
int twice(int v);

float unknown(int count, const float *values) {
    Point p; // error: Point
    return valeus[count] + lenght(values); // error: valeus
}

float unknown_member(struct Point *p) {
    return p->z; // error: no member `z`
}

void unknown_label(int n) {
    if (n) goto dnoe; // error: label `dnoe`
done:;
}

void defined_twice(int n) {
    int n; // error: `n` is defined twice
again:
again:; // error: `again` is defined twice
}

long twice(long v) { // error: another type
    return 2 * v;
}

struct List { struct List rest; }; // error: inside its own definition
int circular(struct List *list) { return sizeof *list; }

int too_early(void) { return later; } // error: cannot find `later`
int later;
