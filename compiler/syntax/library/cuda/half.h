// `half`, `bfloat16`, and pairs of them. A half is the compiler's own `_Float16`; a bfloat16 is the upper
// half of a float. An intrinsic that serves both is a template, so that naming it loads neither.
typedef _Float16 __half;
typedef _Float16 half;
typedef _Float16 __nv_half;
typedef __half2 half2;
typedef __half2 __nv_half2;
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
__half __double2half(double x) { return x; }
float __half2float(__half x) { return x; }
float __bfloat162float(__nv_bfloat16 x) { return x; }
__nv_bfloat16 __float2bfloat16_rz(float x) { return x != x ? __nv_bfloat16(x) : __kc_pun<__nv_bfloat16>(__kc_bitcast<unsigned>(x) >> 16); }
short __half_as_short(__half x) { return __kc_pun<short>(x); }
unsigned short __half_as_ushort(__half x) { return __kc_pun<unsigned short>(x); }
__half __short_as_half(short x) { return __kc_pun<__half>(x); }
__half __ushort_as_half(unsigned short x) { return __kc_pun<__half>(x); }
__half2 __float2half2_rn(float x) { return {x, x}; }
__half2 __floats2half2_rn(float x, float y) { return {x, y}; }
__half2 __float22half2_rn(float2 v) { return {v.x, v.y}; }
__half2 __half2half2(__half x) { return {x, x}; }
__half2 __halves2half2(__half x, __half y) { return {x, y}; }
__half2 make_half2(__half x, __half y) { return {x, y}; }
float2 __half22float2(__half2 v) { return {v.x, v.y}; }
short __bfloat16_as_short(__nv_bfloat16 x) { return __kc_pun<short>(x); }
unsigned short __bfloat16_as_ushort(__nv_bfloat16 x) { return __kc_pun<unsigned short>(x); }
__nv_bfloat16 __short_as_bfloat16(short x) { return __kc_pun<__nv_bfloat16>(x); }
__nv_bfloat16 __ushort_as_bfloat16(unsigned short x) { return __kc_pun<__nv_bfloat16>(x); }
__nv_bfloat162 __float2bfloat162_rn(float x) { return {x, x}; }
__nv_bfloat162 __floats2bfloat162_rn(float x, float y) { return {x, y}; }
__nv_bfloat162 __float22bfloat162_rn(float2 v) { return {v.x, v.y}; }
__nv_bfloat162 __bfloat162bfloat162(__nv_bfloat16 x) { return {x, x}; }
__nv_bfloat162 __halves2bfloat162(__nv_bfloat16 x, __nv_bfloat16 y) { return {x, y}; }
__nv_bfloat162 make_bfloat162(__nv_bfloat16 x, __nv_bfloat16 y) { return {x, y}; }
float2 __bfloat1622float2(__nv_bfloat162 v) { return {v.x, v.y}; }
template <class T> float __low2float(T v) { return v.x; }
template <class T> float __high2float(T v) { return v.y; }
template <class T> T __lowhigh2highlow(T v) { return {v.y, v.x}; }
template <class T> T __hdiv(T a, decltype(a) b) { return a / b; }
template <class T> T __h2div(T a, T b) { return a / b; }
template <class T> T __habs(T x) { return __kc_fabs(float(x)); }
template <class T> T __hmin(T a, decltype(a) b) { return __kc_fmin(float(a), float(b)); }
template <class T> T __hmax(T a, decltype(a) b) { return __kc_fmax(float(a), float(b)); }
template <class T> T __hfma(T a, decltype(a) b, decltype(a) c) { return __kc_multiply_add(a, b, c); }
template <class T> T __hfma2(T a, T b, T c) { return {__kc_multiply_add(a.x, b.x, c.x), __kc_multiply_add(a.y, b.y, c.y)}; }
template <class T> T __hfma_relu(T a, decltype(a) b, decltype(a) c) { return a = __kc_multiply_add(a, b, c), a < 0 ? T(0) : a; }
template <class T> T __hfma2_relu(T a, T b, T c) { return {__hfma_relu(a.x, b.x, c.x), __hfma_relu(a.y, b.y, c.y)}; }
template <class T> bool __hisnan(T x) { return x != x; }
template <class T> int __hisinf(T x) { return (x == 1e999f) - (x == -1e999f); }
template <class T> T hrcp(T x) { return 1 / float(x); }
template <class T> T hsqrt(T x) { return __kc_sqrt(float(x)); }
template <class T> T hexp(T x) { return __kc_exp(float(x)); }
template <class T> T hexp2(T x) { return __kc_exp2(float(x)); }
template <class T> T hexp10(T x) { return __kc_exp10(float(x)); }
template <class T> T hlog(T x) { return __kc_log(float(x)); }
template <class T> T hlog2(T x) { return __kc_log2(float(x)); }
template <class T> T hlog10(T x) { return __kc_log10(float(x)); }
template <class T> T hsin(T x) { return __kc_sin(float(x)); }
template <class T> T hcos(T x) { return __kc_cos(float(x)); }
template <class T> T htanh(T x) { return __kc_tanh(float(x)); }
template <class T> T hfloor(T x) { return __kc_floor(float(x)); }
template <class T> T hceil(T x) { return __kc_ceil(float(x)); }
template <class T> T htrunc(T x) { return __kc_trunc(float(x)); }
template <class T> T hrint(T x) { return __kc_rint(float(x)); }
template <class T> T hrsqrt(T x) { return __kc_inversesqrt(float(x)); }
template <class T> T h2sqrt(T v) { return {hsqrt(v.x), hsqrt(v.y)}; }
template <class T> T h2exp(T v) { return {hexp(v.x), hexp(v.y)}; }
template <class T> T h2exp2(T v) { return {hexp2(v.x), hexp2(v.y)}; }
template <class T> T h2exp10(T v) { return {hexp10(v.x), hexp10(v.y)}; }
template <class T> T h2log(T v) { return {hlog(v.x), hlog(v.y)}; }
template <class T> T h2log2(T v) { return {hlog2(v.x), hlog2(v.y)}; }
template <class T> T h2log10(T v) { return {hlog10(v.x), hlog10(v.y)}; }
template <class T> T h2sin(T v) { return {hsin(v.x), hsin(v.y)}; }
template <class T> T h2cos(T v) { return {hcos(v.x), hcos(v.y)}; }
template <class T> T h2tanh(T v) { return {htanh(v.x), htanh(v.y)}; }
template <class T> T h2floor(T v) { return {hfloor(v.x), hfloor(v.y)}; }
template <class T> T h2ceil(T v) { return {hceil(v.x), hceil(v.y)}; }
template <class T> T h2trunc(T v) { return {htrunc(v.x), htrunc(v.y)}; }
template <class T> T h2rint(T v) { return {hrint(v.x), hrint(v.y)}; }
template <class T> T h2rsqrt(T v) { return {hrsqrt(v.x), hrsqrt(v.y)}; }
template <class T> T h2rcp(T v) { return {hrcp(v.x), hrcp(v.y)}; }
template <class T> bool __heq(T a, decltype(a) b) { return a == b; }
template <class T> bool __hne(T a, decltype(a) b) { return a < b || a > b; }
template <class T> bool __hlt(T a, decltype(a) b) { return a < b; }
template <class T> bool __hle(T a, decltype(a) b) { return a <= b; }
template <class T> bool __hgt(T a, decltype(a) b) { return a > b; }
template <class T> bool __hge(T a, decltype(a) b) { return a >= b; }
template <class T> bool __hequ(T a, decltype(a) b) { return !(a < b || a > b); }
template <class T> bool __hneu(T a, decltype(a) b) { return a != b; }
template <class T> bool __hltu(T a, decltype(a) b) { return !(a >= b); }
template <class T> bool __hleu(T a, decltype(a) b) { return !(a > b); }
template <class T> bool __hgtu(T a, decltype(a) b) { return !(a <= b); }
template <class T> bool __hgeu(T a, decltype(a) b) { return !(a < b); }
template <class T> bool __hbeq2(T a, T b) { return __heq(a.x, b.x) && __heq(a.y, b.y); }
template <class T> bool __hbne2(T a, T b) { return __hne(a.x, b.x) && __hne(a.y, b.y); }
template <class T> bool __hblt2(T a, T b) { return __hlt(a.x, b.x) && __hlt(a.y, b.y); }
template <class T> bool __hble2(T a, T b) { return __hle(a.x, b.x) && __hle(a.y, b.y); }
template <class T> bool __hbgt2(T a, T b) { return __hgt(a.x, b.x) && __hgt(a.y, b.y); }
template <class T> bool __hbge2(T a, T b) { return __hge(a.x, b.x) && __hge(a.y, b.y); }
//: __hadd __hadd_rn __hadd2 __hadd2_rn
template <class T> T $(T a, decltype(a) b) { return a + b; }
//: __hadd_sat
template <class T> T $(T a, decltype(a) b) { return __kc_fmin(__kc_fmax(float(a + b), 0.0f), 1.0f); }
//: __hsub __hsub_rn __hsub2 __hsub2_rn
template <class T> T $(T a, decltype(a) b) { return a - b; }
//: __hsub_sat
template <class T> T $(T a, decltype(a) b) { return __kc_fmin(__kc_fmax(float(a - b), 0.0f), 1.0f); }
//: __hmul __hmul_rn __hmul2 __hmul2_rn
template <class T> T $(T a, decltype(a) b) { return a * b; }
//: __hmul_sat
template <class T> T $(T a, decltype(a) b) { return __kc_fmin(__kc_fmax(float(a * b), 0.0f), 1.0f); }
//: __hneg __hneg2
template <class T> T $(T x) { return -x; }
//: __habs2 __hisnan2
template <class T> T $(T v) { return {$-(v.x), $-(v.y)}; }
//: __hmin2 __hmax2 __heq2 __hne2 __hlt2 __hle2 __hgt2 __hge2 __hequ2 __hneu2 __hltu2 __hleu2 __hgtu2 __hgeu2
template <class T> T $(T a, T b) { return {$-(a.x, b.x), $-(a.y, b.y)}; }
//: __low2half __low2bfloat16
template <class T> auto $(T v) { return v.x; }
//: __high2half __high2bfloat16
template <class T> auto $(T v) { return v.y; }
//: __low2half2 __low2bfloat162
template <class T> T $(T v) { return {v.x, v.x}; }
//: __high2half2 __high2bfloat162
template <class T> T $(T v) { return {v.y, v.y}; }
//: __lows2half2 __lows2bfloat162
template <class T> T $(T a, T b) { return {a.x, b.x}; }
//: __highs2half2 __highs2bfloat162
template <class T> T $(T a, T b) { return {a.y, b.y}; }
// An integer that a float rounds is past the range of a half anyway.
//: __float2half __float2half_rn __int2half_rn __uint2half_rn __short2half_rn __ushort2half_rn __ll2half_rn
__half $(float x) { return x; }
//: __float2bfloat16 __float2bfloat16_rn __short2bfloat16_rn __ushort2bfloat16_rn
__nv_bfloat16 $(float x) { return x; }
// The float on the way is rounded to odd, so that the second rounding sees no false tie.
//: __double2bfloat16 __int2bfloat16_rn __uint2bfloat16_rn
__nv_bfloat16 $(double x) {
    float near = x;
    unsigned bits = __kc_bitcast<unsigned>(near) - (__kc_fabs(double(near)) > __kc_fabs(x));
    return __kc_bitcast<float>(bits | (near != x));
}
//: __nv_bfloat16_raw
struct __nv_bfloat16_raw {
    unsigned short x;
    operator __nv_bfloat16() const { return __kc_pun<__nv_bfloat16>(x); }
};
//: __kc_multiply_add
_Float16 __kc_multiply_add(_Float16 a, _Float16 b, _Float16 c) { return __kc_fma(a, b, c); }
template <class T> T __kc_multiply_add(T a, T b, T c) { return float(a) * float(b) + float(c); }

