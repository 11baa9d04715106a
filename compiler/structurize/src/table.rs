//! Vectors that are indexed by 32-bit numbers.
//!
//! Each step keeps several numbers for each node, and on a large graph the time goes to fetching them.

use std::ops::{Deref, Index, IndexMut, Range};

pub(crate) struct Table<T>(pub Vec<T>);

impl<T> Table<T> {
    pub fn with_capacity(capacity: u32) -> Self {
        Table(Vec::with_capacity(capacity as usize))
    }

    pub fn filled(value: T, len: u32) -> Self
    where
        T: Clone,
    {
        Table(vec![value; len as usize])
    }

    pub fn len(&self) -> u32 {
        self.0.len() as u32
    }

    /// Gives the new element's number.
    pub fn push(&mut self, value: T) -> u32 {
        self.0.push(value);
        self.len() - 1
    }

    /// Each element with its number.
    pub fn numbered(&self) -> impl DoubleEndedIterator<Item = (u32, &T)> {
        (0..self.len()).zip(&self.0)
    }
}

impl<T> FromIterator<T> for Table<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Table(values.into_iter().collect())
    }
}

impl<T> Deref for Table<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> Index<u32> for Table<T> {
    type Output = T;

    fn index(&self, number: u32) -> &T {
        &self.0[number as usize]
    }
}

impl<T> IndexMut<u32> for Table<T> {
    fn index_mut(&mut self, number: u32) -> &mut T {
        &mut self.0[number as usize]
    }
}

impl<T> Index<Range<u32>> for Table<T> {
    type Output = [T];

    fn index(&self, numbers: Range<u32>) -> &[T] {
        &self.0[numbers.start as usize..numbers.end as usize]
    }
}
