// Every spelling of a counted loop, and loops that only look counted.
#include <stddef.h>
#include <stdint.h>

// run: downwards 10 i32[10] => 1
// run: downwards 0 i32[10] => none
int downwards(int n, int *a) {
    int i;
    for (i = n - 1; i >= 0; i -= 3) a[i] += i; // parallel
    return i;
}

// run: inclusive 3 9 i32[10] => 1
// run: inclusive 2147483646 2147483647 i32[10] => none
void inclusive(int from, int to, int *a) {
    for (int i = from; i <= to; i++) a[i - from] = i; // parallel: no index overflows
}

// run: unequal 12 i32[12] => 1
// run: unequal 7 i32[12] => none
void unequal(size_t n, int *a) {
    for (size_t i = 0; i != n; i += 2) a[i] = 1; // parallel
}

// run: count_down 9 i32[9] i32[9] => 1
void count_down(unsigned n, int *to, const int *from) {
    while (n--) *to++ = *from++; // parallel
}

// run: unsigned_down 9 i32[9] => 1
void unsigned_down(unsigned n, int *a) {
    for (unsigned i = n; i > 0; i--) a[i - 1] += i; // parallel
}

// run: goes_to 9 i32[9] => 1
void goes_to(size_t n, int *a) {
    for (size_t i = n; i-- > 0;) a[i] += 1; // parallel
}

void between(int *begin, int *end) {
    for (int *p = begin; p != end; ++p) *p = end - begin; // parallel
}

// run: from_both_ends 11 i32[11] => 1
void from_both_ends(int n, int *a) {
    for (int i = 0, j = n - 1; i < j; i++, j--) { // parallel
        int t = a[i];
        a[i] = a[j], a[j] = t;
    }
}

// run: by_stride 20 3 i32[20] => 1
void by_stride(int n, int step, int *a) {
    for (int i = 0; i < n; i += step) a[i] = i; // parallel: `step > 0`
}

// run: bytes 200 i32[256] => 1
// run: bytes 255 i32[256] => 1
void bytes(uint8_t n, int *a) {
    for (uint8_t i = 0; i < n; i++) a[i] = i; // parallel
}

// run: high_bytes i32[256] => 1
void high_bytes(int *a) {
    for (uint8_t i = 200; i > 3; i--) a[i] = i; // parallel
}

// run: shorts 300 i32[300] => 1
void shorts(int n, int *a) {
    for (short i = 0; i < n; i++) a[i] = i; // parallel
}

// run: tested_last 6 i32[6] => 1
// run: tested_last -2 i32[6] => none
int tested_last(int n, int *a) {
    int i = 0, sum = 0;
    do { // reduction
        sum += a[i];
        a[i] = i;
    } while (++i < n);
    return sum + i;
}

// run: tested_inside 6 i32[7] i32[6] => 1
void tested_inside(int n, int *a, int *b) {
    for (int i = 0;; i++) { // parallel
        a[i] = 1;
        if (i >= n) break;
        b[i] = 2;
    }
}

// run: two_bounds 9 5 i32[5] => 1
int two_bounds(int n, int m, int *a) {
    int i;
    for (i = 0; i < n && i < m; i++) a[i] = 1; // parallel
    return i;
}

// run: running_index 4 5 i32[20] => 2
int running_index(int h, int w, int *out) {
    int at = 0;
    for (int y = 0; y < h; y++) // parallel
        for (int x = 0; x < w; x++) out[at++] = y - x; // parallel
    return at;
}

// run: running_pointer 4 5 i32[20] => 2
void running_pointer(int h, int w, int *out) {
    for (int y = 0; y < h; y++) // parallel
        for (int x = 0; x < w; x++) *out++ = y - x; // parallel
}

int size = 7, table[9], counter;

// run: global_bound i32[7] => 1
void global_bound(int *a) {
    for (int i = 0; i < size; i++) a[i] = i; // parallel: no array overlaps a variable
}

// run: global_counter => 1
void global_counter(void) {
    for (counter = 0; counter < 9; counter++) table[counter] = counter; // parallel
}

struct Image { int h, w, *pixels; };

// run: through_struct 3 5 i32[15] => 2
static void fill(const struct Image *image) {
    for (int y = 0; y < image->h; y++) // parallel
        for (int x = 0; x < image->w; x++) image->pixels[y * image->w + x] = x; // parallel
}

void (*escape)(const struct Image *) = fill;

void through_struct(int h, int w, int *pixels) {
    escape(&(struct Image){h, w, pixels});
    escape = 0;
}

// run: moving_bound i32[9]:5 => none
void moving_bound(int *a) {
    for (int i = 0; i < a[0]; i++) a[i] = 3; // sequential: not known when it starts
}

void doubling(int n, int *a) {
    for (int i = 1; i < n; i *= 2) a[i] = 0; // sequential: not known when it starts
}

void skipping(int n, int *a) {
    for (int i = 0; i < n; i++) // sequential
        if (a[i] < 0) a[i++] = 0;
}

void stopping(int n, int *a) {
    for (int i = 0; i < n; i++) { // sequential: may stop early
        if (a[i] == 0) return;
        a[i] = 1;
    }
}

// run: down_to_zero 10 i32[256] => 4x1
void down_to_zero(unsigned n, int *a) {
    for (unsigned i = n - 1; i < n; i--) a[i] = a[i] * 2 + i; // parallel
    for (unsigned i = n; i > 0; i -= 2) a[i] = a[n + i] + i; // parallel
    for (unsigned char i = 255; i != 0; i--) a[i] -= i; // parallel
    for (unsigned short i = n; i--;) a[i] = 3 * a[i]; // parallel
}
