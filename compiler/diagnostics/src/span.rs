//! Positions in source text.

/// A half-open range in the one offset space that holds every file and macro expansion.
///
/// Offset 0 belongs to no file, so the default span means "no position".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// The span of code that the compiler made up.
    pub const NONE: Span = Span { start: 0, end: 0 };

    /// The bytes `start..end`.
    pub const fn new(start: u32, end: u32) -> Span {
        Span { start, end }
    }

    /// Whether this span points nowhere.
    pub const fn is_none(self) -> bool {
        self.start == 0
    }

    /// Covers two spans of the same file or expansion. [`SourceMap::join`](crate::SourceMap::join) takes any two.
    pub(crate) fn hull(self, other: Span) -> Span {
        Span::new(self.start.min(other.start), self.end.max(other.end))
    }
}
