// gcc's built-in functions. `__builtin_sqrt` and the like need no entry: they follow from `sqrt`.
#define __builtin_expect(value, expected) ((long)(value))
#define __builtin_assume(condition) ((void)0)
#define __builtin_assume_aligned(pointer, ...) ((void *)(pointer))
#define __builtin_prefetch(pointer, ...) ((void)(pointer))
#define __builtin_inf() 1e999
#define __builtin_inff() 1e999f
#define __builtin_huge_val() 1e999
#define __builtin_huge_valf() 1e999f
#define __builtin_nan(tag) (0.0 / 0.0)
#define __builtin_nanf(tag) (0.0f / 0.0f)
#define __builtin_trap() __kc_assert(0, "__builtin_trap()")
#define __builtin_va_start(list, ...) __kc_va_start(list)
#define __builtin_va_copy(to, from) ((void)(*(to) = *(from)))
#define __builtin_va_end(list) ((void)(list))
#define __builtin_va_arg(list, type) \
    (*(__typeof__(type) *)__kc_va_next(list, __builtin_types_compatible_p(type, double), \
                                       __kc_points_to_record(0, (__typeof__(type) *)0), \
                                       sizeof(type), __alignof__(type), (long[2]){0}))
int __kc_points_to_record(int, ...);
void __kc_assert(_Bool, const char *);
void __builtin_unreachable(void);
void *__builtin_alloca(unsigned long);

//: __builtin_popcount __builtin_clz __builtin_ctz
int $(unsigned);
//: __builtin_popcountl __builtin_clzl __builtin_ctzl __builtin_popcountll __builtin_clzll __builtin_ctzll
int $(unsigned long long);
//: __builtin_ffs
static inline int __builtin_ffs(int x) { return x ? __builtin_ctz(x) + 1 : 0; }
//: __builtin_ffsl __builtin_ffsll
static inline int $(long long x) { return x ? __builtin_ctzll(x) + 1 : 0; }
//: __builtin_parity
static inline int __builtin_parity(unsigned x) { return __builtin_popcount(x) & 1; }
//: __builtin_parityl __builtin_parityll
static inline int $(unsigned long long x) { return __builtin_popcountll(x) & 1; }
//: __builtin_bswap16
static inline unsigned short __builtin_bswap16(unsigned short x) { return x << 8 | x >> 8; }
//: __builtin_bswap32
static inline unsigned __builtin_bswap32(unsigned x) {
    return x << 24 | (x & 0xff00) << 8 | (x >> 8 & 0xff00) | x >> 24;
}
//: __builtin_bswap64
static inline unsigned long __builtin_bswap64(unsigned long x) {
    return (unsigned long)__builtin_bswap32(x) << 32 | __builtin_bswap32(x >> 32);
}
