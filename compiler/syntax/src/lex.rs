//! Text to preprocessing tokens (C11 6.4).
//!
//! [`scan`] measures one token in bytes that are taken to hold no line splices. The rare token that a splice
//! touches is scanned again from a copy without them, so nothing else pays for the feature.

use std::borrow::Cow;
use std::sync::Arc;

use kc_diagnostics::Span;
use memchr::{memchr, memmem};

use crate::token::{Flags, Kind, Token};
use crate::{Interner, Language, Symbol};

/// A position in one text.
#[derive(Clone)]
pub(crate) struct Lexer {
    text: Arc<str>,
    position: usize,
    /// The offset of the text in the source map.
    start: u32,
    language: Language,
    /// The flags that the next token has earned so far.
    flags: Flags,
}

/// The length of the backslash and newline that `bytes` start with, if they do.
fn splice_len(bytes: &[u8]) -> Option<usize> {
    let rest = bytes.strip_prefix(b"\\")?;
    // Like gcc, forgive blanks after the backslash.
    let blanks = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count();
    (rest.get(blanks) == Some(&b'\n')).then_some(blanks + 2)
}

/// Each byte that is no part of a splice, with its position.
fn unspliced(bytes: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        while let Some(len) = splice_len(&bytes[next..]) {
            next += len;
        }
        let item = (next, *bytes.get(next)?);
        next += 1;
        Some(item)
    })
}

impl Lexer {
    pub fn new(text: Arc<str>, start: u32, language: Language) -> Lexer {
        Lexer { text, position: 0, start, language, flags: Flags::LINE_START }
    }

    /// The empty span at the current position.
    pub fn here(&self) -> Span {
        let offset = self.start + self.position as u32;
        Span::new(offset, offset)
    }

    /// Steps over white space and comments; with `within_line`, not over a newline. Returns whether a token follows.
    fn skip_blanks(&mut self, within_line: bool) -> bool {
        let bytes = self.text.as_bytes();
        loop {
            let rest = &bytes[self.position..];
            self.position += match rest {
                [] => return false,
                [b'\n', ..] if within_line => return false,
                [b'\n', ..] => {
                    self.flags |= Flags::LINE_START;
                    1
                }
                [b' ' | b'\t' | b'\r' | 0x0b | 0x0c, ..] => 1,
                // A non-breaking space, which text copied from a document is often indented with.
                [0xc2, 0xa0, ..] => 2,
                [b'/', b'/', ..] => line_comment_len(rest),
                [b'/', b'*', body @ ..] => match memmem::find(body, b"*/") {
                    Some(len) => len + 4,
                    None => return true,
                },
                [b'\\', ..] => match splice_len(rest) {
                    Some(len) => {
                        self.position += len;
                        continue;
                    }
                    None => return true,
                },
                _ => return true,
            };
            self.flags |= Flags::SPACE;
        }
    }

    /// The kind and length of the token at the current position, and whether it has splices.
    fn measure(&self) -> (Kind, usize, bool) {
        let rest = &self.text.as_bytes()[self.position..];
        if let Some((kind, len)) = scan_simple(rest) {
            return (kind, len, false);
        }
        let (kind, len) = scan(rest, self.language);
        let spliced = match kind {
            Kind::String | Kind::Char | Kind::OpenQuote => {
                memchr(b'\n', &rest[..len]).is_some() && !is_raw(rest)
            }
            _ => splice_len(&rest[len..]).is_some(),
        };
        if !spliced {
            return (kind, len, false);
        }
        let mut window = 2 * len + 8;
        loop {
            let (positions, copy): (Vec<usize>, Vec<u8>) = unspliced(rest).take(window).unzip();
            let (kind, len) = scan(&copy, self.language);
            if len < window {
                return (kind, positions[len - 1] + 1, true);
            }
            window *= 2;
        }
    }

