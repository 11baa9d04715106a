//! Constants, strings and names, written and read.

use std::fmt::{self, Display, Write};

use super::lexer::is_word_byte;
use crate::{Scalar, Type};

/// One lane's bits, in the shortest form that reads back to the same bits.
pub(super) fn constant(ty: Type, bits: u64) -> impl Display {
    fmt::from_fn(move |out| match ty.scalar {
        Scalar::Bool => write!(out, "{}", bits != 0),
        Scalar::Ptr if bits == 0 => out.write_str("null"),
        _ if !ty.is_float() => write!(out, "{}", ty.sign_extend(bits)),
        _ if bits == ty.quiet_nan() => out.write_str("nan"),
        _ if ty.float_value(bits).is_nan() => write!(out, "{bits:#x}"),
        Scalar::F64 => write!(out, "{:?}", f64::from_bits(bits)),
        _ => write!(out, "{:?}", ty.float_value(bits) as f32),
    })
}

/// The bits that a word means in a type.
pub(super) fn parse_constant(ty: Type, word: &str) -> Option<u64> {
    match (ty.scalar, word) {
        (Scalar::Bool, "false") | (Scalar::Ptr, "null") => Some(0),
        (Scalar::Bool, "true") => Some(1),
        _ if ty.is_int() || ty.is_float() && word.starts_with("0x") => {
            let range = -i128::from(ty.sign_bit())..=ty.truncate(u64::MAX).into();
            parse_integer(word).filter(|value| range.contains(value)).map(|value| ty.truncate(value as u64))
        }
        _ if ty.is_float() && word == "nan" => Some(ty.quiet_nan()),
        (Scalar::F32, _) => word.parse::<f32>().ok().filter(|x| !x.is_nan()).map(|x| x.to_bits().into()),
        _ if ty.is_float() => word.parse::<f64>().ok().filter(|x| !x.is_nan()).map(|x| ty.float_bits(x)),
        _ => None,
    }
}

/// A decimal or hexadecimal number, with its sign.
pub(super) fn parse_integer(word: &str) -> Option<i128> {
    let (sign, digits) = word.strip_prefix('-').map_or((1, word), |digits| (-1, digits));
    let (radix, digits) = digits.strip_prefix("0x").map_or((10, digits), |digits| (16, digits));
    Some(sign * i128::from(u64::from_str_radix(digits, radix).ok()?))
}

/// Bytes in quotes, on one line and in ASCII.
pub(super) fn string(bytes: &[u8]) -> impl Display {
    fmt::from_fn(move |out| {
        out.write_char('"')?;
        for &byte in bytes {
            if byte == b'\'' { out.write_char('\'')? } else { write!(out, "{}", byte.escape_ascii())? }
        }
        out.write_char('"')
    })
}

/// The bytes of the quoted string that starts `text`, and what follows it.
pub(super) fn parse_string(text: &str) -> Option<(Vec<u8>, &str)> {
    let (mut bytes, mut rest) = (Vec::new(), text.strip_prefix('"')?);
    loop {
        let (plain, special) = rest.split_at(rest.find(['"', '\\'])?);
        bytes.extend_from_slice(plain.as_bytes());
        let (byte, length) = match special.as_bytes() {
            [b'"', ..] => return Some((bytes, &special[1..])),
            [_, b'n', ..] => (b'\n', 2),
            [_, b'r', ..] => (b'\r', 2),
            [_, b't', ..] => (b'\t', 2),
            [_, byte @ (b'"' | b'\\'), ..] => (*byte, 2),
            [_, b'x', first, ..] if *first != b'+' => (u8::from_str_radix(special.get(2..4)?, 16).ok()?, 4),
            _ => return None,
        };
        bytes.push(byte);
        rest = &special[length..];
    }
}

/// A function's or a global's name, after its `@`.
pub(super) fn symbol(name: &str) -> impl Display {
    quoted_unless(!name.is_empty() && name.bytes().all(is_word_byte), name)
}

/// A variable's name, after its `%`. It must not look like a number, or end like a repeated name.
pub(super) fn variable(name: &str) -> impl Display {
    quoted_unless(name.bytes().all(is_word_byte) && plain_variable(name) == Some(name), name)
}

/// The variable that an unquoted label stands for: `i` for `i` and `i.2`, and none for `7`.
pub(super) fn plain_variable(label: &str) -> Option<&str> {
    let is_count = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let name = label.rsplit_once('.').filter(|(_, suffix)| is_count(suffix)).map_or(label, |(name, _)| name);
    name.starts_with(|first: char| !first.is_ascii_digit()).then_some(name)
}

fn quoted_unless(plain: bool, name: &str) -> impl Display {
    fmt::from_fn(move |out| if plain { out.write_str(name) } else { string(name.as_bytes()).fmt(out) })
}
