// Sums, products and quotients that round towards zero, up or down. Each takes the nearest result, and corrects it by
// the sign of what that lost.
float __fadd_rz(float a, float b) { return __kc_directed_sum(a, b, 0); }
float __fsub_rz(float a, float b) { return __kc_directed_sum(a, -b, 0); }
float __fmul_rz(float a, float b) { return __kc_directed_product(a, b, 0); }
float __fadd_ru(float a, float b) { return __kc_directed_sum(a, b, 1); }
float __fsub_ru(float a, float b) { return __kc_directed_sum(a, -b, 1); }
float __fmul_ru(float a, float b) { return __kc_directed_product(a, b, 1); }
float __fadd_rd(float a, float b) { return __kc_directed_sum(a, b, -1); }
float __fsub_rd(float a, float b) { return __kc_directed_sum(a, -b, -1); }
float __fmul_rd(float a, float b) { return __kc_directed_product(a, b, -1); }
double __dadd_rz(double a, double b) { return __kc_directed_sum(a, b, 0); }
double __dsub_rz(double a, double b) { return __kc_directed_sum(a, -b, 0); }
double __dmul_rz(double a, double b) { return __kc_directed_product(a, b, 0); }
double __dadd_ru(double a, double b) { return __kc_directed_sum(a, b, 1); }
double __dsub_ru(double a, double b) { return __kc_directed_sum(a, -b, 1); }
double __dmul_ru(double a, double b) { return __kc_directed_product(a, b, 1); }
double __dadd_rd(double a, double b) { return __kc_directed_sum(a, b, -1); }
double __dsub_rd(double a, double b) { return __kc_directed_sum(a, -b, -1); }
double __dmul_rd(double a, double b) { return __kc_directed_product(a, b, -1); }
float __fdiv_rz(float a, float b) { return __kc_directed_quotient(a, b, 0); }
float __fdiv_ru(float a, float b) { return __kc_directed_quotient(a, b, 1); }
float __fdiv_rd(float a, float b) { return __kc_directed_quotient(a, b, -1); }
double __ddiv_rz(double a, double b) { return __kc_directed_quotient(a, b, 0); }
double __ddiv_ru(double a, double b) { return __kc_directed_quotient(a, b, 1); }
double __ddiv_rd(double a, double b) { return __kc_directed_quotient(a, b, -1); }

// `way` is 1 for up, -1 for down and 0 for towards zero.
//: __kc_directed
template <class T> T __kc_directed(T nearest, T lost, bool from_finite, int way) {
    if (!from_finite) return nearest;
    if (__kc_fabs(nearest) == T(1e999)) lost = -nearest;
    if (!way) way = __kc_copysign(T(1), nearest) < 0 ? 1 : -1;
    return (way > 0 ? lost > 0 : lost < 0) ? __kc_nextafter(nearest, way * T(1e999)) : nearest;
}
//: __kc_directed_sum
template <class T> T __kc_directed_sum(T a, T b, int way) {
    // An exact sum of zero is negative when rounding down.
    T sum = way < 0 ? -__kc_fadd_strict(-a, -b) : __kc_fadd_strict(a, b);
    bool is_a_larger = __kc_fabs(a) >= __kc_fabs(b);
    T lost = __kc_fadd_strict(is_a_larger ? b : a, __kc_fadd_strict(is_a_larger ? a : b, -sum));
    return __kc_directed(sum, lost, __kc_fabs(a) < T(1e999) && __kc_fabs(b) < T(1e999), way);
}
// A tiny product is scaled up first, since what it lost would underflow.
//: __kc_directed_product
template <class T> T __kc_directed_product(T a, T b, int way) {
    T product = __kc_fmul_strict(a, b), big = T(sizeof(T) == 4 ? 0x1p100 : 0x1p600);
    T small = __kc_fabs(a) < __kc_fabs(b) ? a : b, large = __kc_fabs(a) < __kc_fabs(b) ? b : a;
    T scale = __kc_fabs(product) < 1 / big ? big : 1;
    T lost = product != 0 ? __kc_fma_strict(small * scale, large, -product * scale) : small != 0 ? __kc_copysign(T(1), product) : 0;
    return __kc_directed(product, lost, __kc_fabs(a) < T(1e999) && __kc_fabs(b) < T(1e999), way);
}
// A tiny dividend is scaled up first, for the same reason.
//: __kc_directed_quotient
template <class T> T __kc_directed_quotient(T a, T b, int way) {
    T quotient = __kc_fdiv_strict(a, b), big = T(sizeof(T) == 4 ? 0x1p60 : 0x1p300);
    T scale = __kc_fabs(a) < 1 / big ? big : 1;
    T remainder = __kc_fma_strict(-quotient * scale, b, a * scale);
    return __kc_directed(quotient, b < 0 ? -remainder : remainder, __kc_fabs(a) < T(1e999) && __kc_fabs(b) < T(1e999) && b != 0, way);
}
