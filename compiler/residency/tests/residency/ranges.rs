//! Runs random pairs of loops, and checks that every access lies in the range that was acquired before them.

use std::cell::RefCell;

use fastrand::Rng;
use kc_interface::host::UNBOUNDED;
use kc_interp::{Event, Interpreter};
use kc_ir::{Builder, Opcode};

use crate::rewritten;

const ARRAY_BYTES: u64 = 1 << 20;

/// A loop of any direction, step, signedness and strictness, between two of the `operands`.
fn open_loop(random: &mut Rng, name: &str, ty: &str, operands: &[&str]) -> (String, String) {
    let mut operand = || *random.choice(operands).unwrap();
    let (first, limit) = (operand(), operand());
    let step = random.choice([1, 1, 3, -1, -2]).unwrap();
    let counter = format!("%{name}");
    let (lesser, greater) = if step > 0 { (&*counter, limit) } else { (limit, &*counter) };
    let compare = random.choice(["slt", "slt", "sle", "ult", "ule"]).unwrap();
    let test = match random.bool() {
        true => format!("{compare} {lesser}, {greater}\n branch %{name}.test, {name}_body, {name}_done"),
        false => format!("{compare} {greater}, {lesser}\n branch %{name}.test, {name}_done, {name}_body"),
    };
    let open = format!(
        "jump {name}_head({first})\n{name}_head(%{name}: {ty}) loop:\n %{name}.test = {test}\n{name}_body:\n"
    );
    (open, format!("%{name}.next = add %{name}, {step}\n jump {name}_head(%{name}.next)\n{name}_done:\n"))
}

/// `@f` writes one byte at a polynomial of two counters, computed in a type that may wrap.
fn program(random: &mut Rng, ty: &str) -> String {
    let (outer, inner) =
        (open_loop(random, "i", ty, &["%m", "%n"]), open_loop(random, "j", ty, &["%m", "%n", "%i"]));
    let mut values = vec!["%m".to_owned(), "%n".to_owned(), "%i".to_owned(), "%j".to_owned()];
    let mut body = String::new();
    for number in 0..random.u32(1..4) {
        let (a, b) = (values.last().unwrap(), random.choice(&values).unwrap());
        let operation = match random.u32(..6) {
            0 => format!("shl {a}, {}", random.u32(..4)),
            1 => format!("mul {a}, {}", random.i32(-3..4)),
            2 => format!("mul {a}, {b}"),
            3 => format!("sub {b}, {a}"),
            _ => format!("add {a}, {b}"),
        };
        body += &format!("%v{number} = {operation}\n");
        values.push(format!("%v{number}"));
    }
    let (index, extend) = (values.last().unwrap(), random.choice(["sext", "sext", "zext"]).unwrap());
    let widen = if ty == "i64" { format!("add {index}, 0") } else { format!("{extend} {index}") };
    format!(
        "func @elsewhere(%p: ptr) {{\n b:\n LAUNCH(%p)\n return\n }}
         export func @f(%a: ptr, %m: {ty}, %n: {ty}) {{\n start:\n {}{}{body}
         %offset: i64 = {widen}\n %p = ptr_add %a, %offset\n store %p, i8 1\n {}{} return\n }}",
        outer.0, inner.0, inner.1, outer.1
    )
}

#[test]
fn every_access_lies_in_its_acquired_range() {
    let mut narrow_ranges = 0;
    for seed in 0..600 {
        let mut random = Rng::with_seed(seed);
        let (ty, mask) = random.choice([("i8", 0xff), ("i32", 0xffff_ffff), ("i64", u64::MAX)]).unwrap();
        let text = program(&mut random, ty);
        let mut module = rewritten(&text);
        let id = module.function_named("f").unwrap();

        // The one acquire becomes a note of its offsets at the start of the array.
        let func = &mut module.functions[id];
        let acquires: Vec<_> =
            func.all_insts().filter(|&(_, inst)| func.insts[inst].op == Opcode::Acquire).collect();
        let [(block, acquire)] = acquires[..] else { panic!("{text}") };
        let (&[pointer, begin, end, _], middle) = (func.args(acquire), ARRAY_BYTES / 2) else {
            unreachable!()
        };
        let mut to = Builder::at(func, block);
        for (at, offset) in [(0, begin), (8, end)] {
            let note = to.offset(pointer, at - middle as i64);
            to.store(note, offset);
        }

        let accesses = RefCell::new(Vec::new());
        let options = kc_interp::Options { step_limit: Some(20_000), ..Default::default() };
        let mut machine = Interpreter::new(&module, options).unwrap();
        let array = machine.add_buffer("a", vec![0; ARRAY_BYTES as usize]).unwrap();
        let log = &accesses;
        machine.on_event(move |event| {
            if let Event::Access { address, bytes: 1, .. } = event {
                log.borrow_mut().push(address.wrapping_sub(array + middle) as i64);
            }
        });
        let largest = (mask >> 1) as i64;
        let mut bound =
            || random.choice([-9, -1, 0, 0, 1, 2, 7, 12, 30, largest - 1, largest]).unwrap() as u64 & mask;
        // A loop that wraps may leave the array or never end. What it did until then still counts.
        let _ = machine.call(id, &[array + middle, bound(), bound()]);
        let [begin, end] =
            [0, 1].map(|at| i64::from_le_bytes(machine.bytes(array).unwrap().as_chunks().0[at]));
        let accesses = accesses.take();
        assert!(
            accesses.iter().all(|offset| (begin..end).contains(offset)),
            "seed {seed}: {begin}..{end}\n{text}"
        );
        narrow_ranges += usize::from(!accesses.is_empty() && end < UNBOUNDED);
    }
    assert!(narrow_ranges > 40, "only {narrow_ranges} ranges were narrower than the object");
}
