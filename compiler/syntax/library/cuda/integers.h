// CUDA's integer intrinsics.
int __popc(unsigned) asm("__kc_popcount");
int __popcll(unsigned long long x) { return __kc_popcount(x); }
int __clz(int) asm("__kc_clz");
int __clzll(long long x) { return __kc_clz(x); }
int __ffs(int x) { return x ? __kc_ctz(x) + 1 : 0; }
int __ffsll(long long x) { return x ? __kc_ctz(x) + 1 : 0; }
unsigned __brev(unsigned) asm("__kc_bit_reverse");
unsigned long long __brevll(unsigned long long) asm("__kc_bit_reverse");
int __mulhi(int, int) asm("__kc_smul_high");
unsigned __umulhi(unsigned, unsigned) asm("__kc_umul_high");
long long __mul64hi(long long, long long) asm("__kc_smul_high");
unsigned long long __umul64hi(unsigned long long, unsigned long long) asm("__kc_umul_high");
int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
unsigned __sad(int a, int b, unsigned sum) { return (a < b ? b - a : a - b) + sum; }
unsigned __usad(unsigned a, unsigned b, unsigned sum) { return (a < b ? b - a : a - b) + sum; }
int __hadd(int a, int b) { return (a & b) + ((a ^ b) >> 1); }
int __rhadd(int a, int b) { return (a | b) - ((a ^ b) >> 1); }
unsigned __uhadd(unsigned a, unsigned b) { return (a & b) + ((a ^ b) >> 1); }
unsigned __urhadd(unsigned a, unsigned b) { return (a | b) - ((a ^ b) >> 1); }
unsigned umin(unsigned, unsigned) asm("__kc_umin");
unsigned umax(unsigned, unsigned) asm("__kc_umax");
long long llmin(long long, long long) asm("__kc_smin");
long long llmax(long long, long long) asm("__kc_smax");
unsigned long long ullmin(unsigned long long, unsigned long long) asm("__kc_umin");
unsigned long long ullmax(unsigned long long, unsigned long long) asm("__kc_umax");
unsigned long __kc_join(unsigned low, unsigned high) { return (unsigned long)high << 32 | low; }
unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) { return __kc_join(low, high) << (by & 31) >> 32; }
unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) { return __kc_join(low, high) >> (by & 31); }
unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned by) { return by < 32 ? __kc_join(low, high) << by >> 32 : low; }
unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned by) { return by < 32 ? __kc_join(low, high) >> by : high; }
//: __byte_perm
unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    unsigned result = 0;
    for (int i = 0; i < 4; i++, selector >>= 4) result |= ((selector & 4 ? high : low) >> 8 * (selector & 3) & 255) << 8 * i;
    return result;
}
//: __dp4a
int __dp4a(int a, int b, int sum) {
    for (int shift = 0; shift < 32; shift += 8) sum += (signed char)(a >> shift) * (signed char)(b >> shift);
    return sum;
}
unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
    for (int shift = 0; shift < 32; shift += 8) sum += (a >> shift & 255) * (b >> shift & 255);
    return sum;
}
