//! Where an array's numbers come from: a file, a list, `zeros` or `random`.

use std::path::Path;

use kc::interface::Extent;
use kc::{Array, Error, Number, Scalar, codes};

use super::{literal, mistake};
use crate::files::{self, picture};

/// The text after `NAME=`, understood.
pub enum Source {
    Given(Given),
    /// To be made once its shape is known.
    Generated {
        random: bool,
        shape: Option<Vec<usize>>,
    },
}

/// An array in its parameter's type.
#[derive(Clone)]
pub struct Given {
    pub array: Array,
    /// The type that it came in, and is saved in.
    pub original: Number,
    pub is_picture: bool,
}

impl From<Array> for Given {
    fn from(array: Array) -> Given {
        Given { original: array.number(), array, is_picture: false }
    }
}

type Fill<'a> = &'a dyn Fn(&mut Array) -> Result<(), (usize, Scalar)>;

/// `number` is the parameter's type, if it has one; `axes` are its extents.
pub fn read(name: &str, text: &str, number: Option<Number>, axes: &[Extent]) -> Result<Source, Error> {
    let bad = |cause: &str| mistake(codes::BAD_VALUE, format!("cannot pass `{text}` as `{name}`: {cause}"));
    for (word, random) in [("zeros", false), ("random", true)] {
        match text.strip_prefix(word) {
            Some("") => return Ok(Source::Generated { random, shape: None }),
            Some(rest) if rest.starts_with('[') => {
                let shape = literal::shape(rest).ok_or_else(|| bad("a shape is written like `[480,640]`"))?;
                return Ok(Source::Generated { random, shape: Some(shape) });
            }
            _ => {}
        }
    }
    let converted = |to, shape: &[usize], fill: Fill<'_>| {
        let mut array = Array::zeros(to, shape)?;
        match fill(&mut array) {
            Ok(()) => Ok(array),
            Err((at, value)) => {
                Err(bad(&format!("element {at} is {value}, which does not fit in `{}`", kc::c_name(to))))
            }
        }
    };
    if text.starts_with('[') {
        let (shape, values) = literal::list(text).map_err(|cause| bad(&cause))?;
        let number = number.ok_or_else(|| bad("its elements have no one type, so it needs a `.npy` file"))?;
        return Ok(Source::Given(
            converted(number, &shape, &|array| array.fill(values.iter().copied()))?.into(),
        ));
    }
    if literal::number(text).is_some() && !Path::new(text).exists() {
        return Err(bad("it is an array, not a number"));
    }
    let channels = match axes {
        [_, _] => Some(0),
        [_, _, Extent::Constant(channels @ 1..=4)] => Some(*channels as usize),
        _ => None,
    };
    let wanted = picture::Wanted { channels, eight_bits: number == Some(Number::U8) };
    let (mut array, is_picture) = files::read_array(Path::new(text), wanted)?;
    let original = array.number();
    if let Some(number) = number.filter(|&number| number != original) {
        array = converted(number, array.shape(), &|to| to.fill_from(&array))?;
    }
    // A picture has no type of its own to go back to.
    Ok(Source::Given(Given {
        original: if is_picture { array.number() } else { original },
        array,
        is_picture,
    }))
}

/// Floats lie in 0..1 and integers in 0..100. The same name gives the same numbers on every run.
pub fn randomize(array: &mut Array, name: &str) -> Result<(), Error> {
    let mut rng = fastrand::Rng::with_seed(
        name.bytes().fold(0, |seed: u64, byte| seed.rotate_left(8) ^ u64::from(byte)),
    );
    let mut numbers = |each: &mut [u8], below| each.fill_with(|| rng.u8(..below));
    match array.number() {
        Number::Bool => numbers(array.bytes_mut(), 2),
        Number::I8 | Number::U8 => numbers(array.bytes_mut(), 100),
        Number::F32 => bytemuck::cast_slice_mut(array.bytes_mut()).fill_with(|| rng.f32()),
        Number::F64 => bytemuck::cast_slice_mut(array.bytes_mut()).fill_with(|| rng.f64()),
        other => {
            let mut drawn =
                Array::zeros(if other == Number::F16 { Number::F32 } else { Number::U8 }, array.shape())?;
            randomize(&mut drawn, name)?;
            array.fill_from(&drawn).expect("these ranges fit every type");
        }
    }
    Ok(())
}