    #[inline(always)]
    fn token(&mut self, names: &mut Interner, within_line: bool) -> Token {
        let bytes = self.text.as_bytes();
        while let Some(&blank) = bytes.get(self.position)
            && (blank == b' ' || blank == b'\n' && !within_line)
        {
            self.position += 1;
            self.flags |= if blank == b' ' { Flags::SPACE } else { Flags::SPACE | Flags::LINE_START };
        }
        match scan_simple(&bytes[self.position..]) {
            Some((Kind::Ident, len)) => {
                let symbol = names.intern(&self.text[self.position..self.position + len]);
                self.take(Kind::Ident, symbol, len)
            }
            Some((kind, len)) => self.take(kind, Symbol::EMPTY, len),
            None => self.any_token(names, within_line),
        }
    }

    #[inline(never)]
    fn any_token(&mut self, names: &mut Interner, within_line: bool) -> Token {
        if !self.skip_blanks(within_line) {
            return Token::new(Kind::End, Symbol::EMPTY, self.here());
        }
        let (kind, len, spliced) = self.measure();
        let text = &self.text[self.position..self.position + len];
        let symbol = match kind {
            Kind::Ident | Kind::Number | Kind::Char | Kind::String | Kind::Stray | Kind::OpenQuote => {
                names.intern(&if spliced { without_splices(text) } else { Cow::Borrowed(text) })
            }
            _ => Symbol::EMPTY,
        };
        self.take(kind, symbol, len)
    }

    /// Makes a token of the next `len` bytes.
    #[inline(always)]
    fn take(&mut self, kind: Kind, symbol: Symbol, len: usize) -> Token {
        let mut flags = std::mem::replace(&mut self.flags, Flags::empty());
        if flags.contains(Flags::LINE_START) && self.text.as_bytes()[..self.position].ends_with(b"\n") {
            flags |= Flags::MARGIN;
        }
        let start = self.here().start;
        self.position += len;
        Token { kind, flags, symbol, span: Span::new(start, start + len as u32) }
    }

    /// The next token, or [`Kind::End`] at the end of the text.
    #[inline(always)]
    pub fn next(&mut self, names: &mut Interner) -> Token {
        self.token(names, false)
    }

    /// The next token, or [`Kind::End`] at the end of the line.
    pub fn next_in_line(&mut self, names: &mut Interner) -> Token {
        self.token(names, true)
    }

    /// The tokens up to the end of the line.
    pub fn rest_of_line(&mut self, names: &mut Interner) -> Vec<Token> {
        std::iter::repeat_with(|| self.next_in_line(names))
            .take_while(|token| token.kind != Kind::End)
            .collect()
    }

    /// Steps past the next `#` that starts a line, interning nothing. Returns false if there is none.
    pub fn skip_to_directive(&mut self) -> bool {
        while self.skip_blanks(false) {
            let (kind, len, _) = self.measure();
            self.position += len;
            let flags = std::mem::replace(&mut self.flags, Flags::empty());
            if kind == Kind::Hash && flags.contains(Flags::LINE_START) {
                return true;
            }
        }
        false
    }

    pub fn bytes_left(&self) -> usize {
        self.text.len() - self.position
    }

    /// Whether only white space and comments are left.
    pub fn is_exhausted(&mut self) -> bool {
        !self.skip_blanks(false)
    }
}

fn without_splices(text: &str) -> Cow<'_, str> {
    let bytes: Vec<u8> = unspliced(text.as_bytes()).map(|(_, byte)| byte).collect();
    Cow::Owned(String::from_utf8_lossy(&bytes).into_owned())
}

fn line_comment_len(bytes: &[u8]) -> usize {
    let mut ends = memchr::memchr_iter(b'\n', bytes);
    let continues =
        |end: usize| bytes[..end].iter().rfind(|byte| !matches!(byte, b' ' | b'\t' | b'\r')) == Some(&b'\\');
    ends.find(|&end| !continues(end)).unwrap_or(bytes.len())
}

fn is_word_byte(byte: u8) -> bool {
    BYTES[usize::from(byte)].is_in_words
}

/// What a byte can be in a token.
#[derive(Clone, Copy)]
struct Byte {
    /// `Ident` for a letter, the operator that it is by itself, or else `Stray`.
    starts: Kind,
    is_in_words: bool,
    /// Whether an operator before it is certain to be complete.
    ends_operator: bool,
}

