//! Writes random kernels that CUDA gives one meaning to.
//!
//! Each thread stirs a number with everything that it sees. Barriers appear only where all running threads
//! of the block arrive, and warp operations where all those of their mask do. Any thread may return anywhere.

use std::fmt::Write;

use fastrand::Rng;

/// Which running threads are sure to be here together, or to agree on a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Together {
    Thread,
    Warp,
    Block,
}

struct Generator {
    random: Rng,
    text: String,
    names: u32,
    threads: u32,
    /// The counter and the exit of each loop around this place, and who is in it together.
    loops: Vec<(String, String, Together)>,
}

macro_rules! line {
    ($self:ident, $($format:tt)*) => { writeln!($self.text, $($format)*).unwrap() };
}

/// Appends an instruction, and gives its result's name.
macro_rules! value {
    ($self:ident, $ty:literal, $($format:tt)*) => {{
        let (instruction, name) = (format!($($format)*), $self.name("%v"));
        line!($self, "{name}: {} = {instruction}", $ty);
        name
    }};
}

pub fn kernel(seed: u64, [x, y, z]: [u32; 3]) -> String {
    let threads = x * y * z;
    let text = format!(
        "shared @tile size {} align 4
        export grid @k(%out: ptr, %n: i32) {{
        slot %state size 4 align 4
        slot %table size 8 align 4
        start:
        %x = thread_index axis 0\n %y = thread_index axis 1\n %z = thread_index axis 2\n %b = group_index axis 0
        %width = group_size axis 0\n %rows = mul %z, {y}\n %row = add %rows, %y\n %before = mul %row, %width
        %t = add %before, %x\n %lane = and %t, 31\n %warp = lshr %t, 5
        %first = mul %b, {threads}\n %id = add %first, %t\n %wide: i64 = zext %id\n %offset = mul %wide, 4
        %mine = ptr_add %out, %offset
        store %state, %id\n store %table, i64 5 align 4\n",
        4 * threads
    );
    let mut generator =
        Generator { random: Rng::with_seed(seed), text, names: 0, threads, loops: Vec::new() };
    generator.publish();
    line!(generator, "barrier");
    generator.statements(Together::Block, 3);
    if generator.random.bool() {
        // Threads leave this one by one, and return, while the rest go on meeting.
        generator.repeat(Together::Block, Together::Thread, 1);
    }
    generator.finish();
    generator.text + "}\n"
}

impl Generator {
    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn state(&mut self) -> String {
        value!(self, "i32", "load %state")
    }

    fn stir(&mut self, with: &str) {
        let state = self.state();
        let spread = value!(self, "i32", "mul {state}, 1103515245");
        let high = value!(self, "i32", "lshr {spread}, 13");
        let mixed = value!(self, "i32", "xor {spread}, {high}");
        let sum = value!(self, "i32", "add {mixed}, {with}");
        line!(self, "store %state, {sum}");
    }

    fn word(&mut self, array: &str, index: &str) -> String {
        let index = value!(self, "i64", "zext {index}");
        let offset = value!(self, "i64", "mul {index}, 4");
        value!(self, "ptr", "ptr_add {array}, {offset}")
    }

    fn publish(&mut self) {
        let (word, state) = (self.word("@tile", "%t"), self.state());
        line!(self, "store {word}, {state}");
    }

    fn finish(&mut self) {
        let state = self.state();
        self.publish();
        line!(self, "store %mine, {state}\n return");
    }

    /// A number below 4 that so many threads agree on.
    fn small(&mut self, agreeing: Together) -> String {
        let counters = self.loops.iter().filter(|it| it.2 >= agreeing).map(|it| it.0.clone());
        let mut sources: Vec<_> = counters.chain(["%n".to_owned(), "%b".to_owned()]).collect();
        match agreeing {
            Together::Thread => sources = vec![self.state(), "%t".to_owned()],
            Together::Warp => sources.extend(["%warp".to_owned(), "%warp".to_owned()]),
            Together::Block => {}
        }
        let (source, bias) = (self.random.choice(sources).unwrap(), self.random.u32(..4));
        let sum = value!(self, "i32", "add {source}, {bias}");
        value!(self, "i32", "and {sum}, 3")
    }

    fn condition(&mut self, agreeing: Together, chances: u32) -> String {
        let number = self.small(agreeing);
        value!(self, "bool", "ult {number}, {chances}")
    }

    fn statements(&mut self, here: Together, depth: u32) {
        for _ in 0..self.random.u32(1..5) {
            let inner = self.random.choice([Together::Thread, Together::Warp, here, here]).unwrap().min(here);
            match self.random.u32(..12) {
                0 | 1 if depth > 0 => self.choose(inner, depth - 1),
                2 | 3 if depth > 0 => self.repeat(inner, inner, depth - 1),
                4 => self.leave(here),
                5..7 if here == Together::Block => self.meet_in_block(),
                7..10 if here >= Together::Warp => self.meet_in_warp(),
                _ => self.use_table(),
            }
        }
    }

    fn choose(&mut self, agreeing: Together, depth: u32) {
        let condition = self.condition(agreeing, 2);
        let [then, otherwise, join] = [(); 3].map(|()| self.name("b"));
        line!(self, "branch {condition}, {then}, {otherwise}");
        for arm in [then, otherwise] {
            line!(self, "{arm}:");
            self.statements(agreeing, depth);
            line!(self, "jump {join}");
        }
        line!(self, "{join}:");
    }

    fn repeat(&mut self, inside: Together, agreeing: Together, depth: u32) {
        let (trips, counter) = (self.small(agreeing), self.name("%i"));
        let [header, body, exit] = [(); 3].map(|()| self.name("b"));
        line!(self, "jump {header}(0)\n{header}({counter}: i32) loop:");
        let more = value!(self, "bool", "slt {counter}, {trips}");
        line!(self, "branch {more}, {body}, {exit}\n{body}:");
        self.loops.push((counter.clone(), exit.clone(), inside));
        self.statements(inside, depth);
        self.loops.pop();
        let next = value!(self, "i32", "add {counter}, 1");
        line!(self, "jump {header}({next})\n{exit}:");
        self.stir(&counter);
    }

    /// Returns, or breaks out of some loop if all who share it will.
    fn leave(&mut self, here: Together) {
        let chosen = self.random.choice(&self.loops).filter(|it| it.2 <= here && self.random.bool()).cloned();
        let [away, on] = [(); 2].map(|()| self.name("b"));
        let condition = self.condition(chosen.as_ref().map_or(Together::Thread, |it| it.2), 1);
        line!(self, "branch {condition}, {away}, {on}\n{away}:");
        match chosen {
            Some((_, exit, _)) => line!(self, "jump {exit}"),
            None => self.finish(),
        }
        line!(self, "{on}:");
    }

    fn meet_in_block(&mut self) {
        let (distance, threads) = (self.random.u32(1..self.threads), self.threads);
        let other = value!(self, "i32", "add %t, {distance}");
        let other = value!(self, "i32", "urem {other}, {threads}");
        let word = self.word("@tile", &other);
        self.publish();
        line!(self, "barrier");
        let seen = value!(self, "i32", "load {word}");
        if self.random.bool() {
            let vote = self.condition(Together::Thread, 2);
            let count = value!(self, "i32", "barrier_count {vote}");
            self.stir(&count);
        } else {
            line!(self, "barrier");
        }
        self.stir(&seen);
    }

    /// Some lanes, or all, vote; then each takes a value from one of the others.
    fn meet_in_warp(&mut self) {
        let chances = self.random.choice([3, 4]).unwrap();
        let joins = self.condition(Together::Thread, chances);
        let mask = value!(self, "i32", "warp_ballot -1, {joins}");
        let [inside, after] = [(); 2].map(|()| self.name("b"));
        line!(self, "branch {joins}, {inside}, {after}\n{inside}:");
        let (state, distance) = (self.state(), self.random.u32(1..32));
        let wanted = value!(self, "i32", "xor %lane, {distance}");
        let bit = value!(self, "i32", "shl 1, {wanted}");
        let bit = value!(self, "i32", "and {bit}, {mask}");
        let is_there = value!(self, "bool", "ne {bit}, 0");
        let source = value!(self, "i32", "select {is_there}, {wanted}, %lane");
        let taken = if self.random.bool() {
            value!(self, "i32", "warp_shuffle {mask}, {state}, {source}")
        } else {
            let wide = value!(self, "f64", "utof {state}");
            let wide = value!(self, "f64", "warp_shuffle {mask}, {wide}, {source}");
            value!(self, "i32", "ftou {wide}")
        };
        self.stir(&taken);
        line!(self, "jump {after}\n{after}:");
        self.stir(&mask);
    }

    /// Uses a private array, and global memory, in ways that need checks.
    fn use_table(&mut self) {
        let (number, state) = (self.small(Together::Thread), self.state());
        let index = value!(self, "i32", "lshr {number}, 1");
        let word = self.word("%table", &index);
        let old = value!(self, "i32", "load {word}");
        line!(self, "store {word}, {state}\n store %mine, {old}");
        self.stir(&old);
    }
}
