//! Makes host code's requests cost nothing while no device holds anything.
//!
//! Each run of requests first goes behind a test of `resident`. A function with many is then written twice:
//!
//! ```text
//! if resident: goto a'            a': if resident: acquire p
//! a: x = load p                       x' = load p
//!    call f                           call f
//! if resident: goto b'            b': if resident: acquire x'
//! b: store x                          store x'
//! ```

use kc_ir::{
    Block, Builder, Cfg, Copier, Dominators, Flags, Function, Inst, Loop, Loops, Opcode, SecondaryMap, Value,
};
use kc_opt::{repair_ssa_of_copies, split_block};

/// Outside loops, fewer tests than this do not repay a second version.
const MANY_TESTS: usize = 3;
/// A function with more instructions is not written twice.
const MAX_DOUBLED: usize = 30_000;

fn is_request(func: &Function, inst: Inst) -> bool {
    matches!(func.insts[inst].op, Opcode::Acquire | Opcode::Synchronize | Opcode::Leave | Opcode::Wait)
}

/// Gives the blocks that end in the new tests.
pub(super) fn guard(func: &mut Function) -> Vec<Block> {
    let mut tests = Vec::new();
    for block in func.layout.clone() {
        let insts = std::mem::take(&mut func.blocks[block].insts);
        let mut to = Builder::at(func, block);
        // Requests wait here while only arithmetic lies between them.
        let mut requests = Vec::new();
        for inst in insts {
            if is_request(to.func, inst) {
                requests.push(inst);
                continue;
            }
            if !to.func.insts[inst].op.is_pure() && !requests.is_empty() {
                tests.push(to.block);
                make_if_resident(&mut to, requests.drain(..));
            }
            to.push(inst);
        }
    }
    tests
}

fn make_if_resident(to: &mut Builder<'_>, requests: impl Iterator<Item = Inst>) {
    let (needed, done, is_resident) = (to.add_block(&[]), to.add_block(&[]), to.op(Opcode::Resident, &[]));
    to.branch(is_resident, needed, done);
    to.block = needed;
    for request in requests {
        // With an address of its own, the request leaves the access free to absorb the addition.
        if let Some(&address) = to.func.args(request).first()
            && let Some((Opcode::PtrAdd, &[base, offset])) = to.func.operation(address)
        {
            to.func.args_mut(request)[0] = to.op(Opcode::PtrAdd, &[base, offset]);
        }
        to.push(request);
    }
    to.jump(done, &[]);
    to.block = done;
}

/// Adds a version without the `tests`, if they would be felt. It runs until something becomes resident.
pub(super) fn add_bare_version(func: &mut Function, tests: &[Block]) {
    if tests.is_empty() || func.all_insts().count() > MAX_DOUBLED || !are_felt(func, tests) {
        return;
    }
    let (crossings, tests) = split_at_crossings(func, tests);
    let (original, cfg) = (func.clone(), Cfg::new(func));
    let homes = original.inst_blocks();
    let mut copier = Copier::new(&original);
    // Whatever is not defined in the copied blocks stands for itself.
    copier.values.extend(original.all_insts().flat_map(|(_, inst)| original.uses(inst)).map(|it| (it, it)));
    copier.region(func, &cfg.order()[1..]);

    for block in tests {
        let done = func.out_edges(block)[1].target;
        replace_ending(func, block, 2).jump(done, &[]);
    }
    for block in crossings.into_iter().filter(|&block| cfg.is_reachable(block)) {
        let next = func.out_edges(block)[0].target;
        let mut to = replace_ending(func, block, 1);
        let is_resident = to.op(Opcode::Resident, &[]);
        to.branch(is_resident, copier.blocks[&next], next);
    }
    let mut sources = SecondaryMap::<Value, Option<Value>>::new();
    copier.values.iter().filter(|(old, new)| old != new).for_each(|(&old, &new)| sources[new] = Some(old));
    repair_ssa_of_copies(func, |copy| {
        let source = sources[copy]?;
        match original.def(source) {
            kc_ir::ValueDef::Param(block) => Some((block, source)),
            _ => Some((homes[original.def_inst(source)?]?, source)),
        }
    });
}

/// Beside a launch they are not.
fn are_felt(func: &Function, tests: &[Block]) -> bool {
    let cfg = Cfg::new(func);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let launches =
        |&block: &Block| func.blocks[block].insts.iter().any(|&it| func.insts[it].op == Opcode::Launch);
    let mut tested: Vec<Loop> = tests.iter().filter_map(|&block| loops.innermost(block)).collect();
    tested.sort_unstable();
    tested.dedup();
    tested.into_iter().any(|id| !loops.blocks(id).iter().any(launches))
        || (tests.len() >= MANY_TESTS && !func.layout.iter().any(launches))
}

/// Ends a block with a plain jump at the entry, and wherever data may have gone to a device: by this thread's
/// doing, or by that of another which it has just heard from. Gives those blocks, and where the tests now are.
fn split_at_crossings(func: &mut Function, tests: &[Block]) -> (Vec<Block>, Vec<Block>) {
    use Opcode::*;
    let (mut crossings, mut endings) = (Vec::new(), SecondaryMap::<Block, Option<Block>>::new());
    for block in func.layout.clone() {
        let crosses =
            |at: &usize| match at.checked_sub(1).map(|before| func.insts[func.blocks[block].insts[before]]) {
                None => block == func.entry(),
                Some(data) => {
                    matches!(data.op, Call | CallIndirect | Launch | Atomic | CompareExchange | Fence)
                        || (data.op == Load && data.flags.contains(Flags::VOLATILE))
                }
            };
        let places: Vec<usize> = (0..func.blocks[block].insts.len()).filter(crosses).collect();
        // From the last, so that each instruction moves once.
        for (count, &at) in places.iter().enumerate().rev() {
            let rest = split_block(func, block, at);
            Builder::at(func, block).jump(rest, &[]);
            if count + 1 == places.len() {
                endings[block] = Some(rest);
            } else {
                crossings.push(rest);
            }
        }
        crossings.extend((!places.is_empty()).then_some(block));
    }
    (crossings, tests.iter().map(|&block| endings[block].unwrap_or(block)).collect())
}

/// Removes a block's last instructions, to build others in their place.
fn replace_ending(func: &mut Function, block: Block, count: usize) -> Builder<'_> {
    let insts = &mut func.blocks[block].insts;
    insts.truncate(insts.len() - count);
    Builder::at(func, block)
}
