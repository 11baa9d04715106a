//! Shapes that hold for all but a few groups of lanes, and the test that finds those groups.
//!
//! Edge tests, clamps and periodic indices change their behaviour at one index or a few. Away from
//! it, they leave lanes in step and accesses adjacent.

use kc_ir::{Builder, Cfg, Copier, Effects, EntitySet, Function, Inst, Opcode, Type, Value};

use super::Shapes;

/// A constant divisor must be this many times the lanes' span, or too many groups would straddle a
/// multiple of it.
const RARE: i64 = 16;

/// The stride to assume for the result of an instruction that has a strided operand.
pub fn likely_stride(func: &Function, shapes: &Shapes, inst: Inst, count: u8) -> Option<i64> {
    let (op, args) = (func.insts[inst].op, func.args(inst));
    let strides = args.iter().map(|&arg| shapes.of(func, arg).stride()).collect::<Option<Vec<_>>>()?;
    let moving = strides.iter().position(|&stride| stride != 0)?;
    let (stride, ty) = (strides[moving], func.ty(args[moving]));
    let span = stride.checked_abs()?.checked_mul(i64::from(count) - 1)?;
    if strides[moving + 1..].iter().any(|&other| other != 0) || !ty.is_int() || span >> (ty.bits() / 2) != 0 {
        return None;
    }
    let divides = || moving == 0 && func.as_signed(args[1]).is_none_or(|divisor| divisor >= span * RARE);
    match op {
        Opcode::Eq | Opcode::Ne | Opcode::SLt | Opcode::SLe | Opcode::ULt | Opcode::ULe => Some(0),
        Opcode::SExt | Opcode::ZExt | Opcode::SMin | Opcode::SMax | Opcode::UMin | Opcode::UMax => {
            Some(stride)
        }
        Opcode::SDiv | Opcode::UDiv if divides() => Some(0),
        Opcode::SRem | Opcode::URem if divides() => Some(stride),
        Opcode::Select if shapes.is_assumed(args[0]) => Some(stride),
        _ => None,
    }
}

/// The operand that an assumed minimum, maximum or selection is equal to.
pub fn chosen_operand(func: &Function, shapes: &Shapes, value: Value) -> Option<Value> {
    let (Opcode::SMin | Opcode::SMax | Opcode::UMin | Opcode::UMax | Opcode::Select, args) =
        func.operation(value)?
    else {
        return None;
    };
    args.iter().copied().find(|&arg| shapes.is_assumed(value) && !shapes.of(func, arg).is_uniform())
}

/// For an assumed extension of `core + constant`, those two. It is taken to be the sum of their
/// extensions, which shows the accesses around one element to be neighbours.
pub fn extension(func: &Function, shapes: &Shapes, inst: Inst) -> Option<(Value, i64)> {
    if !matches!(func.insts[inst].op, Opcode::SExt | Opcode::ZExt) || !shapes.is_assumed(func.result(inst)?) {
        return None;
    }
    let (mut core, mut offset) = (func.args(inst)[0], 0i64);
    loop {
        if let Some(operand) = chosen_operand(func, shapes, core) {
            core = operand;
        } else if let Some((Opcode::Add, &[operand, constant])) = func.operation(core)
            && let Some(constant) = func.as_signed(constant)
        {
            (core, offset) = (operand, offset + constant);
        } else {
            return (offset != 0).then_some((core, offset));
        }
    }
}

