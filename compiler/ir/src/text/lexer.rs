//! Splits text into tokens. Line ends count, except inside parentheses and brackets.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword, type, number or block label.
    Word,
    /// `%name`, `@name` or `#name`, by its first character. The name may be quoted.
    Name(u8),
    String,
    /// `->`, or any other single character.
    Mark,
    LineEnd,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'t> {
    pub kind: Kind,
    pub text: &'t str,
    /// From the start of the whole text.
    pub offset: usize,
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}

/// The tokens of a text. The last two are a line end and [`Kind::End`].
pub(super) fn tokenize(text: &str) -> Vec<Token<'_>> {
    let bytes = text.as_bytes();
    let mut tokens = Vec::with_capacity(text.len() / 4);
    let (mut at, mut depth) = (0, 0usize);
    while let Some(&byte) = bytes.get(at) {
        let next = bytes.get(at + 1).copied().unwrap_or(0);
        let (kind, end) = match byte {
            b'/' if next == b'/' => (None, text[at..].find('\n').map_or(text.len(), |length| at + length)),
            b'\n' if depth == 0 => (Some(Kind::LineEnd), at + 1),
            b' ' | b'\t' | b'\r' | b'\n' => (None, at + 1),
            // A no-break space, which text copied from a document is often indented with.
            0xc2 if next == 0xa0 => (None, at + 2),
            b'"' => (Some(Kind::String), string_end(bytes, at)),
            b'%' | b'@' | b'#' if next == b'"' => {
                (Some(Kind::Name(byte)), word_end(bytes, string_end(bytes, at + 1)))
            }
            b'%' | b'@' | b'#' if is_word_byte(next) => (Some(Kind::Name(byte)), word_end(bytes, at + 1)),
            b'-' if next == b'>' => (Some(Kind::Mark), at + 2),
            b'-' if is_word_byte(next) => (Some(Kind::Word), word_end(bytes, at + 1)),
            _ if is_word_byte(byte) => (Some(Kind::Word), word_end(bytes, at)),
            _ => {
                depth = match byte {
                    b'(' | b'[' => depth + 1,
                    b')' | b']' => depth.saturating_sub(1),
                    // A bracket that is left open spoils only its own function.
                    b'{' | b'}' => 0,
                    _ => depth,
                };
                (Some(Kind::Mark), text.ceil_char_boundary(at + 1))
            }
        };
        tokens.extend(kind.map(|kind| Token { kind, text: &text[at..end], offset: at }));
        at = end;
    }
    tokens.extend([Kind::LineEnd, Kind::End].map(|kind| Token { kind, text: "", offset: text.len() }));
    tokens
}

fn word_end(bytes: &[u8], start: usize) -> usize {
    let is_number = bytes.get(start).is_some_and(u8::is_ascii_digit);
    let continues = |at: usize| match bytes[at] {
        b'+' | b'-' => is_number && matches!(bytes[at - 1], b'e' | b'E'),
        byte => is_word_byte(byte),
    };
    (start..bytes.len()).find(|&at| !continues(at)).unwrap_or(bytes.len())
}

/// Past the closing quote, or at the end of the line if there is none.
fn string_end(bytes: &[u8], quote: usize) -> usize {
    let mut escaped = false;
    for (at, &byte) in bytes.iter().enumerate().skip(quote + 1) {
        match byte {
            b'\n' => return at,
            b'"' if !escaped => return at + 1,
            _ => escaped = !escaped && byte == b'\\',
        }
    }
    bytes.len()
}
