//! The arguments of one run, and how its results are judged.

use anyhow::{Result, bail};
use kc::{Array, Element, Scalar};

/// One argument.
pub enum Input {
    /// A number of four bytes.
    Scalar(Scalar),
    /// An array that is only read.
    Read(Array),
    /// An array that holds the result.
    Written(Array),
}

impl Input {
    /// The array, if it is one.
    pub fn array(&self) -> Option<&Array> {
        match self {
            Input::Scalar(_) => None,
            Input::Read(array) | Input::Written(array) => Some(array),
        }
    }
}

/// A kernel's arguments at one size.
pub struct Problem {
    /// In the order of the parameters. Exactly one is written.
    pub inputs: Vec<Input>,
    /// The threads along each axis that the shader and the CUDA kernel need.
    pub threads: [u32; 3],
    random: fastrand::Rng,
}

impl Problem {
    /// Starts with the one argument `n`, which is also the number of threads along each of `axes`.
    pub(crate) fn new(n: usize, axes: usize) -> Problem {
        let threads = std::array::from_fn(|axis| if axis < axes { n as u32 } else { 1 });
        Problem { inputs: Vec::new(), threads, random: fastrand::Rng::with_seed(1) }.scalar(n as i32)
    }

    pub(crate) fn scalar(mut self, value: impl Into<Scalar>) -> Problem {
        self.inputs.push(Input::Scalar(value.into()));
        self
    }

    pub(crate) fn read<T: Element>(
        mut self,
        length: usize,
        mut element: impl FnMut(&mut fastrand::Rng) -> T,
    ) -> Problem {
        let elements: Vec<T> = (0..length).map(|_| element(&mut self.random)).collect();
        self.inputs.push(Input::Read(array(&elements)));
        self
    }

    /// Floats from 0 to 1.
    pub(crate) fn floats(self, length: usize) -> Problem {
        self.read(length, fastrand::Rng::f32)
    }

    pub(crate) fn bytes(self, length: usize) -> Problem {
        self.read(length, |random| random.u8(..))
    }

    pub(crate) fn written<T: Element>(mut self, length: usize, first: T) -> Problem {
        self.inputs.push(Input::Written(array(&vec![first; length])));
        self
    }

    /// The place of the written array among the inputs, and its first contents.
    pub fn output(&self) -> (usize, &Array) {
        let written = self.inputs.iter().enumerate().find_map(|(index, input)| match input {
            Input::Written(array) => Some((index, array)),
            _ => None,
        });
        written.expect("every problem writes an array")
    }
}

fn array<T: Element>(elements: &[T]) -> Array {
    Array::from_slice(elements).expect("the machine has room for the benchmark's data")
}

/// How far two right answers may differ.
#[derive(Clone, Copy, Debug)]
pub struct Tolerance {
    /// In each element, as a share of the largest.
    pub error: f64,
    /// The share of the elements that may differ by more.
    pub outliers: f64,
}

impl Tolerance {
    /// A few roundings to f16.
    pub(crate) const HALVES: Tolerance = Tolerance { error: 5e-3, outliers: 0.0 };

    pub(crate) fn compare(self, expected: &Array, found: &Array) -> Result<()> {
        if expected.bytes() == found.bytes() {
            Ok(())
        } else if let Some((expected, found)) = expected.as_slice::<f32>().zip(found.as_slice()) {
            self.compare_as(expected, found)
        } else if let Some((expected, found)) = expected.as_slice::<f64>().zip(found.as_slice()) {
            self.compare_as(expected, found)
        } else if let Some((expected, found)) = expected.as_slice::<i32>().zip(found.as_slice()) {
            self.compare_as(expected, found)
        } else {
            self.compare_as(expected.bytes(), found.bytes())
        }
    }

    fn compare_as<T: Copy + Into<f64>>(self, expected: &[T], found: &[T]) -> Result<()> {
        let allowed = self.error * expected.iter().map(|&value| value.into().abs()).fold(0.0, f64::max);
        let pairs = expected.iter().zip(found).map(|(&a, &b)| (a.into(), b.into()));
        let is_close = |(a, b): (f64, f64)| (a - b).abs() <= allowed;
        let mut wrong = pairs.enumerate().filter(|&(_, pair)| !is_close(pair));
        match wrong.nth((self.outliers * expected.len() as f64) as usize) {
            Some((index, (expected, found))) => bail!("element {index} is {found}, not {expected}"),
            None => Ok(()),
        }
    }
}