/// A function of the same parameters that tells whether every assumed shape holds.
pub fn precondition(func: &Function, shapes: &Shapes, count: u8) -> Option<Function> {
    let slice = slice(func, shapes);
    if slice.is_empty() {
        return None;
    }
    let mut test = Function::new(func.name.clone(), func.params.clone(), vec![Type::BOOL]);
    let mut b = Builder::define(&mut test);
    let mut copier = Copier::new(func);
    copier.values.extend(func.param_values().iter().copied().zip(b.func.param_values().iter().copied()));
    let mut conditions = Vec::new();
    for inst in slice {
        if func.insts[inst].effects().contains(Effects::MAY_FAIL) {
            // The source may have guarded this division, and here nothing does.
            let divisor = copier.value(b.func, func.args(inst)[1]);
            let safe = b.op_imm(Opcode::SMax, divisor, 1);
            conditions.push(b.op(Opcode::Eq, &[safe, divisor]));
            let copy = copier.inst(&mut b, inst);
            b.func.args_mut(copy)[1] = safe;
        } else {
            copier.inst(&mut b, inst);
        }
        let result = func.result(inst)?;
        if shapes.is_assured(result) {
            conditions.push(copier.values[&result]);
        }
        if let Some((core, offset)) = extension(func, shapes, inst) {
            let (core, extended) = (copier.values[&core], copier.values[&result]);
            let core = b.convert(func.insts[inst].op, func.ty(result), core);
            let sum = b.op_imm(Opcode::Add, core, offset);
            conditions.push(b.op(Opcode::Eq, &[sum, extended]));
        }
        if shapes.is_assumed(result) {
            let copy = b.func.def_inst(copier.values[&result])?;
            let strides = func.args(inst).iter().filter_map(|&arg| shapes.of(func, arg).stride());
            let (moving, stride) = strides.enumerate().find(|&(_, stride)| stride != 0)?;
            require(&mut b, copy, moving, stride * (i64::from(count) - 1), &mut conditions);
        }
    }
    let all = conditions.into_iter().reduce(|all, one| b.op(Opcode::And, &[all, one]))?;
    b.ret(&[all]);
    Some(test)
}

/// The assumed instructions and those that they depend on, in order.
fn slice(func: &Function, shapes: &Shapes) -> Vec<Inst> {
    let (mut needed, mut insts) = (EntitySet::<Value>::new(), Vec::new());
    for &block in Cfg::new(func).order().iter().rev() {
        for &inst in func.blocks[block].insts.iter().rev() {
            if func.result(inst).is_some_and(|result| {
                needed.contains(result) || shapes.is_assumed(result) || shapes.is_assured(result)
            }) {
                needed.extend(func.args(inst).iter().copied());
                insts.push(inst);
            }
        }
    }
    insts.reverse();
    insts
}

/// Adds the conditions under which `inst` has its likely stride, given that its operand `moving`
/// changes by `change` from the first lane to the last.
fn require(b: &mut Builder<'_>, inst: Inst, moving: usize, change: i64, conditions: &mut Vec<Value>) {
    let (op, args) = (b.func.insts[inst].op, b.func.args(inst).to_vec());
    if op == Opcode::Select {
        return conditions.push(if moving == 1 { args[0] } else { b.op(Opcode::Not, &[args[0]]) });
    }
    let (first, last) = (args[moving], b.op_imm(Opcode::Add, args[moving], change));
    let (low, high) = if change > 0 { (first, last) } else { (last, first) };
    let (ty, other) = (b.func.ty(first), args[args.len() - 1 - moving]);
    let span = b.int(ty, change.abs());
    if matches!(op, Opcode::Eq | Opcode::Ne) {
        let distance = b.op(Opcode::Sub, &[other, low]);
        return conditions.push(b.op(Opcode::ULt, &[span, distance]));
    }
    let unsigned = matches!(op, Opcode::ZExt | Opcode::ULt | Opcode::ULe | Opcode::UMin | Opcode::UMax);
    let at_most = if unsigned { Opcode::ULe } else { Opcode::SLe };
    conditions.push(b.op(at_most, &[low, high]));
    match op {
        Opcode::SExt | Opcode::ZExt => {}
        Opcode::SMin | Opcode::UMin => conditions.push(b.op(at_most, &[high, other])),
        Opcode::SMax | Opcode::UMax => conditions.push(b.op(at_most, &[other, low])),
        Opcode::SDiv | Opcode::UDiv | Opcode::SRem | Opcode::URem => {
            let zero = b.int(ty, 0);
            conditions.push(b.op(Opcode::SLe, &[zero, low]));
            let remainder = b.op(Opcode::URem, &[low, other]);
            let highest = b.op(Opcode::Add, &[remainder, span]);
            conditions.push(b.op(Opcode::ULt, &[highest, other]));
        }
        _ => {
            let [at_low, at_high] =
                [low, high].map(|end| b.op(op, &if moving == 0 { [end, other] } else { [other, end] }));
            conditions.push(b.op(Opcode::Eq, &[at_low, at_high]));
        }
    }
}
