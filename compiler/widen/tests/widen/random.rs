//! Random bodies: branches, switches and loops that lanes take differently, with every kind of access.

use crate::harness::{Argument, Case, MAPPINGS, numbers};

const INPUT_LENGTH: u32 = 2048;
const VARIABLES: usize = 3;

struct Generator {
    random: fastrand::Rng,
    text: String,
    names: u32,
    /// For each loop around this place: its counter, its latch and its exit.
    loops: Vec<[String; 3]>,
    /// Whether conditions may depend on data, which makes lanes part ways.
    diverges: bool,
}

impl Generator {
    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn line(&mut self, line: &str) {
        self.text += &format!("{line}\n");
    }

    fn emit(&mut self, ty: &str, operation: &str) -> String {
        let name = self.name("%t");
        self.line(&format!("{name}: {ty} = {operation}"));
        name
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.usize(..choices.len())]
    }

    /// A number that depends on the indices, the counters and the parameters alone.
    fn index(&mut self) -> String {
        let counter = self.loops.last().map_or("%w".into(), |it| it[0].clone());
        let (base, offset) = (self.pick(&["%x", "%x", "%y", &counter]).to_owned(), self.random.i32(-3..4));
        let moved = self.emit("i32", &format!("add {base}, {offset}"));
        match self.random.u32(..10) {
            0 => self.emit("i32", &format!("sub %w, {moved}")),
            1 => self.emit("i32", &format!("add %y, {moved}")),
            2 => self.emit("i32", &format!("mul {moved}, {offset}")),
            3..6 => {
                let op = self.pick(&["srem", "sdiv", "urem", "udiv", "smin", "smax", "umin", "umax"]);
                self.emit("i32", &format!("{op} {moved}, %k"))
            }
            _ => moved,
        }
    }

    fn load(&mut self, index: &str) -> String {
        let wide = self.emit("i64", &format!("sext {index}"));
        let bytes = self.emit("i64", &format!("mul {wide}, 4"));
        let address = self.emit("ptr", &format!("ptr_add %in, {bytes}"));
        self.emit("i32", &format!("load {address}"))
    }

    fn value(&mut self, depth: u32) -> String {
        match self.random.u32(..if depth == 0 { 3 } else { 9 }) {
            0 => self.index(),
            1 => self.emit("i32", "load %own"),
            2 => {
                let variable = self.random.usize(..VARIABLES);
                self.emit("i32", &format!("load %v{variable}"))
            }
            3 | 4 => {
                let index = if self.random.bool() { self.index() } else { self.value(depth - 1) };
                let above = self.emit("i32", &format!("smax {index}, 0"));
                let inside = self.emit("i32", &format!("smin {above}, {}", INPUT_LENGTH - 1));
                self.load(&inside)
            }
            5 => {
                let (condition, a, b) = (self.condition(), self.value(depth - 1), self.index());
                self.emit("i32", &format!("select {condition}, {a}, {b}"))
            }
            _ => {
                let (op, a, b) = (
                    self.pick(&["add", "sub", "mul", "xor", "ashr"]),
                    self.value(depth - 1),
                    self.value(depth - 1),
                );
                self.emit("i32", &format!("{op} {a}, {b}"))
            }
        }
    }

    fn condition(&mut self) -> String {
        if self.diverges && self.random.bool() {
            let value = self.value(1);
            let bits = self.emit("i32", &format!("and {value}, 3"));
            return self.emit("bool", &format!("ne {bits}, 1"));
        }
        let (op, index, limit) =
            (self.pick(&["slt", "sle", "ult", "eq", "ne"]), self.index(), self.pick(&["%k", "%w", "0"]));
        self.emit("bool", &format!("{op} {index}, {limit}"))
    }

    fn assign(&mut self, value: &str) {
        let place = self.pick(&["%v0", "%v1", "%v2", "%own"]);
        self.line(&format!("store {place}, {value}"));
    }

    fn guarded(&mut self, condition: &str, then: impl FnOnce(&mut Self)) {
        let (inside, after) = (self.name("b"), self.name("b"));
        self.line(&format!("branch {condition}, {inside}, {after}\n{inside}:"));
        then(self);
        self.line(&format!("jump {after}\n{after}:"));
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.random.u32(1..4) {
            match self.random.u32(..if depth == 0 { 5 } else { 10 }) {
                0 | 1 => {
                    let value = self.value(2);
                    self.assign(&value);
                }
                2 | 3 => self.risky(),
                4 => self.leave(),
                5 | 6 => self.fork(depth - 1),
                _ => self.repeat(depth - 1),
            }
        }
    }

    /// An operation that fails in the lanes that its guard keeps out.
    fn risky(&mut self) {
        let (index, divides) = (if self.diverges { self.value(1) } else { self.index() }, self.random.bool());
        let safe = if divides { format!("ne {index}, 0") } else { format!("ult {index}, {INPUT_LENGTH}") };
        let safe = self.emit("bool", &safe);
        self.guarded(&safe, |this| {
            let value =
                if divides { this.emit("i32", &format!("sdiv 1000, {index}")) } else { this.load(&index) };
            this.assign(&value);
        });
    }

    /// A conditional `return`, or a `break` or `continue` of any loop around.
    fn leave(&mut self) {
        let targets = self.loops.iter().flat_map(|it| &it[1..]).map(String::as_str).chain(["done"]);
        let target = self.random.choice(targets.collect::<Vec<_>>()).unwrap_or("done").to_owned();
        let (condition, after) = (self.condition(), self.name("b"));
        self.line(&format!("branch {condition}, {after}, {target}\n{after}:"));
    }

    fn fork(&mut self, depth: u32) {
        let (arms, after) = ([(); 3].map(|()| self.name("b")), self.name("b"));
        let [first, second, third] = &arms;
        if self.diverges && self.random.bool() {
            let value = self.value(1);
            let selector = self.emit("i32", &format!("and {value}, 3"));
            self.line(&format!("switch {selector}, {first} [0: {second}, 2: {third}]"));
        } else {
            let condition = self.condition();
            self.line(&format!("branch {condition}, {first}, {third}"));
        }
        for (arm, next) in [(first, second), (second, &after), (third, &after)] {
            self.line(&format!("{arm}:"));
            self.statements(depth);
            self.line(&format!("jump {next}"));
        }
        self.line(&format!("{after}:"));
    }

    fn repeat(&mut self, depth: u32) {
        let source = if self.diverges && self.random.bool() { self.value(1) } else { "%k".into() };
        let trips = self.emit("i32", &format!("urem {source}, 7"));
        let (counter, [header, body, latch, exit]) = (self.name("%i"), [(); 4].map(|()| self.name("b")));
        self.line(&format!("jump {header}(0)\n{header}({counter}: i32) loop #0:"));
        let more = self.emit("bool", &format!("slt {counter}, {trips}"));
        self.line(&format!("branch {more}, {body}, {exit}\n{body}:"));
        self.loops.push([counter.clone(), latch.clone(), exit.clone()]);
        self.statements(depth);
        self.loops.pop();
        self.line(&format!("jump {latch}\n{latch}:"));
        let next = self.emit("i32", &format!("add {counter}, 1"));
        self.line(&format!("jump {header}({next})\n{exit}:"));
        self.assign(&counter);
    }
}

