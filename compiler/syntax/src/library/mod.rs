//! The built-in headers, as tables that the build script makes from `library/`.
//!
//! Nothing here runs at start-up. Each distinct word of a program costs one look-up, and only the
//! macros and declarations that it names are ever lexed.

mod bucket;

use std::borrow::Cow;

use smallvec::SmallVec;

use crate::Language;

/// One macro, or some declarations.
struct Entry {
    text: &'static str,
    only_in: Option<Language>,
    /// For a macro, the file that it is in.
    macro_of: Option<usize>,
    /// Whether it is a macro that expands to its own name, and is only there to be tested for.
    is_itself: bool,
}

include!(concat!(env!("OUT_DIR"), "/library.rs"));

/// Numbers by name, in a hash table that is made at build time.
struct Table {
    /// Where each bucket's rows start, and where the last one's end.
    starts: &'static [u16],
    rows: &'static [(&'static str, usize)],
}

impl Table {
    /// The numbers that have this key, in rising order.
    fn get(&self, key: &str) -> impl Iterator<Item = usize> {
        let bucket = bucket::bucket(key, self.starts.len() - 1);
        let rows = &self.rows[self.starts[bucket].into()..self.starts[bucket + 1].into()];
        rows.iter().filter(move |&&(name, _)| name == key).map(|&(_, value)| value)
    }
}

fn entries(name: &str, language: Language) -> impl Iterator<Item = (usize, &'static Entry)> {
    let entries = NAMES.get(name).map(|number| (number, &ENTRIES[number]));
    entries.filter(move |(_, entry)| entry.only_in.is_none_or(|only| only == language))
}

/// A set of the library's files.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct FileSet(u64);

impl FileSet {
    /// Those whose macros `#include <header>` defines; with no header, those that are always there.
    pub fn of_header(header: &str) -> FileSet {
        FileSet(HEADERS.get(header).fold(0, |set, file| set | 1 << file))
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn add(&mut self, other: FileSet) {
        self.0 |= other.0;
    }
}

/// A macro of the library.
#[derive(Clone, Copy)]
pub(crate) struct LibraryMacro(&'static Entry);

impl LibraryMacro {
    /// What follows its `#define`, if its file is among `included`.
    pub fn definition(self, included: FileSet) -> Option<&'static str> {
        self.0.macro_of.filter(|file| included.0 >> file & 1 == 1).map(|_| self.0.text)
    }

    /// Whether expanding it would give anything but its name.
    pub fn changes_text(self, included: FileSet) -> bool {
        !self.0.is_itself && self.definition(included).is_some()
    }
}

/// The names that the library declares or defines for programs to use.
pub fn names(language: Language) -> impl Iterator<Item = &'static str> {
    let is_offered = move |entry: usize| ENTRIES[entry].only_in.is_none_or(|only| only == language);
    let rows = NAMES.rows.iter().filter(|&&(name, entry)| is_offered(entry) && !name.starts_with("__kc"));
    let mut names: Vec<&str> = rows.map(|row| row.0).collect();
    names.sort_unstable();
    names.into_iter()
}

/// What follows each `#define` of the library's file that defines this macro.
pub fn macros_beside(name: &str, language: Language) -> impl Iterator<Item = &'static str> + use<> {
    let file = find(name, language).0.and_then(|found| found.0.macro_of);
    ENTRIES.iter().filter(move |entry| file.is_some() && entry.macro_of == file).map(|entry| entry.text)
}

/// The header that a program must include to get a macro.
pub fn header_of_macro(name: &str, language: Language) -> Option<&'static str> {
    let file = find(name, language).0?.0.macro_of?;
    let headers = HEADERS.rows.iter().filter(|&&(_, defined)| defined == file).map(|&(header, _)| header);
    // C's own is the shortest that ends in `.h`. One without a name is always there.
    headers
        .filter(|header| header.is_empty() || header.ends_with(".h"))
        .min_by_key(|&header| (header.len(), header))
        .filter(|header| !header.is_empty())
}

/// gcc's prefix for the C library's functions under names that are always declared.
const BUILTIN_PREFIX: &str = "__builtin_";

/// The macro of this name, and whether [`declarations`] may have something for it.
pub(crate) fn find(name: &str, language: Language) -> (Option<LibraryMacro>, bool) {
    let (mut found_macro, mut is_declared) = (None, name.starts_with(BUILTIN_PREFIX));
    for (_, entry) in entries(name, language) {
        match entry.macro_of {
            Some(_) => found_macro = Some(LibraryMacro(entry)),
            None => is_declared = true,
        }
    }
    (found_macro, is_declared)
}

/// A family's text for one of its names.
fn instance(text: &'static str, name: &str) -> Cow<'static, str> {
    if !text.as_bytes().contains(&b'$') {
        return text.into();
    }
    let mut pieces = text.split('$');
    let mut instance = String::with_capacity(2 * text.len());
    instance.extend(pieces.next());
    for piece in pieces {
        let dropped = piece.bytes().take(2).take_while(|&byte| byte == b'-').count();
        instance.extend([&name[..name.len().saturating_sub(dropped)], &piece[dropped..]]);
    }
    instance.into()
}

/// The text of the declarations that `name` pulls in, each with its place in the library.
///
/// The texts of a family differ for each of its names; any other entry is the same for all of them.
pub(crate) fn declarations(name: &str, language: Language) -> SmallVec<[(usize, Cow<'static, str>); 4]> {
    let declared = entries(name, language).filter(|(_, entry)| entry.macro_of.is_none());
    let found: SmallVec<_> = declared.map(|(number, entry)| (number, instance(entry.text, name))).collect();
    match name.strip_prefix(BUILTIN_PREFIX) {
        Some(plain) if found.is_empty() => {
            let rename = |text: &str| text.replace(&format!("{plain}("), &format!("{name}("));
            let prototypes = entries(plain, Language::C).filter(|(_, entry)| entry.macro_of.is_none());
            prototypes
                .map(|(number, entry)| (number, rename(&entry.text.replace('$', plain)).into()))
                .collect()
        }
        _ => found,
    }
}
