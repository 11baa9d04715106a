// Conversions between numbers, by their rounding: to nearest, towards zero, up and down.
int __float_as_int(float) asm("__kc_bitcast");
unsigned __float_as_uint(float) asm("__kc_bitcast");
float __int_as_float(int) asm("__kc_bitcast");
float __uint_as_float(unsigned) asm("__kc_bitcast");
long long __double_as_longlong(double) asm("__kc_bitcast");
double __longlong_as_double(long long) asm("__kc_bitcast");
int __double2loint(double x) { return __kc_bitcast<long>(x); }
int __double2hiint(double x) { return __kc_bitcast<long>(x) >> 32; }
double __hiloint2double(int high, int low) { return __kc_bitcast<double>((long)high << 32 | (unsigned)low); }
float __double2float_rn(double x) { return x; }
float __int2float_rn(int x) { return x; }
double __int2double_rn(int x) { return x; }
float __uint2float_rn(unsigned x) { return x; }
double __uint2double_rn(unsigned x) { return x; }
float __ll2float_rn(long long x) { return x; }
double __ll2double_rn(long long x) { return x; }
float __ull2float_rn(unsigned long long x) { return x; }
double __ull2double_rn(unsigned long long x) { return x; }
//: __float2int_rn __half2int_rn __bfloat162int_rn
int $(float x) { return __kc_saturate<int>(__kc_rint(x)); }
//: __double2int_rn
int $(double x) { return __kc_saturate<int>(__kc_rint(x)); }
//: __float2int_rz __half2int_rz __bfloat162int_rz
int $(float x) { return __kc_saturate<int>(__kc_trunc(x)); }
//: __double2int_rz
int $(double x) { return __kc_saturate<int>(__kc_trunc(x)); }
//: __float2int_ru __half2int_ru __bfloat162int_ru
int $(float x) { return __kc_saturate<int>(__kc_ceil(x)); }
//: __double2int_ru
int $(double x) { return __kc_saturate<int>(__kc_ceil(x)); }
//: __float2int_rd __half2int_rd __bfloat162int_rd
int $(float x) { return __kc_saturate<int>(__kc_floor(x)); }
//: __double2int_rd
int $(double x) { return __kc_saturate<int>(__kc_floor(x)); }
//: __float2uint_rn __half2uint_rn __bfloat162uint_rn
unsigned $(float x) { return __kc_saturate<unsigned>(__kc_rint(x)); }
//: __double2uint_rn
unsigned $(double x) { return __kc_saturate<unsigned>(__kc_rint(x)); }
//: __float2uint_rz __half2uint_rz __bfloat162uint_rz
unsigned $(float x) { return __kc_saturate<unsigned>(__kc_trunc(x)); }
//: __double2uint_rz
unsigned $(double x) { return __kc_saturate<unsigned>(__kc_trunc(x)); }
//: __float2uint_ru __half2uint_ru __bfloat162uint_ru
unsigned $(float x) { return __kc_saturate<unsigned>(__kc_ceil(x)); }
//: __double2uint_ru
unsigned $(double x) { return __kc_saturate<unsigned>(__kc_ceil(x)); }
//: __float2uint_rd __half2uint_rd __bfloat162uint_rd
unsigned $(float x) { return __kc_saturate<unsigned>(__kc_floor(x)); }
//: __double2uint_rd
unsigned $(double x) { return __kc_saturate<unsigned>(__kc_floor(x)); }
//: __float2ll_rn __half2ll_rn __bfloat162ll_rn
long long $(float x) { return __kc_saturate<long long>(__kc_rint(x)); }
//: __double2ll_rn
long long $(double x) { return __kc_saturate<long long>(__kc_rint(x)); }
//: __float2ll_rz __half2ll_rz __bfloat162ll_rz
long long $(float x) { return __kc_saturate<long long>(__kc_trunc(x)); }
//: __double2ll_rz
long long $(double x) { return __kc_saturate<long long>(__kc_trunc(x)); }
//: __float2ll_ru __half2ll_ru __bfloat162ll_ru
long long $(float x) { return __kc_saturate<long long>(__kc_ceil(x)); }
//: __double2ll_ru
long long $(double x) { return __kc_saturate<long long>(__kc_ceil(x)); }
//: __float2ll_rd __half2ll_rd __bfloat162ll_rd
long long $(float x) { return __kc_saturate<long long>(__kc_floor(x)); }
//: __double2ll_rd
long long $(double x) { return __kc_saturate<long long>(__kc_floor(x)); }
//: __float2ull_rn __half2ull_rn __bfloat162ull_rn
unsigned long long $(float x) { return __kc_saturate<unsigned long long>(__kc_rint(x)); }
//: __double2ull_rn
unsigned long long $(double x) { return __kc_saturate<unsigned long long>(__kc_rint(x)); }
//: __float2ull_rz __half2ull_rz __bfloat162ull_rz
unsigned long long $(float x) { return __kc_saturate<unsigned long long>(__kc_trunc(x)); }
//: __double2ull_rz
unsigned long long $(double x) { return __kc_saturate<unsigned long long>(__kc_trunc(x)); }
//: __float2ull_ru __half2ull_ru __bfloat162ull_ru
unsigned long long $(float x) { return __kc_saturate<unsigned long long>(__kc_ceil(x)); }
//: __double2ull_ru
unsigned long long $(double x) { return __kc_saturate<unsigned long long>(__kc_ceil(x)); }
//: __float2ull_rd __half2ull_rd __bfloat162ull_rd
unsigned long long $(float x) { return __kc_saturate<unsigned long long>(__kc_floor(x)); }
//: __double2ull_rd
unsigned long long $(double x) { return __kc_saturate<unsigned long long>(__kc_floor(x)); }

// A whole number as the nearest value of an integer type. A NaN gives 0.
//: __kc_saturate
template <class To, class From> To __kc_saturate(From x) {
    constexpr To least = To(-1) < 0 ? To(1) << (8 * sizeof(To) - 1) : 0, most = ~least;
    return x >= From(most) ? most : x > From(least) ? To(x) : x != x ? 0 : least;
}
