//! Unrolls the short loops that hide a few accumulators in an array.
//!
//! ```text
//! for i < n:                              for i < n:
//!     for c < 3:                  =>          sum[0] += x[i][0]; sum[1] += x[i][1]; sum[2] += x[i][2]
//!         sum[c] += x[i][c]
//! ```
//!
//! Each element then has a fixed address, and is reduced in registers like a variable.

use kc_ir::{Block, Function, Inst, Loop, Module, Opcode, SecondaryMap, SourceLoopId, Value, ValueDef};

use crate::region::Flow;

/// The most elements that one update may reach.
const MAX_ELEMENTS: i64 = 9;
/// The most operations that make up an address.
const MAX_STEPS: u32 = 24;

/// Says whether it has changed the function.
pub fn unroll_accumulations(func: &mut Function, module: &Module, flow: &Flow) -> bool {
    let is_short =
        |(id, data): (Loop, &kc_ir::LoopData)| data.parent.is_some() && bound(func, flow, id).is_some();
    if !flow.loops.loops.iter().any(is_short) {
        return false;
    }
    let (search, mut chosen) = (Search { func, flow, homes: func.inst_blocks() }, Vec::new());
    for root in flow.loops.outermost() {
        let (blocks, mut loaded) = (flow.loops.blocks(root), kc_ir::EntitySet::<Value>::new());
        for &inst in blocks.iter().flat_map(|&block| &func.blocks[block].insts) {
            match (func.insts[inst].op, func.args(inst)) {
                (Opcode::Load, &[address]) => _ = loaded.insert(address),
                (Opcode::Store, &[address, _]) if loaded.contains(address) => {
                    chosen.extend(search.indexing_loops(root, address).into_iter().flatten());
                }
                _ => {}
            }
        }
    }
    if !chosen.is_empty() {
        kc_opt::unroll_loops(func, module, &chosen, kc_opt::Options::default());
    }
    !chosen.is_empty()
}

/// The small constant that a loop's test compares with.
fn bound(func: &Function, flow: &Flow, id: Loop) -> Option<i64> {
    let &test = func.args(func.terminator(flow.loops[id].header)?).first()?;
    func.as_signed(*func.operation(test)?.1.get(1)?).filter(|bound| (1..=MAX_ELEMENTS).contains(bound))
}

struct Search<'a> {
    func: &'a Function,
    flow: &'a Flow,
    homes: SecondaryMap<Inst, Option<Block>>,
}

impl Search<'_> {
    /// The short loops inside `root` whose counters make up an address, if nothing else in it varies.
    fn indexing_loops(&self, root: Loop, address: Value) -> Option<Vec<SourceLoopId>> {
        let (func, flow) = (self.func, self.flow);
        let (mut pending, mut loops, mut elements) = (vec![address], Vec::new(), 1);
        for _ in 0..MAX_STEPS {
            let Some(value) = pending.pop() else { return Some(loops) };
            match func.def(value) {
                ValueDef::Result(inst) if flow.loops.contains(root, self.homes[inst]?) => {
                    pending.extend(func.insts[inst].op.is_pure().then(|| func.args(inst))?);
                }
                ValueDef::Param(block) if flow.loops.contains(root, block) => {
                    let id = flow.headed_by(block).filter(|&id| id != root)?;
                    elements *= bound(func, flow, id)?;
                    loops.push(func.blocks[block].source_loop.filter(|_| elements <= MAX_ELEMENTS)?);
                }
                _ => {}
            }
        }
        None
    }
}
