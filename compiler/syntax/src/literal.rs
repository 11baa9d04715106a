//! The values of numbers, character constants and strings (C11 6.4.4, 6.4.5). An error is its message.

use std::borrow::Cow;
use std::iter::Peekable;
use std::num::IntErrorKind;
use std::str::Chars;

use crate::Language;
use crate::ast::{Encoding, ExprKind, Primitive, Unsupported};
use crate::lex::{is_raw, scan};
use crate::token::Kind;

/// The constant that a text spells, if it is one C number without a sign.
pub fn parse_number(text: &str) -> Option<ExprKind> {
    let is_one_token =
        !text.is_empty() && scan(text.as_bytes(), Language::Cuda) == (Kind::Number, text.len());
    is_one_token.then(|| number(text).ok()).flatten()
}

/// The constant that a number token spells.
pub(crate) fn number(spelling: &str) -> Result<ExprKind, String> {
    if let &[digit @ b'0'..=b'9'] = spelling.as_bytes() {
        return Ok(ExprKind::Int { value: (digit - b'0').into(), ty: Primitive::Int });
    }
    let plain = spelling.bytes().all(|byte| byte != b'\'' && !byte.is_ascii_uppercase());
    let text =
        if plain { Cow::Borrowed(spelling) } else { spelling.replace('\'', "").to_ascii_lowercase().into() };
    let (radix, rest) = match text.as_bytes() {
        [b'0', b'x', ..] => (16, &text[2..]),
        [b'0', b'b', ..] => (2, &text[2..]),
        _ => (10, &text[..]),
    };
    if rest.ends_with(['i', 'j']) {
        return Ok(ExprKind::Unsupported(Unsupported::Complex));
    }
    let is_digit = |c: char| c.is_digit(radix.max(10));
    let (digits, suffix) = rest.split_at(rest.find(|c| !is_digit(c)).unwrap_or(rest.len()));
    let parsed = match suffix.bytes().next() {
        Some(next) if radix != 2 && (next == b'.' || next == if radix == 16 { b'p' } else { b'e' }) => {
            float(rest, radix)
        }
        _ if radix == 10 && digits.len() > 1 && digits.starts_with('0') => integer(digits, 8, suffix),
        _ => integer(digits, radix, suffix),
    };
    parsed.map_err(|problem| format!("the number `{spelling}` {problem}"))
}

fn integer(digits: &str, radix: u32, suffix: &str) -> Result<ExprKind, &'static str> {
    use Primitive::*;
    let value = u64::from_str_radix(digits, radix).map_err(|error| match error.kind() {
        IntErrorKind::PosOverflow => "does not fit in 64 bits",
        IntErrorKind::Empty => "has no digits",
        _ if radix == 8 => "is octal, as it starts with `0`, so it cannot hold an 8 or a 9",
        _ => "has a digit that its base lacks",
    })?;
    let candidates: &[Primitive] = match (suffix, radix) {
        ("", 10) => &[Int, Long, UnsignedLong],
        ("", _) => &[Int, UnsignedInt, Long, UnsignedLong],
        ("u", _) => &[UnsignedInt, UnsignedLong],
        ("l", _) => &[Long, UnsignedLong],
        ("ul" | "lu", _) => &[UnsignedLong],
        ("ll", _) => &[LongLong, UnsignedLongLong],
        ("ull" | "llu", _) => &[UnsignedLongLong],
        ("f", _) => return Err("needs a decimal point to be a `float`"),
        _ => return Err("has an invalid suffix"),
    };
    let holds = |ty: &Primitive| match ty {
        Int => i32::try_from(value).is_ok(),
        UnsignedInt => u32::try_from(value).is_ok(),
        Long | LongLong => i64::try_from(value).is_ok(),
        _ => true,
    };
    Ok(ExprKind::Int { value, ty: candidates.iter().copied().find(holds).unwrap_or(UnsignedLongLong) })
}

fn float(text: &str, radix: u32) -> Result<ExprKind, &'static str> {
    const SUFFIXES: [(&str, Primitive); 5] = [
        ("f16", Primitive::Float16),
        ("f32", Primitive::Float),
        ("f64", Primitive::Double),
        ("f", Primitive::Float),
        ("l", Primitive::LongDouble),
    ];
    let suffixed = SUFFIXES.iter().find_map(|&(suffix, ty)| Some((text.strip_suffix(suffix)?, ty)));
    let (text, ty) = suffixed.unwrap_or((text, Primitive::Double));
    let value = match (radix, ty) {
        (16, _) => hexadecimal_float(text),
        // Rounding to `double` first would round twice.
        (_, Primitive::Float) => text.parse::<f32>().ok().map(f64::from),
        _ => text.parse().ok(),
    };
    let value = value.ok_or("has an invalid exponent or suffix")?;
    let value = match ty {
        Primitive::Float16 => half::f16::from_f64_const(value).to_f64(),
        Primitive::Float => f64::from(value as f32),
        _ => value,
    };
    Ok(ExprKind::Float { value, ty })
}

