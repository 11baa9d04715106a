//! Finds the pointers that may reach the runtime: a launch, a question about an extent, or code and memory
//! that we cannot follow. An object that no such pointer leads to is the host's alone.

use kc_ir::{
    EntitySet, FuncId, Function, GlobalId, Inst, Linkage, Module, Opcode, Symbol, Type, Value, ValueDef,
};
use rustc_hash::FxHashSet;

use crate::calls::Foreign;
use crate::host_functions;

/// The operand of a `launch` that receives its results. The runtime writes them on the host.
const RESULTS_OPERAND: usize = 4;

type Pointer = (FuncId, Value);

pub(crate) struct Exposure {
    pointers: FxHashSet<Pointer>,
    globals: EntitySet<GlobalId>,
}

#[derive(Default)]
struct Uses {
    exposed: Vec<Pointer>,
    /// Pairs of which the first is derived from the second.
    flows: Vec<(Pointer, Pointer)>,
}

impl Exposure {
    pub fn new(module: &Module) -> Exposure {
        let mut uses = Uses::default();
        for (id, func) in host_functions(module) {
            func.all_insts().for_each(|(_, inst)| uses.note(module, id, func, inst));
        }
        let Uses { exposed: mut pending, mut flows } = uses;
        flows.sort_unstable();

        let mut exposure = Exposure { pointers: FxHashSet::default(), globals: EntitySet::new() };
        while let Some(pointer) = pending.pop() {
            if exposure.pointers.insert(pointer) {
                let from_here = &flows[flows.partition_point(|&(derived, _)| derived < pointer)..];
                pending.extend(from_here.iter().take_while(|flow| flow.0 == pointer).map(|flow| flow.1));
                if let ValueDef::Global(global) = module.functions[pointer.0].def(pointer.1) {
                    exposure.globals.insert(global);
                }
            }
        }
        for (id, global) in &module.globals {
            if global.linkage != Linkage::Internal {
                exposure.globals.insert(id);
            }
            for relocation in &global.relocations {
                if let Symbol::Global(target) = relocation.target {
                    exposure.globals.insert(target);
                }
            }
        }
        exposure
    }

    pub fn is_exposed(&self, id: FuncId, pointer: Value) -> bool {
        self.pointers.contains(&(id, pointer))
    }

    /// Whether the object that a root points into could be on a device.
    pub fn may_be_on_device(&self, id: FuncId, func: &Function, root: Value) -> bool {
        match func.def(root) {
            ValueDef::Global(global) => self.globals.contains(global),
            ValueDef::Slot(_) => self.is_exposed(id, root),
            ValueDef::Result(inst) if func.insts[inst].op == Opcode::StackAlloc => self.is_exposed(id, root),
            ValueDef::Const(_) | ValueDef::Undef | ValueDef::Function(_) => false,
            ValueDef::Result(_) | ValueDef::Param(_) | ValueDef::Alias(_) => true,
        }
    }
}

impl Uses {
    fn note(&mut self, module: &Module, id: FuncId, func: &Function, inst: Inst) {
        let data = &func.insts[inst];
        for (index, &pointer) in
            func.args(inst).iter().enumerate().filter(|(_, arg)| func.ty(**arg) == Type::PTR)
        {
            let from = (id, pointer);
            match (data.op, index) {
                (Opcode::PtrAdd | Opcode::Select, _) => {
                    self.flows.extend(func.result(inst).map(|to| ((id, to), from)))
                }
                (Opcode::Load | Opcode::Store | Opcode::Atomic | Opcode::CompareExchange, 0)
                | (Opcode::Copy | Opcode::Fill | Opcode::Fresh | Opcode::VaStart, _)
                | (Opcode::Eq | Opcode::Ne | Opcode::ULt | Opcode::ULe, _)
                | (Opcode::Launch, RESULTS_OPERAND) => {}
                (Opcode::Call, _) => {
                    let callee = &module.functions[data.entity::<FuncId>()];
                    if !callee.is_defined() {
                        // A library function that returns a pointer may return this one.
                        if data.ty == Type::PTR
                            || !matches!(Foreign::of(&callee.name), Foreign::Library { .. })
                        {
                            self.exposed.push(from);
                        }
                    } else if let Some(&param) = callee.param_values().get(index) {
                        self.flows.push(((data.entity(), param), from));
                    } else {
                        self.exposed.push(from);
                    }
                }
                _ => self.exposed.push(from),
            }
        }
        for edge in func.edges(inst) {
            let pairs = func.blocks[edge.target].params.iter().zip(&edge.args);
            let pointers = pairs.filter(|(param, _)| func.ty(**param) == Type::PTR);
            self.flows.extend(pointers.map(|(&param, &arg)| ((id, param), (id, arg))));
        }
    }
}
