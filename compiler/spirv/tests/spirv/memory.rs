//! Random accesses of any type and alignment, through pointers that may point to any kind of memory.

use std::fmt::Write;

use fastrand::Rng;
use kc_ir::{Scalar, Type};
use kc_runtime::vulkan::{Launch, Memory, Value};
use kc_spirv::Options;

use crate::harness::{Run, emit, kernels, open_device, parse, seeds, ways};

/// Each thread has so many bytes of each object to itself.
const SPAN: u32 = 32;

struct Generator {
    rng: Rng,
    text: String,
    values: usize,
    /// Pointers to the thread's span of some object, and whether it may be written.
    spans: Vec<(String, bool)>,
    /// The types that this program uses, so that some memories are accessed in only one.
    types: Vec<Type>,
    is_packed: bool,
    results: u32,
}

impl Generator {
    fn value(&mut self, ty: Type, operation: String) -> String {
        self.values += 1;
        writeln!(self.text, " %v{}: {ty} = {operation}", self.values).unwrap();
        format!("%v{}", self.values)
    }

    fn span(&mut self, is_written: bool) -> String {
        let choices: Vec<_> = self.spans.iter().filter(|span| span.1 || !is_written).collect();
        choices[self.rng.usize(..choices.len())].0.clone()
    }

    /// An address with room for so many bytes after it, at a constant or a varying offset.
    fn address(&mut self, is_written: bool, bytes: u32, align: u32) -> String {
        let (span, places) = (self.span(is_written), (SPAN - bytes) / align + 1);
        let constant = self.rng.u32(..places);
        if self.rng.bool() {
            return self.value(Type::PTR, format!("ptr_add {span}, {}", constant * align));
        }
        let index = self.value(Type::I32, format!("urem %random, {places}"));
        let index = self.value(Type::I32, format!("sub {index}, {constant}"));
        let wide = self.value(Type::I64, format!("sext {index}"));
        let bytes = self.value(Type::I64, format!("mul {wide}, {align}"));
        let moved = self.value(Type::PTR, format!("ptr_add {span}, {}", constant * align));
        self.value(Type::PTR, format!("ptr_add {moved}, {bytes}"))
    }

    fn alignment(&mut self, ty: Type) -> u32 {
        let least = if self.is_packed { 0 } else { ty.lane().bytes().ilog2() };
        1 << self.rng.u32(least..=ty.bytes().min(16).ilog2())
    }

    fn load(&mut self, ty: Type) -> String {
        let align = self.alignment(ty);
        let address = self.address(false, ty.bytes(), align);
        self.value(ty, format!("load {address} align {align}"))
    }

    fn record(&mut self, value: &str) {
        let address = self.value(Type::PTR, format!("ptr_add %results, {}", self.results % 4 * SPAN));
        writeln!(self.text, " store {address}, {value}").unwrap();
        self.results += 1;
    }

    fn step(&mut self) {
        let ty = self.types[self.rng.usize(..self.types.len())];
        match self.rng.u32(..12) {
            0..=5 => {
                let (value, align) = (self.load(ty), self.alignment(ty));
                let address = self.address(true, ty.bytes(), align);
                writeln!(self.text, " store {address}, {value} align {align}").unwrap();
            }
            6 if ty.is_int() => {
                let ty = ty.lane();
                let (value, address) = (self.load(ty), self.address(true, ty.bytes(), ty.bytes()));
                let op = self
                    .rng
                    .choice([
                        "atomic add",
                        "atomic smin",
                        "atomic umax",
                        "atomic exchange",
                        "compare_exchange",
                    ])
                    .unwrap();
                let expected = if op == "compare_exchange" {
                    self.value(ty, format!("load {address}")) + ", "
                } else {
                    String::new()
                };
                let old = self.value(ty, format!("{op} {address}, {expected}{value}"));
                self.record(&old);
            }
            7 => {
                let align = self.alignment(ty);
                let bytes = self.rng.u32(1..=24 / align) * align;
                let (to, from) = (self.address(true, bytes, align), self.address(false, bytes, align));
                let some = self.value(Type::I32, format!("urem %random, {}", bytes + 1));
                let size = if self.is_packed && self.rng.bool() {
                    self.value(Type::I64, format!("zext {some}"))
                } else {
                    bytes.to_string()
                };
                let operation = if self.rng.u32(..3) == 0 {
                    format!("fill {to}, %byte")
                } else {
                    format!("copy {to}, {from}")
                };
                writeln!(self.text, " {operation}, {size} align {align}").unwrap();
            }
            8 | 9 => {
                let (is_written, bit) = (self.rng.bool(), 1 << self.rng.u32(..20));
                let (a, b, bit) = (
                    self.span(is_written),
                    self.span(is_written),
                    self.value(Type::I32, format!("and %random, {bit}")),
                );
                let condition = self.value(Type::BOOL, format!("eq {bit}, 0"));
                let chosen = self.value(Type::PTR, format!("select {condition}, {a}, {b}"));
                let is_first = self.value(Type::BOOL, format!("eq {chosen}, {a}"));
                let is_first = self.value(Type::I32, format!("zext {is_first}"));
                self.record(&is_first);
                self.spans.push((chosen, is_written));
            }
            10 if self.rng.u32(..4) == 0 => {
                let span = self.span(true);
                writeln!(self.text, " store %pointer, {span}").unwrap();
                let loaded = self.value(Type::PTR, "load %pointer".to_owned());
                self.spans.push((loaded, true));
            }
            _ => {
                let value = self.load(ty);
                self.record(&value);
            }
        }
    }
}

