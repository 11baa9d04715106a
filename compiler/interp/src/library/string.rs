//! `<string.h>`, and the functions of `<ctype.h>`.

use super::{Answer, Call};
use crate::stop::Outcome;

impl Call<'_, '_> {
    pub(super) fn string(&mut self, name: &str, arguments: &[u64]) -> Answer {
        let place = self.place;
        let at = |start: u64, found: Option<usize>| found.map_or(0, |offset| start + offset as u64);
        Ok(Some(match (name, arguments) {
            ("memcpy" | "memmove", &[to, from, length]) => {
                self.machine.copy(place, to, from, length).map(|()| to)?
            }
            ("memset", &[to, byte, length]) => {
                self.machine.fill(place, to, byte as u8, length).map(|()| to)?
            }
            ("memcmp" | "bcmp", &[a, b, length]) => {
                difference(&self.read(a, length)?, &self.read(b, length)?)
            }
            ("memchr", &[start, byte, limit]) => at(
                start,
                Some(self.read_until(start, byte as u8, limit)?.len())
                    .filter(|&length| length as u64 != limit),
            ),
            ("strlen", &[text]) => self.text(text)?.len() as u64,
            ("strnlen", &[text, limit]) => self.read_until(text, 0, limit)?.len() as u64,
            ("strcmp", &[a, b]) => difference(&self.text(a)?, &self.text(b)?),
            ("strncmp", &[a, b, limit]) => {
                difference(&self.read_until(a, 0, limit)?, &self.read_until(b, 0, limit)?)
            }
            ("strcpy", &[to, from]) => self.copy_text(to, from, u64::MAX).map(|_| to)?,
            ("stpcpy", &[to, from]) => self.copy_text(to, from, u64::MAX)?,
            ("strncpy", &[to, from, limit]) => {
                let text = self.read_until(from, 0, limit)?;
                self.machine.fill(place, to, 0, limit)?;
                self.write(to, &text).map(|()| to)?
            }
            ("strcat", &[to, from]) => self.append(to, from, u64::MAX)?,
            ("strncat", &[to, from, limit]) => self.append(to, from, limit)?,
            ("strchr" | "strrchr", &[start, byte]) => {
                let text = [self.text(start)?, vec![0]].concat();
                let mut found = (0..text.len()).filter(|&index| text[index] == byte as u8);
                at(start, if name == "strchr" { found.next() } else { found.next_back() })
            }
            ("strstr", &[start, needle]) => {
                let (text, needle) = (self.text(start)?, self.text(needle)?);
                at(start, (0..=text.len()).find(|&index| text[index..].starts_with(&needle)))
            }
            ("strspn" | "strcspn", &[text, set]) => {
                let (text, set) = (self.text(text)?, self.text(set)?);
                text.iter().take_while(|byte| set.contains(byte) == (name == "strspn")).count() as u64
            }
            ("strdup", &[text]) => {
                let text = [self.text(text)?, vec![0]].concat();
                self.add_to_heap(Some(text))
            }
            (_, &[letter]) => return Ok(classify(name, letter)),
            _ => return Ok(None),
        }))
    }

    /// Gives the address of the copy's terminator.
    fn copy_text(&mut self, to: u64, from: u64, limit: u64) -> Outcome<u64> {
        let text = self.read_until(from, 0, limit)?;
        self.write_text(to, &text).map(|()| to + text.len() as u64)
    }

    fn append(&mut self, to: u64, from: u64, limit: u64) -> Outcome<u64> {
        let end = to + self.text(to)?.len() as u64;
        self.copy_text(end, from, limit).map(|_| to)
    }
}

/// The difference of the first bytes that differ, with zeros after the end of each.
fn difference(a: &[u8], b: &[u8]) -> u64 {
    let byte = |bytes: &[u8], index: usize| bytes.get(index).map_or(0, |&byte| u64::from(byte));
    let mut differences = (0..a.len().max(b.len())).map(|index| byte(a, index).wrapping_sub(byte(b, index)));
    differences.find(|&difference| difference != 0).unwrap_or(0)
}

pub(super) fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// The functions of `<ctype.h>`, in the C locale.
fn classify(name: &str, letter: u64) -> Option<u64> {
    let byte = u8::try_from(letter).ok();
    let test: fn(&u8) -> bool = match name {
        "toupper" => return Some(byte.map_or(letter, |byte| byte.to_ascii_uppercase().into())),
        "tolower" => return Some(byte.map_or(letter, |byte| byte.to_ascii_lowercase().into())),
        "isalnum" => u8::is_ascii_alphanumeric,
        "isalpha" => u8::is_ascii_alphabetic,
        "iscntrl" => u8::is_ascii_control,
        "isdigit" => u8::is_ascii_digit,
        "isgraph" => u8::is_ascii_graphic,
        "islower" => u8::is_ascii_lowercase,
        "isprint" => |&byte| matches!(byte, b' '..=b'~'),
        "ispunct" => u8::is_ascii_punctuation,
        "isspace" => is_space,
        "isupper" => u8::is_ascii_uppercase,
        "isxdigit" => u8::is_ascii_hexdigit,
        _ => return None,
    };
    Some(byte.as_ref().is_some_and(test).into())
}
