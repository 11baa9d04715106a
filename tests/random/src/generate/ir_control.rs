//! Random functions in IR. Every block takes every variable as a parameter, so any graph is in SSA form.

use kc_ir::{Scalar, Type};

use super::ir_values::{OBJECT_BYTES, Object, Operand, Values};
use super::{Dice, ROW_WORDS, Text};

/// The first variable is a hash of all that was observed, and the second limits the jumps of tangles.
const HASH: usize = 0;
const FUEL: usize = 1;

pub(super) fn generate(mut dice: Dice, is_portable: bool) -> String {
    let mut types = vec![Type::I32, Type::I32, Type::BOOL];
    let optional = [Type::I8, Type::I16, Type::I64, Type::F32, Type::F64, Type::PTR];
    types.extend(optional.into_iter().filter(|_| dice.chance(50)));
    types.extend((!is_portable && dice.chance(50)).then_some(Type::F16));
    for _ in 0..dice.pick(&[0, 0, 2]) {
        let lane = dice.pick_where(&types, |&ty| ty != Type::PTR).unwrap_or(Type::I32);
        types.push(lane.with_lanes(dice.pick(&[2, 3, 4])));
    }
    let table: Vec<String> = (0..OBJECT_BYTES / 8).map(|_| (dice.bits() as i64).to_string()).collect();
    let (tangles, helpers) = (dice.chance(40), dice.below(3));
    let values = Values {
        dice,
        text: Text::default(),
        is_portable,
        types,
        available: Vec::new(),
        objects: Vec::new(),
    };
    let mut writer =
        Writer { values, variables: Vec::new(), exits: Vec::new(), helpers: Vec::new(), budget: 0, tangles };
    writer.line(format!("kir 1\nconstant @table = [i64 {}]", table.join(", ")));
    for index in 0..helpers {
        writer.function(format!("@helper{index}"), 5);
    }
    writer.function("@work".into(), 16);
    let row_bytes = 8 * ROW_WORDS;
    writer.values.text.source
        + &format!(
            "loop #rows in \"own_run\" vouched
export func @own_run(%n: i32, %m: i32, %x: ptr, %y: ptr) {{
    jump head(0)
head(%row: i32) loop #rows:
    %more = slt %row, %n
    branch %more, body, done
body:
    %index: i64 = sext %row
    %offset = mul %index, {row_bytes}
    %in = ptr_add %x, %offset
    %out = ptr_add %y, %offset
    %seed: i32 = load %in
    %hash = call @work(%in, %out, %seed, %m)
    %result = ptr_add %out, {OBJECT_BYTES}
    store %result, %hash
    %next = add %row, 1
    jump head(%next)
done:
    return
}}
"
        )
}

struct Writer {
    values: Values,
    /// Each variable's present value.
    variables: Vec<Operand>,
    /// The blocks that a jump may leave to: the ends of the function, and of each loop and trip around.
    exits: Vec<String>,
    helpers: Vec<String>,
    /// How many more statements the function may have.
    budget: usize,
    tangles: bool,
}

impl Writer {
    fn line(&mut self, line: String) {
        self.values.text.line(line);
    }

    fn label(&mut self) -> String {
        self.values.text.fresh("b")
    }

    /// An edge that passes the variables, and then `extra`.
    fn edge(&self, label: &str, extra: &[&str]) -> String {
        let args: Vec<&str> =
            self.variables.iter().map(|value| &*value.text).chain(extra.iter().copied()).collect();
        format!("{label}({})", args.join(", "))
    }

    fn jump(&mut self, label: &str) {
        self.line(format!("jump {}", self.edge(label, &[])));
    }

    /// Starts a block that is dominated by the definitions of the first `known` available values.
    fn block(&mut self, label: &str, known: usize, suffix: &str) {
        self.variables.iter_mut().for_each(|variable| variable.text = self.values.text.fresh("%"));
        let params: Vec<String> =
            self.variables.iter().map(|value| format!("{}: {}", value.text, value.ty)).collect();
        self.line(format!("{label}({}{suffix}:", params.join(", ")));
        self.values.available.truncate(known);
        self.values.available.extend(self.variables.iter().cloned());
    }

