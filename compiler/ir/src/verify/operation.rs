//! The rules for one instruction whose ids are sound: its operands, result and immediate.

use kc_diagnostics::Code;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::typing::Shape;
use crate::{
    AtomicOp, Function, FunctionKind, Immediate, Inst, InstData, Module, Opcode, Rule, Scalar, Scope, Site,
    Type, Value, codes,
};

pub(super) fn check(
    module: &Module,
    func: &Function,
    inst: Inst,
    report: &mut impl FnMut(&'static Code, String),
) {
    let (data, args) = (&func.insts[inst], func.args(inst));
    let (name, ty) = (data.op.name(), data.ty);
    let operands: SmallVec<[_; 4]> = args.iter().map(|&arg| Some(func.ty(arg))).collect();
    let shape = Shape { module, returns: &func.returns, op: data.op, imm: data.imm, operands: &operands };
    let expected = shape.expected(ty);
    let (count, needed) = (args.len(), expected.types.len());
    if count < needed || count > needed && !expected.variadic {
        return report(codes::OPERAND_COUNT, format!("`{name}` has {count} operands, but takes {needed}"));
    }
    let mut operands_fit = true;
    for (index, found) in operands.iter().flatten().enumerate() {
        if let Some(wanted) = expected.get(index).filter(|wanted| wanted != found) {
            let message = format!("operand {} of `{name}` is `{found}`, but must be `{wanted}`", index + 1);
            report(codes::TYPE_MISMATCH, message);
            operands_fit = false;
        }
    }
    let types: SmallVec<[Type; 4]> = operands.iter().flatten().copied().collect();
    if ty != Type::VOID && !ty.holds_values() {
        report(codes::TYPE_MISMATCH, format!("`{name}` gives `{ty}`, which is no type"));
    } else if let Some(wanted) = shape.result().filter(|&wanted| operands_fit && wanted != ty) {
        report(codes::TYPE_MISMATCH, format!("the result of `{name}` is `{ty}`, but must be `{wanted}`"));
    } else if let Err(rule) = check_kinds(data, &types) {
        let types: Vec<String> = types.iter().map(Type::to_string).collect();
        report(codes::TYPE_MISMATCH, format!("`{name}` {rule}, but has `({}) -> {ty}`", types.join(", ")));
    }
    if let Err(rule) = check_constants(module, func, data, args) {
        report(codes::BAD_IMMEDIATE, format!("`{name}` {rule}"));
    }
    if let Err(rule) = check_context(module, func, data) {
        report(codes::WRONG_CONTEXT, format!("`{name}` {rule}"));
    }
    let needed = match data.op {
        Opcode::Jump => 1,
        Opcode::Branch => 2,
        Opcode::Switch => count,
        _ => 0,
    };
    let count = func.edges(inst).len();
    if count != needed {
        report(codes::OPERAND_COUNT, format!("`{name}` has {count} edges, but takes {needed}"));
    }
}

/// The rule that is broken, if any.
type Verdict = Result<(), &'static str>;

fn require(holds: bool, rule: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(rule) }
}

/// What a type rule asks beyond the equalities of [`Shape`]. The number of operands is right.
fn check_kinds(data: &InstData, operands: &[Type]) -> Verdict {
    use Opcode::*;
    let (ty, first) = (data.ty, operands.first().copied().unwrap_or(Type::VOID));
    let is_number = |ty: Type| ty.is_int() || ty.is_float();
    let is_storable = |ty: Type| is_number(ty) || ty.scalar == Scalar::Ptr;
    match (data.op.rule(), data.op) {
        (Rule::Int(_), _) => require(ty.is_int(), "works on integers"),
        (Rule::Bits(_), _) => {
            require(ty.is_int() || ty.scalar == Scalar::Bool, "works on integers or `bool`")
        }
        (Rule::Float(_), _) => require(ty.is_float(), "works on floats"),
        (Rule::IntCompare, _) => require(!first.is_float(), "compares integers, `bool` or pointers"),
        (Rule::FloatCompare, _) => require(first.is_float(), "compares floats"),
        (Rule::Convert, op) => {
            require(first.lanes == ty.lanes, "keeps the number of lanes")?;
            check_conversion(op, first, ty)
        }
        (_, Bitcast) => {
            let fits = is_number(first) && is_number(ty) && first.bytes() == ty.bytes();
            require(fits, "needs integers or floats of the same total size")
        }
        (_, Splat | Vector | Insert) => require(ty.is_vector(), "gives a vector"),
        (_, Extract) => require(first.is_vector(), "takes a vector"),
        (_, Swizzle) => {
            let fits =
                ty.is_vector() && operands[..2].iter().all(|of| of.is_vector() && of.scalar == ty.scalar);
            require(fits, "takes and gives vectors of one scalar type")
        }
        (_, AnyLane) => require(first.is_vector() && first.scalar == Scalar::Bool, "takes a `bool` vector"),
        (_, Load) => require(is_storable(ty), "reads a number or a pointer"),
        (_, Store) => require(is_storable(operands[1]), "writes a number or a pointer"),
        (_, Atomic) => {
            let allows_float = [AtomicOp::Add as u32, AtomicOp::Exchange as u32].contains(&data.imm);
            let fits = !ty.is_vector() && (ty.is_int() || ty.is_float() && allows_float);
            require(fits, "works on one integer, or adds or exchanges one float")
        }
        (_, CompareExchange) => require(ty.is_int() && !ty.is_vector(), "works on one integer"),
        (_, Switch) => require(first.is_int() && !first.is_vector(), "selects by one integer"),
        (_, WarpShuffle | SubgroupShuffle | Print) => {
            require(!operands.iter().any(|ty| ty.is_vector()), "takes scalars")
        }
        _ => Ok(()),
    }
}

