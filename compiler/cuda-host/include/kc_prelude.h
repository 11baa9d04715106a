/* What every .cu file has without asking, and what kc's rewriting of one needs. */
#include <assert.h>
#include <cmath>
#include <cstdlib>
#include <cuda_runtime.h>
#include <math.h>
#include <new>
#include <stdint.h>
#include <stdio.h>
#include <time.h>
#include <type_traits>

/* Functions for both sides may mention these, but host code cannot link to them. */
extern const uint3 threadIdx, blockIdx;
extern const dim3 blockDim, gridDim;
extern const int warpSize;
void __syncthreads();

#define __KC_EXTREMES(Result, A, B) \
    inline Result min(A a, B b) { return (Result)a < (Result)b ? a : b; } \
    inline Result max(A a, B b) { return (Result)a > (Result)b ? a : b; }
#define __KC_INTEGER_EXTREMES(T) \
    __KC_EXTREMES(T, T, T) __KC_EXTREMES(unsigned T, unsigned T, unsigned T) \
    __KC_EXTREMES(unsigned T, T, unsigned T) __KC_EXTREMES(unsigned T, unsigned T, T)
#define __KC_FLOAT_EXTREMES(Result, A, B) \
    inline Result min(A a, B b) { return std::fmin(a, b); } \
    inline Result max(A a, B b) { return std::fmax(a, b); }
__KC_INTEGER_EXTREMES(int)
__KC_INTEGER_EXTREMES(long)
__KC_INTEGER_EXTREMES(long long)
__KC_FLOAT_EXTREMES(float, float, float)
__KC_FLOAT_EXTREMES(double, double, double)
__KC_FLOAT_EXTREMES(double, float, double)
__KC_FLOAT_EXTREMES(double, double, float)

/* Templates, so that they yield to a C library or a program that has its own. */
#define __KC_MATH(name, value) \
    template <class = void> double name(double x) { return value; } \
    template <class = void> float name(float x) { return (float)name((double)x); } \
    template <class = void> float name##f(float x) { return name(x); }
__KC_MATH(rsqrt, 1 / sqrt(x))
__KC_MATH(rcbrt, 1 / cbrt(x))
__KC_MATH(normcdf, erfc(-x * M_SQRT1_2) / 2)
__KC_MATH(sinpi, (x = remainder(x, 2), sin(M_PI * (fabs(x) > 0.5 ? copysign(1, x) - x : x))))
__KC_MATH(cospi, sin(M_PI * (0.5 - fabs(remainder(x, 2)))))

extern "C" {
void kc_cudaRegisterKernel(const char *file, const void *stub, const char *key);
void *kc_cudaRegisterVariable(const char *file, const char *name, const void *symbol, size_t bytes, bool is_managed);
void kc_cudaConfigure(const unsigned *grid, const unsigned *block, size_t shared);
void kc_cudaLaunchConfigured(const void *stub, void **arguments);
}

namespace __kc {
/* A kernel's template arguments and its type, in a form that the C++ compiler will spell out. */
template <class T, T> struct Value;
template <template <class...> class> struct Family;
template <class...> struct Arguments;
template <int Number, class Arguments, class Signature> struct Kernel { typedef Signature *Stub; };

template <class T> using Captured = typename std::remove_cv<typename std::remove_reference<T>::type>::type;

inline void configure(dim3 grid, dim3 block, size_t shared = 0, cudaStream_t = 0) {
    kc_cudaConfigure(&grid.x, &block.x, shared);
}

namespace {
/* kc finds the instances that a file uses by looking for these strings in its object. */
template <class K> const char *__kc_instance() { return __PRETTY_FUNCTION__; }

template <class K, typename K::Stub stub> struct Registration {
    static const bool at_start;
    static bool once() {
        static bool done = (kc_cudaRegisterKernel(__KC_FILE, (const void *)stub, __kc_instance<K>()), true);
        return done;
    }
};
template <class K, typename K::Stub stub> const bool Registration<K, stub>::at_start = once();

template <class K, typename K::Stub stub, class... A> void launch(A &...arguments) {
    void *addresses[] = {(void *)__builtin_addressof(arguments)..., nullptr};
    /* Another file's constructor may launch the kernel before this file's have run. */
    if (!Registration<K, stub>::at_start) Registration<K, stub>::once();
    kc_cudaLaunchConfigured((const void *)stub, addresses);
}

/* Returns the variable that kernels use. */
template <class T> T &variable(T &stand_in, const char *name, bool is_managed) {
    const void *symbol = (const void *)__builtin_addressof(stand_in);
    return *(T *)kc_cudaRegisterVariable(__KC_FILE, name, symbol, sizeof stand_in, is_managed);
}
}
}
