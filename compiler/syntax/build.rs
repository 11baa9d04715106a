//! Indexes `library/` by name, so that kc reads only the parts that a program mentions.
//!
//! `library/README.md` describes the format.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

#[path = "src/library/bucket.rs"]
mod bucket;

// The languages that a file is for, as Rust expressions.
const C: &str = "Some(Language::C)";
const CUDA: &str = "Some(Language::Cuda)";
const BOTH: &str = "None";

#[derive(Default)]
struct Tables {
    /// Each entry as a Rust expression.
    entries: Vec<String>,
    /// Each name with the number of an entry that it pulls in.
    names: Vec<(String, usize)>,
    /// Each header with the number of a file whose macros it defines.
    headers: Vec<(String, usize)>,
}

/// The name that a one-line declaration or `#define` introduces.
fn declared_name(line: &str) -> &str {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    match line.strip_prefix("#define ") {
        Some(definition) => definition.split(|c| !is_word(c)).next(),
        None => line.split(['(', '[', ';']).next().and_then(|head| head.rsplit(|c| !is_word(c)).next()),
    }
    .unwrap_or_default()
}

impl Tables {
    fn add_entry(&mut self, names: &str, text: &str, file: usize, language: &str) {
        self.names.extend(names.split_whitespace().map(|name| (name.to_owned(), self.entries.len())));
        let (text, macro_of) = match text.strip_prefix("#define ") {
            Some(definition) => (definition, Some(file)),
            None => (text, None),
        };
        let is_itself = macro_of.is_some() && text.split_whitespace().eq([names, names]);
        self.entries.push(format!(
            "Entry {{ text: {text:?}, only_in: {language}, macro_of: {macro_of:?}, is_itself: {is_itself} }}"
        ));
    }

    fn add_file(&mut self, source: &str, file: usize, language: &str) {
        let source = source.replace("\\\n", "");
        if language == CUDA || !source.contains("//! ") {
            self.headers.push((String::new(), file));
        }
        let mut groups: Vec<(String, String)> = Vec::new();
        let mut continues_names = false;
        for line in source.lines() {
            let names = line.strip_prefix("//:");
            if let Some(headers) = line.strip_prefix("//! ") {
                self.headers.extend(headers.split_whitespace().map(|header| (header.to_owned(), file)));
            } else if let Some(names) = names {
                match groups.last_mut() {
                    Some((earlier, _)) if continues_names => earlier.push_str(names),
                    _ => groups.push((names.to_owned(), String::new())),
                }
            } else if !line.trim().is_empty() && !line.trim().starts_with("//") {
                match groups.last_mut() {
                    Some((_, text)) if !line.starts_with("#define ") => text.extend([line, "\n"]),
                    _ => self.add_entry(declared_name(line), line, file, language),
                }
            }
            continues_names = names.is_some();
        }
        for (names, text) in groups {
            self.add_entry(&names, &text, file, language);
        }
    }
}

/// A `Table` of these rows, as a Rust expression.
fn hash_table(mut rows: Vec<(String, usize)>) -> String {
    let count = rows.len().next_power_of_two();
    let bucket_of = |(key, _): &(String, usize)| bucket::bucket(key, count);
    rows.sort();
    rows.sort_by_key(bucket_of);
    let starts: Vec<_> = (0..=count).map(|at| rows.partition_point(|row| bucket_of(row) < at)).collect();
    format!("Table {{ starts: &{starts:?}, rows: &{rows:?} }}")
}

fn headers_in(folder: &str) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=library");
    let mut tables = Tables::default();
    for (file, path) in [headers_in("library/c")?, headers_in("library/cuda")?].concat().iter().enumerate() {
        assert!(file < 64, "the set of included files is a u64");
        let language = match path.starts_with("library/cuda") {
            true => CUDA,
            false if path.to_string_lossy().ends_with("_c_only.h") => C,
            false => BOTH,
        };
        tables.add_file(&fs::read_to_string(path)?, file, language);
    }
    let mut code = format!("static ENTRIES: &[Entry] = &[{}];\n", tables.entries.join(",\n"));
    writeln!(code, "static NAMES: Table = {};", hash_table(tables.names))?;
    writeln!(code, "static HEADERS: Table = {};", hash_table(tables.headers))?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("library.rs"), code)?)
}