static BYTES: [Byte; 256] = {
    let mut table = [Byte { starts: Kind::Stray, is_in_words: false, ends_operator: false }; 256];
    let mut byte = 0u8;
    while byte.is_ascii() {
        let is_letter = byte.is_ascii_alphabetic() || matches!(byte, b'_' | b'$');
        table[byte as usize] = Byte {
            starts: if is_letter { Kind::Ident } else { single(byte) },
            is_in_words: is_letter || byte.is_ascii_digit(),
            ends_operator: is_letter
                || matches!(byte, b' ' | b'\n' | b'(' | b')' | b'[' | b']' | b',' | b';'),
        };
        byte += 1;
    }
    table
};

/// [`scan`] for the tokens that most text is made of: plain words and one-byte operators, clear of splices.
#[inline(always)]
fn scan_simple(bytes: &[u8]) -> Option<(Kind, usize)> {
    use Kind::*;
    match BYTES[usize::from(*bytes.first()?)].starts {
        Stray => None,
        Ident => {
            let len = bytes.iter().position(|&byte| !is_word_byte(byte))?;
            (!matches!(bytes[len], b'"' | b'\'' | b'\\' | 0x80..)).then_some((Ident, len))
        }
        kind @ (LParen | RParen | LBracket | RBracket | LBrace | RBrace | Comma | Semicolon) => {
            Some((kind, 1))
        }
        kind => BYTES[usize::from(*bytes.get(1)?)].ends_operator.then_some((kind, 1)),
    }
}

/// Whether a string literal is one of C++'s raw ones.
pub(crate) fn is_raw(literal: &[u8]) -> bool {
    literal.iter().take_while(|&&byte| is_word_byte(byte)).last() == Some(&b'R')
}

/// The length of the token that starts a preprocessed text, which must not be empty.
pub fn token_length(bytes: &[u8], language: Language) -> usize {
    scan(bytes, language).1
}

/// The kind and length of the token that `bytes`, which are not empty, start with.
pub(crate) fn scan(bytes: &[u8], language: Language) -> (Kind, usize) {
    use Kind::*;
    let cxx = language == Language::Cuda;
    match bytes {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Number, number_len(bytes, cxx)),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' | 0x80.., ..] => word(bytes, cxx),
        [b'"' | b'\'', ..] => quoted(bytes, 0),
        [b'/', b'*', ..] => (OpenComment, bytes.len()),
        [b'.', b'.', b'.', ..] => (Ellipsis, 3),
        [b'<', b'<', b'=', ..] => (ShlAssign, 3),
        [b'>', b'>', b'=', ..] => (ShrAssign, 3),
        [b'-', b'>', ..] => (Arrow, 2),
        [b'+', b'+', ..] => (Increment, 2),
        [b'-', b'-', ..] => (Decrement, 2),
        [b'&', b'&', ..] => (AmpAmp, 2),
        [b'|', b'|', ..] => (PipePipe, 2),
        [b'<', b'<', ..] => (Shl, 2),
        [b'>', b'>', ..] => (Shr, 2),
        [b'<', b'=', ..] => (Le, 2),
        [b'>', b'=', ..] => (Ge, 2),
        [b'=', b'=', ..] => (EqEq, 2),
        [b'!', b'=', ..] => (Ne, 2),
        [b'+', b'=', ..] => (PlusAssign, 2),
        [b'-', b'=', ..] => (MinusAssign, 2),
        [b'*', b'=', ..] => (StarAssign, 2),
        [b'/', b'=', ..] => (SlashAssign, 2),
        [b'%', b'=', ..] => (PercentAssign, 2),
        [b'&', b'=', ..] => (AmpAssign, 2),
        [b'|', b'=', ..] => (PipeAssign, 2),
        [b'^', b'=', ..] => (CaretAssign, 2),
        [b'#', b'#', ..] => (HashHash, 2),
        [b':', b':', ..] if cxx => (Scope, 2),
        [b'%', b':', b'%', b':', ..] => (HashHash, 4),
        [b'%', b':', ..] if !cxx => (Hash, 2),
        [b'<', b':', ..] if !cxx => (LBracket, 2),
        [b':', b'>', ..] if !cxx => (RBracket, 2),
        [b'<', b'%', ..] => (LBrace, 2),
        [b'%', b'>', ..] => (RBrace, 2),
        _ => (single(bytes[0]), 1),
    }
}

