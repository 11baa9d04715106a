//! The verifier: the rules that text can break are in `files/rules.kir`, and the others here.

use kc_ir::{
    Block, EntityRef, FuncId, Function, GlobalId, Inst, Module, Opcode, Scalar, Slot, SourceLoopId, Type,
    Value, ValueDef, verify, verify_body,
};

use crate::{EVERYTHING, assert_marked_errors, module};

#[test]
fn each_rule_can_be_broken() {
    assert_marked_errors(include_str!("files/rules.kir"));
}

const SOUND: &str = "kir 1
    func @f(%x: i32, %p: ptr) -> i32 {
        %y = add %x, 1
        store %p, %y
        jump next(%y)
    next(%z: i32):
        return %z
    }";

/// The codes that the verifier gives once `damage` has had the function and its first three instructions.
fn codes_after(damage: impl FnOnce(&mut Function, [Inst; 3])) -> Vec<&'static str> {
    let mut module = module(SOUND);
    damage(&mut module.functions[FuncId::new(0)], [0, 1, 2].map(Inst::new));
    verify(&module).iter().map(|fault| fault.code.unwrap().id).collect()
}

#[test]
fn dangling_ids_are_faults() {
    let with_address = |def| {
        move |func: &mut Function, [_, store, _]: [Inst; 3]| {
            func.args_mut(store)[0] = func.intern(Type::PTR, def)
        }
    };
    let entry = Block::new(0);
    for codes in [
        codes_after(|func, [add, ..]| func.args_mut(add)[0] = Value::new(99)),
        codes_after(|func, [.., jump]| func.edges_mut(jump)[0].args[0] = Value::new(99)),
        codes_after(|func, [.., jump]| func.edges_mut(jump)[0].target = Block::new(99)),
        codes_after(|func, _| func.layout.truncate(1)),
        codes_after(|func, _| func.layout.push(Block::new(99))),
        codes_after(|func, _| func.blocks[entry].insts.insert(0, Inst::new(99))),
        codes_after(|func, _| func.blocks[entry].merge = Some(Block::new(99))),
        codes_after(|func, _| func.blocks[entry].source_loop = Some(SourceLoopId::new(0))),
        codes_after(|func, [add, ..]| func.insts[add].ty = Type::I64),
        codes_after(|func, [_, store, _]| func.insts[store].op = Opcode::Call),
        codes_after(|func, [_, store, _]| func.insts[store].op = Opcode::Launch),
        codes_after(|func, [_, store, _]| func.insts[store].op = Opcode::Print),
        codes_after(with_address(ValueDef::Slot(Slot::new(0)))),
        codes_after(with_address(ValueDef::Global(GlobalId::new(0)))),
        codes_after(with_address(ValueDef::Function(FuncId::new(1)))),
        codes_after(with_address(ValueDef::Const(8))),
    ] {
        assert_eq!(codes, ["E0520"]);
    }
}

#[test]
fn each_definition_has_one_place() {
    let entry = Block::new(0);
    assert_eq!(codes_after(|func, [add, ..]| func.blocks[entry].insts.insert(1, add)), ["E0523"]);
    assert_eq!(codes_after(|func, [_, store, _]| func.blocks[entry].insts.insert(1, store)), ["E0523"]);
    assert_eq!(codes_after(|func, _| func.layout.push(Block::new(1))), ["E0523"]);
    assert_eq!(codes_after(|func, _| _ = func.blocks[entry].insts.remove(0)), ["E0524", "E0524"]);
    assert_eq!(codes_after(|func, _| func.params.clear()), ["E0522"]);
    assert_eq!(codes_after(|func, [add, ..]| func.insts[add].imm = 1), ["E0528"]);
}

#[test]
fn replacements_must_be_applied() {
    let replace = |func: &mut Function, add| {
        func.replace(func.result(add).unwrap(), func.param_values()[0]);
        func.blocks[Block::new(0)].insts.remove(0);
    };
    assert_eq!(codes_after(|func, [add, ..]| replace(func, add)), ["E0520", "E0520"]);
    let codes = codes_after(|func, [add, ..]| {
        replace(func, add);
        func.apply_replacements();
    });
    assert!(codes.is_empty());
}

#[test]
fn a_fault_shows_its_instruction() {
    let (mut module, id) = (module(SOUND), FuncId::new(0));
    module.functions[id].insts[Inst::new(0)].op = Opcode::FAdd;
    let faults = verify_body(&module, &module.functions[id]);
    assert_eq!(faults[0].message, "`fadd` works on floats, but has `(i32, i32) -> i32`");
    assert_eq!(faults[0].notes, ["note: in `f`, at `%y: i32 = fadd %x, 1`"]);
}

#[test]
fn names_are_unique() {
    let mut module = module(SOUND);
    module.functions.push(Function::new("f", Vec::new(), Vec::new()));
    assert_eq!(verify(&module)[0].message, "`f` is defined twice");
}

fn damage(module: &mut Module, random: &mut fastrand::Rng) {
    let defined: Vec<FuncId> =
        module.functions.keys().filter(|&id| !module.functions[id].insts.is_empty()).collect();
    let func = &mut module.functions[random.choice(defined).unwrap()];
    let (inst, block) =
        (Inst::new(random.usize(..func.insts.len())), Block::new(random.usize(..func.blocks.len())));
    let number = random.usize(..24);
    let ty = Type { scalar: random.choice(Scalar::ALL).unwrap(), lanes: random.u8(..20) };
    match random.u8(..11) {
        0 => func.insts[inst].op = *random.choice(Opcode::ALL).unwrap(),
        1 => func.insts[inst].ty = ty,
        2 => func.insts[inst].imm = (number as u32).wrapping_sub(2),
        3 => func.set_args(inst, &vec![Value::new(number); random.usize(..4)]),
        4 => func.edges_mut(inst).iter_mut().for_each(|edge| edge.target = Block::new(number)),
        5 => func.blocks[block].insts.push(Inst::new(number)),
        6 => func.blocks[block].params.push(Value::new(number)),
        7 => func.layout.insert(0, Block::new(number)),
        8 => _ = func.add_param(block, ty),
        9 => func.args_mut(inst).reverse(),
        _ => func.blocks[block].insts.clear(),
    }
}

#[test]
fn damaged_modules_never_panic_and_report_in_a_fixed_order() {
    let (sound, mut random) = (module(EVERYTHING), fastrand::Rng::with_seed(3));
    let mut rejected = 0;
    for _ in 0..1500 {
        let mut module = sound.clone();
        (0..random.u8(1..5)).for_each(|_| damage(&mut module, &mut random));
        let faults = verify(&module);
        assert_eq!(faults, verify(&module));
        assert!(module.to_string().starts_with("kir 1"));
        rejected += usize::from(!faults.is_empty());
    }
    assert!(rejected > 1200, "only {rejected} were rejected");
}