fn random_program(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let scalars = [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64, Scalar::F16, Scalar::F32, Scalar::F64];
    let random_type =
        |_| Type::of(rng.choice(scalars).unwrap()).with_lanes(rng.choice([1, 1, 1, 2, 3, 4, 6, 16]).unwrap());
    let types: Vec<Type> =
        (0..).map(random_type).filter(|ty| ty.bytes() <= SPAN).take(1 + seed as usize % 4).collect();
    let words = |count: u32| {
        (1..=count)
            .map(|word| (word * 0x0001_0203 % 0x3000 * 0x1_0001).to_string())
            .collect::<Vec<_>>()
            .join(", ")
    };
    let mut text = format!(
        "kir 1
        constant @small size 32 align 16 = [i32 {}]
        constant @large size 512 align 16 = [i32 {}]
        global @variable size 2048 align 16
        shared @fixed size 1024 align 16
        dynamic_shared @dynamic size 0 align 16
        grid @accesses(%in: ptr, %out: ptr) {{
         slot %a size 32 align 16
         slot %b size 32 align 16
         slot %pointer size 8 align 8
         %thread = thread_index axis 0
         %group = group_index axis 0
         %first = shl %group, 5
         %index = add %first, %thread
         %random = mul %index, 0x61c88647
         %byte: i8 = narrow %index
         %near: i64 = sext %thread
         %near_bytes = mul %near, 32
         %far: i64 = sext %index
         %far_bytes = mul %far, 32
         %row = shl %far, 8
         %mine = ptr_add %out, %row
         %results = ptr_add %mine, 128
         %input = ptr_add %in, %far_bytes
         %global = ptr_add @variable, %far_bytes
         %fixed = ptr_add @fixed, %near_bytes
         %dynamic = ptr_add @dynamic, %near_bytes
         %large = ptr_add @large, 480\n",
        words(8),
        words(128)
    );
    let mut written = vec!["%a", "%b", "%global", "%fixed", "%dynamic"];
    rng.shuffle(&mut written);
    written.truncate(3);
    // Objects are filled and read back in the program's first type, which may be the only one they see.
    let lane = types[0].lane();
    let copy = |text: &mut String, name: &str, from: &str, to: &str, start: u32| {
        let step = lane.bytes();
        *text += &format!(
            " jump {name}(0)\n{name}(%{name}.at: i64):
             %{name}.from = ptr_add {from}, %{name}.at
             %{name}: {lane} = load %{name}.from
             %{name}.start = ptr_add {to}, {start}
             %{name}.to = ptr_add %{name}.start, %{name}.at
             store %{name}.to, %{name}
             %{name}.next = add %{name}.at, {step}
             %{name}.more = ult %{name}.next, {SPAN}
             branch %{name}.more, {name}(%{name}.next), {name}_done\n{name}_done:\n"
        );
    };
    written
        .iter()
        .enumerate()
        .for_each(|(index, object)| copy(&mut text, &format!("in{index}"), "%input", object, 0));
    let spans = written.iter().chain(&["%mine"]).map(|span| (span.to_string(), true));
    let spans = spans.chain(["%input", "@small", "%large"].map(|span| (span.to_owned(), false))).collect();
    let mut generator =
        Generator { is_packed: rng.u32(..3) == 0, rng, text, values: 0, spans, types, results: 0 };
    (0..10).for_each(|_| generator.step());
    let mut text = generator.text;
    (1..)
        .zip(written)
        .for_each(|(index, object)| copy(&mut text, &format!("out{index}"), object, "%mine", index * SPAN));
    text + " return\n}"
}

#[test]
#[ignore = "needs Vulkan and SPIRV-Tools"]
fn random_accesses() {
    let mut device = open_device();
    for seed in 0..seeds(20) {
        let module = parse(&random_program(seed));
        Run::new(&module, kernels(&module)[0]).assert_agrees(&mut device, &[ways()[seed as usize % 5]]);
    }
}

/// No allocation here is that large, so the pointer lies far below its buffer.
#[test]
#[ignore = "needs Vulkan"]
fn an_index_reaches_past_four_gigabytes() {
    const FIRST: i64 = 5 << 30;
    let text = "kir 1
    grid @far(%out: ptr, %first: i64) {
        %thread: i32 = thread_index axis 0
        %wide: i64 = zext %thread
        %index = add %first, %wide
        %offset = mul %index, 4
        %at = ptr_add %out, %offset
        store %at, %thread
        return
    }";
    let mut device = open_device();
    let shader = emit(text, &device.info().target, &Options::default()).unwrap();
    let (buffer, mut found) = (device.buffer(16).unwrap(), [0xff; 16]);
    let pointer = Memory { offset: -4 * FIRST, ..buffer.writing() };
    let arguments = [Value::Memory(pointer), Value::Scalar(FIRST as u64)];
    // SAFETY: the interface is the module's own, and each thread's offset leads back into the buffer.
    unsafe {
        let kernel = device.kernel(&shader.words, &shader.kernels[0]).unwrap();
        device.launch(&Launch { arguments: &arguments, ..Launch::new(&kernel, [1; 3], [4, 1, 1]) }).unwrap();
    }
    device.download(&buffer, 0, &mut found).unwrap();
    assert_eq!(found, [0, 1, 2, 3].map(u32::to_le_bytes).as_flattened());
}
