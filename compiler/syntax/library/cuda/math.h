// C++'s overloads of C's math functions, and the functions that CUDA adds.
// Host code gets these macros too, so they must suit any C++ compiler.
#define CUDART_INF_F __builtin_inff()
#define CUDART_INF __builtin_inf()
#define CUDART_NAN_F (0.0f / 0.0f)
#define CUDART_NAN (0.0 / 0.0)
#define CUDART_ZERO_F 0.0f
#define CUDART_ONE_F 1.0f
#define CUDART_MAX_NORMAL_F 0x1.fffffep127f
#define CUDART_PI_F 3.14159265358979323846f
#define CUDART_PI 3.14159265358979323846
#define CUDART_PIO2_F 1.57079632679489661923f
#define CUDART_PIO2 1.57079632679489661923
#define CUDART_PIO4_F 0.78539816339744830962f
#define CUDART_PIO4 0.78539816339744830962
#define CUDART_SQRT_TWO_F 1.41421356237309504880f
#define CUDART_SQRT_TWO 1.41421356237309504880
#define CUDART_SQRT_HALF_F 0.70710678118654752440f
#define CUDART_SQRT_HALF 0.70710678118654752440
#define CUDART_L2E_F 1.44269504088896340736f
#define CUDART_L2E 1.44269504088896340736
#define CUDART_LN2_F 0.69314718055994530942f
#define CUDART_LN2 0.69314718055994530942
float fma(float, float, float) asm("fmaf");
float fdim(float x, float y) { return x <= y ? 0 : x - y; }
float frexp(float x, int *exponent) { return __builtin_frexpf(x, exponent); }
float modf(float x, float *whole) { return __builtin_modff(x, whole); }
void sincos(float x, float *sine, float *cosine) { *sine = __kc_sin(x), *cosine = __kc_cos(x); }
float rsqrtf(float) asm("__kc_inversesqrt");
float fdividef(float x, float y) { return x / y; }

// These trade accuracy for speed, so they are the device's own.
float __expf(float) asm("__kc_exp_fast");
float __exp10f(float) asm("__kc_exp10_fast");
float __logf(float) asm("__kc_log_fast");
float __log2f(float) asm("__kc_log2_fast");
float __log10f(float) asm("__kc_log10_fast");
float __sinf(float) asm("__kc_sin_fast");
float __cosf(float) asm("__kc_cos_fast");
float __tanf(float) asm("__kc_tan_fast");
float __tanhf(float) asm("__kc_tanh_fast");
float __powf(float, float) asm("__kc_pow_fast");
float __fdividef(float, float) asm("__kc_fdiv_fast");
void __sincosf(float x, float *sine, float *cosine) { *sine = __sinf(x), *cosine = __cosf(x); }

// These round once, and never fuse with their neighbours.
float __fadd_rn(float, float) asm("__kc_fadd_strict");
float __fsub_rn(float, float) asm("__kc_fsub_strict");
float __fmul_rn(float, float) asm("__kc_fmul_strict");
float __fdiv_rn(float, float) asm("__kc_fdiv_strict");
float __fsqrt_rn(float) asm("__kc_sqrt_strict");
float __frsqrt_rn(float) asm("__kc_inversesqrt_strict");
float __fmaf_rn(float, float, float) asm("fmaf");
float __frcp_rn(float x) { return __fdiv_rn(1, x); }
double __dadd_rn(double, double) asm("__kc_fadd_strict");
double __dsub_rn(double, double) asm("__kc_fsub_strict");
double __dmul_rn(double, double) asm("__kc_fmul_strict");
double __ddiv_rn(double, double) asm("__kc_fdiv_strict");
double __dsqrt_rn(double) asm("__kc_sqrt_strict");
double __fma_rn(double, double, double) asm("fma");
double __drcp_rn(double x) { return __ddiv_rn(1, x); }

//: fabs sqrt cbrt floor ceil trunc rint nearbyint round logb exp exp2 exp10 expm1 log log2 log10 log1p sin
//: cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc tgamma lgamma
float $(float) asm("$f");
//: copysign fmin fmax fmod remainder nextafter hypot pow atan2
float $(float, float) asm("$f");
//: ldexp scalbn
float $(float x, int exponent) { return __kc_scalb__float(x, exponent); }
//: abs
long abs(long) asm("__kc_abs");
long long abs(long long) asm("__kc_abs");
float abs(float) asm("fabsf");
double abs(double) asm("fabs");
//: isnan isinf isfinite isnormal signbit
bool $(float x) { return __kc_test_$f(x); }
bool $(double x) { return __kc_test_$(x); }
//: fpclassify
int fpclassify(float x) { return __kc_test_fpclassifyf(x); }
int fpclassify(double x) { return __kc_test_fpclassify(x); }
//: __isnanf isnanf
int $(float x) { return x != x; }
//: __isinff isinff
int $(float x) { return __kc_fabs(x) == 1e999f; }
//: rsqrt
float rsqrt(float) asm("__kc_inversesqrt");
double rsqrt(double) asm("__kc_inversesqrt");
//: __saturatef saturate
float $(float x) { return __kc_fmin(__kc_fmax(x, 0.0f), 1.0f); }

