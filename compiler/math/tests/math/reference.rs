//! What each function should give, and where to try it.

use kc_ir::Opcode::{self, *};
use kc_ir::Type;

/// The correctly rounded `f64` result of an inexact function.
pub fn correct(op: Opcode, x: f64, y: f64) -> Option<f64> {
    let function: fn(f64) -> f64 = match op {
        Hypot => return Some(pxfm::f_hypot(x, y)),
        Pow => return Some(pxfm::f_pow(x, y)),
        Atan2 => return Some(pxfm::f_atan2(x, y)),
        InverseSqrt => pxfm::f_rsqrt,
        Cbrt => pxfm::f_cbrt,
        Exp => pxfm::f_exp,
        Exp2 => pxfm::f_exp2,
        Exp10 => pxfm::f_exp10,
        Expm1 => pxfm::f_expm1,
        Log => pxfm::f_log,
        Log2 => pxfm::f_log2,
        Log10 => pxfm::f_log10,
        Log1p => pxfm::f_log1p,
        Sin => pxfm::f_sin,
        Cos => pxfm::f_cos,
        Tan => pxfm::f_tan,
        Asin => pxfm::f_asin,
        Acos => pxfm::f_acos,
        Atan => pxfm::f_atan,
        Sinh => pxfm::f_sinh,
        Cosh => pxfm::f_cosh,
        Tanh => pxfm::f_tanh,
        Asinh => pxfm::f_asinh,
        Acosh => pxfm::f_acosh,
        Atanh => pxfm::f_atanh,
        Erf => pxfm::f_erf,
        Erfc => pxfm::f_erfc,
        Tgamma => pxfm::f_tgamma,
        Lgamma => pxfm::f_lgamma,
        _ => return None,
    };
    Some(function(x))
}

/// Zeros, infinities, NaN, the ends of the range, and small whole numbers and halves.
pub fn special_values(ty: Type) -> Vec<u64> {
    let (infinity, least_normal) = (ty.float_bits(f64::INFINITY), 1 << ty.float_bits(1.0).trailing_zeros());
    let one = ty.float_bits(1.0);
    let ends = [
        0,
        1,
        least_normal - 1,
        least_normal,
        one - 1,
        one + 1,
        infinity - 1,
        infinity,
        ty.float_bits(f64::NAN),
    ];
    let plain = [0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 20.0, 1e4].map(|number| ty.float_bits(number));
    ends.into_iter().chain(plain).flat_map(|bits| [bits, bits | ty.sign_bit()]).collect()
}

/// Where `lgamma` of a negative number is zero, so that nearly everything cancels.
const LGAMMA_ZEROS: [f64; 6] = [
    -2.457_024_738_220_800_6,
    -2.747_682_646_727_412_7,
    -3.143_580_888_349_98,
    -3.955_294_284_858_598,
    -4.039_361_839_740_537,
    -4.991_544_640_560_048,
];

/// A float from a mix of the whole range, moderate sizes, and the neighbours of hard points.
pub fn sample(ty: Type, random: &mut fastrand::Rng) -> u64 {
    let near = |number: f64, random: &mut fastrand::Rng| {
        let reach = 1 << random.u32(0..ty.float_bits(1.0).trailing_zeros());
        ty.float_bits(number).wrapping_add_signed(random.i64(-reach..=reach))
    };
    let magnitude = match random.u8(0..16) {
        0..4 => ty.truncate(random.u64(..)),
        4..7 => ty.float_bits(random.f64() * 2.0),
        7..11 => ty.float_bits(random.f64() * 2f64.powi(random.i32(-14..12))),
        11 => ty.float_bits(random.f64() * 2f64.powi(random.i32(-60..60))),
        12 => near(1.0, random),
        13 => near(f64::from(random.u8(1..60)) / 2.0, random),
        14 => near(LGAMMA_ZEROS[random.usize(..LGAMMA_ZEROS.len())], random),
        _ => {
            let most = 1 << random.u32(1..24);
            near(f64::from(random.u32(1..most)) * std::f64::consts::FRAC_PI_2, random)
        }
    };
    magnitude ^ if random.bool() { ty.sign_bit() } else { 0 }
}

/// Operands for one call. Half of the powers are steered to results that are finite.
pub fn operands(op: Opcode, ty: Type, random: &mut fastrand::Rng) -> [u64; 2] {
    let x = sample(ty, random);
    if op == Pow && random.bool() {
        let greatest = ty.float_value(ty.float_bits(f64::INFINITY) - 1);
        let y = (random.f64() * 2.0 - 1.0) * greatest.ln() / ty.float_value(x).abs().ln();
        return [x & !ty.sign_bit(), ty.float_bits(y)];
    }
    [x, sample(ty, random)]
}
