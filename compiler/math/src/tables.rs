//! Constants and polynomials, lowest degree first. Written by `coefficients.sollya`; do not edit.

use crate::emitter::Table;

/// π/2, in two parts.
pub const HALF_PI: Table =
    Table { single: &[0x3fc90fdb, 0xb33bbd2e], double: &[0x3ff921fb54442d18, 0x3c91a62633145c07] };

/// 1 / log(10), in two parts.
pub const LOG10_E: Table =
    Table { single: &[0x3ede5bd9, 0xb22d91af], double: &[0x3fdbcb7b1526e50e, 0x3c695355baaafad3] };

/// 2/3, in two parts.
pub const TWO_THIRDS: Table =
    Table { single: &[0x3f2aaaab, 0xb2aaaaab], double: &[0x3fe5555555555555, 0x3c85555555555555] };

/// (log(2π) - 1) / 2, in two parts.
pub const STIRLING_OFFSET: Table =
    Table { single: &[0x3ed67f1d, 0xb2736829], double: &[0x3fdacfe390c97d69, 0x3c73494bc9001442] };

/// log(2): a part whose product with any exponent is exact, and the rest.
pub const LN_2: Table =
    Table { single: &[0x3f317200, 0x35bfbe8e], double: &[0x3fe62e42fefa3800, 0x3d2ef35793c76730] };

/// log10(2), likewise.
pub const LOG10_2: Table =
    Table { single: &[0x3e9a2100, 0xb64af608], double: &[0x3fd34413509f7800, 0x3d1fef311f12b358] };

/// π/2: three parts whose products with 12 or 20 bits are exact, and the rest.
pub const HALF_PI_PARTS: Table = Table {
    single: &[0x3fc91000, 0xb6957000, 0xb06f5000, 0x298c234c],
    double: &[0x3ff921fb54400000, 0x3dd0b4611a600000, 0x3ba3198a2e000000, 0x397b839a252049c1],
};

/// The bits of 2/π as integers, after one word of zeros.
pub const TWO_OVER_PI: Table = Table {
    single: &[0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab],
    double: &[
        0x0000000000000000,
        0xa2f9836e4e441529,
        0xfc2757d1f534ddc0,
        0xdb6295993c439041,
        0xfe5163abdebbc561,
        0xb7246e3a424dd2e0,
        0x06492eea09d1921c,
        0xfe1deb1cb129a73e,
        0xe88235f52ebb4484,
        0xe99c7026b45f7e41,
        0x3991d639835339f4,
        0x9c845f8bbdf9283b,
        0x1ff897ffde05980f,
        0xef2f118b5a0a6d1f,
        0x6d367ecf27cb09b7,
        0x4f463f669e5fea2d,
        0x7527bac7ebe5f17b,
        0x3d0739f78a5292ea,
        0x6bfb5fb11f8d5d08,
        0x56033046fc7b6bab,
    ],
};

/// (exp(x) - 1 - x) / x², for |x| ≤ log(2) / 2.
pub const EXP: Table = Table {
    single: &[0x3f000000, 0x3e2aaa6e, 0x3d2aaa73, 0x3c09064b, 0x3ab6a8e6],
    double: &[
        0x3fe0000000000001,
        0x3fc5555555555558,
        0x3fa5555555553c7c,
        0x3f8111111110f82a,
        0x3f56c16c178d6bce,
        0x3f2a01a01b03c8c6,
        0x3efa019b803f316b,
        0x3ec71ddf5a76d4ab,
        0x3e92892af7243882,
        0x3e5af65e8fb3aada,
    ],
};

/// (2^x - 1) / x, for |x| ≤ 1/2.
pub const EXP2: Table = Table {
    single: &[0x3f317218, 0x3e75fdf0, 0x3d6357ce, 0x3c1d9523, 0x3aaf7aeb, 0x392213d3],
    double: &[
        0x3fe62e42fefa39ef,
        0x3fcebfbdff82c598,
        0x3fac6b08d704a1d3,
        0x3f83b2ab6fba1ec1,
        0x3f55d87fe78748cd,
        0x3f24309130945311,
        0x3eeffcbfd47e6e8e,
        0x3eb62bfd4db13bb6,
        0x3e7b52334f9db8ad,
        0x3e3e6059edf08c8c,
        0x3dfec6d486b24199,
    ],
};

/// (10^x - 1) / x, for |x| ≤ log10(2) / 2.
pub const EXP10: Table = Table {
    single: &[0x40135d8e, 0x4029a926, 0x400237d4, 0x3f95ebbd, 0x3f0ab06e, 0x3e54721f],
    double: &[
        0x40026bb1bbb55516,
        0x40053524c73cea6f,
        0x4000470591de2afb,
        0x3ff2bd7609fd6b09,
        0x3fe1429ffd239c74,
        0x3fca7ed709abf084,
        0x3fb16e4de8c68b3a,
        0x3f9411669fe1fb19,
        0x3f7489afae012f42,
        0x3f52f6763cd0d5a3,
        0x3f2f5192890a319b,
    ],
};

