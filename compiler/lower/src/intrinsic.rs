//! The functions without bodies that kc knows by name.
//!
//! Besides C's own, the built-in library calls `__kc_OPCODE[_IMMEDIATE][_fast|_strict][__ANYTHING]`, which is that
//! one instruction on the arguments as they are.

use kc_ir::{AtomicOp, Flags, Immediate, Opcode, Rule, Scope, Type};

/// What a call of such a function becomes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Intrinsic {
    /// One instruction, with these flags or else those of the float mode.
    Operation {
        op: Opcode,
        imm: u32,
        flags: Option<Flags>,
    },
    /// `memcpy` or `memmove`.
    Copy,
    /// `memset`.
    Fill,
    /// `__kc_assert(condition, text)`.
    Assert,
    /// `printf`, which is special only in a kernel.
    Print,
    Alloca,
    Unreachable,
    /// For `va_arg`, of what the last argument's type points to: 0 unless that is a struct or union. Else 1, plus
    /// for each register that it would take, 2 or 8 for an integer's, and 4 or 16 for a float's.
    PointsToRecord,
}

/// The name that the linker knows a function by: `__builtin_puts` is `puts`.
pub(crate) fn plain_name(name: &str) -> &str {
    name.strip_prefix("__builtin_").unwrap_or(name)
}

fn operation(op: Opcode) -> Intrinsic {
    Intrinsic::Operation { op, imm: 0, flags: None }
}

/// What a function of this name is, provided that it has the types that the name calls for.
pub(crate) fn recognize(name: &str, params: &[Type], returns: &[Type]) -> Option<Intrinsic> {
    if let Some(primitive) = name.strip_prefix("__kc_") {
        return self::primitive(primitive);
    }
    let is_gnu = name.starts_with("__builtin_");
    Some(match (plain_name(name), params) {
        ("memcpy" | "memmove", [Type::PTR, Type::PTR, Type::I64]) => Intrinsic::Copy,
        ("memset", [Type::PTR, Type::I32, Type::I64]) => Intrinsic::Fill,
        ("printf", [Type::PTR]) => Intrinsic::Print,
        ("alloca", [Type::I64]) => Intrinsic::Alloca,
        ("abs" | "labs" | "llabs", [ty]) if ty.is_int() && returns == params => operation(Opcode::Abs),
        ("unreachable", []) if is_gnu => Intrinsic::Unreachable,
        ("popcount" | "popcountl" | "popcountll", _) if is_gnu => operation(Opcode::PopCount),
        ("clz" | "clzl" | "clzll", _) if is_gnu => operation(Opcode::Clz),
        ("ctz" | "ctzl" | "ctzll", _) if is_gnu => operation(Opcode::Ctz),
        (name, _) => operation(math(name, params, returns)?),
    })
}

/// The operation of a function of `<math.h>`.
fn math(name: &str, params: &[Type], returns: &[Type]) -> Option<Opcode> {
    use Opcode::*;
    let name = match *returns {
        [Type::F32] => name.strip_suffix('f')?,
        [Type::F64] => name,
        _ => return None,
    };
    let op = if name == "nearbyint" { Rint } else { Opcode::from_name(name)? };
    let is_standard = matches!(op, FAbs | CopySign | FMin | FMax | Fma | Sqrt | Floor | Ceil | Trunc | Rint)
        || (op.is_library_math() && op != InverseSqrt);
    let has_its_types =
        op.rule() == Rule::Float(params.len() as u8) && params.iter().all(|&ty| ty == returns[0]);
    (is_standard && has_its_types).then_some(op)
}

fn primitive(name: &str) -> Option<Intrinsic> {
    let name = name.split_once("__").map_or(name, |(name, _)| name);
    match name {
        "assert" => return Some(Intrinsic::Assert),
        "points_to_record" => return Some(Intrinsic::PointsToRecord),
        _ => {}
    }
    let (name, flags) = match name.rsplit_once('_') {
        Some((name, "fast")) => (name, Some(Flags::FAST | Flags::CONTRACT)),
        Some((name, "strict")) => (name, Some(Flags::empty())),
        _ => (name, None),
    };
    if let Some(op) =
        Opcode::from_name(name).filter(|op| op.immediate() == Immediate::None && !op.is_terminator())
    {
        return Some(Intrinsic::Operation { op, imm: 0, flags });
    }
    let (name, immediate) = name.rsplit_once('_')?;
    let op = Opcode::from_name(name)?;
    let imm = match op.immediate() {
        Immediate::Axis => immediate.parse().ok()?,
        Immediate::Atomic => AtomicOp::from_name(immediate)? as u32,
        Immediate::Scope => Scope::from_name(immediate)? as u32,
        _ => return None,
    };
    Some(Intrinsic::Operation { op, imm, flags })
}

/// The operation that gives the fields of one of CUDA's built-in variables.
pub(crate) fn launch_variable(name: &str) -> Option<Opcode> {
    Some(match name {
        "threadIdx" => Opcode::ThreadIndex,
        "blockIdx" => Opcode::GroupIndex,
        "blockDim" => Opcode::GroupSize,
        "gridDim" => Opcode::GroupCount,
        _ => return None,
    })
}
