/* Enough of cuRAND for a program to build. Asking it for a generator ends the program. */
#ifndef CURAND_H_
#define CURAND_H_
#include <cuda_runtime.h>

typedef enum {
    CURAND_STATUS_SUCCESS, CURAND_STATUS_VERSION_MISMATCH = 100, CURAND_STATUS_NOT_INITIALIZED,
    CURAND_STATUS_ALLOCATION_FAILED, CURAND_STATUS_TYPE_ERROR, CURAND_STATUS_OUT_OF_RANGE,
    CURAND_STATUS_LENGTH_NOT_MULTIPLE, CURAND_STATUS_DOUBLE_PRECISION_REQUIRED, CURAND_STATUS_LAUNCH_FAILURE = 201,
    CURAND_STATUS_PREEXISTING_FAILURE, CURAND_STATUS_INITIALIZATION_FAILED, CURAND_STATUS_ARCH_MISMATCH,
    CURAND_STATUS_INTERNAL_ERROR = 999
} curandStatus_t;
typedef enum {
    CURAND_RNG_PSEUDO_DEFAULT = 100, CURAND_RNG_PSEUDO_XORWOW, CURAND_RNG_PSEUDO_MTGP32 = 141,
    CURAND_RNG_PSEUDO_MT19937, CURAND_RNG_PSEUDO_PHILOX4_32_10 = 161, CURAND_RNG_QUASI_DEFAULT = 200,
    CURAND_RNG_QUASI_SOBOL32, CURAND_RNG_QUASI_SOBOL64 = 203
} curandRngType_t;
typedef struct curandGenerator_st *curandGenerator_t;
typedef struct curandStateXORWOW { unsigned long long words[6]; } curandState, curandState_t;

#define __KC_RAND(name) __KC_MISSING(curandStatus_t, curand##name, curandGenerator_t)
__KC_MISSING(curandStatus_t, curandCreateGenerator, curandGenerator_t *)
__KC_MISSING(curandStatus_t, curandCreateGeneratorHost, curandGenerator_t *)
__KC_RAND(SetPseudoRandomGeneratorSeed) __KC_RAND(SetStream) __KC_RAND(DestroyGenerator) __KC_RAND(Generate)
__KC_RAND(GenerateUniform) __KC_RAND(GenerateUniformDouble) __KC_RAND(GenerateNormal) __KC_RAND(GenerateNormalDouble)
#endif
