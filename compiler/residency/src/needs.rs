//! What must be on the host before one instruction runs.

use kc_ir::{FuncId, Function, Inst, Module, Opcode, Type, Value};
use smallvec::{SmallVec, smallvec};

use crate::Scope;
use crate::calls::{Calls, Foreign};
use crate::exposure::Exposure;

/// The size of the `va_list` that `va_start` fills.
const VA_LIST_BYTES: u32 = 24;

/// What is known of the module around one function.
pub(crate) struct Context<'a> {
    pub id: FuncId,
    pub module: &'a Module,
    pub calls: &'a Calls,
    pub exposure: &'a Exposure,
}

#[derive(Clone, Copy)]
pub(crate) enum Need {
    Memory {
        address: Value,
        length: Length,
        writes: bool,
    },
    /// Queued work must have finished.
    Wait,
    /// And all memory must be on the host.
    Everything,
    /// The same, unless the code that this call or return leads to turns out to be kc's.
    Leave,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Length {
    Fixed(u32),
    Variable(Value),
    /// Any part of the object, on either side of the address.
    Object,
}

impl Context<'_> {
    pub fn needs(&self, func: &Function, inst: Inst) -> SmallVec<[Need; 2]> {
        // Machine code copies a struct at the call.
        let (data, args) = (&func.insts[inst], func.args(inst));
        let passed = self.module.structs_of(data).iter().map(|value| Need::Memory {
            address: args[value.position as usize + usize::from(data.op == Opcode::CallIndirect)],
            length: u32::try_from(value.size).map_or(Length::Object, Length::Fixed),
            writes: value.is_result,
        });
        passed.chain(self.own_needs(func, inst)).collect()
    }

    fn own_needs(&self, func: &Function, inst: Inst) -> SmallVec<[Need; 2]> {
        let (data, args) = (&func.insts[inst], func.args(inst));
        let memory = |index: usize, length, writes| Need::Memory { address: args[index], length, writes };
        let everything = if self.calls.scope == Scope::OneFile { Need::Leave } else { Need::Everything };
        match data.op {
            Opcode::Load => smallvec![memory(0, Length::Fixed(data.ty.bytes()), false)],
            Opcode::Store | Opcode::Atomic | Opcode::CompareExchange => {
                smallvec![memory(0, Length::Fixed(func.ty(args[1]).bytes()), true)]
            }
            Opcode::Copy => {
                smallvec![
                    memory(1, Length::Variable(args[2]), false),
                    memory(0, Length::Variable(args[2]), true)
                ]
            }
            Opcode::Fill => smallvec![memory(0, Length::Variable(args[2]), true)],
            Opcode::VaStart => smallvec![memory(0, Length::Fixed(VA_LIST_BYTES), true)],
            Opcode::CallIndirect => smallvec![everything],
            Opcode::Return if self.calls.must_return_home(self.id) => smallvec![everything],
            // The runtime is told of its messages.
            Opcode::Call
                if self.calls.scope == Scope::OneFile
                    && let Some(roles) = crate::mpi::roles(self.module, func, inst) =>
            {
                let pointers = (0..args.len()).filter(|&index| b"pqc".contains(&roles[index]));
                pointers.map(|index| memory(index, Length::Object, true)).collect()
            }
            Opcode::Call => match self.foreign(data.entity()) {
                None | Some(Foreign::Runtime) => SmallVec::new(),
                Some(Foreign::Unknown) => smallvec![everything],
                Some(Foreign::Library { writes, visible }) => {
                    let pointers = (0..args.len()).filter(|&index| func.ty(args[index]) == Type::PTR);
                    let objects = pointers.map(|index| memory(index, Length::Object, writes));
                    objects.chain(visible.then_some(Need::Wait)).collect()
                }
            },
            _ => SmallVec::new(),
        }
    }

    fn foreign(&self, callee: FuncId) -> Option<Foreign> {
        // The function that is being edited has only its declaration in the module.
        let defined = callee == self.id || self.module.functions[callee].is_defined();
        (!defined).then(|| Foreign::of(&self.module.functions[callee].name))
    }
}
