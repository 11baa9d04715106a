//! Random nests of loops with affine subscripts. Nothing says that they are parallel: arrays overlap,
//! iterations depend on each other, and scalars accumulate. A wrong verdict gives a wrong result.
//!
//! The generator knows `n` and `m`, which the compiler does not, and so keeps every subscript in range.
//! Floats hold small whole numbers, so their sums are the same in any order.

use super::{Dice, Text};
use crate::{M, N, WORDS};

/// The most iterations of one innermost statement.
const MAX_ITERATIONS: i64 = 6000;
const FLOATS: i64 = 1024;

/// An integer expression, with the least and greatest values that it takes.
#[derive(Clone)]
struct Affine {
    text: String,
    least: i64,
    most: i64,
}

impl Affine {
    fn known(text: impl ToString, value: usize) -> Affine {
        Affine { text: text.to_string(), least: value as i64, most: value as i64 }
    }

    /// A counter may be unsigned, and then nothing that is made from it can go below 0.
    fn signed(&self) -> Affine {
        Affine { text: format!("(int){}", self.text), ..*self }
    }

    fn plus(&self, factor: &Affine, other: &Affine) -> Affine {
        let ends = [factor.least * other.least, factor.least * other.most];
        let term =
            if factor.text == "1" { other.text.clone() } else { format!("{} * {}", other.text, factor.text) };
        let text = if self.text == "0" { term } else { format!("{} + {term}", self.text) };
        Affine { text, least: self.least + ends[0].min(ends[1]), most: self.most + ends[0].max(ends[1]) }
    }
}

fn number(value: i64) -> Affine {
    Affine { text: value.to_string(), least: value, most: value }
}

#[derive(Clone)]
struct Array {
    name: String,
    length: i64,
}

pub(super) fn generate(mut dice: Dice) -> String {
    let mut text = Text::default();
    let (float, has_floats) = (dice.pick(&["float", "float", "double"]), dice.chance(35));
    if has_floats {
        text.line(format!("static {float} own_u[{FLOATS}], own_v[{FLOATS}], own_w[{FLOATS}];"));
    }
    text.line("void own_run(int n, int m, unsigned long *x, unsigned long *y) {");
    let types = [("int", 4), ("int", 4), ("unsigned", 4), ("long", 8), ("short", 2), ("unsigned char", 1)];
    let (usual, mut arrays) = (dice.pick(&types), Vec::new());
    for (name, buffer) in [("a", "x"), ("b", "y"), ("c", dice.pick(&["x", "y"]))] {
        let (ty, size) = if dice.chance(75) { usual } else { dice.pick(&types) };
        let starts = [number(0), number(1), Affine::known("m", M), Affine::known("(n * 27)", N * 27)];
        let start = if name == "c" { dice.pick(&starts) } else { number(0) };
        text.line(format!("{ty} *{name} = ({ty} *){buffer} + {};", start.text));
        arrays.push(Array { name: name.into(), length: 8 * WORDS as i64 / size - start.most });
    }
    text.line(format!("{} s = 1, t = m;", dice.pick(&["int", "long", "unsigned", "unsigned char"])));
    if has_floats {
        text.line(format!("{float} f = 0;"));
        text.line(format!(
            "for (int i = 0; i < {FLOATS}; i++) own_u[i] = a[i] % 4, own_v[i] = b[i] & 3, own_w[i] = 1;"
        ));
    }
    let mut writer =
        Writer { dice, text, arrays, indices: Vec::new(), last: None, float: has_floats.then_some(float) };
    let repeats = writer.dice.chance(20);
    if repeats {
        writer.text.line("for (int step = 0; step < m - 10; step++) {");
    }
    for _ in 0..1 + writer.dice.below(2) {
        writer.nest(MAX_ITERATIONS);
        if writer.dice.chance(25) {
            writer.statement();
        }
    }
    let mut text = writer.text;
    if repeats {
        text.line("}");
    }
    if has_floats {
        text.line(format!("for (int i = 0; i < {FLOATS}; i++) y[i + 1000] += (long)own_w[i];"));
        text.line("s += (long)f;");
    }
    text.line(format!("y[{}] += s, x[{0}] += t;", WORDS - 1));
    text.line("}");
    text.source
}

struct Writer {
    dice: Dice,
    text: Text,
    arrays: Vec<Array>,
    /// The counters of the loops around the present place.
    indices: Vec<Affine>,
    /// The latest subscript in this loop. Others often stay close to it.
    last: Option<Affine>,
    float: Option<&'static str>,
}