/// (sinh(x) - x) / x³ in x², for x ≤ 1.
pub const SINH: Table = Table {
    single: &[0x3e2aaaab, 0x3c088863, 0x39501aaa, 0x3639291b],
    double: &[
        0x3fc5555555555555,
        0x3f81111111111198,
        0x3f2a01a01a00b9c2,
        0x3ec71de3a5e9b752,
        0x3e5ae645336ffbc5,
        0x3de612234504ed06,
        0x3d6b260b8b052577,
    ],
};

/// (tanh(x) - x) / x³ in x², for x ≤ 5/8.
pub const TANH: Table = Table {
    single: &[0xbeaaaaa9, 0x3e08870b, 0xbd5c933a, 0x3cac09e0, 0xbbc7f8c0],
    double: &[
        0xbfd5555555555554,
        0x3fc11111111108e7,
        0xbfaba1ba1b93f3d1,
        0x3f9664f483bcad9c,
        0xbf8226e29b677bcf,
        0x3f6d6d194eed539d,
        0xbf57d8116b7b4216,
        0x3f43403104c72db0,
        0xbf2e431089754db2,
        0x3f14e62360d32e97,
        0xbef225ea47b50ccd,
    ],
};

/// (2 atanh(x) - 2x) / x³ in x², for x ≤ 3 - 2√2.
pub const LOG: Table = Table {
    single: &[0x3f2aaaae, 0x3eccbdbf, 0x3e977e30],
    double: &[
        0x3fe5555555555558,
        0x3fd9999999995239,
        0x3fd2492492e0c875,
        0x3fcc71c62bf42ed9,
        0x3fc7462bfebe81c9,
        0x3fc39fce62a8818b,
        0x3fc2b6a94c84b54c,
    ],
};

/// (2 atanh(x) - 2x - 2x³/3) / x⁵, likewise.
pub const WIDE_LOG: Table = Table {
    single: &[0x3ecccccd, 0x3e924909, 0x3e638131, 0x3e415409],
    double: &[
        0x3fd999999999999a,
        0x3fd2492492492300,
        0x3fcc71c71c74bbdd,
        0x3fc745d173d95580,
        0x3fc3b13a97ece9a2,
        0x3fc111561d10cb71,
        0x3fbe015e35256e54,
        0x3fbdacaf3d550d82,
    ],
};

/// (sin(x) - x) / x³ in x², for x ≤ π/4.
pub const SIN: Table = Table {
    single: &[0xbe2aaaa9, 0x3c0885f1, 0xb94d589c],
    double: &[
        0xbfc5555555555555,
        0x3f81111111110c73,
        0xbf2a01a019e9cb06,
        0x3ec71de37ab91e0b,
        0xbe5ae601a508a502,
        0x3de5e0f19534c52f,
    ],
};

/// (cos(x) - 1) / x² in x², likewise.
pub const COS: Table = Table {
    single: &[0xbf000000, 0x3d2aaaa7, 0xbab60731, 0x37cd3ef3],
    double: &[
        0xbfe0000000000000,
        0x3fa5555555555552,
        0xbf56c16c16c15f3c,
        0x3efa01a019e058d4,
        0xbe927e4f8fb65939,
        0x3e21eea8cc7812aa,
        0xbda90001452d9a3f,
    ],
};

/// (tan(x) - x) / x³ in x², likewise.
pub const TAN: Table = Table {
    single: &[0x3eaaaaab, 0x3e088833, 0x3d5d2dbb, 0x3cb0e40d, 0x3c24a1b3, 0x3a8b2619, 0x3b8020e1],
    double: &[
        0x3fd5555555555554,
        0x3fc11111111117c8,
        0x3faba1ba1b96d882,
        0x3f9664f48ba0a2f3,
        0x3f8226e2c3bf7f4f,
        0x3f6d6d59e67cb910,
        0x3f57d85fec8e5f05,
        0x3f4369bdfef39a26,
        0x3f2e23789d050241,
        0x3f1fce0f5af1eb64,
        0xbed6fb4bc60c093f,
        0x3f1288f26a094031,
        0xbf025a1320d91486,
        0x3ef372a239a7fcad,
    ],
};

/// (asin(x) - x) / x³ in x², for x ≤ 1/2.
pub const ASIN: Table = Table {
    single: &[0x3e2aaaaf, 0x3d99931c, 0x3d386713, 0x3cd88b25, 0x3d1cfdde],
    double: &[
        0x3fc5555555555556,
        0x3fb3333333332da2,
        0x3fa6db6db6e48603,
        0x3f9f1c71c11dee9f,
        0x3f96e8bb37521b21,
        0x3f91c4d112cecafc,
        0x3f8c9d30ac3ebd6a,
        0x3f87801021eb9721,
        0x3f8532a9152f66ec,
        0x3f75e291581d2536,
        0x3f92205423880346,
        0xbf8f58c58a417356,
        0x3f9dc181db49fa95,
    ],
};

