//! Relates the shapes of arrays to the extents that their parameters declare.

use kc::interface::{self, Extent};

/// The axes of the array that stands for a parameter: its extents, then the numbers in one element.
pub fn axes(declared: &interface::Array) -> Vec<Extent> {
    let numbers = declared.number.map_or(1, |number| declared.element_bytes / u64::from(number.bytes()));
    declared
        .extents
        .iter()
        .cloned()
        .chain((numbers > 1).then_some(Extent::Constant(numbers as i64)))
        .collect()
}

/// Each axis's length, where `known`, the values of the integer parameters, gives it.
pub fn lengths(axes: &[Extent], known: &[Option<i64>]) -> Vec<Option<usize>> {
    axes.iter().map(|axis| Some(axis.evaluate(&|index| known[index])?.max(0) as usize)).collect()
}

/// The parameter that `axis` still needs, and the least value of it that gives this length.
pub fn solve(axis: &Extent, length: usize, known: &[Option<i64>]) -> Option<(usize, i64)> {
    let unknown = first_unknown(axis, known)?;
    let at = |value| axis.evaluate(&|index| if index == unknown { Some(value) } else { known[index] });
    // An extent grows with its parameter in any sensible program, and the result is checked.
    let (mut low, mut high) = (0, 1 << 40);
    while low < high {
        let middle = (low + high) / 2;
        if at(middle).is_some_and(|found| found < length as i64) { low = middle + 1 } else { high = middle }
    }
    (at(low) == Some(length as i64)).then_some((unknown, low))
}

fn first_unknown(extent: &Extent, known: &[Option<i64>]) -> Option<usize> {
    match extent {
        Extent::Parameter(index) => known[*index].is_none().then_some(*index),
        Extent::Binary(_, a, b) => first_unknown(a, known).or_else(|| first_unknown(b, known)),
        Extent::Unknown | Extent::Constant(_) => None,
    }
}

/// Whether an array of this shape can be passed for axes of these lengths; if not, why.
///
/// C lets the first axis be longer than declared, and a plain pointer sees only a run of elements.
pub fn check(declared: &interface::Array, wanted: &[Option<usize>], shape: &[usize]) -> Result<(), String> {
    let count: usize = shape.iter().product();
    if declared.extents.len() == 1 && wanted[0].is_none() {
        let element = wanted.get(1).copied().flatten().unwrap_or(1);
        let whole = count.is_multiple_of(element);
        return if whole {
            Ok(())
        } else {
            Err(format!("its length, {count}, is no multiple of an element's {element}"))
        };
    }
    let exact_count = wanted.iter().try_fold(1, |product: usize, length| product.checked_mul((*length)?));
    if exact_count == Some(count) && (shape.len() == 1 || declared.extents.len() == 1) {
        return Ok(());
    }
    let show = |length: &Option<usize>| length.map_or("any".into(), |length| length.to_string());
    let needed = format!("[{}]", wanted.iter().map(show).collect::<Vec<_>>().join(", "));
    if shape.len() != wanted.len() {
        return Err(format!(
            "its shape {shape:?} has rank {}, but rank {} is needed: {needed}",
            shape.len(),
            wanted.len()
        ));
    }
    if wanted.iter().zip(shape).skip(1).any(|(wanted, &length)| wanted.is_some_and(|wanted| wanted != length))
    {
        return Err(format!("its shape is {shape:?}, but {needed} is needed"));
    }
    match wanted.first() {
        Some(&Some(rows)) if rows > shape[0] => {
            Err(format!("its shape {shape:?} is too small for the bounds {needed}"))
        }
        _ => Ok(()),
    }
}
