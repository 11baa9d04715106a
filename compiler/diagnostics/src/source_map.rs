//! The one offset space that holds every file and macro expansion.
//!
//! Files fill the lower half. Each expansion of a macro takes a range in the upper half as long as the macro's
//! text, so a token from it tells both where it was spelled and where it was used, in the same eight bytes as any
//! other. Tokens from a macro's arguments keep the spans that they came with.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::{fmt, iter};

use crate::Span;

const FIRST_EXPANSION: u32 = 1 << 31;

/// A byte that is not UTF-8 is kept as the character this far past it, at the end of the last private plane.
const FIRST_RAW_BYTE: u32 = 0x10_fe00;

/// The byte that a character of a [`SourceFile`] stands for, if the file was not UTF-8 there.
pub fn raw_byte(character: char) -> Option<u8> {
    u32::from(character).checked_sub(FIRST_RAW_BYTE)?.try_into().ok()
}

fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if let (None, Ok(text)) = (memchr::memchr(b'\r', bytes), str::from_utf8(bytes))
        && !text.starts_with('\u{feff}')
    {
        return text.into();
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(
            chunk.invalid().iter().filter_map(|&byte| char::from_u32(FIRST_RAW_BYTE + u32::from(byte))),
        );
    }
    let returns = memchr::memchr_iter(b'\r', text.as_bytes());
    for lone in returns.filter(|&at| text.as_bytes().get(at + 1) != Some(&b'\n')).collect::<Vec<_>>() {
        text.replace_range(lone..=lone, "\n");
    }
    text.into()
}

/// The text of one file.
#[derive(Clone, Debug)]
pub struct SourceFile {
    name: Arc<str>,
    text: Arc<str>,
    start: u32,
    line_starts: OnceLock<Vec<u32>>,
}

impl SourceFile {
    /// Its path, as it was given.
    pub fn name(&self) -> &Arc<str> {
        &self.name
    }

    /// Its contents.
    pub fn text(&self) -> &Arc<str> {
        &self.text
    }

    /// The offset of its first byte.
    pub fn start(&self) -> u32 {
        self.start
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let newlines = memchr::memchr_iter(b'\n', self.text.as_bytes());
            iter::once(0).chain(newlines.map(|at| at as u32 + 1)).collect()
        })
    }

    /// The line, counted from 0, that holds a byte of the text.
    pub(crate) fn line_index(&self, byte: usize) -> usize {
        self.line_starts().partition_point(|&start| start as usize <= byte) - 1
    }

    pub(crate) fn line_range(&self, line: usize) -> Range<usize> {
        let start = |line: usize| self.line_starts().get(line).map_or(self.text.len(), |&at| at as usize);
        start(line)..start(line + 1)
    }

    /// The bytes of the text that a span covers, cut to whole characters of this file.
    pub(crate) fn range(&self, span: Span) -> Range<usize> {
        let byte = |offset: u32| self.text.floor_char_boundary(offset.saturating_sub(self.start) as usize);
        byte(span.start)..byte(span.end.max(span.start))
    }

    pub(crate) fn location(&self, byte: usize) -> Location<'_> {
        let line = self.line_index(byte);
        let column = self.text[self.line_range(line).start..byte].chars().count();
        Location { file: &self.name, line: line as u32 + 1, column: column as u32 + 1 }
    }
}

/// One use of a macro.
#[derive(Clone, Copy, Debug)]
pub struct Expansion {
    /// The macro's name in its definition.
    pub name: Span,
    /// Its replacement text there.
    pub body: Span,
    /// The use, with its arguments. This may lie in another expansion.
    pub call: Span,
}

/// A position for people. It prints as `file:line:column`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    /// The file's name.
    pub file: &'a str,
    /// Counted from 1.
    pub line: u32,
    /// In characters, counted from 1.
    pub column: u32,
}

impl fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// Every file that was read and every macro that was expanded.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    files: Vec<SourceFile>,
    /// Each with its first offset, in order.
    expansions: Vec<(u32, Expansion)>,
}

