//! Random C functions, with structs, pointers and every kind of statement, called from a parallel loop.

use super::c_values::{PRELUDE, Place, Values, is_float};
use super::{Dice, Text};

const TYPES: [&str; 12] = [
    "_Bool",
    "char",
    "signed char",
    "unsigned char",
    "short",
    "unsigned short",
    "unsigned",
    "long",
    "unsigned long",
    "long long",
    "float",
    "double",
];

pub(super) fn generate(mut dice: Dice, is_portable: bool) -> String {
    let types = TYPES.into_iter().filter(|_| dice.chance(45)).chain(["int"]).collect();
    let (has_pointers, has_gotos, helpers) = (dice.chance(60), dice.chance(50), dice.below(3));
    let values = Values { dice, is_portable, types, places: Vec::new() };
    let (text, members, names, labels) = Default::default();
    let mut writer = Writer {
        values,
        text,
        members,
        helpers: names,
        labels,
        loops: 0,
        budget: 0,
        has_pointers,
        has_gotos,
    };
    writer.text.line(PRELUDE);
    writer.declarations();
    for index in 0..helpers {
        writer.function(format!("own_helper{index}"), 5);
    }
    writer.function("own_work".into(), 16);
    writer.text.open_rows();
    writer.text.line("struct own_record first = {0}, second = first;");
    writer.text.line("second = own_work(in, out, first, &second, in[9], m);");
    writer.text.line("out[8] = second.hash;");
    writer.text.close_rows()
}

struct Writer {
    values: Values,
    text: Text,
    /// Those of `struct own_record`.
    members: Vec<Place>,
    helpers: Vec<String>,
    /// The labels that a `goto` can reach without skipping a declaration.
    labels: Vec<String>,
    /// How many loops are around the present place.
    loops: usize,
    /// How many more statements the function may have.
    budget: usize,
    has_pointers: bool,
    has_gotos: bool,
}

impl Writer {
    fn declarations(&mut self) {
        let (ty, dice) = (self.values.dice.pick(&TYPES[1..10]), &mut self.values.dice);
        let entries: Vec<String> = (0..16).map(|_| format!("{:#x}", dice.bits())).collect();
        self.text.line(format!("static const {ty} own_table[4][4] = {{{}}};", entries.join(", ")));
        self.text.line("struct own_record {");
        for index in 0..1 + self.values.dice.below(4) {
            let (ty, width) = (self.values.any_type(), 1 + self.values.dice.below(32));
            let sign = self.values.dice.pick(&["signed", "unsigned"]);
            let (declaration, text, ty) = match self.values.dice.below(8) {
                0 | 1 => (format!("{sign} m{index} : {width}"), format!("m{index}"), "bits"),
                2 => (format!("{ty} m{index}[4]"), format!("m{index}[#]"), ty),
                3 => (format!("struct {{ char pad; {ty} inner; }} m{index}"), format!("m{index}.inner"), ty),
                _ => (format!("{ty} m{index}"), format!("m{index}"), ty),
            };
            self.text.line(declaration + ";");
            self.members.push(Place { text, ty, is_writable: true });
        }
        self.text.line("unsigned long hash;");
        self.text.line("};");
    }

    fn add_place(&mut self, text: impl Into<String>, ty: &'static str, is_writable: bool) {
        self.values.places.push(Place { text: text.into(), ty, is_writable });
    }

    fn add_record(&mut self, prefix: &str) {
        let member = |member: &Place| Place { text: format!("{prefix}{}", member.text), ..*member };
        self.values.places.extend(self.members.iter().map(member));
    }

