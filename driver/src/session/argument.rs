//! What a caller passes to an entry.

use std::sync::atomic::{AtomicU64, Ordering};

use kc_lower::Number;

use crate::{Array, Element, Error, Scalar};

/// An array that a [`Session`](super::Session) keeps.
#[derive(Debug, PartialEq, Eq)]
pub struct Buffer(pub(super) u64);

impl Buffer {
    /// Numbers are never reused, so no session mistakes another's buffer for its own.
    pub(super) fn fresh() -> Buffer {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Buffer(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// One argument. Make it with `into()` from a number, a slice or a `&Buffer`, or use [`args!`](crate::args).
#[derive(Debug)]
pub struct Argument<'a>(Kind<'a>);

#[derive(Debug)]
enum Kind<'a> {
    Scalar(Scalar),
    Slice(Number, &'a [u8]),
    MutableSlice(Number, &'a mut [u8]),
    Buffer(&'a Buffer),
    Strings(&'a [String]),
}

/// Lists arguments of any kinds: `args![n, 2.5f32, &x[..], &mut y[..]]`.
#[macro_export]
macro_rules! args {
    ($($argument:expr),* $(,)?) => { [$($crate::Argument::from($argument)),*] };
}

impl<'a> Argument<'a> {
    /// A `char **` that ends with a null pointer, as `main` takes.
    pub fn strings(strings: &'a [String]) -> Self {
        Argument(Kind::Strings(strings))
    }

    pub(super) fn into_operand(
        self,
        held: impl FnOnce(&Buffer) -> Result<Memory, Error>,
    ) -> Result<Operand<'a>, Error> {
        Ok(match self.0 {
            Kind::Scalar(scalar) => Operand::Scalar(scalar),
            Kind::Slice(number, bytes) => Operand::Borrowed(Memory {
                start: bytes.as_ptr().cast_mut(),
                size: bytes.len(),
                number,
                is_writable: false,
            }),
            Kind::MutableSlice(number, bytes) => Operand::Borrowed(Memory::writable(number, bytes)),
            Kind::Buffer(buffer) => Operand::Held(held(buffer)?),
            Kind::Strings(strings) => Operand::Strings(strings),
        })
    }
}

impl From<Scalar> for Argument<'_> {
    fn from(scalar: Scalar) -> Self {
        Argument(Kind::Scalar(scalar))
    }
}

macro_rules! from_numbers {
    ($($rust:ty),*) => {
        $(impl From<$rust> for Argument<'_> {
            fn from(number: $rust) -> Self {
                Scalar::from(number).into()
            }
        })*
    };
}

from_numbers!(i8, u8, i16, u16, i32, u32, i64, u64, half::f16, f32, f64);

impl From<usize> for Argument<'_> {
    fn from(number: usize) -> Self {
        (number as u64).into()
    }
}

impl<'a, T: Element> From<&'a [T]> for Argument<'a> {
    fn from(slice: &'a [T]) -> Self {
        Argument(Kind::Slice(T::NUMBER, bytemuck::cast_slice(slice)))
    }
}

impl<'a, T: Element> From<&'a mut [T]> for Argument<'a> {
    fn from(slice: &'a mut [T]) -> Self {
        Argument(Kind::MutableSlice(T::NUMBER, bytemuck::cast_slice_mut(slice)))
    }
}

impl<'a> From<&'a Buffer> for Argument<'a> {
    fn from(buffer: &'a Buffer) -> Self {
        Argument(Kind::Buffer(buffer))
    }
}

/// An array, as the engines see it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Memory {
    pub(super) start: *mut u8,
    pub(super) size: usize,
    pub(super) number: Number,
    pub(super) is_writable: bool,
}

impl Memory {
    fn writable(number: Number, bytes: &mut [u8]) -> Memory {
        Memory { start: bytes.as_mut_ptr(), size: bytes.len(), number, is_writable: true }
    }

    pub(super) fn of(array: &mut Array) -> Memory {
        Memory::writable(array.number(), array.bytes_mut())
    }
}

/// An argument whose memory has been found.
#[derive(Clone, Copy, Debug)]
pub(super) enum Operand<'a> {
    Scalar(Scalar),
    /// The caller's, for this call alone.
    Borrowed(Memory),
    /// The session's.
    Held(Memory),
    Strings(&'a [String]),
}

impl Operand<'_> {
    pub(super) fn borrowed(&self) -> Option<Memory> {
        if let Operand::Borrowed(memory) = self { Some(*memory) } else { None }
    }
}