/// (atan(x) - x) / x³ in x², for x ≤ 1.
pub const ATAN: Table = Table {
    single: &[
        0xbeaaaaaa, 0x3e4ccc26, 0xbe1237ba, 0x3de211f7, 0xbdb1b6f9, 0x3d80f28a, 0xbd153acd, 0x3c631753,
        0xbb224d0b,
    ],
    double: &[
        0xbfd5555555555555,
        0x3fc9999999999717,
        0xbfc249249247bfe2,
        0x3fbc71c71bd6d439,
        0xbfb745d1629d2cf9,
        0x3fb3b139d554f8ea,
        0xbfb111022acfa303,
        0x3fae1d2171a5758b,
        0xbfaaec5c059fbe2a,
        0x3fa8444921db7463,
        0xbfa5d73a7a5b7691,
        0x3fa342771ba33109,
        0xbfa01f239e46e056,
        0x3f988d42e9f2abd4,
        0xbf90329a003c83a1,
        0x3f8193ce6f55db1e,
        0xbf6d986099b824e3,
        0x3f51e9289dd3f310,
        0xbf2b82dccd771211,
        0x3ef408507f7073ac,
    ],
};

/// cbrt(x) to 7 bits, for x from 1 to 8.
pub const CBRT: Table = Table {
    single: &[0x3f2298b5, 0x3ee0137c, 0xbda0f0eb, 0x3c0e7d23, 0xb9c7f6bc],
    double: &[
        0x3fe4531699166921,
        0x3fdc026fa7bbcba0,
        0xbfb41e1dacf4d13c,
        0x3f81cfa4c1d35e02,
        0xbf38fed8210feacf,
    ],
};

/// erf(x) / x - 1 in x², for x ≤ 1.
pub const ERF: Table = Table {
    single: &[0x3e0375d4, 0xbec093a0, 0x3de716a9, 0xbcdbff62, 0x3baa17f6, 0xba528cbd, 0x38a62e5a],
    double: &[
        0x3fc06eba8214db68,
        0xbfd812746b0379b5,
        0x3fbce2f21a040b02,
        0xbf9b82ce311f7069,
        0x3f7565bccf908894,
        0xbf4c02db03ff6859,
        0x3f1f9a2bb4bba0e5,
        0xbeef4ca5bb28570b,
        0x3ebb9807f2338ca6,
        0xbe85c0bc31310c39,
        0x3e4d73d744d70bca,
        0xbe0ac1a4197494aa,
    ],
};

/// log(erfc(x)) + x² in x - 2, from 1 to where erf rounds to 1.
pub const ERF_TAIL: Table = Table {
    single: &[
        0xbfaeb665, 0xbed6192e, 0x3d9c285d, 0xbc86e0c9, 0x3b6a0eda, 0xba405647, 0x390da315, 0xb7a440d6,
        0x35d35757,
    ],
    double: &[
        0xbff5d6cca6c7d456,
        0xbfdac3258a8dc2b8,
        0x3fb3851098b6e217,
        0xbf90dc3b5fb109e1,
        0x3f6d406b373b9ccf,
        0xbf47ffcfb4729fdb,
        0x3f21bc3a602df0f4,
        0xbef5b656f49edc95,
        0x3ec060457a816aaa,
        0x3e8b5498704da184,
        0xbe873e5e2160e87c,
        0x3e6f0af28eb79e1f,
        0xbe4e04d971fb01d2,
        0x3e25a4e4b0ca4ab9,
        0xbdf1845436c0a11d,
        0xbdc42347c0293342,
        0x3dc01fc9d7011c49,
        0xbda5c9a0af286938,
        0x3d85300d269f7faa,
        0xbd5fd86caa985bae,
        0x3d32770fc1d2b4f4,
        0xbcfffea0f968050f,
        0x3cc3789249959198,
        0xbc7da32947f156a5,
        0x3c252eb800014c14,
    ],
};