    fn function(&mut self, name: String, budget: usize) {
        let (ty, record) = (self.values.dice.pick(&TYPES[..10]), "struct own_record");
        self.text.line(format!(
            "static {record} {name}(const unsigned long *in, unsigned long *out, {record} s, {record} *r, {ty} a, int b) {{"
        ));
        self.text.line("unsigned long hash = r->hash, fuel = 6;");
        self.values.places.clear();
        for (text, ty, is_writable) in [
            ("a", ty, true),
            ("b", "int", true),
            ("in[#]", "unsigned long", false),
            ("own_table[#][#]", "int", false),
        ] {
            self.add_place(text, ty, is_writable);
        }
        let view = self.values.dice.pick(&TYPES[1..10]);
        self.add_place(format!("(({view} *)out)[#]"), view, true);
        self.add_record("s.");
        self.add_record("r->");
        (0..2 + self.values.dice.below(3)).for_each(|_| self.declare());
        (self.labels, self.budget) = (vec!["end".into()], 1 + self.values.dice.below(budget));
        while self.budget > 0 {
            self.statement(3);
        }
        self.text.line("end:;");
        for place in self.values.places.clone().into_iter().filter(|place| place.is_writable) {
            let index = self.values.dice.below(4).to_string();
            self.observe(&place.text.replace('#', &index), place.is_float());
        }
        self.text.line("s.hash = hash;");
        self.text.line("return s;");
        self.text.line("}");
        self.helpers.push(name);
    }

    fn observe(&mut self, value: &str, is_float: bool) {
        self.text
            .line(format!("hash = hash * 1000003 ^ {}({value});", if is_float { "own_bits" } else { "" }));
    }

    fn declare(&mut self) {
        let (name, ty) = (self.text.fresh("v"), self.values.any_type());
        let target = self.values.place(|place| place.is_writable && place.ty != "bits");
        match (self.values.dice.below(10), target) {
            (0 | 1, _) => {
                let values: Vec<String> =
                    (0..1 + self.values.dice.below(4)).map(|_| self.values.lasting(ty)).collect();
                self.text.line(format!("{ty} {name}[4] = {{{}}};", values.join(", ")));
                self.add_place(name + "[#]", ty, true);
            }
            (2, _) => {
                let (part, value) = (self.values.dice.pick(&["unsigned char", "short"]), self.values.int(1));
                self.text.line(format!("union {{ long whole; {part} parts[4]; }} {name} = {{{value}}};"));
                self.add_place(format!("{name}.whole"), "long", true);
                self.add_place(name + ".parts[#]", part, true);
            }
            (3..=5, Some(target)) if self.has_pointers => {
                let [own, other] = [Some(target.clone()), self.writable(target.ty)]
                    .map(|place| place.unwrap_or(target.clone()).text);
                let condition = self.values.condition(1);
                self.text.line(format!("{} *{name} = {condition} ? &{own} : &{other};", target.ty));
                self.add_place(format!("(*{name})"), target.ty, true);
            }
            _ => {
                let value = self.values.lasting(ty);
                self.text.line(format!("{ty} {name} = {value};"));
                self.add_place(name, ty, true);
            }
        }
    }

    fn writable(&mut self, ty: &str) -> Option<Place> {
        self.values.place(|place| place.is_writable && place.ty == ty)
    }

    /// The inside of a pair of braces.
    fn body(&mut self, depth: usize) {
        let known = self.values.places.len();
        if self.values.dice.chance(20) {
            self.declare();
        }
        for _ in 0..(1 + self.values.dice.below(3)).min(self.budget + 1) {
            self.statement(depth);
        }
        self.values.places.truncate(known);
    }

    fn statement(&mut self, depth: usize) {
        self.budget = self.budget.saturating_sub(1);
        let condition = self.values.condition(2);
        match self.values.dice.below(if depth == 0 { 14 } else { 24 }) {
            0 | 1 => {
                let is_float = is_float(self.values.any_type());
                let value = if is_float { self.values.float(3) } else { self.values.int(3) };
                self.observe(&value, is_float);
            }
            2 if !self.helpers.is_empty() => {
                let (callee, a, b) =
                    (self.values.dice.pick(&self.helpers), self.values.int(1), self.values.int(0));
                let (to, records) =
                    (self.values.dice.pick(&["s", "*r"]), self.values.dice.pick(&["s, r", "*r, &s"]));
                self.text
                    .line(format!("{to} = {callee}(in, out, {records}, {a}, {b}), hash += ({to}).hash;"));
            }
            3 if self.loops > 0 => {
                self.text.line(format!("if {condition} {};", self.values.dice.pick(&["break", "continue"])))
            }
            4 if self.has_gotos => {
                self.text.line(format!(
                    "if ({condition} && fuel && fuel--) goto {};",
                    self.values.dice.pick(&self.labels)
                ));
            }
            5 => self.text.line(self.values.dice.pick(&[
                "s = *r;",
                "*r = s;",
                "memset(r, 0, sizeof *r);",
                "memmove(out + 1, out, 16);",
            ])),
            14..=16 => {
                self.text.line(format!("if {condition} {{"));
                self.body(depth - 1);
                if self.values.dice.chance(50) {
                    self.text.line("} else {");
                    self.body(depth - 1);
                }
                self.text.line("}");
            }
            17..=20 => self.counted_loop(depth - 1),
            21 => self.switch(depth - 1),
            22 | 23 if self.has_gotos => self.labelled(depth - 1),
            _ => self.assignment(),
        }
    }

