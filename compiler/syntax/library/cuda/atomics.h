// The atomic functions. Every scope is the whole device's.
//: atomicAdd atomicAdd_block atomicAdd_system
int $(int *, int) asm("__kc_atomic_add");
unsigned $(unsigned *, unsigned) asm("__kc_atomic_add");
long $(long *, long) asm("__kc_atomic_add");
unsigned long $(unsigned long *, unsigned long) asm("__kc_atomic_add");
long long $(long long *, long long) asm("__kc_atomic_add");
unsigned long long $(unsigned long long *, unsigned long long) asm("__kc_atomic_add");
float $(float *, float) asm("__kc_atomic_add");
double $(double *, double) asm("__kc_atomic_add");
// For `half`, `__nv_bfloat16` and pairs of them.
template <class T> T $(T *at, decltype(T(*at + *at)) value) { return __kc_update(at, [=](T old) -> T { return old + value; }); }
//: atomicExch atomicExch_block atomicExch_system
int $(int *, int) asm("__kc_atomic_exchange");
unsigned $(unsigned *, unsigned) asm("__kc_atomic_exchange");
long $(long *, long) asm("__kc_atomic_exchange");
unsigned long $(unsigned long *, unsigned long) asm("__kc_atomic_exchange");
long long $(long long *, long long) asm("__kc_atomic_exchange");
unsigned long long $(unsigned long long *, unsigned long long) asm("__kc_atomic_exchange");
float $(float *at, float value) { return __kc_bitcast<float>($((unsigned *)at, __kc_bitcast<unsigned>(value))); }
//: atomicAnd atomicAnd_block atomicAnd_system
int $(int *, int) asm("__kc_atomic_and");
unsigned $(unsigned *, unsigned) asm("__kc_atomic_and");
long $(long *, long) asm("__kc_atomic_and");
unsigned long $(unsigned long *, unsigned long) asm("__kc_atomic_and");
long long $(long long *, long long) asm("__kc_atomic_and");
unsigned long long $(unsigned long long *, unsigned long long) asm("__kc_atomic_and");
//: atomicOr atomicOr_block atomicOr_system
int $(int *, int) asm("__kc_atomic_or");
unsigned $(unsigned *, unsigned) asm("__kc_atomic_or");
long $(long *, long) asm("__kc_atomic_or");
unsigned long $(unsigned long *, unsigned long) asm("__kc_atomic_or");
long long $(long long *, long long) asm("__kc_atomic_or");
unsigned long long $(unsigned long long *, unsigned long long) asm("__kc_atomic_or");
//: atomicXor atomicXor_block atomicXor_system
int $(int *, int) asm("__kc_atomic_xor");
unsigned $(unsigned *, unsigned) asm("__kc_atomic_xor");
long $(long *, long) asm("__kc_atomic_xor");
unsigned long $(unsigned long *, unsigned long) asm("__kc_atomic_xor");
long long $(long long *, long long) asm("__kc_atomic_xor");
unsigned long long $(unsigned long long *, unsigned long long) asm("__kc_atomic_xor");
//: atomicMin atomicMin_block atomicMin_system
int $(int *, int) asm("__kc_atomic_smin");
unsigned $(unsigned *, unsigned) asm("__kc_atomic_umin");
long $(long *, long) asm("__kc_atomic_smin");
unsigned long $(unsigned long *, unsigned long) asm("__kc_atomic_umin");
long long $(long long *, long long) asm("__kc_atomic_smin");
unsigned long long $(unsigned long long *, unsigned long long) asm("__kc_atomic_umin");
//: atomicMax atomicMax_block atomicMax_system
int $(int *, int) asm("__kc_atomic_smax");
unsigned $(unsigned *, unsigned) asm("__kc_atomic_umax");
long $(long *, long) asm("__kc_atomic_smax");
unsigned long $(unsigned long *, unsigned long) asm("__kc_atomic_umax");
long long $(long long *, long long) asm("__kc_atomic_smax");
unsigned long long $(unsigned long long *, unsigned long long) asm("__kc_atomic_umax");
//: atomicCAS atomicCAS_block atomicCAS_system
int $(int *, int, int) asm("__kc_compare_exchange");
unsigned $(unsigned *, unsigned, unsigned) asm("__kc_compare_exchange");
long $(long *, long, long) asm("__kc_compare_exchange");
unsigned long $(unsigned long *, unsigned long, unsigned long) asm("__kc_compare_exchange");
long long $(long long *, long long, long long) asm("__kc_compare_exchange");
unsigned long long $(unsigned long long *, unsigned long long, unsigned long long) asm("__kc_compare_exchange");
unsigned short $(unsigned short *at, unsigned short expected, unsigned short value) {
    return __kc_update(at, [=](unsigned short old) { return old == expected ? value : old; });
}
//: atomicSub atomicSub_block atomicSub_system
template <class T> T $(T *at, decltype(+*at) value) { return __kc_atomic_add(at, -value); }
//: atomicInc atomicInc_block atomicInc_system
unsigned $(unsigned *at, unsigned limit) { return __kc_update(at, [=](unsigned old) { return old >= limit ? 0 : old + 1; }); }
//: atomicDec atomicDec_block atomicDec_system
unsigned $(unsigned *at, unsigned limit) {
    return __kc_update(at, [=](unsigned old) { return old == 0 || old > limit ? limit : old - 1; });
}

// Replaces an object of two or four bytes by `next` of it, and returns what it held. The first exchange only
// reads, so that no access to the word is other than atomic.
//: __kc_update
template <class T, class Next> T __kc_update(T *at, Next next) {
    static_assert(sizeof(T) == 2 || sizeof(T) == 4, "no atomic operation takes this type");
    unsigned skew = sizeof(T) == 2 ? (unsigned long)at & 2 : 0, *word = (unsigned *)((char *)at - skew);
    for (unsigned seen = __kc_compare_exchange(word, 0u, 0u);;) {
        T old = __kc_pun<T>(seen >> 8 * skew), value = next(old);
        unsigned wanted;
        if constexpr (sizeof(T) == 4) wanted = __kc_pun<unsigned>(value);
        else wanted = seen & ~(0xffffu << 8 * skew) | (unsigned)__kc_pun<unsigned short>(value) << 8 * skew;
        unsigned found = __kc_compare_exchange(word, seen, wanted);
        if (found == seen) return old;
        seen = found;
    }
}