//: __half_raw
struct __half_raw {
    unsigned short x;
    __half_raw() = default;
    __half_raw(_Float16 value) : x(__kc_bitcast<unsigned short>(value)) {}
    __half_raw(int bits) : x(bits) {}
    operator _Float16() const { return __kc_bitcast<_Float16>(x); }
};
//: __nv_bfloat16
struct __nv_bfloat16 {
    unsigned short __x;
    __nv_bfloat16() = default;
    // Rounds to nearest, ties to even.
    __nv_bfloat16(float x) {
        unsigned bits = __kc_bitcast<unsigned>(x);
        __x = x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }
    operator float() const { return __kc_bitcast<float>((unsigned)__x << 16); }
    __nv_bfloat16 operator-() const { return -float(*this); }
    friend __nv_bfloat16 operator+(__nv_bfloat16 a, __nv_bfloat16 b) { return float(a) + float(b); }
    friend __nv_bfloat16 operator-(__nv_bfloat16 a, __nv_bfloat16 b) { return float(a) - float(b); }
    friend __nv_bfloat16 operator*(__nv_bfloat16 a, __nv_bfloat16 b) { return float(a) * float(b); }
    friend __nv_bfloat16 operator/(__nv_bfloat16 a, __nv_bfloat16 b) { return float(a) / float(b); }
    __nv_bfloat16 &operator++() { return *this = float(*this) + 1; }
    __nv_bfloat16 &operator--() { return *this = float(*this) - 1; }
    __nv_bfloat16 operator++(int) { __nv_bfloat16 old = *this; return ++*this, old; }
    __nv_bfloat16 operator--(int) { __nv_bfloat16 old = *this; return --*this, old; }
    __nv_bfloat16 &operator+=(__nv_bfloat16 b) { return *this = *this + b; }
    __nv_bfloat16 &operator-=(__nv_bfloat16 b) { return *this = *this - b; }
    __nv_bfloat16 &operator*=(__nv_bfloat16 b) { return *this = *this * b; }
    __nv_bfloat16 &operator/=(__nv_bfloat16 b) { return *this = *this / b; }
};
//: __half2 __nv_bfloat162
struct alignas(4) $ {
    $- x, y;
    $() = default;
    $($- x, $- y) : x(x), y(y) {}
    $ operator-() const { return {-x, -y}; }
    friend $ operator+($ a, $ b) { return {a.x + b.x, a.y + b.y}; }
    friend $ operator-($ a, $ b) { return {a.x - b.x, a.y - b.y}; }
    friend $ operator*($ a, $ b) { return {a.x * b.x, a.y * b.y}; }
    friend $ operator/($ a, $ b) { return {a.x / b.x, a.y / b.y}; }
    $ &operator+=($ b) { return *this = *this + b; }
    $ &operator-=($ b) { return *this = *this - b; }
    $ &operator*=($ b) { return *this = *this * b; }
    $ &operator/=($ b) { return *this = *this / b; }
    friend bool operator==($ a, $ b) { return a.x == b.x && a.y == b.y; }
    friend bool operator!=($ a, $ b) { return a.x != b.x && a.y != b.y; }
    friend bool operator<($ a, $ b) { return a.x < b.x && a.y < b.y; }
    friend bool operator<=($ a, $ b) { return a.x <= b.x && a.y <= b.y; }
    friend bool operator>($ a, $ b) { return a.x > b.x && a.y > b.y; }
    friend bool operator>=($ a, $ b) { return a.x >= b.x && a.y >= b.y; }
};