// Each of these is one template, `__kc_NAME`, under the names NAME and NAMEf.
//: rcbrt sinpi cospi normcdf erfinv erfcinv normcdfinv
float $(float x) { return __kc_$(x); }
double $(double x) { return __kc_$(x); }
//: rcbrtf sinpif cospif normcdff erfinvf erfcinvf normcdfinvf
float $(float x) { return __kc_$-(x); }
//: __kc_rcbrt
template <class T> T __kc_rcbrt(T x) { return 1 / __kc_cbrt(x); }
//: __kc_normcdf
template <class T> T __kc_normcdf(T x) { return __kc_erfc(x * T(-0.70710678118654752440)) / 2; }
//: __kc_erfinv
template <class T> T __kc_erfinv(T x) { return __kc_copysign(__kc_invert_erf(__kc_fabs(x), 1 - __kc_fabs(x)), x); }
//: __kc_erfcinv
template <class T> T __kc_erfcinv(T x) { return x <= 1 ? __kc_invert_erf(1 - x, x) : -__kc_invert_erf(x - 1, 2 - x); }
//: __kc_normcdfinv
template <class T> T __kc_normcdfinv(T x) { return __kc_erfcinv(2 * x) * T(-1.41421356237309504880); }
// The x >= 0 whose `erf` is `head` and whose `erfc` is `tail`; the smaller of the two is the accurate one.
// Halley's method refines Abramowitz and Stegun's 26.2.22.
//: __kc_invert_erf
template <class T> T __kc_invert_erf(T head, T tail) {
    if (!(tail > 0)) return tail == 0 ? T(1e999) : T(0.0 / 0.0);
    T t = __kc_sqrt(2 * (T(0.69314718) - __kc_log(tail)));
    T x = (t - (T(2.30753) + t * T(0.27061)) / (1 + t * (T(0.99229) + t * T(0.04481)))) * T(0.70710678);
    if (head < T(0.1)) x = head * T(0.88622693);
    for (int step = 0; step < (sizeof(T) == 4 ? 3 : 5); step++) {
        T error = head < T(0.5) ? head - __kc_erf(x) : __kc_erfc(x) - tail;
        T slope = T(1.12837916709551257390) * __kc_exp(-x * x) - x * error;
        if (slope > 0) x += error / slope;
    }
    return x;
}
// Both subtractions are exact, and leave an angle of at most a quarter turn.
//: __kc_sinpi
template <class T> T __kc_sinpi(T x) {
    T whole = __kc_rint(x), sine = __kc_sin((x - whole) * T(3.14159265358979323846));
    return whole == x && x - x == 0 ? __kc_copysign(T(0), x) : __kc_trunc(whole / 2) * 2 == whole ? sine : -sine;
}
//: __kc_cospi
template <class T> T __kc_cospi(T x) {
    T size = __kc_fabs(x - 2 * __kc_rint(x / 2));
    return size < T(0.25) ? __kc_cos(size * T(3.14159265358979323846)) : __kc_sinpi(T(0.5) - size);
}
//: sincospi sincospif
template <class T> void $(decltype(T()) x, T *sine, T *cosine) { *sine = __kc_sinpi(x), *cosine = __kc_cospi(x); }
//: rhypot rhypotf
float $(float x, float y) { return 1 / __kc_hypot(x, y); }
//: rhypot
double rhypot(double x, double y) { return 1 / __kc_hypot(x, y); }
//: norm3d norm3df
float $(float x, float y, float z) { return __kc_hypot(__kc_hypot(x, y), z); }
//: norm3d
double norm3d(double x, double y, double z) { return __kc_hypot(__kc_hypot(x, y), z); }
//: norm4d norm4df
float $(float x, float y, float z, float w) { return __kc_hypot(__kc_hypot(x, y), __kc_hypot(z, w)); }
//: norm4d
double norm4d(double x, double y, double z, double w) { return __kc_hypot(__kc_hypot(x, y), __kc_hypot(z, w)); }
//: rnorm3d rnorm3df
template <class T> T $(T x, T y, T z) { return 1 / __kc_hypot(__kc_hypot(x, y), z); }
