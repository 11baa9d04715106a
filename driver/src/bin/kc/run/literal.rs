//! Numbers, lists and shapes as they are typed on the command line.

use kc::{Number, Scalar};

/// A C literal with an optional sign, or `inf`, `nan`, `true` or `false`.
pub fn number(text: &str) -> Option<Scalar> {
    let text = text.trim();
    let (negative, digits) = match text.strip_prefix('-') {
        Some(digits) => (true, digits),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    };
    let magnitude = match &*digits.to_ascii_lowercase() {
        "true" => Scalar::from(1),
        "false" => Scalar::from(0),
        "inf" | "infinity" => Scalar::from(f64::INFINITY),
        "nan" => Scalar::from(f64::NAN),
        _ => kc::parse_literal(digits)?,
    };
    match magnitude.as_integer() {
        _ if !negative => Some(magnitude),
        Some(integer) => i64::try_from(-integer).ok().map(Scalar::from),
        None => Some(Scalar::from(-magnitude.as_f64())),
    }
}

/// A [`number`] in the parameter's own type.
pub fn number_for(text: &str, to: Number) -> Result<Scalar, String> {
    let value = number(text).ok_or_else(|| format!("`{text}` is not a number"))?;
    value.convert(to).ok_or_else(|| format!("{value} does not fit in `{}`", kc::c_name(to)))
}

/// Nested brackets, such as `[[1,2],[3,4]]`, as a shape and the numbers in row-major order.
pub fn list(text: &str) -> Result<(Vec<usize>, Vec<Scalar>), String> {
    let text: String = text.split_whitespace().collect();
    let rank = text.bytes().take_while(|&byte| byte == b'[').count();
    let ragged = || "its rows differ in length, or its brackets do not match".to_owned();
    let (mut shape, mut open, mut numbers) = (vec![None; rank], Vec::<usize>::new(), Vec::new());
    for piece in text.split_inclusive(['[', ']', ',']) {
        let word = piece.trim_end_matches(['[', ']', ',']);
        if !word.is_empty() {
            numbers.push(number(word).ok_or_else(|| format!("`{word}` is not a number"))?);
            *open.get_mut(rank - 1).ok_or_else(ragged)? += 1;
        }
        if piece.ends_with('[') {
            match open.last_mut() {
                Some(rows) => *rows += 1,
                None if shape[0].is_some() => return Err(ragged()),
                None => {}
            }
            open.push(0);
        } else if piece.ends_with(']') {
            let length = open.pop().ok_or_else(ragged)?;
            if *shape.get_mut(open.len()).ok_or_else(ragged)?.get_or_insert(length) != length {
                return Err(ragged());
            }
        }
    }
    Ok((shape.into_iter().collect::<Option<_>>().ok_or_else(ragged)?, numbers))
}

/// Extents in brackets, such as `[480,640]`.
pub fn shape(text: &str) -> Option<Vec<usize>> {
    text.strip_prefix('[')?.strip_suffix(']')?.split(',').map(|extent| extent.trim().parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_c_literals() {
        for (text, want) in [("2.5f", 2.5), ("-7", -7.0), ("0x10u", 16.0), ("010", 8.0), ("0x1p-1", 0.5)] {
            assert_eq!(number(text).map(Scalar::as_f64), Some(want), "{text}");
        }
        assert_eq!(number("0.1f").map(Scalar::as_f64), Some(0.1f32.into()));
        assert!(["", "-", "1.5.2", "x", "1 2"].iter().all(|text| number(text).is_none()));
        assert!(number_for("2.5", Number::I32).is_err() && number_for("256", Number::U8).is_err());
    }

    #[test]
    fn lists_are_rectangular() {
        let (shape, numbers) = list("[[1, 2, 3], [4, 5, 6]]").unwrap();
        assert_eq!((shape, numbers[4].as_integer()), (vec![2, 3], Some(5)));
        assert_eq!(list("[]").unwrap().0, [0]);
        for bad in ["[[1,2],[3]]", "[1,[2]]", "[[1],2]", "[1", "[1]]", "[1][2]", "[1,x]"] {
            assert!(list(bad).is_err(), "{bad}");
        }
    }
}
