//! Values and polynomials in the words of the source.

use kc_ir::{Module, Opcode, Value};

use crate::algebra::{Atom, Meaning, Poly};
use crate::model::Model;
use crate::region::Region;

/// How deep an expression without a name is spelled out.
const DEPTH: u32 = 3;

/// A value as C.
pub fn value(region: &Region, module: &Module, value: Value) -> String {
    expression(region, module, value, DEPTH)
}

fn expression(region: &Region, module: &Module, value: Value, depth: u32) -> String {
    let func = &region.func;
    if let Some(name) = region.name_of(value, module) {
        // The front end makes the names of static locals unique with a suffix.
        return name.split('.').next().unwrap_or(name).to_string();
    } else if let Some(constant) = func.as_signed(value) {
        return constant.to_string();
    }
    let part = |value| expression(region, module, value, depth - 1);
    let cell = region.hoisted.iter().find(|hoisted| hoisted.cell == Some(value));
    let load = cell.map(|cell| (Opcode::Load, func.args(cell.inst)));
    match load.or(func.operation(value)).filter(|_| depth > 0) {
        Some((Opcode::SExt | Opcode::ZExt | Opcode::Narrow | Opcode::PtrToInt, &[from])) => part(from),
        Some((Opcode::Load, &[address])) if region.strip_offsets(address) == address => {
            format!("*{}", part(address))
        }
        Some((Opcode::Load, &[address])) => {
            let (base, size) = (region.strip_offsets(address), i64::from(func.ty(value).bytes()));
            let offset = func.operation(address).filter(|(_, args)| args[0] == base).map(|(_, args)| args[1]);
            let index = offset.and_then(|offset| match func.operation(offset) {
                Some((Opcode::Mul, &[index, by])) if func.as_signed(by) == Some(size) => Some(part(index)),
                _ => None,
            });
            format!("{}[{}]", part(base), index.as_deref().map_or("…", without_brackets))
        }
        Some((op, &[a, b])) if let Some(sign) = infix(op) => format!("({} {sign} {})", part(a), part(b)),
        _ => "…".to_string(),
    }
}

fn without_brackets(text: &str) -> &str {
    text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(text)
}

fn infix(op: Opcode) -> Option<&'static str> {
    Some(match op {
        Opcode::Add | Opcode::PtrAdd => "+",
        Opcode::Sub => "-",
        Opcode::Mul => "*",
        Opcode::SDiv | Opcode::UDiv => "/",
        Opcode::SRem | Opcode::URem => "%",
        Opcode::Shl => "<<",
        Opcode::AShr | Opcode::LShr => ">>",
        Opcode::And => "&",
        _ => return None,
    })
}

pub fn atom(model: &Model<'_>, atom: Atom) -> String {
    let operand = |part: &Poly| {
        if part.terms().len() > 1 { format!("({})", poly(model, part)) } else { poly(model, part) }
    };
    match &model.atoms[atom].meaning {
        &Meaning::Value { value: held, .. } => value(model.region, model.module, held),
        Meaning::Min(a, b) => format!("min({}, {})", poly(model, a), poly(model, b)),
        Meaning::Quotient { dividend, divisor, .. } => {
            format!("({} / {})", operand(dividend), operand(divisor))
        }
        Meaning::Counter(_) | Meaning::Witness => "…".to_string(),
    }
}

/// A polynomial as C, with its positive terms first.
pub fn poly(model: &Model<'_>, poly: &Poly) -> String {
    let mut terms: Vec<_> = poly.terms().iter().rev().collect();
    terms.sort_by_key(|term| term.1 < 0);
    let mut text = String::new();
    for &(monomial, scale) in terms {
        let factor =
            (scale.unsigned_abs() != 1 || monomial.degree() == 0).then(|| scale.unsigned_abs().to_string());
        let factors: Vec<String> =
            factor.into_iter().chain(monomial.atoms().map(|it| atom(model, it))).collect();
        text += [["", "-"], [" + ", " - "]][usize::from(!text.is_empty())][usize::from(scale < 0)];
        text += &factors.join(" * ");
    }
    if text.is_empty() { "0".to_string() } else { text }
}

/// That a polynomial is not negative, or else is zero, as a comparison without minus signs.
pub fn condition(model: &Model<'_>, held: &Poly, is_zero: bool) -> String {
    let is_strict = held.constant() == -1 && !is_zero;
    let held = held + i64::from(is_strict);
    let side = |sign: i64| {
        let terms = held.terms().iter().filter(|term| term.1.signum() == sign);
        terms.fold(Poly::default(), |sum, term| sum + Poly::term(term.0, term.1) * sign)
    };
    let (low, high, equals) = (side(-1), side(1), if is_strict { "" } else { "=" });
    if is_zero {
        let [left, right] = if high.as_constant().is_some() { [low, high] } else { [high, low] };
        format!("`{} == {}`", poly(model, &left), poly(model, &right))
    } else if low.as_constant().is_some() {
        format!("`{} >{equals} {}`", poly(model, &high), poly(model, &low))
    } else {
        format!("`{} <{equals} {}`", poly(model, &low), poly(model, &high))
    }
}

/// `a`, `a and b`, or `a, b and c`.
pub fn list(items: &[String], conjunction: &str) -> String {
    match items {
        [rest @ .., last] if !rest.is_empty() => format!("{} {conjunction} {last}", rest.join(", ")),
        _ => items.concat(),
    }
}