fn check_conversion(op: Opcode, from: Type, to: Type) -> Verdict {
    let widens = to.is_int() && from.bits() < to.bits();
    match op {
        Opcode::SExt => require(from.is_int() && widens, "widens an integer"),
        Opcode::ZExt => require(!from.is_float() && widens, "widens an integer or `bool`"),
        Opcode::Narrow => {
            require(from.is_int() && to.is_int() && from.bits() > to.bits(), "narrows an integer")
        }
        Opcode::FConvert => {
            require(from.is_float() && to.is_float() && from != to, "changes a float's width")
        }
        Opcode::SToF | Opcode::UToF => {
            require(from.is_int() && to.is_float(), "turns an integer into a float")
        }
        _ => require(from.is_float() && to.is_int(), "turns a float into an integer"),
    }
}

/// The immediate, and the operands that must be constants.
fn check_constants(module: &Module, func: &Function, data: &InstData, args: &[Value]) -> Verdict {
    let imm = data.imm as usize;
    match data.op.immediate() {
        Immediate::None => require(imm == 0, "takes no immediate"),
        Immediate::Alignment => require(imm.is_power_of_two(), "needs an alignment that is a power of two"),
        Immediate::Lane => require(imm < func.ty(args[0]).lanes.into(), "names a lane outside its vector"),
        Immediate::Axis => require(imm < 3, "needs axis 0, 1 or 2"),
        Immediate::Atomic => require(imm < AtomicOp::ALL.len(), "names no atomic operation"),
        Immediate::Scope => require(imm < Scope::ALL.len(), "names no scope"),
        Immediate::Structs => {
            let types: Vec<Type> = args.iter().skip(1).map(|&arg| func.ty(arg)).collect();
            let structs = module.structs_of(data);
            let suit = structs.iter().all(|value| value.suits(&types)) && structs.is_empty() == (imm == 0);
            require(suit, "has a struct that does not suit its arguments")
        }
        Immediate::Site => {
            let is_format = matches!(module.sites[data.entity()], Site::Print(_));
            require(is_format == (data.op == Opcode::Print), "has the wrong kind of site")
        }
        Immediate::Function | Immediate::Nest | Immediate::Edges => Ok(()),
    }?;
    match data.op {
        Opcode::Swizzle => {
            let lanes: u64 = args[..2].iter().map(|&arg| u64::from(func.ty(arg).lanes)).sum();
            let fits = |&pick: &Value| func.as_const(pick).is_some_and(|lane| lane < lanes);
            require(args[2..].iter().all(fits), "needs constant lanes within its two vectors")
        }
        Opcode::Switch => {
            let mut seen = FxHashSet::default();
            let is_new = |&case: &Value| func.as_const(case).is_some_and(|bits| seen.insert(bits));
            require(args[1..].iter().all(is_new), "needs cases that are distinct constants")
        }
        _ => Ok(()),
    }
}

fn check_context(module: &Module, func: &Function, data: &InstData) -> Verdict {
    match data.op {
        Opcode::Launch => require(func.kind == FunctionKind::Plain, "cannot be used in a kernel"),
        Opcode::VaStart => require(func.variadic, "needs a variadic function"),
        Opcode::Call => {
            let callee = &module.functions[data.entity()];
            require(callee.kind != FunctionKind::Grid, "cannot start a grid kernel")?;
            require(callee.returns.len() <= 1, "cannot receive several results")
        }
        _ => Ok(()),
    }
}