fn hexadecimal_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut mantissa = 0u64;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(digit.to_digit(16)?);
        if mantissa >> 60 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            // Digits past the 60th bit only break ties.
            mantissa |= u64::from(digit != 0);
            exponent += 4;
        }
    }
    Some(libm::scalbn(mantissa as f64, exponent.clamp(-10_000, 10_000) as i32))
}

/// The encoding that a literal's prefix asks for.
pub(crate) fn encoding(spelling: &str) -> Encoding {
    match spelling.as_bytes() {
        [b'u', b'8', ..] => Encoding::Plain,
        [b'u', ..] => Encoding::Utf16,
        [b'U', ..] => Encoding::Utf32,
        [b'L', ..] => Encoding::Wide,
        _ => Encoding::Plain,
    }
}

/// What lies between a literal's quotes.
pub(crate) fn contents(spelling: &str) -> &str {
    let inner = spelling.find(['"', '\'']).map_or("", |open| &spelling[open + 1..spelling.len() - 1]);
    match inner.find('(') {
        Some(tag_len) if is_raw(spelling.as_bytes()) => &inner[tag_len + 1..inner.len() - tag_len - 1],
        _ => inner,
    }
}

/// The value of a character constant.
pub(crate) fn character(spelling: &str) -> Result<ExprKind, String> {
    let encoding = encoding(spelling);
    let mut units = Vec::new();
    decode(spelling, encoding, &mut units)?;
    let value = match (&units[..], encoding) {
        ([], _) => return Err("empty character constant".to_owned()),
        (&[unit], Encoding::Plain) => i64::from(unit as i8),
        (&[unit], Encoding::Wide) => i64::from(unit as i32),
        (&[unit], _) => i64::from(unit),
        (_, Encoding::Plain) if units.len() <= 4 => {
            let value = units.iter().fold(0, |value, unit| value << 8 | unit);
            return Ok(ExprKind::Int { value: i64::from(value as i32) as u64, ty: Primitive::Int });
        }
        _ => return Err("this character constant is too long; a string takes double quotes".to_owned()),
    };
    Ok(ExprKind::Char { value, encoding })
}

/// Appends the code units of a string or character literal.
pub(crate) fn decode(spelling: &str, encoding: Encoding, units: &mut Vec<u32>) -> Result<(), String> {
    let has_escapes = !is_raw(spelling.as_bytes());
    units.reserve(spelling.len());
    let mut chars = contents(spelling).chars().peekable();
    while let Some(next) = chars.next() {
        let character = match next {
            _ if let Some(byte) = kc_diagnostics::raw_byte(next) => {
                if encoding != Encoding::Plain {
                    return Err("this wide literal holds bytes that are not UTF-8".to_owned());
                }
                units.push(byte.into());
                continue;
            }
            '\\' if has_escapes => match escape(&mut chars)? {
                Escape::Character(character) => character,
                Escape::Unit(unit) => {
                    let largest = match encoding {
                        Encoding::Plain => u8::MAX.into(),
                        Encoding::Utf16 => u16::MAX.into(),
                        Encoding::Utf32 | Encoding::Wide => u32::MAX,
                    };
                    let unit = u32::try_from(unit).ok().filter(|&unit| unit <= largest);
                    units.push(unit.ok_or("an escape is too large for one character")?);
                    continue;
                }
            },
            _ => next,
        };
        match encoding {
            Encoding::Plain => units.extend(character.encode_utf8(&mut [0; 4]).bytes().map(u32::from)),
            Encoding::Utf16 => {
                units.extend(character.encode_utf16(&mut [0; 2]).iter().copied().map(u32::from))
            }
            Encoding::Utf32 | Encoding::Wide => units.push(character.into()),
        }
    }
    Ok(())
}

enum Escape {
    Character(char),
    Unit(u64),
}

/// Reads what follows a backslash.
fn escape(chars: &mut Peekable<Chars>) -> Result<Escape, String> {
    let digits = |chars: &mut Peekable<Chars>, radix: u32, most: usize| {
        let digits = std::iter::from_fn(|| chars.next_if(|c| c.is_digit(radix))?.to_digit(radix)).take(most);
        digits.map(u64::from).reduce(|value, digit| value.saturating_mul(radix.into()).saturating_add(digit))
    };
    if let Some(unit) = digits(chars, 8, 3) {
        return Ok(Escape::Unit(unit));
    }
    Ok(Escape::Character(match chars.next().unwrap_or('\\') {
        'x' => {
            return Ok(Escape::Unit(digits(chars, 16, usize::MAX).ok_or("`\\x` has no hexadecimal digits")?));
        }
        letter @ ('u' | 'U') => {
            let value = digits(chars, 16, if letter == 'u' { 4 } else { 8 });
            value
                .and_then(|value| char::from_u32(value as u32))
                .ok_or("an escape names no Unicode character")?
        }
        'a' => '\x07',
        'b' => '\x08',
        'e' | 'E' => '\x1b',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        other => other,
    }))
}
