//! How C's types are held in the IR, and how they cross a call.
//!
//! A struct is passed as its address, and the callee copies it. One that is returned goes to an address that is
//! passed first. A kernel has no caller's memory to point into, so its structs are spread into their scalars.

use kc_ir::Type;
use kc_sema::{BitRange, FloatKind, Length, Repr, Signature, TypeId, Types};
use kc_syntax::Interner;

/// The most bytes that a kernel takes in one parameter.
pub(crate) const MAX_KERNEL_PARAMETER_BYTES: u64 = 4096;

/// The type of a value; for an aggregate, of its address.
pub(crate) fn value_type(repr: Repr) -> Type {
    match repr {
        Repr::Void => Type::VOID,
        Repr::Bool => Type::BOOL,
        Repr::Int(kind) => Type::int(kind.bits()).expect("C's integers are the IR's"),
        Repr::Float(FloatKind::Half) => Type::F16,
        Repr::Float(FloatKind::Float) => Type::F32,
        Repr::Float(FloatKind::Double | FloatKind::LongDouble) => Type::F64,
        Repr::Pointer | Repr::Aggregate => Type::PTR,
    }
}

/// The type in memory, as a parameter and as a result.
pub(crate) fn stored_type(repr: Repr) -> Type {
    if repr == Repr::Bool { Type::I8 } else { value_type(repr) }
}

pub(crate) fn is_signed(repr: Repr) -> bool {
    matches!(repr, Repr::Int(kind) if kind.is_signed())
}

/// Where the units that hold a bit-field start.
pub(crate) fn unit_offsets(unit: Type, bits: BitRange) -> impl DoubleEndedIterator<Item = u64> {
    let size = u64::from(unit.bytes());
    (0..bits.bytes().div_ceil(size)).map(move |index| index * size)
}

/// Whether calls differ from the platform's, so that the function must not be linked with another compiler's code.
pub(crate) fn passes_aggregates(types: &Types, signature: &Signature) -> bool {
    signature.parameters.iter().chain([&signature.result]).any(|&ty| types.repr(ty) == Repr::Aggregate)
}

/// The parameters and results of a function that is no kernel.
pub(crate) fn call_types(types: &Types, signature: &Signature) -> (Vec<Type>, Vec<Type>) {
    let result = types.repr(signature.result);
    let hidden = (result == Repr::Aggregate).then_some(Type::PTR);
    let params = hidden.into_iter().chain(signature.parameters.iter().map(|&ty| stored_type(types.repr(ty))));
    let returns = (!matches!(result, Repr::Void | Repr::Aggregate)).then(|| stored_type(result));
    (params.collect(), returns.into_iter().collect())
}

/// A scalar inside a kernel's parameter.
pub(crate) struct Leaf {
    /// What follows the parameter's name, such as `.size[2]`.
    pub path: String,
    pub ty: TypeId,
    pub offset: u64,
}

/// The scalars that make up a type, in order. Of a union they are those of its largest member.
pub(crate) fn leaves(types: &Types, names: &Interner, ty: TypeId) -> Vec<Leaf> {
    let mut leaves: Vec<Leaf> = Vec::new();
    let mut pending = vec![Leaf { path: String::new(), ty, offset: 0 }];
    while let Some(Leaf { path, ty, offset }) = pending.pop() {
        match types[ty] {
            _ if types.size(ty).is_none_or(|size| size == 0 || size > MAX_KERNEL_PARAMETER_BYTES) => {}
            kc_sema::Type::Array(element, Length::Fixed(length)) => {
                let stride = types.size(element).unwrap_or(0);
                let leaf =
                    |at| Leaf { path: format!("{path}[{at}]"), ty: element, offset: offset + at * stride };
                pending.extend((0..length).rev().map(leaf));
            }
            kc_sema::Type::Record(record) => {
                let record = &types[record];
                let largest = record.fields.iter().rev().max_by_key(|field| types.size(field.ty));
                let fields = if record.is_union {
                    largest.map_or(&[][..], std::slice::from_ref)
                } else {
                    &record.fields
                };
                for field in fields.iter().rev() {
                    let path = field.name.map_or(path.clone(), |name| format!("{path}.{}", names.text(name)));
                    let offset = offset + field.offset;
                    let Some((unit, bits)) = field.bits else {
                        pending.push(Leaf { path, ty: field.ty, offset });
                        continue;
                    };
                    pending.extend(unit_offsets(value_type(Repr::Int(unit)), bits).rev().map(|byte| Leaf {
                        path: if byte == 0 { path.clone() } else { format!("{path}[{byte}]") },
                        ty: unit.ty(),
                        offset: offset + byte,
                    }));
                }
            }
            // Bit-fields share their unit.
            _ if leaves.last().is_some_and(|last| (last.offset, last.ty) == (offset, ty)) => {}
            _ => leaves.push(Leaf { path, ty, offset }),
        }
    }
    leaves
}