/// (1 + 2x) exp(x²) erfc(x) - 1 in (x - 3) / (x + 3), for x from 1/2 to 28.
pub const ERFC: Table = Table {
    single: &[
        0x3e818a45, 0xbe0ae03f, 0xbd42cf89, 0x3e04c145, 0xbdf44d0c, 0x3d8bedc9, 0xbcc22ca3, 0x3b20f486,
        0x3ae549c9, 0xba24f04e,
    ],
    double: &[
        0x3fd03148b5f9261c,
        0xbfc15c084bb9e8ef,
        0xbfa85a15c58a9c0a,
        0x3fc098366a5b4493,
        0xbfbe88b803a5c9d9,
        0x3fb17ca2877fd4c2,
        0xbf98574c40452617,
        0x3f64b884e233a2b5,
        0x3f5ef1bd766a15f6,
        0xbf498db4ae66e0a3,
        0xbf1b90fc956addfe,
        0x3f20659841e69f33,
        0x3ed4b661fd9fa6cd,
        0xbef5121ff4b116b5,
        0xbea779597c47b463,
        0x3eccfc911b712449,
        0x3e942477aee1edf5,
        0xbea3b14bfcb323b1,
        0xbe75db646df05863,
        0x3e736d3de1f53210,
        0x3e400f613a1684e4,
    ],
};

/// (sin(πx) / π - x) / x³ in x², for x ≤ 1/2.
pub const SINC: Table = Table {
    single: &[0xbfd28d32, 0x3f4fcda6, 0xbe4321e8, 0x3ccc86e6],
    double: &[
        0xbffa51a6625307d3,
        0x3fe9f9cb402bc439,
        0xbfc86a8e4720af1e,
        0x3f9ac6805cd0d92e,
        0xbf6338169c028879,
        0x3f23746ae9b7fb9a,
        0xbedd3eaefcab86af,
        0x3e9078b9c5e41d0f,
    ],
};

/// What Stirling's formula lacks of lgamma(x), times x, in 1 / x², for x ≥ 20.
pub const STIRLING: Table = Table {
    single: &[0x3daaaaab, 0xbb3605e9],
    double: &[
        0x3fb5555555555555,
        0xbf66c16c16c05e9a,
        0x3f4a019ffb616e08,
        0xbf4380db41e5206d,
        0x3f4b17e1f359bb16,
    ],
};

/// (1 / gamma(1 + x) - 1) / x for |x| ≤ 1/2, each coefficient in two parts.
pub const INVERSE_GAMMA: Table = Table {
    single: &[
        0x3f13c468, 0xb1e41278, 0xbf27e7a0, 0xb19abe88, 0xbd2c0af4, 0xb0fa2a78, 0x3e2a8919, 0x2fb42c00,
        0xbd2cd788, 0xafeed380, 0xbc1da579, 0xaf821a14, 0x3bec8ce2, 0x2f668fc2, 0xba98b88a, 0x2c8a1200,
        0xb961b25c, 0xac8143a0, 0x39064561, 0xacbc9c30, 0xb7a8ec5a, 0xab55bb66, 0xb5a826f9, 0xa8cb8bcc,
        0x3598d865, 0x290c7d58, 0xb4570377, 0x24c99e80,
    ],
    double: &[
        0x3fe2788cfc6fb619,
        0xbc56cb90701fbfb0,
        0xbfe4fcf4026afa2e,
        0x3c78a3db7a90c428,
        0xbfa5815e8fa27048,
        0x3c3b85ea59bc4894,
        0x3fc5512320b43fbe,
        0x3c677e9bfd84d638,
        0xbfa59af103c34092,
        0xbc4ef8da0242b970,
        0xbf83b4af28483e21,
        0xbc238dbcf4327e80,
        0x3f7d919c527f60b2,
        0xbc1a917150c508d6,
        0xbf5317112ce3a2a8,
        0x3bf0b48967d31bfe,
        0xbf2c364fe6f1563d,
        0x3ba6716b814f16b0,
        0x3f20c8a78cd9f9d2,
        0xbbc61986792f0894,
        0xbef51ce8af47eabe,
        0x3b34bf935c442380,
        0xbeb4fad41fc34fbb,
        0xbb3439a4d16ea1d0,
        0x3eb302509dbc0de4,
        0x3b28bb41d03972f0,
        0xbe8b9986666c2262,
        0xbb2b8f1be425ecaa,
        0x3e3a44b7ba22c5ea,
        0xbadc202a70d27ebc,
        0x3e357bc3fc3849bc,
        0x3adbd71096ec38ce,
        0xbe144b4cedc80dad,
        0xba8c4ac922c05ac0,
        0x3ddcae7675b648b7,
        0x3a6e8d8fc89dc634,
        0x3da11d0655bc86c5,
        0x3a376305dff36070,
        0xbd90423ba92c204b,
        0xba01122ddab84de0,
        0x3d61f202d13b0a28,
        0xba09ae9baad25cf8,
        0xbd172cc3ab892d26,
        0x398fedb3412d2d20,
        0xbcf817cf3d82050c,
        0x399555e43973ba3a,
        0x3cd61b02539b3e9c,
        0xb975861d3764a6c8,
        0xbca0b23a04d9b33d,
        0x392ed9d8e9bac860,
        0x3c2cb8c3e6b759f1,
        0x3885945816567a00,
    ],
};
