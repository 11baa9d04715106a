//! How C's types are held in the IR, and how they cross a call.
//!
//! A struct is passed as its address, and the callee copies it. One that is returned goes to an address that is
//! passed first. In C, a [`ByValue`] tells machine code how the platform passes each.
//!
//! A kernel has no caller's memory to point into, so its structs are spread into their scalars.

use kc_ir::{ByValue, Type};
use kc_sema::{BitRange, FloatKind, Length, Repr, Signature, TypeId, Types};
use kc_syntax::Interner;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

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

/// How the System V x86-64 ABI would pass a value of this type, if it is a struct or a union.
pub(crate) fn by_value(types: &Types, ty: TypeId, position: u32, is_result: bool) -> Option<ByValue> {
    let size = types.size(ty).filter(|_| types.repr(ty) == Repr::Aggregate)?;
    let registers = (size <= 16).then(|| registers(types, ty)).flatten().unwrap_or_default();
    Some(ByValue { position, is_result, size, align: types.align(ty), registers })
}

/// A register for each 8 bytes of a small struct: a float's unless they hold anything else.
fn registers(types: &Types, ty: TypeId) -> Option<SmallVec<[Type; 2]>> {
    let (mut words, mut pending) = ([None; 2], vec![(ty, 0)]);
    let mut seen = FxHashSet::default();
    while let Some((ty, offset)) = pending.pop() {
        let size = types.size(ty).unwrap_or(0);
        match (&types[ty], types.repr(ty)) {
            _ if size == 0 || !seen.insert((ty, offset)) => {}
            (&kc_sema::Type::Array(element, _), _) => {
                let stride = types.size(element)? as usize;
                pending.extend((offset..offset + size).step_by(stride).map(|at| (element, at)));
            }
            (&kc_sema::Type::Record(record), _) => {
                for field in &types[record].fields {
                    match field.bits {
                        Some(_) => *words.get_mut((offset + field.offset) as usize / 8)? = Some(Type::I64),
                        None => pending.push((field.ty, offset + field.offset)),
                    }
                }
            }
            // A `long double`, or a number that is out of line, puts the whole struct in memory.
            _ if size > 8 || !offset.is_multiple_of(size) => return None,
            (_, Repr::Float(_)) => _ = words.get_mut(offset as usize / 8)?.get_or_insert(Type::F64),
            _ => *words.get_mut(offset as usize / 8)? = Some(Type::I64),
        }
    }
    Some(
        [words[0].unwrap_or(Type::I64)]
            .into_iter()
            .chain(words[1])
            .filter(|_| types.size(ty) != Some(0))
            .collect(),
    )
}

/// The structs of a call with this result and these arguments.
pub(crate) fn structs(
    types: &Types,
    result: TypeId,
    arguments: impl Iterator<Item = TypeId>,
) -> Vec<ByValue> {
    let first = u32::from(types.repr(result) == Repr::Aggregate);
    let passed = (first..).zip(arguments).filter_map(|(position, ty)| by_value(types, ty, position, false));
    by_value(types, result, 0, true).into_iter().chain(passed).collect()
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
