// The SIMD intrinsics, which treat a word as two or four lanes.
unsigned __vadd2(unsigned a, unsigned b) { return __kc_lanewise<unsigned short>(a, b, [](int x, int y) { return x + y; }); }
unsigned __vsub2(unsigned a, unsigned b) { return __kc_lanewise<unsigned short>(a, b, [](int x, int y) { return x - y; }); }
unsigned __vcmpeq2(unsigned a, unsigned b) { return __kc_lanewise<unsigned short>(a, b, [](int x, int y) { return -(x == y); }); }
unsigned __vcmpne2(unsigned a, unsigned b) { return __kc_lanewise<unsigned short>(a, b, [](int x, int y) { return -(x != y); }); }
unsigned __vseteq2(unsigned a, unsigned b) { return __kc_lanewise<unsigned short>(a, b, [](int x, int y) { return x == y; }); }
unsigned __vsetne2(unsigned a, unsigned b) { return __kc_lanewise<unsigned short>(a, b, [](int x, int y) { return x != y; }); }
unsigned __vavgu2(unsigned a, unsigned b) { return __kc_lanewise<unsigned short>(a, b, [](int x, int y) { return (x + y + 1) / 2; }); }
unsigned __vhaddu2(unsigned a, unsigned b) { return __kc_lanewise<unsigned short>(a, b, [](int x, int y) { return (x + y) / 2; }); }
unsigned __vaddss2(unsigned a, unsigned b) { return __kc_lanewise<short>(a, b, [](int x, int y) { return __kc_clip(x + y, -32768, 32767); }); }
unsigned __vsubss2(unsigned a, unsigned b) { return __kc_lanewise<short>(a, b, [](int x, int y) { return __kc_clip(x - y, -32768, 32767); }); }
unsigned __vmins2(unsigned a, unsigned b) { return __kc_lanewise<short>(a, b, [](int x, int y) { return x < y ? x : y; }); }
unsigned __vmaxs2(unsigned a, unsigned b) { return __kc_lanewise<short>(a, b, [](int x, int y) { return x > y ? x : y; }); }
unsigned __vabsdiffs2(unsigned a, unsigned b) { return __kc_lanewise<short>(a, b, [](int x, int y) { return __kc_abs(x - y); }); }
unsigned __vcmplts2(unsigned a, unsigned b) { return __kc_lanewise<short>(a, b, [](int x, int y) { return -(x < y); }); }
unsigned __vcmples2(unsigned a, unsigned b) { return __kc_lanewise<short>(a, b, [](int x, int y) { return -(x <= y); }); }
unsigned __vcmpgts2(unsigned a, unsigned b) { return __kc_lanewise<short>(a, b, [](int x, int y) { return -(x > y); }); }
unsigned __vcmpges2(unsigned a, unsigned b) { return __kc_lanewise<short>(a, b, [](int x, int y) { return -(x >= y); }); }
unsigned __vaddus2(unsigned a, unsigned b) { return __kc_lanewise<unsigned short>(a, b, [](int x, int y) { return __kc_clip(x + y, 0, 65535); }); }
unsigned __vsubus2(unsigned a, unsigned b) { return __kc_lanewise<unsigned short>(a, b, [](int x, int y) { return __kc_clip(x - y, 0, 65535); }); }
unsigned __vminu2(unsigned a, unsigned b) { return __kc_lanewise<unsigned short>(a, b, [](int x, int y) { return x < y ? x : y; }); }
unsigned __vmaxu2(unsigned a, unsigned b) { return __kc_lanewise<unsigned short>(a, b, [](int x, int y) { return x > y ? x : y; }); }
unsigned __vabsdiffu2(unsigned a, unsigned b) { return __kc_lanewise<unsigned short>(a, b, [](int x, int y) { return __kc_abs(x - y); }); }
unsigned __vcmpltu2(unsigned a, unsigned b) { return __kc_lanewise<unsigned short>(a, b, [](int x, int y) { return -(x < y); }); }
unsigned __vcmpleu2(unsigned a, unsigned b) { return __kc_lanewise<unsigned short>(a, b, [](int x, int y) { return -(x <= y); }); }
unsigned __vcmpgtu2(unsigned a, unsigned b) { return __kc_lanewise<unsigned short>(a, b, [](int x, int y) { return -(x > y); }); }
unsigned __vcmpgeu2(unsigned a, unsigned b) { return __kc_lanewise<unsigned short>(a, b, [](int x, int y) { return -(x >= y); }); }
unsigned __vneg2(unsigned a) { return __vsub2(0, a); }
unsigned __vabs2(unsigned a) { return __vabsdiffs2(a, 0); }
unsigned __vadd4(unsigned a, unsigned b) { return __kc_lanewise<unsigned char>(a, b, [](int x, int y) { return x + y; }); }
unsigned __vsub4(unsigned a, unsigned b) { return __kc_lanewise<unsigned char>(a, b, [](int x, int y) { return x - y; }); }
unsigned __vcmpeq4(unsigned a, unsigned b) { return __kc_lanewise<unsigned char>(a, b, [](int x, int y) { return -(x == y); }); }
unsigned __vcmpne4(unsigned a, unsigned b) { return __kc_lanewise<unsigned char>(a, b, [](int x, int y) { return -(x != y); }); }
unsigned __vseteq4(unsigned a, unsigned b) { return __kc_lanewise<unsigned char>(a, b, [](int x, int y) { return x == y; }); }
unsigned __vsetne4(unsigned a, unsigned b) { return __kc_lanewise<unsigned char>(a, b, [](int x, int y) { return x != y; }); }
unsigned __vavgu4(unsigned a, unsigned b) { return __kc_lanewise<unsigned char>(a, b, [](int x, int y) { return (x + y + 1) / 2; }); }
unsigned __vhaddu4(unsigned a, unsigned b) { return __kc_lanewise<unsigned char>(a, b, [](int x, int y) { return (x + y) / 2; }); }
unsigned __vaddss4(unsigned a, unsigned b) { return __kc_lanewise<signed char>(a, b, [](int x, int y) { return __kc_clip(x + y, -128, 127); }); }
unsigned __vsubss4(unsigned a, unsigned b) { return __kc_lanewise<signed char>(a, b, [](int x, int y) { return __kc_clip(x - y, -128, 127); }); }
unsigned __vmins4(unsigned a, unsigned b) { return __kc_lanewise<signed char>(a, b, [](int x, int y) { return x < y ? x : y; }); }
unsigned __vmaxs4(unsigned a, unsigned b) { return __kc_lanewise<signed char>(a, b, [](int x, int y) { return x > y ? x : y; }); }
unsigned __vabsdiffs4(unsigned a, unsigned b) { return __kc_lanewise<signed char>(a, b, [](int x, int y) { return __kc_abs(x - y); }); }
unsigned __vcmplts4(unsigned a, unsigned b) { return __kc_lanewise<signed char>(a, b, [](int x, int y) { return -(x < y); }); }
unsigned __vcmples4(unsigned a, unsigned b) { return __kc_lanewise<signed char>(a, b, [](int x, int y) { return -(x <= y); }); }
unsigned __vcmpgts4(unsigned a, unsigned b) { return __kc_lanewise<signed char>(a, b, [](int x, int y) { return -(x > y); }); }
unsigned __vcmpges4(unsigned a, unsigned b) { return __kc_lanewise<signed char>(a, b, [](int x, int y) { return -(x >= y); }); }
unsigned __vaddus4(unsigned a, unsigned b) { return __kc_lanewise<unsigned char>(a, b, [](int x, int y) { return __kc_clip(x + y, 0, 255); }); }
unsigned __vsubus4(unsigned a, unsigned b) { return __kc_lanewise<unsigned char>(a, b, [](int x, int y) { return __kc_clip(x - y, 0, 255); }); }
unsigned __vminu4(unsigned a, unsigned b) { return __kc_lanewise<unsigned char>(a, b, [](int x, int y) { return x < y ? x : y; }); }
unsigned __vmaxu4(unsigned a, unsigned b) { return __kc_lanewise<unsigned char>(a, b, [](int x, int y) { return x > y ? x : y; }); }
unsigned __vabsdiffu4(unsigned a, unsigned b) { return __kc_lanewise<unsigned char>(a, b, [](int x, int y) { return __kc_abs(x - y); }); }
unsigned __vcmpltu4(unsigned a, unsigned b) { return __kc_lanewise<unsigned char>(a, b, [](int x, int y) { return -(x < y); }); }
unsigned __vcmpleu4(unsigned a, unsigned b) { return __kc_lanewise<unsigned char>(a, b, [](int x, int y) { return -(x <= y); }); }
unsigned __vcmpgtu4(unsigned a, unsigned b) { return __kc_lanewise<unsigned char>(a, b, [](int x, int y) { return -(x > y); }); }
unsigned __vcmpgeu4(unsigned a, unsigned b) { return __kc_lanewise<unsigned char>(a, b, [](int x, int y) { return -(x >= y); }); }
unsigned __vneg4(unsigned a) { return __vsub4(0, a); }
unsigned __vabs4(unsigned a) { return __vabsdiffs4(a, 0); }
unsigned __vsads4(unsigned a, unsigned b) { return __dp4a(__vabsdiffs4(a, b), 0x01010101u, 0u); }
unsigned __vsads2(unsigned a, unsigned b) { return a = __vabsdiffs2(a, b), (a >> 16) + (a & 0xffff); }
unsigned __vsadu4(unsigned a, unsigned b) { return __dp4a(__vabsdiffu4(a, b), 0x01010101u, 0u); }
unsigned __vsadu2(unsigned a, unsigned b) { return a = __vabsdiffu2(a, b), (a >> 16) + (a & 0xffff); }

// Applies `op` to each pair, as `int`s.
//: __kc_lanewise
template <class Lane, class Op> unsigned __kc_lanewise(unsigned a, unsigned b, Op op) {
    constexpr int bits = 8 * sizeof(Lane);
    unsigned result = 0;
    for (int shift = 0; shift < 32; shift += bits) result |= (op(Lane(a >> shift), Lane(b >> shift)) & ((1u << bits) - 1)) << shift;
    return result;
}
//: __kc_clip
int __kc_clip(int x, int least, int most) { return x < least ? least : x > most ? most : x; }