const fn single(byte: u8) -> Kind {
    use Kind::*;
    match byte {
        b'(' => LParen,
        b')' => RParen,
        b'[' => LBracket,
        b']' => RBracket,
        b'{' => LBrace,
        b'}' => RBrace,
        b'.' => Dot,
        b',' => Comma,
        b';' => Semicolon,
        b':' => Colon,
        b'?' => Question,
        b'+' => Plus,
        b'-' => Minus,
        b'*' => Star,
        b'/' => Slash,
        b'%' => Percent,
        b'&' => Amp,
        b'|' => Pipe,
        b'^' => Caret,
        b'~' => Tilde,
        b'!' => Bang,
        b'<' => Lt,
        b'>' => Gt,
        b'=' => Assign,
        b'#' => Hash,
        _ => Stray,
    }
}

fn number_len(bytes: &[u8], cxx: bool) -> usize {
    let mut len = 1;
    loop {
        len += match bytes[len..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => 2,
            [b'\'', digit, ..] if cxx && digit.is_ascii_alphanumeric() => 2,
            [byte, ..] if is_word_byte(byte) || byte == b'.' => 1,
            _ => return len,
        };
    }
}

/// The character that `bytes` start with.
fn first_char(bytes: &[u8]) -> Option<char> {
    bytes[..bytes.len().min(4)].utf8_chunks().next()?.valid().chars().next()
}

fn word(bytes: &[u8], cxx: bool) -> (Kind, usize) {
    let mut len = 0;
    loop {
        match bytes.get(len) {
            Some(&byte) if is_word_byte(byte) => len += 1,
            Some(0x80..) => match first_char(&bytes[len..]) {
                Some(letter) if letter.is_alphanumeric() => len += letter.len_utf8(),
                other if len == 0 => return (Kind::Stray, other.map_or(1, char::len_utf8)),
                _ => return (Kind::Ident, len),
            },
            Some(b'"' | b'\'') if matches!(&bytes[..len], b"L" | b"u" | b"U" | b"u8") => {
                return quoted(bytes, len);
            }
            Some(b'"') if cxx && matches!(&bytes[..len], b"R" | b"LR" | b"uR" | b"UR" | b"u8R") => {
                return raw_string(bytes, len);
            }
            _ => return (Kind::Ident, len),
        }
    }
}

/// A literal whose opening quote is at `open`.
fn quoted(bytes: &[u8], open: usize) -> (Kind, usize) {
    let quote = bytes[open];
    let mut escaped = false;
    for (at, byte) in unspliced(&bytes[open + 1..]) {
        let at = open + 1 + at;
        match byte {
            b'\n' => return (Kind::OpenQuote, at),
            _ if byte == quote && !escaped => {
                return (if quote == b'"' { Kind::String } else { Kind::Char }, at + 1);
            }
            _ => escaped = byte == b'\\' && !escaped,
        }
    }
    (Kind::OpenQuote, bytes.len())
}

/// `R"tag(…)tag"`, whose opening quote is at `open`.
fn raw_string(bytes: &[u8], open: usize) -> (Kind, usize) {
    const LONGEST_TAG: usize = 16;
    let rest = &bytes[open + 1..];
    let Some(tag_len) = rest.iter().take(LONGEST_TAG + 1).position(|&byte| byte == b'(') else {
        return (Kind::OpenQuote, open + 1);
    };
    let closer = [b")", &rest[..tag_len], b"\""].concat();
    match memmem::find(&rest[tag_len..], &closer) {
        Some(at) => (Kind::String, open + 1 + tag_len + at + closer.len()),
        None => (Kind::OpenQuote, bytes.len()),
    }
}
