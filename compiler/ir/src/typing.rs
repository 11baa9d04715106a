//! The types that an instruction's parts imply for each other.
//!
//! The verifier demands these types, and the text form leaves them unwritten.

use std::iter::repeat_n;

use kc_interface::host::Parameter;
use smallvec::{SmallVec, smallvec};

use crate::{EntityRef, FuncId, Module, Nest, NestId, Opcode, Rule, Scalar, Type};

/// An instruction, as far as types go.
pub(crate) struct Shape<'a> {
    pub module: &'a Module,
    /// What the function around it returns.
    pub returns: &'a [Type],
    pub op: Opcode,
    pub imm: u32,
    /// The type of each operand, where that is known.
    pub operands: &'a [Option<Type>],
}

/// The operands that an instruction needs.
pub(crate) struct Expected {
    /// `None` for one whose type is open.
    pub types: SmallVec<[Option<Type>; 4]>,
    /// Whether more may follow.
    pub variadic: bool,
}

impl Expected {
    pub fn get(&self, index: usize) -> Option<Type> {
        *self.types.get(index)?
    }
}

impl Shape<'_> {
    fn first_known(&self, from: usize) -> Option<Type> {
        self.operands.iter().skip(from).find_map(|&ty| ty)
    }

    fn operand(&self, index: usize) -> Option<Type> {
        *self.operands.get(index)?
    }

    /// The result's type, if the operands fix it.
    pub fn result(&self) -> Option<Type> {
        use Opcode::*;
        let lanes = |skipped: usize| self.operands.len().saturating_sub(skipped).min(255) as u8;
        match (self.op.rule(), self.op) {
            (Rule::Int(_) | Rule::Bits(_) | Rule::Float(_), _) => self.first_known(0),
            (Rule::IntCompare | Rule::FloatCompare, _) => {
                Some(self.first_known(0)?.with_scalar(Scalar::Bool))
            }
            (Rule::Fixed(_, result), _) => Some(Type::of(result)),
            (_, Select | Atomic | CompareExchange) => self.first_known(1),
            (_, Vector) => Some(self.first_known(0)?.with_lanes(lanes(0))),
            (_, Extract) => Some(self.operand(0)?.lane()),
            (_, Insert | SubgroupShuffle) => self.operand(0),
            (_, WarpShuffle) => self.operand(1),
            (_, Swizzle) => Some(self.operand(0)?.with_lanes(lanes(2))),
            (_, AnyLane) => Some(Type::BOOL),
            (_, Store | Launch | Print | Switch | Return) => Some(Type::VOID),
            (_, Call) => {
                let callee = self.module.functions.get(FuncId::new(self.imm as usize))?;
                Some(callee.returns.first().copied().unwrap_or(Type::VOID))
            }
            _ => None,
        }
    }

    /// The operands that go with a result of this type.
    pub fn expected(&self, result: Type) -> Expected {
        use Opcode::*;
        let [ty, lane, ptr, int] = [result, result.lane(), Type::PTR, Type::I32].map(Some);
        let mut variadic = false;
        let types = match (self.op.rule(), self.op) {
            (Rule::Int(count) | Rule::Bits(count) | Rule::Float(count), _) => smallvec![ty; count.into()],
            (Rule::IntCompare | Rule::FloatCompare, _) => smallvec![self.first_known(0); 2],
            (Rule::Fixed(types, _), _) => types.iter().map(|&scalar| Some(Type::of(scalar))).collect(),
            (_, Select) => {
                let lanes = if self.operand(0).is_some_and(Type::is_vector) { result.lanes } else { 1 };
                smallvec![Some(Type::BOOL.with_lanes(lanes)), ty, ty]
            }
            (_, Splat) => smallvec![lane],
            (_, Vector) => smallvec![lane; result.lanes.into()],
            (_, Insert) => smallvec![ty, lane],
            (_, Swizzle) => repeat_n(None, 2).chain(repeat_n(int, result.lanes.into())).collect(),
            (_, Load) => smallvec![ptr],
            (_, Store) => smallvec![ptr, None],
            (_, Atomic) => smallvec![ptr, ty],
            (_, CompareExchange) => smallvec![ptr, ty, ty],
            (_, WarpShuffle) => smallvec![int, ty, int],
            (_, SubgroupShuffle) => smallvec![ty, int],
            (_, Switch) => smallvec![self.first_known(0); self.operands.len().max(1)],
            (_, Return) => self.returns.iter().copied().map(Some).collect(),
            (_, Call) => {
                let callee = self.module.functions.get(FuncId::new(self.imm as usize));
                variadic = callee.is_none_or(|callee| callee.variadic);
                callee.iter().flat_map(|callee| &callee.params).copied().map(Some).collect()
            }
            (_, Launch) => {
                let nest = self.module.nests.get(NestId::new(self.imm as usize));
                nest.map(|nest| launch_operands(self.module, nest)).unwrap_or_default()
            }
            (_, CallIndirect | Print) => {
                variadic = true;
                smallvec![ptr; usize::from(self.op == CallIndirect)]
            }
            _ => smallvec![None],
        };
        Expected { types, variadic }
    }
}

/// The operands that [`Nest`] lists.
fn launch_operands(module: &Module, nest: &Nest) -> SmallVec<[Option<Type>; 4]> {
    let body = module.functions.get(nest.body).map_or(&[][..], |body| &body.params);
    let first = usize::from(nest.axes) + nest.accumulators.len();
    let mut types: SmallVec<_> = repeat_n(Some(Type::I64), 4).chain([Some(Type::PTR)]).collect();
    for (index, parameter) in nest.parameters.iter().enumerate() {
        types.push(body.get(first + index).copied());
        if matches!(parameter, Parameter::Pointer(_)) {
            types.extend(repeat_n(Some(Type::I64), 4));
        }
    }
    types
}
