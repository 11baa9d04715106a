// A mistake in a macro is shown where the macro is used, and traced to its text.
#define AT(a, i) a[(i) * strde]
#define FIRST(a) AT(a, 0)
#define CLEAR(a) a[0] = ;

float first(const float *a, int stride) { return FIRST(a); } // error: strde
void clear(float *a) { CLEAR(a) } // error: expected an expression