impl Writer {
    fn extent(&mut self) -> Affine {
        let constant = number(self.dice.pick(&[1, 3, 4, 8, 16, 17, 64]));
        let [n, m] = [Affine::known("n", N), Affine::known("m", M)];
        let others =
            [Affine::known("(n - 5)", N - 5), Affine::known("(n * m)", N * M), Affine::known("(m - 13)", 0)];
        let other = self.dice.pick(&others);
        self.dice.pick(&[n.clone(), n, m.clone(), m, constant, other])
    }

    /// A loop of at most `room` iterations in all.
    fn nest(&mut self, room: i64) {
        let outer = self.indices.last().cloned().filter(|_| self.dice.chance(12));
        let end = outer.map_or_else(|| self.extent(), |outer| outer.signed());
        if end.most > room {
            return self.statement();
        }
        let (i, ty) = (self.text.fresh("i"), self.dice.pick(&["int", "int", "int", "int", "long", "short"]));
        let (start, limit) = (self.dice.pick(&[0, 0, 0, 1, 2]), &end.text);
        self.text.line(match self.dice.below(10) {
            0 => format!("for ({ty} {i} = {limit} - 1; {i} >= {start}; {i}--) {{"),
            1 => format!("for ({ty} {i} = {start}; {i} < {limit}; {i} += {}) {{", self.dice.between(2, 3)),
            2 => format!("for ({ty} {i} = {start}; {i} <= {limit} - 1; ++{i}) {{"),
            3 => format!(
                "for ({} {i} = {start}; {i} < {limit}; {i}++) {{",
                self.dice.pick(&["unsigned long", "unsigned"])
            ),
            _ => format!("for ({ty} {i} = {start}; {i} < {limit}; {i}++) {{"),
        });
        self.indices.push(Affine { text: i, least: start, most: start.max(end.most - 1) });
        let room = room / end.most.max(1);
        for _ in 0..self.dice.pick(&[1, 1, 1, 2, 3]) {
            match self.dice.below(10) {
                0..=3 if self.indices.len() < 3 => self.nest(room),
                4 | 5 if self.indices.len() < 3 => self.inner_sum(room),
                _ => self.statement(),
            }
        }
        self.indices.pop();
        self.last = None;
        self.text.line("}");
    }

    /// A private sum over an inner loop, as in a product of matrices or a filter.
    fn inner_sum(&mut self, room: i64) {
        let float = self.float.filter(|_| self.dice.chance(70));
        let (sum, k, end) = (self.text.fresh("sum"), self.text.fresh("k"), self.extent());
        let end = if end.most > room { number(3) } else { end };
        self.text.line(format!("{} {sum} = 0;", float.unwrap_or("int")));
        self.indices.push(Affine { text: k.clone(), least: 0, most: (end.most - 1).max(0) });
        let term = if float.is_some() {
            self.float_product()
        } else {
            format!("{} * {}", self.element(), self.value(0))
        };
        self.text.line(format!("for (int {k} = 0; {k} < {}; {k}++) {sum} += {term};", end.text));
        self.indices.pop();
        self.last = None;
        let target =
            if float.is_some() { format!("own_w[{}]", self.subscript(FLOATS, true)) } else { self.target() };
        self.text.line(format!("{target} {} {sum};", self.dice.pick(&["=", "+="])));
    }

    /// One that mostly gives each iteration its own element if `distinct`, and else may skip counters.
    fn affine(&mut self, distinct: bool) -> Affine {
        let mut indices = self.indices.clone();
        indices.retain(|_| self.dice.chance(if distinct { 93 } else { 70 }));
        if self.dice.chance(25) {
            self.dice.0.shuffle(&mut indices);
        }
        let (mut sum, mut span, steps_back) = (number(0), 0, self.dice.chance(30));
        for index in indices.iter().rev() {
            let pitches = [
                Affine::known("m", M),
                Affine::known("n", N),
                Affine::known("(n * m)", N * M),
                number(span + 1),
            ];
            let clear = self.dice.pick_where(&pitches, |pitch| pitch.least > span).filter(|_| span > 0);
            let factor = match clear.filter(|_| self.dice.chance(88)) {
                Some(pitch) => pitch,
                None => number(self.dice.pick(&[1, 1, 1, 1, 2, 3, if steps_back { -1 } else { 1 }])),
            };
            sum = sum.plus(&factor, &if steps_back { index.signed() } else { index.clone() });
            span = sum.most - sum.least;
        }
        sum
    }

