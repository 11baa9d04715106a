// CUDA's vector types: plain structs, aligned as NVIDIA's are.
typedef signed char __kc_char;
typedef unsigned char __kc_uchar;
typedef short __kc_short;
typedef unsigned short __kc_ushort;
typedef int __kc_int;
typedef unsigned __kc_uint;
typedef long __kc_long;
typedef unsigned long __kc_ulong;
typedef long long __kc_longlong;
typedef unsigned long long __kc_ulonglong;
typedef float __kc_float;
typedef double __kc_double;
char1 make_char1(signed char x) { return {x}; }
char2 make_char2(signed char x, signed char y) { return {x, y}; }
char3 make_char3(signed char x, signed char y, signed char z) { return {x, y, z}; }
char4 make_char4(signed char x, signed char y, signed char z, signed char w) { return {x, y, z, w}; }
uchar1 make_uchar1(unsigned char x) { return {x}; }
uchar2 make_uchar2(unsigned char x, unsigned char y) { return {x, y}; }
uchar3 make_uchar3(unsigned char x, unsigned char y, unsigned char z) { return {x, y, z}; }
uchar4 make_uchar4(unsigned char x, unsigned char y, unsigned char z, unsigned char w) { return {x, y, z, w}; }
short1 make_short1(short x) { return {x}; }
short2 make_short2(short x, short y) { return {x, y}; }
short3 make_short3(short x, short y, short z) { return {x, y, z}; }
short4 make_short4(short x, short y, short z, short w) { return {x, y, z, w}; }
ushort1 make_ushort1(unsigned short x) { return {x}; }
ushort2 make_ushort2(unsigned short x, unsigned short y) { return {x, y}; }
ushort3 make_ushort3(unsigned short x, unsigned short y, unsigned short z) { return {x, y, z}; }
ushort4 make_ushort4(unsigned short x, unsigned short y, unsigned short z, unsigned short w) { return {x, y, z, w}; }
int1 make_int1(int x) { return {x}; }
int2 make_int2(int x, int y) { return {x, y}; }
int3 make_int3(int x, int y, int z) { return {x, y, z}; }
int4 make_int4(int x, int y, int z, int w) { return {x, y, z, w}; }
uint1 make_uint1(unsigned x) { return {x}; }
uint2 make_uint2(unsigned x, unsigned y) { return {x, y}; }
uint3 make_uint3(unsigned x, unsigned y, unsigned z) { return {x, y, z}; }
uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }
long1 make_long1(long x) { return {x}; }
long2 make_long2(long x, long y) { return {x, y}; }
long3 make_long3(long x, long y, long z) { return {x, y, z}; }
long4 make_long4(long x, long y, long z, long w) { return {x, y, z, w}; }
ulong1 make_ulong1(unsigned long x) { return {x}; }
ulong2 make_ulong2(unsigned long x, unsigned long y) { return {x, y}; }
ulong3 make_ulong3(unsigned long x, unsigned long y, unsigned long z) { return {x, y, z}; }
ulong4 make_ulong4(unsigned long x, unsigned long y, unsigned long z, unsigned long w) { return {x, y, z, w}; }
longlong1 make_longlong1(long long x) { return {x}; }
longlong2 make_longlong2(long long x, long long y) { return {x, y}; }
longlong3 make_longlong3(long long x, long long y, long long z) { return {x, y, z}; }
longlong4 make_longlong4(long long x, long long y, long long z, long long w) { return {x, y, z, w}; }
ulonglong1 make_ulonglong1(unsigned long long x) { return {x}; }
ulonglong2 make_ulonglong2(unsigned long long x, unsigned long long y) { return {x, y}; }
ulonglong3 make_ulonglong3(unsigned long long x, unsigned long long y, unsigned long long z) { return {x, y, z}; }
ulonglong4 make_ulonglong4(unsigned long long x, unsigned long long y, unsigned long long z, unsigned long long w) { return {x, y, z, w}; }
float1 make_float1(float x) { return {x}; }
float2 make_float2(float x, float y) { return {x, y}; }
float3 make_float3(float x, float y, float z) { return {x, y, z}; }
float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }
double1 make_double1(double x) { return {x}; }
double2 make_double2(double x, double y) { return {x, y}; }
double3 make_double3(double x, double y, double z) { return {x, y, z}; }
double4 make_double4(double x, double y, double z, double w) { return {x, y, z, w}; }
//: char1 uchar1 short1 ushort1 int1 uint1 long1 ulong1 longlong1 ulonglong1 float1 double1
struct $ { __kc_$- x; };
//: char2 uchar2 short2 ushort2 int2 uint2 long2 ulong2 longlong2 ulonglong2 float2 double2
struct alignas(2 * sizeof(__kc_$-)) $ { __kc_$- x, y; };
//: char3 uchar3 short3 ushort3 int3 long3 ulong3 longlong3 ulonglong3 float3 double3
struct $ { __kc_$- x, y, z; };
// This one is also the type of the four variables that the checker itself declares.
//: uint3 threadIdx blockIdx blockDim gridDim
struct uint3 { unsigned x, y, z; };
//: char4 uchar4 short4 ushort4
struct alignas(4 * sizeof(__kc_$-)) $ { __kc_$- x, y, z, w; };
//: int4 uint4 long4 ulong4 longlong4 ulonglong4 float4 double4
struct alignas(16) $ { __kc_$- x, y, z, w; };
//: dim3
struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};
//: cudaExtent
struct cudaExtent { unsigned long width, height, depth; };
//: cudaPos
struct cudaPos { unsigned long x, y, z; };
//: cudaPitchedPtr
struct cudaPitchedPtr { void *ptr; unsigned long pitch, xsize, ysize; };