    fn assignment(&mut self) {
        let place = self.values.place(|place| place.is_writable).expect("`a` is one");
        let (text, value) = (&place.text, self.values.lasting(place.ty));
        let line = match self.values.dice.below(if place.is_float() { 1 } else { 10 }) {
            0..=3 => format!("{text} = {value};"),
            4 => format!(
                "hash += {};",
                self.values.dice.pick(&["++@", "--@", "@++", "@--"]).replace('@', text)
            ),
            5 => format!("{text} {} {};", self.values.dice.pick(&["/=", "%="]), self.values.divisor(&value)),
            6 => format!("{text} {} {value} & 7;", self.values.dice.pick(&["<<=", ">>="])),
            7 => format!("hash += {text} {} {value};", self.values.dice.pick(&["=", "+="])),
            _ => format!("{text} {} {value};", self.values.dice.pick(&["+=", "-=", "*=", "&=", "|=", "^="])),
        };
        self.text.line(line);
    }

    fn counted_loop(&mut self, depth: usize) {
        let (i, ty) = (
            self.text.fresh("i"),
            self.values.dice.pick(&["int", "int", "unsigned", "long", "unsigned char"]),
        );
        let trips = match self.values.dice.chance(50) {
            true => self.values.dice.below(6).to_string(),
            false => format!("({} & 3)", self.values.int(0)),
        };
        let (open, close) = match self.values.dice.below(5) {
            0 => (format!("for ({ty} {i} = {trips}; {i}--;) {{"), "}".into()),
            1 => (format!("{{ {ty} {i} = 0; do {{"), format!("}} while (++{i} < {trips}); }}")),
            2 => (format!("{{ {ty} {i} = 0; while ({i}++ < {trips}) {{"), "} }".into()),
            _ => (
                format!("for ({ty} {i} = 0; {i} < {trips}; {i} += {}) {{", self.values.dice.between(1, 2)),
                "}".into(),
            ),
        };
        let known = self.values.places.len();
        self.text.line(open);
        (0..3).for_each(|_| self.add_place(&i, ty, false));
        self.loops += 1;
        self.body(depth);
        self.loops -= 1;
        self.values.places.truncate(known);
        self.text.line(close);
    }

    fn switch(&mut self, depth: usize) {
        let selector = self.values.int(1);
        self.text.line(format!("switch ({selector} % 5) {{"));
        for label in ["case 1", "case -2: case 2", "default", "case 0", "case 4"] {
            if self.values.dice.chance(60) {
                self.text.line(format!("{label}: {{"));
                self.body(depth);
                self.text.line(self.values.dice.pick(&["} break;", "} break;", "}"]));
            }
        }
        self.text.line("}");
    }

    /// Statements with labels between them, which any of them may go to.
    fn labelled(&mut self, depth: usize) {
        let labels: Vec<String> = (0..2 + self.values.dice.below(2)).map(|_| self.text.fresh("l")).collect();
        self.labels.extend(labels.iter().cloned());
        for label in &labels {
            let (condition, target) = (self.values.condition(1), self.values.dice.pick(&labels));
            self.text.line(format!("if ({condition} && fuel && fuel--) goto {target};"));
            self.text.line(format!("{label}:;"));
            self.statement(depth);
        }
        self.labels.truncate(self.labels.len() - labels.len());
    }
}
