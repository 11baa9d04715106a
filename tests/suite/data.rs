//! Seeded arrays, their files, and how closely two must agree.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use fastrand::Rng;
use kc::{Array, Number, Scalar};
use npyz::{DType, NpyHeader, WriterBuilder};

const TYPES: [(&str, Number, &str); 12] = [
    ("bool", Number::Bool, "|b1"),
    ("i8", Number::I8, "|i1"),
    ("u8", Number::U8, "|u1"),
    ("i16", Number::I16, "<i2"),
    ("u16", Number::U16, "<u2"),
    ("i32", Number::I32, "<i4"),
    ("u32", Number::U32, "<u4"),
    ("i64", Number::I64, "<i8"),
    ("u64", Number::U64, "<u8"),
    ("f16", Number::F16, "<f2"),
    ("f32", Number::F32, "<f4"),
    ("f64", Number::F64, "<f8"),
];
const SPECIAL: [f64; 13] =
    [0.0, -0.0, 1.0, -1.0, f64::INFINITY, -f64::INFINITY, f64::NAN, 0.5, -2.5, 3.0, 1e30, -1e-30, 1.5];

/// The array that `TYPE[SHAPE][:FILL]` describes, if the text has that form.
pub fn generate(text: &str, rng: &mut Rng) -> Option<Array> {
    let (ty, rest) = text.split_once('[')?;
    let (shape, fill) = rest.split_once(']')?;
    let number = TYPES.iter().find(|(name, ..)| *name == ty)?.1;
    let shape: Vec<usize> = shape.split(',').map(|extent| extent.parse().unwrap()).collect();
    let mut array = Array::zeros(number, &shape).unwrap();
    let fill = fill.strip_prefix(':').unwrap_or(match &ty[..1] {
        "f" => "-1..1",
        "i" => "-100..100",
        "u" => "0..200",
        _ => "0..1",
    });
    let (ir_type, count, parse) = (number.ir_type(), array.len(), |word: &str| word.parse::<f64>().unwrap());
    let values: Vec<f64> = match (fill, fill.split_once("..").map(|(low, high)| (parse(low), parse(high)))) {
        ("any", _) => {
            rng.fill(array.bytes_mut());
            return Some(array);
        }
        ("perm", _) => {
            let mut values: Vec<f64> = (0..count).map(|index| index as f64).collect();
            rng.shuffle(&mut values);
            values
        }
        ("special", _) => (0..count).map(|_| SPECIAL[rng.usize(..SPECIAL.len())]).collect(),
        (_, Some((low, high))) if ir_type.is_float() => {
            (0..count).map(|_| low + rng.f64() * (high - low)).collect()
        }
        (_, Some((low, high))) => (0..count).map(|_| rng.i64(low as i64..=high as i64) as f64).collect(),
        (list, None) => list.split(',').map(parse).cycle().take(count).collect(),
    };
    let bits = |value| if ir_type.is_float() { ir_type.float_bits(value) } else { value as i64 as u64 };
    array.fill(values.into_iter().map(|value| Scalar::from_bits(number, bits(value)))).unwrap();
    Some(array)
}

/// A `.npy` file of these bytes, in any layout.
pub fn save_raw(path: &Path, dtype: &str, order: npyz::Order, shape: &[u64], bytes: &[u8]) {
    let options =
        npyz::WriteOptions::new_header_only().dtype(DType::Plain(dtype.parse().unwrap())).order(order);
    let header = options.shape(shape).writer(Vec::new()).write_header_only().unwrap();
    std::fs::write(path, [&header, bytes].concat()).unwrap();
}

pub fn save(path: &Path, array: &Array) {
    let dtype = TYPES.iter().find(|(_, number, _)| *number == array.number()).unwrap().2;
    let shape: Vec<u64> = array.shape().iter().map(|&extent| extent as u64).collect();
    save_raw(path, dtype, npyz::Order::C, &shape, array.bytes());
}

pub fn load(path: &Path) -> Array {
    let mut file = File::open(path).unwrap();
    let header = NpyHeader::from_reader(&mut file).unwrap();
    let number = TYPES.iter().find(|(.., dtype)| header.dtype().descr() == format!("'{dtype}'")).unwrap().1;
    let shape: Vec<usize> = header.shape().iter().map(|&extent| extent as usize).collect();
    let mut array = Array::zeros(number, &shape).unwrap();
    file.read_exact(array.bytes_mut()).unwrap();
    array
}

/// How far a float may be from the reference.
#[derive(Clone, Copy)]
pub enum Tolerance {
    /// As a fraction of the array's largest value; by default, as suits its type.
    Relative(Option<f64>),
    Ulp(f64),
}

pub fn compare(name: &str, got: &Array, want: &Array, tolerance: Tolerance) {
    assert_eq!((got.number(), got.shape()), (want.number(), want.shape()), "the type and shape of {name}");
    if got.bytes() == want.bytes() {
        return;
    }
    let number = want.number();
    let largest =
        want.iter().map(|value| value.as_f64().abs()).filter(|size| size.is_finite()).fold(0.0, f64::max);
    for (index, (got, want)) in got.iter().zip(want.iter()).enumerate() {
        let (a, b) = (got.as_f64(), want.as_f64());
        let agrees = match tolerance {
            _ if got == want || !number.ir_type().is_float() => got == want,
            _ if !b.is_finite() => a.is_nan() && b.is_nan(),
            Tolerance::Ulp(0.0) => false,
            Tolerance::Ulp(count) => {
                (a - b).abs() <= count * (Scalar::from_bits(number, want.bits() + 1).as_f64() - b).abs()
            }
            Tolerance::Relative(fraction) => {
                let usual = match number {
                    Number::F16 => 2e-3,
                    Number::F32 => 1e-5,
                    _ => 1e-12,
                };
                (a - b).abs() <= fraction.unwrap_or(usual) * largest
            }
        };
        assert!(agrees, "element {index} of {name} is {got}, want {want}");
    }
}