    fn subscript(&mut self, length: i64, distinct: bool) -> String {
        if self.dice.chance(4) {
            return format!("{} & {}", self.element(), self.dice.pick(&[7, 255]));
        }
        for _ in 0..8 {
            let base =
                self.last.clone().filter(|_| self.dice.chance(60)).unwrap_or_else(|| self.affine(distinct));
            let shifts =
                [number(1), number(-1), number(4), Affine::known("m", M), Affine::known("(n * m)", N * M)];
            let shifted = if self.dice.chance(35) {
                base.plus(&number(1), &self.dice.pick(&shifts))
            } else {
                base.clone()
            };
            let lifted =
                if shifted.least < 0 { shifted.plus(&number(1), &number(-shifted.least)) } else { shifted };
            if lifted.most < length {
                self.last = Some(base);
                return lifted.text;
            }
        }
        self.dice.below(9).to_string()
    }

    fn target(&mut self) -> String {
        let array = self.arrays[self.dice.pick(&[1, 1, 1, 0, 2])].clone();
        format!("{}[{}]", array.name, self.subscript(array.length, true))
    }

    fn element(&mut self) -> String {
        let array = self.arrays[self.dice.pick(&[0, 0, 0, 0, 1, 2])].clone();
        format!("{}[{}]", array.name, self.subscript(array.length, false))
    }

    fn float_product(&mut self) -> String {
        let u = self.subscript(FLOATS, false);
        self.last = None;
        format!("own_u[{u}] * own_v[{}]", self.subscript(FLOATS, false))
    }

    fn value(&mut self, depth: usize) -> String {
        let index = self.dice.pick_where(&self.indices, |_| true).map_or("n".into(), |index| index.text);
        match self.dice.below(if depth == 0 { 16 } else { 32 }) {
            0..=11 => self.element(),
            12 | 13 => index,
            14 => self.dice.pick(&["m", "3", "-1", "t"]).into(),
            15 => self.dice.pick(&["n", "7", "255", "s"]).into(),
            16 | 17 => format!("({} ? {} : {})", self.condition(), self.value(depth - 1), self.value(0)),
            18 => format!("({} {})", self.value(depth - 1), self.dice.pick(&["/ 3", "% m", ">> 2", "/ m"])),
            _ => format!(
                "({} {} {})",
                self.value(depth - 1),
                self.dice.pick(&["+", "+", "-", "*", "^"]),
                self.value(depth - 1)
            ),
        }
    }

    fn condition(&mut self) -> String {
        match self.dice.pick_where(&self.indices, |_| true).filter(|_| self.dice.chance(50)) {
            Some(index) => {
                format!("{} {}", index.text, self.dice.pick(&["> 0", "< m", "% 2", "== 3", "!= n - 1"]))
            }
            None => format!("{} {}", self.element(), self.dice.pick(&["& 1", "> 5", "< 0"])),
        }
    }

    fn statement(&mut self) {
        let guard = if self.dice.chance(20) { format!("if ({}) ", self.condition()) } else { String::new() };
        let scalar = self.dice.pick(&["s", "s", "t"]);
        let line = match self.dice.below(24) {
            0..=2 => format!(
                "{scalar} {} {};",
                self.dice.pick(&["+=", "+=", "-=", "^=", "|=", "&=", "*="]),
                self.value(1)
            ),
            3 => {
                format!("if ({0} {1} {scalar}) {scalar} = {0};", self.element(), self.dice.pick(&["<", ">"]))
            }
            4 => format!("{scalar} = {};", self.value(1)),
            5 if !self.indices.is_empty() => {
                format!("if ({}) {};", self.condition(), self.dice.pick(&["continue", "continue", "break"]))
            }
            6 => format!("b[{} & 63] += {};", self.element(), self.dice.pick(&["1", "m"])),
            7 | 8 if self.float.is_some() => format!("f += {};", self.float_product()),
            9..=12 if self.float.is_some() => {
                format!("own_w[{}] += {};", self.subscript(FLOATS, true), self.float_product())
            }
            _ => format!("{} {} {};", self.target(), self.dice.pick(&["=", "=", "+="]), self.value(2)),
        };
        self.text.line(guard + &line);
    }
}
