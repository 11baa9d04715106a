//! Random loop nests in C, made to lie on both sides of the line between parallel and sequential.

use std::fmt::Write;

/// The elements of each array. Indices are taken from its middle.
pub const ELEMENTS: usize = 1600;

/// Writes one function, `unsigned f(int n, int m, int w, int d, unsigned *p, unsigned *q, unsigned *r)`.
pub struct Generator {
    random: fastrand::Rng,
    /// Whether sizes and arrays come from the parameters, or else are fixed so that no guard is needed.
    symbolic: bool,
    text: String,
    /// The counters in scope.
    counters: Vec<String>,
    loops: usize,
    /// An index that later accesses are likely to stay close to.
    favourite: Vec<String>,
}

impl Generator {
    pub fn program(seed: u64, symbolic: bool) -> String {
        let random = fastrand::Rng::with_seed(seed);
        let mut it = Generator {
            random,
            symbolic,
            text: String::new(),
            counters: Vec::new(),
            loops: 0,
            favourite: Vec::new(),
        };
        let [n, m, w, d] = it.sizes();
        let middle = ELEMENTS / 2;
        it.text += "unsigned f(int n, int m, int w, int d, unsigned *p, unsigned *q, unsigned *r) {\n";
        if !symbolic {
            it.text = format!("unsigned P[{ELEMENTS}], Q[{ELEMENTS}], R[{ELEMENTS}];\n{}", it.text);
            it.line(format!("n = {n}, m = {m}, w = {w}, d = {d}, p = P, q = Q, r = R;"));
        }
        it.line(format!("unsigned *a = p + {middle}, *b = q + {middle}, *c = r + {middle};"));
        it.line("unsigned s = 3, t = 7, u = 5, tmp[4] = {0}; int at = 0, pos = -1;".into());
        for _ in 0..it.random.usize(1..=2) {
            it.nest();
        }
        let last = it.pick(&["0", "0", "tmp[1]", "t", "at"]);
        it.line(format!("return s + 3 * u + 5 * pos + 7 * {last};\n}}"));
        it.text
    }

    /// Values for `n`, `m`, `w` and `d`.
    pub fn sizes(&mut self) -> [i64; 4] {
        Self::sizes_from(&mut self.random)
    }

    pub fn sizes_from(random: &mut fastrand::Rng) -> [i64; 4] {
        let (n, m) = (random.i64(2..=7), random.i64(0..=7));
        [
            n,
            m,
            if random.bool() { n.max(m) + random.i64(0..=2) } else { random.i64(-2..=8) },
            random.i64(-8..=8),
        ]
    }

    fn line(&mut self, line: String) {
        writeln!(self.text, "{:1$}{line}", "", 2 + 2 * self.counters.len()).unwrap();
    }

    fn pick(&mut self, choices: &[&str]) -> String {
        choices[self.random.usize(..choices.len())].to_string()
    }

    fn counter(&mut self) -> String {
        self.random.choice(&self.counters).map_or("0", String::as_str).to_string()
    }

    fn nest(&mut self) {
        let (i, outer) = (format!("i{}", self.loops), self.counter());
        self.loops += 1;
        let low = self.pick(&["0", "0", "0", "0", "1", &outer, &format!("{outer} + 1")]);
        let high = self.pick(&[
            "n",
            "n",
            "n",
            "m",
            "m",
            "n - 1",
            "n / 2",
            "3",
            &format!("{outer} + 1"),
            "(n < m ? n : m)",
        ]);
        let ty = self.pick(&["int", "int", "int", "int", "long", "short", "unsigned"]);
        let (head, tail) = match self.random.u32(..18) {
            0 => (format!("for (int {i} = {high} - 1; {i} >= {low}; {i}--) {{"), "}".into()),
            1 => (format!("for (int {i} = {low}; {i} <= {high}; {i} += 2) {{"), "}".into()),
            2 => (format!("for (int {i} = 0; {i} != n; {i}++) {{"), "}".into()),
            3 => (format!("{{ int {i} = {low}; do {{"), format!("}} while (++{i} < {high}); }}")),
            4 => (format!("for (int {i} = n; {i}--;) {{"), "}".into()),
            5 => (format!("for (int {i} = {low}; {i} < {high} && {i} < m; {i}++) {{"), "}".into()),
            6 => (
                format!("for (int {i} = {outer}; {i} < ({outer} + 2 < n ? {outer} + 2 : n); {i}++) {{"),
                "}".into(),
            ),
            7 => (format!("for (int {i} = ({outer} + d) % 2; {i} < {high}; {i} += 2) {{"), "}".into()),
            8 => {
                (format!("for (unsigned *{i}p = c; {i}p < c + n; {i}p++) {{ int {i} = {i}p - c;"), "}".into())
            }
            9 => {
                (format!("for (unsigned {i}u = {high} - 1; {i}u < n; {i}u--) {{ int {i} = {i}u;"), "}".into())
            }
            _ if ty == "unsigned" => {
                (format!("for (unsigned {i}u = 0; {i}u < n; {i}u++) {{ int {i} = {i}u;"), "}".into())
            }
            _ => (format!("for ({ty} {i} = {low}; {i} < {high}; {i}++) {{"), "}".into()),
        };
        self.line(head);
        self.counters.push(i);
        for _ in 0..[1, 1, 1, 2, 2, 3][self.random.usize(..6)] {
            self.favourite.truncate(self.counters.len() - 1);
            if self.counters.len() < 4 && self.loops < 6 && self.random.usize(..5) > self.counters.len() {
                self.nest();
            } else {
                self.statement();
            }
        }
        self.counters.pop();
        self.line(tail);
    }

