//! A preprocessed file as tokens with matched brackets. A position past either end reads as empty text.

use std::ops::Range;

use kc_syntax::{Language, token_length};

/// Words that take an operand in parentheses, and say nothing of a declaration's shape.
const ATTRIBUTES: [&str; 6] = ["__attribute__", "__attribute", "alignas", "__declspec", "asm", "__asm__"];

pub(crate) struct Token {
    pub bytes: Range<usize>,
    pub is_system: bool,
    /// The innermost bracket that is open here; for a closing bracket, its partner.
    parent: Option<usize>,
    /// For an opening bracket its partner, and otherwise the token itself.
    last: usize,
}

pub(crate) struct Tokens<'a> {
    pub source: &'a [u8],
    pub all: Vec<Token>,
    /// Each `#pragma` line, with the position of the token after it.
    pub pragmas: Vec<(usize, Range<usize>)>,
}

impl<'a> Tokens<'a> {
    pub fn new(source: &'a [u8]) -> Tokens<'a> {
        let mut tokens = Tokens { source, all: Vec::new(), pragmas: Vec::new() };
        let (mut at, mut is_system, mut open) = (0, false, Vec::new());
        while let Some(&first) = source.get(at) {
            let (rest, index) = (&source[at..], tokens.all.len());
            if first.is_ascii_whitespace() {
                at += 1;
            } else if first == b'#' {
                let line = &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())];
                if line.starts_with(b"#pragma") {
                    tokens.pragmas.push((index, at..at + line.len()));
                } else {
                    // A line marker's flags follow its file name, and 3 means a system header.
                    is_system =
                        line.rsplit(|&byte| byte == b'"').next().is_some_and(|flags| flags.contains(&b'3'));
                }
                at += line.len();
            } else {
                let bytes = at..at + token_length(rest, Language::Cuda);
                at = bytes.end;
                tokens.all.push(Token { bytes, is_system, parent: open.last().copied(), last: index });
                match first {
                    b'(' | b'[' | b'{' => open.push(index),
                    b')' | b']' | b'}' => {
                        open.pop().into_iter().for_each(|open| tokens.all[open].last = index)
                    }
                    _ => {}
                }
            }
        }
        tokens
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn text(&self, at: usize) -> &'a str {
        // Only a literal can hold bytes that are not UTF-8.
        self.all
            .get(at)
            .map_or("", |token| str::from_utf8(&self.source[token.bytes.clone()]).unwrap_or("\"\""))
    }

    pub fn before(&self, at: usize) -> &'a str {
        self.text(at.wrapping_sub(1))
    }

    pub fn is_word(&self, at: usize) -> bool {
        let text = self.text(at);
        text.starts_with(|first: char| first.is_alphabetic() || first == '_') && !text.ends_with(['"', '\''])
    }

    /// The tokens on one line.
    pub fn spell(&self, range: Range<usize>) -> String {
        let mut text = String::new();
        for at in range.clone() {
            let is_apart = at > range.start && self.all[at - 1].bytes.end < self.all[at].bytes.start;
            text.extend([if is_apart { " " } else { "" }, self.text(at)]);
        }
        text
    }

    /// The position after a token, and after all that it opens.
    pub fn after(&self, at: usize) -> usize {
        self.all.get(at).map_or(at, |token| token.last) + 1
    }

    /// What lies between a bracket and its partner.
    pub fn inside(&self, open: usize) -> Range<usize> {
        open + 1..self.after(open) - 1
    }

    /// The brackets around a token, from the innermost out.
    pub fn ancestors(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.all[at].parent, |&open| self.all[open].parent)
    }

    /// The tokens from here to the end of the enclosing brackets. A bracket stands for all that it holds.
    pub fn onward(&self, from: usize) -> impl Iterator<Item = usize> {
        let all = std::iter::successors(Some(from), |&at| Some(self.after(at)));
        all.take_while(|&at| !matches!(self.text(at), "" | ")" | "]" | "}"))
    }

    /// The token before this one within the same brackets; of a pair of brackets, the first.
    pub fn previous(&self, at: usize) -> Option<usize> {
        match self.before(at) {
            "" | "(" | "[" | "{" => None,
            ")" | "]" | "}" => self.all[at - 1].parent,
            _ => Some(at - 1),
        }
    }

    pub fn backward(&self, from: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.previous(from), |&at| self.previous(at))
    }

    pub fn after_attribute(&self, at: usize) -> Option<usize> {
        match (self.text(at), self.text(at + 1)) {
            ("[", "[") => Some(self.after(at)),
            (word, "(") if ATTRIBUTES.contains(&word) => Some(self.after(at + 1)),
            _ => None,
        }
    }

    /// The position after the template arguments or parameters that a `<` starts, if it starts any.
    pub fn after_angles(&self, open: usize) -> Option<usize> {
        let (mut depth, mut numbers) = (0, Vec::new());
        for at in self.onward(open) {
            match self.text(at) {
                "<" if at == open || self.is_word(at - 1) && !numbers.contains(&self.before(at)) => {
                    depth += 1
                }
                ">" => depth -= 1,
                ">>" => depth -= 2,
                ";" => return None,
                // `<` after such a parameter compares it.
                "int" | "unsigned" | "long" | "size_t" => numbers.push(self.text(at + 1)),
                _ => {}
            }
            if depth <= 0 {
                return Some(at + 1);
            }
        }
        None
    }

    /// The `<` of the template arguments that end just before `end`.
    pub fn start_of_angles(&self, end: usize) -> Option<usize> {
        let earlier = self.backward(end).take_while(|&at| self.text(at) != ";");
        let mut depth = 0;
        earlier.into_iter().find(|&at| {
            depth += match self.text(at) {
                ">" => 1,
                ">>" => 2,
                "<" => -1,
                _ => 0,
            };
            depth <= 0
        })
    }

    /// The position after a token, and after the brackets or template arguments that it opens.
    pub fn step(&self, at: usize) -> usize {
        let opens_angles = self.text(at) == "<" && self.is_word(at.wrapping_sub(1));
        opens_angles.then(|| self.after_angles(at)).flatten().unwrap_or(self.after(at))
    }

    /// The items of a list with commas.
    pub fn items(&self, list: Range<usize>) -> Vec<Range<usize>> {
        let (mut items, mut start, mut at) = (Vec::new(), list.start, list.start);
        while at < list.end {
            if self.text(at) == "," {
                items.push(std::mem::replace(&mut start, at + 1)..at);
            }
            at = self.step(at);
        }
        items.extend((start < list.end).then_some(start..list.end));
        items
    }
}
