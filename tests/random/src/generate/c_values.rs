//! Random C expressions, without side effects or undefined behaviour.
//!
//! A float in a variable is of moderate size, and expressions are shallow, so no subnormal arises for a
//! device to flush. The bits of a NaN are never looked at.

use super::Dice;

/// The functions that the expressions call.
pub(super) const PRELUDE: &str = "#include <math.h>
#include <string.h>
static double own_tame(double x, double other) { return fabs(x) > 0.004 && fabs(x) < 4096 ? x : other; }
static long own_whole(double x) { return x > -1e9 && x < 1e9 ? x : 7; }
static unsigned long own_bits(double x) { union { double real; unsigned long bits; } u = {x == x ? x : 9}; return u.bits; }";

/// Something that can be read, and perhaps assigned.
#[derive(Clone)]
pub(super) struct Place {
    /// Each `#` in it stands for an index from 0 to 3.
    pub text: String,
    /// `"bits"` for a bit-field, which has no address.
    pub ty: &'static str,
    pub is_writable: bool,
}

impl Place {
    pub fn is_float(&self) -> bool {
        is_float(self.ty)
    }
}

pub(super) fn is_float(ty: &str) -> bool {
    matches!(ty, "float" | "double")
}

pub(super) struct Values {
    pub dice: Dice,
    pub is_portable: bool,
    /// The types that this program uses.
    pub types: Vec<&'static str>,
    /// What is in scope.
    pub places: Vec<Place>,
}

impl Values {
    pub fn any_type(&mut self) -> &'static str {
        self.dice.pick(&self.types)
    }

    pub fn has_floats(&self) -> bool {
        self.types.iter().any(|ty| is_float(ty))
    }

    /// A place that fits, with its indices chosen.
    pub fn place(&mut self, fits: impl Fn(&Place) -> bool) -> Option<Place> {
        let mut place = self.dice.pick_where(&self.places, fits)?;
        while place.text.contains('#') {
            let plain =
                self.dice.pick_where(&self.places, |place| !place.is_float() && !place.text.contains('#'));
            let index = match plain.filter(|_| self.dice.chance(50)) {
                Some(plain) => format!("{} & 3", plain.text),
                None => self.dice.below(4).to_string(),
            };
            place.text = place.text.replacen('#', &index, 1);
        }
        Some(place)
    }

    /// A value that is fit to be kept in a variable of this type.
    pub fn lasting(&mut self, ty: &str) -> String {
        let depth = self.dice.below(4);
        if is_float(ty) {
            format!("own_tame({}, {})", self.float(depth), self.dice.float())
        } else {
            self.int(depth)
        }
    }

    fn literal(&mut self) -> String {
        let bits = self.dice.bits();
        match self.dice.below(8) {
            0 => format!("{bits:#x}"),
            1 => format!("{}u", bits as u32),
            2 => format!("({}L)", (bits as i64).max(-i64::MAX)),
            3 => self.dice.pick(&["'a'", "'\\377'", "sizeof(long)", "017"]).into(),
            _ => format!("({})", bits as i32),
        }
    }

    pub fn int(&mut self, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            let place = self.place(|place| !place.is_float()).filter(|_| self.dice.chance(75));
            return place.map_or_else(|| self.literal(), |place| place.text);
        };
        let other_depth = self.dice.pick(&[0, depth]);
        let (a, b) = (self.int(depth), self.int(other_depth));
        match self.dice.below(18) {
            0 => format!("({} {a})", self.dice.pick(&["-", "~", "!", "+"])),
            1 | 2 => {
                format!("(({}){a})", self.dice.pick_where(&self.types, |ty| !is_float(ty)).unwrap_or("int"))
            }
            3 => format!("({a} {} ({b} & 31))", self.dice.pick(&["<<", ">>"])),
            4 => format!("({a} {} {})", self.dice.pick(&["<<", ">>"]), self.dice.below(32)),
            5 => format!("({a} {} {})", self.dice.pick(&["/", "%"]), self.divisor(&b)),
            6 => format!("({} ? {a} : {b})", self.condition(depth)),
            7 => self.condition(depth + 1),
            8 if self.has_floats() => {
                format!("{}({})", self.dice.pick(&["own_whole", "own_bits"]), self.float(depth))
            }
            9 => format!("({a} {} {b} ? {a} : {b})", self.dice.pick(&["<", ">="])),
            _ => format!("({a} {} {b})", self.dice.pick(&["+", "+", "-", "-", "*", "&", "|", "^"])),
        }
    }

    /// Neither 0 nor -1.
    pub fn divisor(&mut self, value: &str) -> String {
        match self.dice.below(3) {
            0 => self.dice.pick(&["2", "3", "7u", "(-4)", "16", "10L", "(-7)", "1"]).into(),
            1 => format!("(({value} | 2) & ~1)"),
            _ => format!("(({value} & 15) + 1)"),
        }
    }

    pub fn condition(&mut self, depth: usize) -> String {
        let (below, relation) =
            (depth.saturating_sub(1), self.dice.pick(&["<", "<=", ">", ">=", "==", "!="]));
        match self.dice.below(8) {
            0 | 1 if depth > 0 => {
                format!(
                    "({} {} {})",
                    self.condition(below),
                    self.dice.pick(&["&&", "||"]),
                    self.condition(below)
                )
            }
            2 if self.has_floats() => format!("({} {relation} {})", self.float(below), self.float(0)),
            3 | 4 => format!("({} & {})", self.int(below), 1 << self.dice.below(6)),
            _ => format!("({} {relation} {})", self.int(below), self.int(0)),
        }
    }

    pub fn float(&mut self, depth: usize) -> String {
        let ty = self.dice.pick_where(&self.types, |ty| is_float(ty)).unwrap_or("float");
        let suffix = if ty == "float" { "f" } else { "" };
        let Some(depth) = depth.checked_sub(1) else {
            return match self.place(Place::is_float).filter(|_| self.dice.chance(70)) {
                Some(place) => place.text,
                None if self.dice.chance(8) => self.dice.pick(&["INFINITY", "NAN"]).into(),
                None => format!("({}{suffix})", self.dice.float()),
            };
        };
        let (a, b) = (self.float(depth), self.float(depth));
        match self.dice.below(12) {
            0 | 1 => format!("(({ty}){})", self.int(depth)),
            2 => format!("{}{suffix}({a})", self.dice.pick(&["fabs", "floor", "ceil", "trunc"])),
            3 => format!("({} ? {a} : {b})", self.condition(depth)),
            4 => format!("(- {a})"),
            5 | 6 if !self.is_portable => {
                self.dice.pick(&[format!("({a} / {b})"), format!("sqrt{suffix}({a})")])
            }
            _ => format!("({a} {} {b})", self.dice.pick(&["+", "-", "*"])),
        }
    }
}
