//! Arrays that own their memory.

use half::f16;
use kc_diagnostics::{Diagnostic, Span};
use kc_lower::Number;
use kc_runtime::system;

use crate::scalar::c_name;
use crate::{Element, Error, Scalar, codes};

/// Has a copy of the body for each type, so that a loop in it never asks which type it has.
macro_rules! with_type {
    ($name:ident = $number:expr, $body:block) => {
        with_type!($name = $number, $body,
            Bool u8 U8 u8 I8 i8 I16 i16 U16 u16 I32 i32 U32 u32 I64 i64 U64 u64 F16 f16 F32 f32 F64 f64)
    };
    ($name:ident = $number:expr, $body:block, $($variant:ident $rust:ident)*) => {
        match $number {
            $(Number::$variant => {
                type $name = $rust;
                $body
            })*
        }
    };
}

/// How many elements are converted at a time: few enough to stay in the nearest cache.
const RUN: usize = 1024;

/// Every integer of less magnitude is an `f64`.
const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// Numbers of one type in row-major order, aligned for any C type.
#[derive(Debug, PartialEq)]
pub struct Array {
    number: Number,
    shape: Vec<usize>,
    length: usize,
    /// Always longer than the elements, so that a pointer just past them is in no other object.
    storage: Vec<u128>,
}

impl Array {
    /// An array of zeros, or an error if there is no room for it.
    pub fn zeros(number: Number, shape: &[usize]) -> Result<Array, Error> {
        let allocate = || {
            let length = shape.iter().try_fold(1, |product: usize, &extent| product.checked_mul(extent))?;
            let words = length.checked_mul(number.bytes() as usize)? / size_of::<u128>() + 1;
            let mut storage = bytemuck::try_zeroed_vec(words).ok()?;
            system::ask_for_huge_pages(&mut storage);
            Some(Array { number, shape: shape.into(), length, storage })
        };
        allocate().ok_or_else(|| {
            let message =
                format!("not enough memory for an array of {} with shape {shape:?}", c_name(number));
            Diagnostic::error(codes::OUT_OF_MEMORY, Span::NONE, message).into()
        })
    }

    /// A copy of a slice, with one axis.
    pub fn from_slice<T: Element>(elements: &[T]) -> Result<Array, Error> {
        let mut array = Array::zeros(T::NUMBER, &[elements.len()])?;
        array.bytes_mut().copy_from_slice(bytemuck::cast_slice(elements));
        Ok(array)
    }

    /// The type of its elements.
    pub fn number(&self) -> Number {
        self.number
    }

    /// Its extents, outermost first.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// How many numbers it holds.
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// Its memory.
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.storage)[..self.length * self.number.bytes() as usize]
    }

    /// Its memory, to change.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.storage)[..self.length * self.number.bytes() as usize]
    }

    /// Its elements, if they are of this type.
    pub fn as_slice<T: Element>(&self) -> Option<&[T]> {
        (T::NUMBER == self.number).then(|| bytemuck::cast_slice(self.bytes()))
    }

    /// Its elements, to change, if they are of this type.
    pub fn as_mut_slice<T: Element>(&mut self) -> Option<&mut [T]> {
        (T::NUMBER == self.number).then(|| bytemuck::cast_slice_mut(self.bytes_mut()))
    }

    /// Its elements, whatever their type.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Scalar> + '_ {
        (0..self.length).map(|index| self.get(index))
    }

    /// Its elements as the nearest `f64`s, a run at a time, each with the index of its first. This is many times
    /// quicker than [`iter`](Array::iter).
    pub fn for_each_run(&self, mut visit: impl FnMut(usize, &[f64])) {
        let mut run = [0.0; RUN];
        for start in (0..self.length).step_by(RUN) {
            let run = &mut run[..RUN.min(self.length - start)];
            self.widen(start, run);
            visit(start, run);
        }
    }

    fn widen(&self, start: usize, run: &mut [f64]) {
        with_type!(T = self.number, {
            let elements: &[T] = bytemuck::cast_slice(self.bytes());
            run.iter_mut().zip(&elements[start..]).for_each(|(wide, element)| *wide = element.widen());
        })
    }

    /// Stores a run, and says whether all of it certainly fits.
    fn narrow(&mut self, start: usize, run: &[f64]) -> bool {
        let limit = if self.number == Number::Bool { 2.0 } else { EXACT };
        with_type!(T = self.number, {
            let places: &mut [T] = bytemuck::cast_slice_mut(self.bytes_mut());
            places[start..].iter_mut().zip(run).fold(true, |all_fit, (place, &value)| {
                *place = T::narrow(value);
                all_fit
                    & match matches!(T::NUMBER, Number::F16 | Number::F32 | Number::F64) {
                        true => place.widen().is_finite() == value.is_finite(),
                        false => (place.widen() == value) & (value.abs() < limit),
                    }
            })
        })
    }

    /// Its least and greatest elements, unless all are NaN, and how many are.
    pub fn range(&self) -> (Option<[Scalar; 2]>, usize) {
        with_type!(T = self.number, {
            let (ends, nans) = range::<T>(bytemuck::cast_slice(self.bytes()));
            (ends.map(|ends| ends.map(|end| Scalar::from_bits(self.number, Scalar::from(end).bits()))), nans)
        })
    }

    /// Overwrites the elements from the first on. Fails with the index and value of one that does not fit.
    pub fn fill(&mut self, values: impl IntoIterator<Item = Scalar>) -> Result<(), (usize, Scalar)> {
        (0..self.length).zip(values).try_for_each(|(index, value)| self.set(index, value))
    }

    /// The same as filling it from the other's [`iter`](Array::iter), but many times quicker.
    pub fn fill_from(&mut self, other: &Array) -> Result<(), (usize, Scalar)> {
        let (mut result, length) = (Ok(()), self.length);
        other.for_each_run(|start, run| {
            if result.is_ok() && start < length && (other.number == self.number || !self.narrow(start, run)) {
                result =
                    (start..length.min(start + run.len())).try_for_each(|at| self.set(at, other.get(at)));
            }
        });
        result
    }

    fn get(&self, index: usize) -> Scalar {
        with_type!(T = self.number, {
            Scalar::from_bits(
                self.number,
                Scalar::from(bytemuck::cast_slice::<_, T>(self.bytes())[index]).bits(),
            )
        })
    }

    fn set(&mut self, index: usize, value: Scalar) -> Result<(), (usize, Scalar)> {
        let (bits, size) =
            (value.convert(self.number).ok_or((index, value))?.bits(), self.number.bytes() as usize);
        self.bytes_mut()[index * size..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        Ok(())
    }
}