    fn function(&mut self, name: String, budget: usize) {
        self.line(format!("func {name}(%in: ptr, %out: ptr, %a: i32, %b: i32) -> i64 {{"));
        let object = |address: &str, is_writable, is_simple| Object {
            address: address.into(),
            is_writable,
            is_simple,
        };
        self.values.objects =
            vec![object("%in", false, false), object("%out", true, false), object("@table", false, false)];
        for index in 0..self.values.dice.below(3) {
            self.line(format!("slot %slot{index} size {OBJECT_BYTES} align 8"));
            self.line(format!("copy %slot{index}, %in, {OBJECT_BYTES} align 8"));
            self.values.objects.push(object(&format!("%slot{index}"), true, self.values.dice.chance(60)));
        }
        self.values.available = ["%a", "%b"].map(|text| Operand { text: text.into(), ty: Type::I32 }).into();
        self.variables = vec![
            Operand { text: "i64 0".into(), ty: Type::I64 },
            Operand { text: "i32 12".into(), ty: Type::I32 },
        ];
        for _ in 0..2 + self.values.dice.below(4) {
            let ty = self.values.any_type();
            self.variables.push(self.values.lasting(ty));
        }
        let (end, known) = (self.label(), self.values.available.len());
        (self.exits, self.budget) = (vec![end.clone()], 1 + self.values.dice.below(budget));
        while self.budget > 0 {
            self.statement(3);
        }
        self.jump(&end);
        self.block(&end, known, ")");
        for variable in self.variables.clone().into_iter().skip(FUEL).filter(|it| it.ty != Type::PTR) {
            self.observe(variable);
        }
        self.line(format!("return {}", self.variables[HASH].text));
        self.line("}".into());
        self.helpers.push(name);
    }

    fn observe(&mut self, value: Operand) {
        let bits = self.values.bits(value);
        for lane in 0..bits.ty.lanes {
            let scalar = match bits.ty.is_vector() {
                true => self.values.emit(bits.ty.lane(), format!("extract {} lane {lane}", bits.text)),
                false => bits.clone(),
            };
            let wide = self.values.resize(scalar, Type::I64).text;
            let spread =
                self.values.emit(Type::I64, format!("mul {}, 1000003", self.variables[HASH].text)).text;
            self.variables[HASH] = self.values.emit(Type::I64, format!("xor {spread}, {wide}"));
        }
    }

    fn statements(&mut self, depth: usize) {
        for _ in 0..self.values.dice.below(4).min(self.budget) {
            self.statement(depth);
        }
    }

    fn statement(&mut self, depth: usize) {
        self.budget = self.budget.saturating_sub(1);
        let ty = self.values.dice.pick_where(&self.values.types, |&ty| ty != Type::PTR).unwrap_or(Type::I32);
        match self.values.dice.below(if depth == 0 { 12 } else { 20 }) {
            0 | 1 => {
                let value = self.values.value(ty, 3);
                self.observe(value);
            }
            2..=4 if ty.scalar != Scalar::Bool => {
                let value = self.values.value(ty, 2);
                let (bits, address) = (self.values.bits(value), self.values.address(ty.lane().bytes(), true));
                let value =
                    if ty.is_float() { self.values.emit(ty, format!("bitcast {}", bits.text)) } else { bits };
                self.line(format!("store {address}, {}", value.text));
            }
            5 => self.move_bytes(),
            6 if !self.helpers.is_empty() => {
                let callee = self.values.dice.pick(&self.helpers);
                let [a, b] = [1, 0].map(|depth| self.values.value(Type::I32, depth).text);
                let target = self.values.dice.pick_where(&self.values.objects, |object| object.is_writable);
                let target = target.expect("`%out` is one").address;
                let hash = self.values.emit(Type::I64, format!("call {callee}(%in, {target}, {a}, {b})"));
                self.observe(hash);
            }
            7 if depth < 3 => {
                let (condition, exit) =
                    (self.values.value(Type::BOOL, 2).text, self.values.dice.pick(&self.exits));
                let next = self.label();
                self.line(format!("branch {condition}, {}, {next}\n{next}:", self.edge(&exit, &[])));
            }
            12..=14 => self.choice(depth - 1),
            15..=17 => self.counted_loop(depth - 1),
            18 | 19 if self.tangles => self.tangle(),
            _ => {
                let index = FUEL + 1 + self.values.dice.below(self.variables.len() - FUEL - 1);
                self.variables[index] = self.values.lasting(self.variables[index].ty);
                self.values.available.push(self.variables[index].clone());
            }
        }
    }

    fn move_bytes(&mut self) {
        let alignment = self.values.dice.pick(&[1, 4, 8]);
        let (to, length) =
            (self.values.address(alignment, true), alignment as usize * self.values.dice.below(5));
        let line = match self.values.dice.chance(50) {
            true => {
                format!("copy {to}, {}, {length} align {alignment}", self.values.address(alignment, false))
            }
            false => {
                format!("fill {to}, {}, {length} align {alignment}", self.values.value(Type::I8, 0).text)
            }
        };
        self.line(line);
    }

