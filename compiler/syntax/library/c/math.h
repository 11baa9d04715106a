//! math.h tgmath.h cmath
#define INFINITY 1e999f
#define NAN (0.0f / 0.0f)
#define HUGE_VAL 1e999
#define HUGE_VALF 1e999f
#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#define FP_ILOGB0 (-2147483647 - 1)
#define FP_ILOGBNAN (-2147483647 - 1)
#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LOG10E 0.434294481903251827651
#define M_LN2 0.693147180559945309417
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.785398163397448309616
#define M_1_PI 0.318309886183790671538
#define M_2_PI 0.636619772367581343076
#define M_2_SQRTPI 1.1283791670955125739
#define M_SQRT2 1.4142135623730950488
#define M_SQRT1_2 0.707106781186547524401
typedef float float_t;
typedef double double_t;
double __kc_scalb__double(double, double);
float __kc_scalb__float(float, float);

// Lowering turns each of these into one operation.
//: fabs sqrt cbrt floor ceil trunc rint nearbyint round logb exp exp2 exp10 expm1 log log2 log10 log1p sin
//: cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc tgamma lgamma
double $(double);
//: fabsf sqrtf cbrtf floorf ceilf truncf rintf nearbyintf roundf logbf expf exp2f exp10f expm1f logf log2f
//: log10f log1pf sinf cosf tanf asinf acosf atanf sinhf coshf tanhf asinhf acoshf atanhf erff erfcf tgammaf
//: lgammaf
float $(float);
//: copysign fmin fmax fmod remainder nextafter hypot pow atan2
double $(double, double);
//: copysignf fminf fmaxf fmodf remainderf nextafterf hypotf powf atan2f
float $(float, float);
//: fma
double fma(double, double, double);
//: fmaf
float fmaf(float, float, float);

// The rest are written with those.
//: ldexp scalbn
static inline double $(double x, int exponent) { return __kc_scalb__double(x, exponent); }
//: fdim
static inline double fdim(double x, double y) { return x <= y ? 0 : x - y; }
//: lround llround
static inline long $(double x) { return __builtin_round(x); }
//: lrint llrint
static inline long $(double x) { return __builtin_rint(x); }
//: sincos
static inline void sincos(double x, double *sine, double *cosine) { *sine = __builtin_sin(x), *cosine = __builtin_cos(x); }
//: modf
static inline double modf(double x, double *whole) {
    double truncated = *whole = __builtin_trunc(x);
    return __builtin_copysign(truncated == x ? 0 : x - truncated, x);
}
//: frexp
static inline double frexp(double x, int *exponent) {
    double power = x != 0 && __builtin_fabs(x) < 1e999 ? __builtin_logb(x) + 1 : 0;
    *exponent = power;
    return __kc_scalb__double(x, -power);
}
//: ilogb
static inline int ilogb(double x) {
    double power = __builtin_logb(x);
    return power == 1e999 ? 2147483647 : power > -1e999 ? (int)power : -2147483647 - 1;
}
//: nan
static inline double nan(const char *tag) { return 0.0 / 0.0; }
//: ldexpf scalbnf
static inline float $(float x, int exponent) { return __kc_scalb__float(x, exponent); }
//: fdimf
static inline float fdimf(float x, float y) { return x <= y ? 0 : x - y; }
//: lroundf llroundf
static inline long $(float x) { return __builtin_roundf(x); }
//: lrintf llrintf
static inline long $(float x) { return __builtin_rintf(x); }
//: sincosf
static inline void sincosf(float x, float *sine, float *cosine) { *sine = __builtin_sinf(x), *cosine = __builtin_cosf(x); }
//: modff
static inline float modff(float x, float *whole) {
    float truncated = *whole = __builtin_truncf(x);
    return __builtin_copysignf(truncated == x ? 0 : x - truncated, x);
}
//: frexpf
static inline float frexpf(float x, int *exponent) {
    float power = x != 0 && __builtin_fabsf(x) < 1e999f ? __builtin_logbf(x) + 1 : 0;
    *exponent = power;
    return __kc_scalb__float(x, -power);
}
//: ilogbf
static inline int ilogbf(float x) {
    float power = __builtin_logbf(x);
    return power == 1e999f ? 2147483647 : power > -1e999f ? (int)power : -2147483647 - 1;
}
//: nanf
static inline float nanf(const char *tag) { return 0.0f / 0.0f; }
