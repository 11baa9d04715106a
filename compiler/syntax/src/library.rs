//! The built-in headers, as tables that the build script makes from `library/`.
//!
//! Nothing here runs at start-up. Each distinct word of a program costs one binary search, and only the
//! macros and declarations that it names are ever lexed.

use std::borrow::Cow;

use crate::Language;

/// One macro, or some declarations.
struct Entry {
    text: &'static str,
    only_in: Option<Language>,
    /// For a macro, the file that it is in.
    macro_of: Option<usize>,
}

include!(concat!(env!("OUT_DIR"), "/library.rs"));

/// The rows of a sorted table that have this key.
fn rows(table: &'static [(&str, usize)], key: &str) -> impl Iterator<Item = usize> + Clone + use<> {
    let rest = &table[table.partition_point(|&(name, _)| name < key)..];
    rest[..rest.iter().take_while(|&&(name, _)| name == key).count()].iter().map(|&(_, value)| value)
}

fn entries(name: &str, language: Language) -> impl Iterator<Item = (usize, &'static Entry)> + Clone + use<> {
    let entries = rows(NAMES, name).map(|number| (number, &ENTRIES[number]));
    entries.filter(move |(_, entry)| entry.only_in.is_none_or(|only| only == language))
}

/// A set of the library's files.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct FileSet(u64);

impl FileSet {
    /// Those whose macros `#include <header>` defines; with no header, those that are always there.
    pub fn of_header(header: &str) -> FileSet {
        FileSet(rows(HEADERS, header).fold(0, |set, file| set | 1 << file))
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
}

/// The names that the library declares or defines for programs to use.
pub fn names(language: Language) -> impl Iterator<Item = &'static str> {
    let is_offered = move |entry: usize| ENTRIES[entry].only_in.is_none_or(|only| only == language);
    NAMES
        .iter()
        .filter(move |&&(name, entry)| is_offered(entry) && !name.starts_with("__kc"))
        .map(|row| row.0)
}

/// The header that a program must include to get a macro.
pub fn header_of_macro(name: &str, language: Language) -> Option<&'static str> {
    let file = find(name, language).0?.0.macro_of?;
    let headers = HEADERS.iter().filter(|&&(_, defined)| defined == file).map(|&(header, _)| header);
    // C's own is the shortest that ends in `.h`. One without a name is always there.
    headers
        .filter(|header| header.is_empty() || header.ends_with(".h"))
        .min_by_key(|header| header.len())
        .filter(|header| !header.is_empty())
}

/// gcc's prefix for the C library's functions under names that are always declared.
const BUILTIN_PREFIX: &str = "__builtin_";

/// The macro of this name, and whether [`declarations`] may have something for it.
pub(crate) fn find(name: &str, language: Language) -> (Option<LibraryMacro>, bool) {
    let entries = entries(name, language);
    let found_macro = entries.clone().filter(|(_, entry)| entry.macro_of.is_some()).last();
    let declared =
        name.starts_with(BUILTIN_PREFIX) || entries.clone().any(|(_, entry)| entry.macro_of.is_none());
    (found_macro.map(|(_, entry)| LibraryMacro(entry)), declared)
}

/// The text of the declarations that `name` pulls in, each with its place in the library.
///
/// The texts of a family differ for each of its names; any other entry is the same for all of them.
pub(crate) fn declarations(name: &str, language: Language) -> Vec<(usize, Cow<'static, str>)> {
    let instance = |text: &'static str| match text.contains('$') {
        true => {
            let without_last = |count| &name[..name.len().saturating_sub(count)];
            text.replace("$--", without_last(2)).replace("$-", without_last(1)).replace('$', name).into()
        }
        false => Cow::Borrowed(text),
    };
    let declared = entries(name, language).filter(|(_, entry)| entry.macro_of.is_none());
    let found: Vec<_> = declared.map(|(number, entry)| (number, instance(entry.text))).collect();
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
