//! Which memory a kernel may touch, for a runtime that must have it at hand.

use kc_interface::host::{Parameter, PointerUse};
use kc_ir::{Cfg, EntitySet, Function, GlobalId, Module, Opcode, Space, Type, Value, ValueDef};

/// The memory that a kernel may touch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemoryUse {
    /// Its parameters. Any byte of a pointer's object may be read, and written if it `writes_anywhere`.
    pub parameters: Vec<Parameter>,
    /// The globals that it names, other than shared ones, each with whether it may be written.
    pub globals: Vec<(GlobalId, bool)>,
    /// Whether it uses a pointer that it has loaded or made from a number.
    pub follows_pointers: bool,
}

/// Finds the memory that a kernel without calls may touch.
pub fn memory_use(kernel: &Function, module: &Module) -> MemoryUse {
    let (mut read, mut written, mut globals) = (Vec::new(), Vec::new(), EntitySet::<GlobalId>::new());
    for (_, inst) in kernel.all_insts() {
        let args = kernel.args(inst);
        match kernel.insts[inst].op {
            Opcode::Load => read.push(args[0]),
            Opcode::Store | Opcode::Atomic | Opcode::CompareExchange | Opcode::Fill => written.push(args[0]),
            Opcode::Copy => {
                written.push(args[0]);
                read.push(args[1]);
            }
            _ => {}
        }
        for used in kernel.uses(inst) {
            if let ValueDef::Global(id) = kernel.def(used) {
                globals.insert(id);
            }
        }
    }
    let cfg = Cfg::new(kernel);
    let [read, written] = [read, written].map(|addresses| Sources::of(kernel, &cfg, addresses));
    let parameter = |&param: &Value| {
        let writes_anywhere = written.unknown || written.pointers.contains(param);
        let usage = PointerUse { reads_anywhere: true, writes_anywhere, ..PointerUse::default() };
        if kernel.ty(param) == Type::PTR { Parameter::Pointer(usage) } else { Parameter::Scalar }
    };
    let global = |id: GlobalId| match module.globals[id].space {
        Space::Mutable => Some((id, written.unknown || written.globals.contains(id))),
        Space::Constant => Some((id, false)),
        Space::Shared | Space::DynamicShared => None,
    };
    MemoryUse {
        parameters: kernel.param_values().iter().map(parameter).collect(),
        globals: globals.iter().filter_map(global).collect(),
        follows_pointers: read.unknown || written.unknown,
    }
}

/// All that some addresses may be derived from.
#[derive(Default)]
struct Sources {
    pointers: EntitySet<Value>,
    globals: EntitySet<GlobalId>,
    /// Whether one may come from memory or a number, and so from anything.
    unknown: bool,
}

impl Sources {
    fn of(func: &Function, cfg: &Cfg, mut pending: Vec<Value>) -> Sources {
        let mut sources = Sources::default();
        while let Some(pointer) = pending.pop() {
            match (sources.pointers.insert(pointer), func.def(pointer), func.operation(pointer)) {
                (false, ..) => {}
                (_, _, Some((Opcode::PtrAdd, args))) => pending.push(args[0]),
                (_, _, Some((Opcode::Select, args))) => pending.extend(&args[1..]),
                (_, _, Some(_)) => sources.unknown = true,
                (_, ValueDef::Global(id), _) => _ = sources.globals.insert(id),
                (_, ValueDef::Param(block), _) => {
                    let index = func.blocks[block].params.iter().position(|&param| param == pointer);
                    let passed =
                        |&(from, edge): &(_, u32)| Some(func.out_edges(from)[edge as usize].args[index?]);
                    pending.extend(cfg.predecessors(block).iter().filter_map(passed));
                }
                _ => {}
            }
        }
        sources
    }
}
