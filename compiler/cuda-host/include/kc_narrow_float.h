/* What the host has of the two 16-bit floats. It computes with them as floats. */
#pragma once
#include <cmath>
#include <cuda_runtime.h>
#include <type_traits>

namespace __kc {
/* The nearest value, ties to even, in a format with this many bits of fraction. */
template <int Fraction> unsigned short narrow(double x) {
    const int bias = (1 << (14 - Fraction)) - 1, infinity = 0x7fff >> Fraction << Fraction;
    if (x != x) return 0x7fff;
    int sign = std::signbit(x) ? 0x8000 : 0, exponent = std::ilogb(x);
    if (exponent > bias) return sign | infinity;
    if (exponent < 1 - bias) exponent = 1 - bias;
    /* A carry out of the fraction raises the exponent, as it should. */
    return sign | (((exponent + bias - 1) << Fraction) + (int)std::rint(std::ldexp(std::fabs(x), Fraction - exponent)));
}
inline float from_bits(unsigned bits) { float x; return memcpy(&x, &bits, 4), x; }
inline unsigned to_bits(float x) { unsigned bits; return memcpy(&bits, &x, 4), bits; }
inline unsigned short to_half(double x) { return narrow<10>(x); }
inline unsigned short to_bfloat16(double x) { return narrow<7>(x); }
inline unsigned short to_bfloat16(float x) {
    return x != x ? 0x7fff : (to_bits(x) + 0x7fff + (to_bits(x) >> 16 & 1)) >> 16;
}
inline float from_bfloat16(unsigned short bits) { return from_bits((unsigned)bits << 16); }
inline float from_half(unsigned short bits) {
    unsigned rest = bits & 0x7fff;
    /* 0x77800000 is 2 to the 112, the difference of the two biases. */
    float size = rest >= 0x7c00 ? from_bits(0x7f800000 | rest << 13) : from_bits(rest << 13) * from_bits(0x77800000);
    return bits & 0x8000 ? -size : size;
}
}

#define __KC_NARROW_FLOAT(T, word) \
    struct T##_raw { unsigned short x; }; \
    struct T { \
        unsigned short __x; \
        T() = default; \
        constexpr T(T##_raw raw) : __x(raw.x) {} \
        T(float x) : __x(__kc::to_##word(x)) {} \
        template <class N, class = typename std::enable_if<std::is_arithmetic<N>::value>::type> \
        T(N x) : __x(__kc::to_##word((double)x)) {} \
        operator float() const { return __kc::from_##word(__x); } \
        operator T##_raw() const { return T##_raw{__x}; } \
        T &operator+=(T b) { return *this = *this + b; } \
        T &operator-=(T b) { return *this = *this - b; } \
        T &operator*=(T b) { return *this = *this * b; } \
        T &operator/=(T b) { return *this = *this / b; } \
    }; \
    inline T operator-(T a) { return -(float)a; } \
    __KC_NARROW_OPERATOR(T, +, add) __KC_NARROW_OPERATOR(T, -, sub) \
    __KC_NARROW_OPERATOR(T, *, mul) __KC_NARROW_OPERATOR(T, /, div) \
    struct __align__(4) T##2 { \
        T x, y; \
        T##2() = default; \
        T##2(T low, T high) : x(low), y(high) {} \
    }; \
    inline T __float2##word(float x) { return x; } \
    inline T __float2##word##_rn(float x) { return x; } \
    inline T __double2##word(double x) { return x; } \
    inline T __int2##word##_rn(int x) { return x; } \
    inline float __##word##2float(T x) { return x; } \
    inline T __ushort_as_##word(unsigned short x) { return T##_raw{x}; } \
    inline unsigned short __##word##_as_ushort(T x) { return x.__x; } \
    inline T##2 __float2##word##2_rn(float x) { return T##2(x, x); } \
    inline T##2 __floats2##word##2_rn(float x, float y) { return T##2(x, y); } \
    inline T##2 __float22##word##2_rn(float2 v) { return T##2(v.x, v.y); } \
    inline T##2 __halves2##word##2(T x, T y) { return T##2(x, y); } \
    inline T##2 make_##word##2(T x, T y) { return T##2(x, y); } \
    inline float2 __##word##22float2(T##2 v) { return make_float2(v.x, v.y); } \
    inline float __low2float(T##2 v) { return v.x; } \
    inline float __high2float(T##2 v) { return v.y; }

/* Only a pair of narrow operands gives a narrow result; with any other, the built-in operators apply. */
#define __KC_NARROW_OPERATOR(T, op, word) \
    template <class A> typename std::enable_if<std::is_same<A, T>::value, T>::type operator op(A a, A b) { \
        return (float)a op (float)b; \
    } \
    inline T __h##word(T a, T b) { return a op b; }
