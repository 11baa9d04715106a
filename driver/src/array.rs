//! Arrays that own their memory.

use kc_diagnostics::{Diagnostic, Span};
use kc_lower::Number;

use crate::scalar::c_name;
use crate::{Element, Error, Scalar, codes};

/// Has a copy of the body for each type, so that a loop in it never asks which type it has.
macro_rules! with_constant {
    ($name:ident = $number:expr, $body:block) => {
        with_constant!($name = $number, $body, Bool I8 U8 I16 U16 I32 U32 I64 U64 F16 F32 F64)
    };
    ($name:ident = $number:expr, $body:block, $($variant:ident)*) => {
        match $number {
            $(Number::$variant => {
                const $name: Number = Number::$variant;
                $body
            })*
        }
    };
}

/// Numbers of one type in row-major order, aligned for any C type.
#[derive(Clone, Debug, PartialEq)]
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
            Some(Array {
                number,
                shape: shape.into(),
                length,
                storage: bytemuck::try_zeroed_vec(words).ok()?,
            })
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
        self.bytes().chunks_exact(self.number.bytes() as usize).map(|bytes| element(self.number, bytes))
    }

    /// Overwrites the elements from the first on. Fails with the index and value of one that does not fit.
    pub fn fill(&mut self, values: impl IntoIterator<Item = Scalar>) -> Result<(), (usize, Scalar)> {
        with_constant!(NUMBER = self.number, {
            let places = self.bytes_mut().chunks_exact_mut(NUMBER.bytes() as usize);
            for (index, (place, value)) in places.zip(values).enumerate() {
                let bits = value.convert(NUMBER).ok_or((index, value))?.bits();
                place.copy_from_slice(&bits.to_le_bytes()[..place.len()]);
            }
        });
        Ok(())
    }

    /// The same as filling it from the other's [`iter`](Array::iter), but many times quicker.
    pub fn fill_from(&mut self, other: &Array) -> Result<(), (usize, Scalar)> {
        with_constant!(NUMBER = other.number, {
            self.fill(other.bytes().chunks_exact(NUMBER.bytes() as usize).map(|bytes| element(NUMBER, bytes)))
        })
    }
}

#[inline(always)]
fn element(number: Number, bytes: &[u8]) -> Scalar {
    let bits = match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
        _ => bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)),
    };
    Scalar::from_bits(number, bits)
}