impl Clone for Array {
    fn clone(&self) -> Array {
        let mut storage = Vec::with_capacity(self.storage.len());
        system::ask_for_huge_pages(storage.spare_capacity_mut());
        storage.extend_from_slice(&self.storage);
        Array { shape: self.shape.clone(), storage, ..*self }
    }
}

/// Each lane has its own least and greatest, so that the loop can use vectors.
fn range<T: Copy + PartialOrd>(elements: &[T]) -> (Option<[T; 2]>, usize) {
    const LANES: usize = 32;
    let is_nan = |value: &&T| value.partial_cmp(value).is_none();
    let (least, greatest) = (|a: T, b: T| if b < a { b } else { a }, |a: T, b: T| if b > a { b } else { a });
    let Some(&first) = elements.iter().find(|it| !is_nan(it)) else { return (None, elements.len()) };
    let (mut lows, mut highs, mut nans) = ([first; LANES], [first; LANES], 0);
    for run in elements.chunks(RUN) {
        let (rows, rest) = run.as_chunks::<LANES>();
        let mut take = |row: &[T]| {
            for ((low, high), &value) in lows.iter_mut().zip(&mut highs).zip(row) {
                (*low, *high) = (least(*low, value), greatest(*high, value));
            }
        };
        rows.iter().for_each(|row| take(row));
        take(rest);
        nans += run.iter().map(|it| u32::from(is_nan(&it))).sum::<u32>() as usize;
    }
    (Some([lows.into_iter().fold(first, least), highs.into_iter().fold(first, greatest)]), nans)
}

/// Conversions that round and saturate.
trait Real: Element {
    fn widen(self) -> f64;
    fn narrow(value: f64) -> Self;
}

macro_rules! reals {
    ($($rust:ty)*) => {
        $(impl Real for $rust {
            fn widen(self) -> f64 {
                self as f64
            }

            fn narrow(value: f64) -> Self {
                value as Self
            }
        })*
    };
}

reals!(i8 u8 i16 u16 i32 u32 i64 u64 f32 f64);

impl Real for f16 {
    fn widen(self) -> f64 {
        self.to_f64()
    }

    fn narrow(value: f64) -> Self {
        f16::from_bits(Self::NUMBER.ir_type().float_bits(value) as u16)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_arrays_convert_and_compare_as_their_elements_do() {
        use Number::*;
        const ALL: [Number; 12] = [Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, F32, F64];
        let floats =
            [-0.0, 0.5, -1.0, 2.0, 256.0, 65520.0, 4e9, EXACT, 2f64.powi(63), 1e39, f64::INFINITY, f64::NAN];
        let integers = [i64::MIN, i64::MAX, (1 << 53) + 1].map(Scalar::from);
        for odd in floats.map(Scalar::from).into_iter().chain(integers).chain([u64::MAX.into()]) {
            for from in ALL.into_iter().filter(|&from| odd.convert(from).is_some()) {
                let mut source = Array::zeros(from, &[RUN + 3]).unwrap();
                source.set(0, 1.into()).and(source.set(RUN + 1, odd)).unwrap();
                let (ends, nans) = source.range();
                let want =
                    [odd.convert(from).unwrap().as_f64().min(0.0), source.get(RUN + 1).as_f64().max(1.0)];
                assert_eq!((ends.unwrap().map(Scalar::as_f64), nans), (want, odd.as_f64().is_nan().into()));
                for to in ALL {
                    let [mut quick, mut plain] = [(); 2].map(|()| Array::zeros(to, source.shape()).unwrap());
                    let got = quick.fill_from(&source).map(|()| quick);
                    assert_eq!(
                        got,
                        plain.fill(source.iter()).map(|()| plain),
                        "{odd} from {from:?} to {to:?}"
                    );
                }
            }
        }
    }
}