fn program(seed: u64) -> String {
    let random = fastrand::Rng::with_seed(seed);
    let mut generator =
        Generator { random, text: String::new(), names: 0, loops: Vec::new(), diverges: seed % 2 == 1 };
    generator.statements((seed / 2 % 3) as u32);
    let [state, param, result, end] = match seed % 5 {
        0 => {
            ["accumulator i32 0\ncombine @sum", "%acc: i32,", "-> i32", "%new = add %acc, %all\nreturn %new"]
        }
        _ => ["", "", "", "store %own, %all\nreturn"],
    };
    format!(
        "kir 1
        loop #0 in \"body\"
        nest #0 {{\nbody @body\naxes 2\n{state}\nscalar\nscalar\npointer\npointer\n}}
        nest_part @sum(%a: i32, %b: i32) -> i32 {{\n%c = add %a, %b\nreturn %c\n}}
        nest_part @body(%x: i32, %y: i32, {param} %w: i32, %k: i32, %in: ptr, %out: ptr) {result} {{
            slot %v0 size 4 align 4\nslot %v1 size 4 align 4\nslot %v2 size 4 align 4
            %x8: i64 = sext %x\n%y8: i64 = sext %y\n%w8: i64 = sext %w
            %row = mul %y8, %w8\n%at = add %row, %x8\n%bytes = mul %at, 4\n%own = ptr_add %out, %bytes
            store %v0, %x\nstore %v1, %y\nstore %v2, %k
            {}
            jump done
        done:
            %a: i32 = load %v0\n%b: i32 = load %v1\n%c: i32 = load %v2\n%d: i32 = load %own
            %ab = xor %a, %b\n%cd = sub %c, %d\n%all = add %ab, %cd
            {end}
        }}",
        generator.text
    )
}

#[test]
fn widened_bodies_do_what_their_iterations_do() {
    let mut widened = [0; MAPPINGS.len()];
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (width, height) =
            if seed % 8 == 0 { (random.u32(1030..1300), 1) } else { (random.u32(1..70), random.u32(1..10)) };
        let scalars = [width, random.u32(1..40)].map(Argument::Int);
        let arguments = [scalars, [numbers(INPUT_LENGTH, 3000), numbers(width * height, 50)]].concat();
        let case = Case::new(&program(seed), [width, height, 1], arguments);
        for (count, mapping) in widened.iter_mut().zip(MAPPINGS) {
            *count += u32::from(case.agrees(mapping).tile != [1; 3]);
        }
    }
    assert!(widened.iter().all(|&count| count >= 12), "too few were widened: {widened:?}");
}
