/* Complex numbers, which are pairs of floats or of doubles. */
#pragma once
#include <math.h>
#include <vector_types.h>

typedef float2 cuFloatComplex, cuComplex;
typedef double2 cuDoubleComplex;

#define __KC_COMPLEX(T, Name, f) \
    __KC_INLINE T##2 make_##Name(T re, T im) { return make_##T##2(re, im); } \
    __KC_INLINE T cuCreal##f(T##2 z) { return z.x; } \
    __KC_INLINE T cuCimag##f(T##2 z) { return z.y; } \
    __KC_INLINE T cuCabs##f(T##2 z) { return hypot##f(z.x, z.y); } \
    __KC_INLINE T##2 cuConj##f(T##2 z) { return make_##T##2(z.x, -z.y); } \
    __KC_INLINE T##2 cuCadd##f(T##2 a, T##2 b) { return make_##T##2(a.x + b.x, a.y + b.y); } \
    __KC_INLINE T##2 cuCsub##f(T##2 a, T##2 b) { return make_##T##2(a.x - b.x, a.y - b.y); } \
    __KC_INLINE T##2 cuCmul##f(T##2 a, T##2 b) { return make_##T##2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); } \
    __KC_INLINE T##2 cuCfma##f(T##2 a, T##2 b, T##2 c) { return cuCadd##f(cuCmul##f(a, b), c); } \
    __KC_INLINE T##2 cuCdiv##f(T##2 a, T##2 b) { \
        T size = cuCabs##f(b); \
        return cuCmul##f(make_##T##2(a.x / size, a.y / size), make_##T##2(b.x / size, -b.y / size)); \
    }
__KC_COMPLEX(float, cuFloatComplex, f)
__KC_COMPLEX(double, cuDoubleComplex, )
__KC_INLINE cuComplex make_cuComplex(float re, float im) { return make_float2(re, im); }
__KC_INLINE double2 cuComplexFloatToDouble(float2 z) { return make_double2(z.x, z.y); }
__KC_INLINE float2 cuComplexDoubleToFloat(double2 z) { return make_float2((float)z.x, (float)z.y); }