    fn index(&mut self) -> String {
        let (x, y, z) =
            (self.counter(), self.counters[self.counters.len() - 1].clone(), self.counters[0].clone());
        let pitch = self.pick(&["w", "w", "8", "n", "(m + 2)"]);
        let fresh = match self.random.u32(..22) {
            0..=2 => y,
            3..=7 => format!("{z} * {pitch} + {y}"),
            8 => format!("{y} * {pitch} + {x}"),
            9 => format!("({z} * 8 + {x}) * {pitch} + {y}"),
            10 => format!("{} * {x} + {} * {y}", self.random.i32(-3..=3), self.random.i32(-3..=3)),
            11 => self.pick(&["0", "d", "at", "at++", "c[0] % 4"]),
            12 => format!("{y} {} {}", self.pick(&["/", "%", "&", ">>"]), self.random.u32(1..=3)),
            13 => format!("c[{y}] % 8"),
            14 => format!("{y} < 1 ? 0 : {y} > m ? m : {y} - 1"),
            15 => {
                format!("({y} + {}) % {}", self.pick(&["1", "d", "n - 1"]), self.pick(&["n", "n", "(m + 1)"]))
            }
            16 => format!("{y} % n * {pitch} + {y} / n"),
            20 => format!("{z} << {} | {y}", self.random.u32(1..=3)),
            17 => format!("{y} * {}", self.pick(&["w", "d"])),
            18 => format!("{} * {pitch} + {y}", self.pick(&["m", "d", "1"])),
            19 => format!("{y} * {pitch} + {}", self.pick(&["m", "d", "1"])),
            _ => x,
        };
        self.favourite.resize(self.counters.len(), fresh.clone());
        let index = if self.random.u32(..4) > 0 {
            self.favourite[self.counters.len() - 1].replace("++", "")
        } else {
            fresh
        };
        let offset =
            self.pick(&["", "", "", "", "", "", "", "", "", " + 1", " - 1", " + d", " + n", " + w", " + 64"]);
        format!("(int)({index}){offset}")
    }

    fn element(&mut self, arrays: &[&str]) -> String {
        let (array, index) = (self.pick(arrays), self.index());
        if self.random.u32(..40) == 0 {
            format!("((unsigned char *){array})[{index}]")
        } else {
            format!("{array}[{index}]")
        }
    }

    fn value(&mut self) -> String {
        let operands = [(); 2].map(|()| match self.random.u32(..20) {
            0 => self.pick(&["t", "t", "s", "tmp[1]", "at"]),
            1..=4 => self.counter(),
            _ => self.element(&["a", "b", "c", "c", "c"]).replace("++", ""),
        });
        format!("(unsigned)({} * 3 + {})", operands[0], operands[1])
    }

    fn statement(&mut self) {
        let (value, target, x, y) =
            (self.value(), self.element(&["a", "a", "b"]), self.counter(), self.counter());
        let compare = self.pick(&["<", "<=", ">", ">="]);
        let statement = match self.random.u32(..28) {
            0..=8 => format!("{target} = {value};"),
            9..=12 => format!("{target} {}= {value};", self.pick(&["+", "+", "^", "|", "*"])),
            13 => format!(
                "{{ unsigned v = {value}, *e = &{}; if (v {compare} *e) *e = v; }}",
                target.replace("(unsigned char *)", "")
            ),
            14 | 15 => format!("s {}= {value};", self.pick(&["+", "+", "-", "^", "*"])),
            16 => format!("{{ unsigned v = {value} % 8; if (v {compare} u) u = v, pos = {x} * 8 + {y}; }}"),
            17 => format!("u = u {} {value} % 4;", self.pick(&["&&", "||"])),
            18 | 19 => format!("{{ t = {value}; {target} = t; }}"),
            20 => format!(
                "{{ for (int k = {}; k < 4; k++) tmp[k] = {value} + k; {target} = tmp[{x} & 3]; }}",
                self.random.u32(..2)
            ),
            21 => {
                format!("{{ unsigned own[3] = {{{value}}}; own[{y} & 1] += 2; {target} = own[0] + own[1]; }}")
            }
            22 => format!("{{ for (int k = 0; k < m; k++) b[k] = {value} + k; a[{x}] = b[0] + b[m / 2]; }}"),
            23 => format!("if (c[{x}] % 4 {compare} c[at] % 4) at = {x};"),
            24 => format!("for (int k = 0; k < 2; k++) b[k] += {value} + k;"),
            25 => format!("a[{x}] = a[{x}] * 3 + a[{}];", self.pick(&["d", "m", "n / 2", &y])),
            26 => format!("a[{x} * n + {y}] += a[{x} * n + 1] * a[m * n + {y}];"),
            _ => format!("if ({value} % 16 == 0) {};", self.pick(&["break", "continue"])),
        };
        let (bound, symbol) = (self.random.u32(..4), if self.symbolic { "m" } else { "2" });
        let condition = match self.random.u32(..20) {
            0 => format!("if ({x} {compare} {y} + {bound}) "),
            1 => format!("if ({x} {} {symbol}) ", self.pick(&["==", "!=", "<"])),
            2 => format!("if (c[{x}] & 1) "),
            3 => format!("if ({x} > 0 && {y} + 1 < n) "),
            _ => String::new(),
        };
        self.line(condition + &statement);
    }
}
