// gcc's tests of a value of any floating type.
#define __kc_by_width(name, x) _Generic((x), float: name##f, _Float16: name##f, default: name)(x)
#define __builtin_isnan(x) __kc_by_width(__kc_test_isnan, x)
#define __builtin_isinf(x) __kc_by_width(__kc_test_isinf, x)
#define __builtin_isfinite(x) __kc_by_width(__kc_test_isfinite, x)
#define __builtin_isnormal(x) __kc_by_width(__kc_test_isnormal, x)
#define __builtin_signbit(x) __kc_by_width(__kc_test_signbit, x)
#define __builtin_fpclassify(x) __kc_by_width(__kc_test_fpclassify, x)
#define __builtin_isinf_sign(x) __builtin_isinf(x)
static inline int __builtin_isunordered(double x, double y) { return x != x || y != y; }
static inline int __builtin_islessgreater(double x, double y) { return x < y || x > y; }
static inline int __kc_test_isnan(double x) { return x != x; }
static inline int __kc_test_isinf(double x) { return (x == 1e999) - (x == -1e999); }
static inline int __kc_test_isfinite(double x) { return __builtin_fabs(x) < 1e999; }
static inline int __kc_test_isnormal(double x) { return __kc_test_fpclassify(x) == 4; }
static inline int __kc_test_signbit(double x) { return __builtin_copysign(1, x) < 0; }
static inline int __kc_test_isnanf(float x) { return x != x; }
static inline int __kc_test_isinff(float x) { return (x == 1e999f) - (x == -1e999f); }
static inline int __kc_test_isfinitef(float x) { return __builtin_fabsf(x) < 1e999f; }
static inline int __kc_test_isnormalf(float x) { return __kc_test_fpclassifyf(x) == 4; }
static inline int __kc_test_signbitf(float x) { return __builtin_copysignf(1, x) < 0; }
//: __kc_test_fpclassify
static inline int __kc_test_fpclassify(double x) {
    double size = __builtin_fabs(x);
    return x != x ? 0 : size == 1e999 ? 1 : size == 0 ? 2 : size < 0x1p-1022 ? 3 : 4;
}
//: __kc_test_fpclassifyf
static inline int __kc_test_fpclassifyf(float x) {
    float size = __builtin_fabsf(x);
    return x != x ? 0 : size == 1e999f ? 1 : size == 0 ? 2 : size < 0x1p-126f ? 3 : 4;
}