impl SourceMap {
    /// Adds a file as it was saved: a byte order mark is dropped, a lone carriage return ends its line, and bytes
    /// that are not UTF-8 are kept for [`raw_byte`].
    ///
    /// Returns `None` once the files come to 2 GiB.
    pub fn add_file(&mut self, name: &str, bytes: &[u8]) -> Option<&SourceFile> {
        let text = decode(bytes);
        // The gap gives the end of each file a position of its own.
        let start = self.files.last().map_or(1, |last| last.start + last.text.len() as u32 + 2);
        if start as usize + text.len() + 2 >= FIRST_EXPANSION as usize {
            return None;
        }
        let same_name = self.files.last().map(|last| &last.name).filter(|last| ***last == *name).cloned();
        self.files.reserve(if self.files.is_empty() { 8 } else { 1 });
        self.files.push(SourceFile {
            name: same_name.unwrap_or_else(|| name.into()),
            text: text.into(),
            start,
            line_starts: OnceLock::new(),
        });
        self.files.last()
    }

    /// Records a use of a macro. Returns what to add to a span in its body to give the span in this expansion,
    /// or `None` once the expansions come to 2 GiB.
    pub fn add_expansion(&mut self, expansion: Expansion) -> Option<u32> {
        let room = |expansion: &Expansion| expansion.body.end - expansion.body.start + 1;
        let start = self.expansions.last().map_or(FIRST_EXPANSION, |(start, last)| start + room(last));
        start.checked_add(room(&expansion))?;
        self.expansions.push((start, expansion));
        Some(start - expansion.body.start)
    }

    fn expansion_at(&self, offset: u32) -> Option<&(u32, Expansion)> {
        if offset < FIRST_EXPANSION {
            return None;
        }
        self.expansions[..self.expansions.partition_point(|&(start, _)| start <= offset)].last()
    }

    /// The expansions that produced `span`, innermost first, each with the part of the macro's text at issue.
    pub fn expansions(&self, mut span: Span) -> impl Iterator<Item = (Expansion, Span)> {
        iter::from_fn(move || {
            let &(start, expansion) = self.expansion_at(span.start)?;
            let spell = |offset: u32| expansion.body.start + offset.saturating_sub(start);
            let spelling = Span::new(spell(span.start), spell(span.end));
            span = expansion.call;
            Some((expansion, spelling))
        })
    }

    /// `span` itself, or the outermost use of a macro that produced it.
    pub fn written(&self, span: Span) -> Span {
        self.expansions(span).last().map_or(span, |(expansion, _)| expansion.call)
    }

    pub(crate) fn file_index(&self, offset: u32) -> Option<usize> {
        self.files.partition_point(|file| file.start <= offset).checked_sub(1)
    }

    pub(crate) fn files(&self) -> &[SourceFile] {
        &self.files
    }

    /// The file in which `span` was [written](Self::written), and its bytes there.
    pub(crate) fn resolve(&self, span: Span) -> Option<(&SourceFile, Range<usize>)> {
        let span = self.written(span);
        let file = &self.files[self.file_index(span.start)?];
        Some((file, file.range(span)))
    }

    /// Where `span` was [written](Self::written); `None` for [`Span::NONE`].
    pub fn location(&self, span: Span) -> Option<Location<'_>> {
        self.resolve(span).map(|(file, range)| file.location(range.start))
    }

    /// The file and line of [`location`](Self::location), without the cost of finding a column.
    pub fn line(&self, span: Span) -> Option<(&str, u32)> {
        self.resolve(span).map(|(file, range)| (&*file.name, file.line_index(range.start) as u32 + 1))
    }

    /// The text that was [written](Self::written) at `span`.
    pub fn snippet(&self, span: Span) -> &str {
        self.resolve(span).map_or("", |(file, range)| &file.text[range])
    }

    /// The smallest span that covers both. Spans from different expansions are first replaced by the uses of
    /// their macros, until they meet. If they lie in different files the answer is `first`.
    #[inline]
    pub fn join(&self, first: Span, last: Span) -> Span {
        let main = 1..=self.files.first().map_or(0, |file| file.text.len() as u32);
        if main.contains(&first.start) && main.contains(&last.start) {
            return first.hull(last);
        }
        self.join_any(first, last)
    }

    fn join_any(&self, first: Span, last: Span) -> Span {
        if first.is_none() {
            return last;
        }
        let (mut a, mut b) = (first, last);
        // An expansion is recorded after the one that holds its call, so the later of the two is the one to leave.
        while let Some(&(start, expansion)) = self.expansion_at(a.start.max(b.start)) {
            match (a.start >= start, b.start >= start) {
                (true, true) => return a.hull(b),
                (true, false) => a = expansion.call,
                (false, _) => b = expansion.call,
            }
        }
        let later = self.file_index(a.start.max(b.start)).map_or(0, |index| self.files[index].start);
        if a.start.min(b.start) >= later { a.hull(b) } else { first }
    }
}
