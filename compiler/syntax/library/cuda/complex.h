//! cuComplex.h
// Complex numbers, which are pairs of floats or of doubles.
typedef float2 cuFloatComplex;
typedef float2 cuComplex;
typedef float2 cufftComplex;
typedef float cufftReal;
typedef double2 cuDoubleComplex;
typedef double2 cufftDoubleComplex;
typedef double cufftDoubleReal;
double2 make_cuDoubleComplex(double re, double im) { return {re, im}; }
double2 cuComplexFloatToDouble(float2 z) { return {z.x, z.y}; }
float2 cuComplexDoubleToFloat(double2 z) { return {float(z.x), float(z.y)}; }
//: make_cuFloatComplex make_cuComplex
float2 $(float re, float im) { return {re, im}; }
//: cuCreal cuCrealf
template <class T> auto $(T z) { return z.x; }
//: cuCimag cuCimagf
template <class T> auto $(T z) { return z.y; }
//: cuCabs cuCabsf
template <class T> auto $(T z) { return __kc_hypot(z.x, z.y); }
//: cuConj cuConjf
template <class T> T $(T z) { return {z.x, -z.y}; }
//: cuCadd cuCaddf
template <class T> T $(T a, T b) { return {a.x + b.x, a.y + b.y}; }
//: cuCsub cuCsubf
template <class T> T $(T a, T b) { return {a.x - b.x, a.y - b.y}; }
//: cuCmul cuCmulf
template <class T> T $(T a, T b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }
//: cuCfma cuCfmaf
template <class T> T $(T a, T b, T c) { return {a.x * b.x - a.y * b.y + c.x, a.x * b.y + a.y * b.x + c.y}; }
// Scaling first keeps the squares in range.
//: cuCdiv cuCdivf
template <class T> T $(T a, T b) {
    auto scale = __kc_fabs(b.x) + __kc_fabs(b.y);
    a = {a.x / scale, a.y / scale}, b = {b.x / scale, b.y / scale};
    auto norm = b.x * b.x + b.y * b.y;
    return {(a.x * b.x + a.y * b.y) / norm, (a.y * b.x - a.x * b.y) / norm};
}