    /// Ends the block with a branch or a switch to these blocks.
    fn fork(&mut self, labels: &[String]) {
        let edges: Vec<String> = labels.iter().map(|label| self.edge(label, &[])).collect();
        let line = match &edges[..] {
            [only] => format!("jump {only}"),
            [then, otherwise] => {
                format!("branch {}, {then}, {otherwise}", self.values.value(Type::BOOL, 2).text)
            }
            _ => {
                let ty = self.values.dice.pick_where(&self.values.types, |ty| ty.is_int() && !ty.is_vector());
                let value = self.values.value(ty.unwrap_or(Type::I32), 1);
                let selector = self.values.emit(value.ty, format!("srem {}, 3", value.text)).text;
                let cases: Vec<String> =
                    (-1..).zip(&edges[1..]).map(|(case, edge)| format!("{case}: {edge}")).collect();
                format!("switch {selector}, {} [{}]", edges[0], cases.join(", "))
            }
        };
        self.line(line);
    }

    /// Arms that meet again. Some are empty, and some fall through into the next.
    fn choice(&mut self, depth: usize) {
        let labels: Vec<String> =
            (0..self.values.dice.pick(&[2, 3, 3, 3, 5])).map(|_| self.label()).collect();
        let (join, arms) = labels.split_last().expect("there are several");
        self.fork(&labels[..arms.len().max(2)]);
        let known = self.values.available.len();
        for (index, arm) in arms.iter().enumerate() {
            self.block(arm, known, ")");
            self.statements(depth);
            let falls = self.values.dice.chance(15);
            self.jump(if falls { &labels[index + 1] } else { join });
        }
        self.block(join, known, ")");
    }

    fn counted_loop(&mut self, depth: usize) {
        let [head, body, latch, done] = [(); 4].map(|()| self.label());
        let ty = self.values.dice.pick(&[Type::I32, Type::I32, Type::I64, Type::I8]);
        let trips = match self.values.dice.chance(50) {
            true => format!("{ty} {}", self.values.dice.below(6)),
            false => {
                let value = self.values.value(ty, 0).text;
                self.values.emit(ty, format!("and {value}, 3")).text
            }
        };
        let (counter, known) = (self.values.text.fresh("%"), self.values.available.len());
        let (start, step, test) = match self.values.dice.pick(&["slt", "ult", "ne", "sle", "down"]) {
            "down" => (&*trips, -1, format!("slt 0, {counter}")),
            test => (
                "0",
                if test == "ne" { 1 } else { self.values.dice.between(1, 2) },
                format!("{test} {counter}, {trips}"),
            ),
        };
        self.line(format!("jump {}", self.edge(&head, &[start])));
        self.block(&head, known, &format!(", {counter}: {ty})"));
        self.values.available.extend([0; 3].map(|_| Operand { text: counter.clone(), ty }));
        let (more, inside) = (self.values.emit(Type::BOOL, test).text, self.values.available.len());
        self.line(format!("branch {more}, {body}, {}\n{body}:", self.edge(&done, &[])));
        self.exits.extend([latch.clone(), done.clone()]);
        self.statement(depth);
        self.statements(depth);
        self.exits.truncate(self.exits.len() - 2);
        self.jump(&latch);
        self.block(&latch, inside, ")");
        let next = self.values.emit(ty, format!("add {counter}, {step}")).text;
        self.line(format!("jump {}", self.edge(&head, &[&next])));
        self.block(&done, inside, ")");
    }

    /// Blocks with edges at random among them, which are left when the fuel has run out.
    fn tangle(&mut self) {
        let labels: Vec<String> = (0..3 + self.values.dice.below(4)).map(|_| self.label()).collect();
        let (done, nodes) = labels.split_last().expect("there are several");
        let fork = |writer: &mut Self| {
            let count = writer.values.dice.pick(&[1, 2, 2, 2, 3]);
            let targets: Vec<String> = (0..count).map(|_| writer.values.dice.pick(&labels)).collect();
            writer.fork(&targets);
        };
        fork(self);
        let known = self.values.available.len();
        for node in nodes {
            self.block(node, known, ")");
            self.statements(0);
            self.variables[FUEL] =
                self.values.emit(Type::I32, format!("sub {}, 1", self.variables[FUEL].text));
            let is_spent = self.values.emit(Type::BOOL, format!("slt {}, 0", self.variables[FUEL].text)).text;
            let next = self.label();
            self.line(format!("branch {is_spent}, {}, {next}\n{next}:", self.edge(done, &[])));
            fork(self);
        }
        self.block(done, known, ")");
    }
}
