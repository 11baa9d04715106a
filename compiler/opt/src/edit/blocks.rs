//! Splitting, joining and removing blocks, edges and parameters.

use kc_ir::{Block, Builder, Edge, Function, Opcode, Value};

use crate::analysis::flow::{EdgeRef, Flow};

/// Takes the blocks that the entry does not reach out of the layout, and says whether there were any.
pub fn remove_unreachable(func: &mut Function) -> bool {
    prune(func, &Flow::default())
}

/// Brings a function from outside into the state that passes expect: no unreachable block and no
/// pending replacement.
pub(crate) fn normalize(func: &mut Function) -> Flow {
    let flow = Flow::default();
    prune(func, &flow);
    func.apply_replacements();
    flow
}

/// [`remove_unreachable`], which leaves `flow` valid.
pub(crate) fn prune(func: &mut Function, flow: &Flow) -> bool {
    let cfg = flow.cfg(func);
    let before = func.layout.len();
    func.layout.retain(|&block| cfg.is_reachable(block));
    for &block in &func.layout {
        func.blocks[block].merge.take_if(|merge| !cfg.is_reachable(*merge));
    }
    func.layout.len() < before
}

/// Moves a block's instructions from index `at` on to a new block, which it gives. The old block is
/// left without a terminator.
pub fn split_block(func: &mut Function, block: Block, at: usize) -> Block {
    let tail = func.add_block();
    func.blocks[tail].insts = func.blocks[block].insts.split_off(at);
    move_branch_hint(func, block, tail);
    tail
}

/// Lets a merge hint follow its branch to another block. A loop's hint stays with the header.
pub(crate) fn move_branch_hint(func: &mut Function, from: Block, to: Block) {
    if func.blocks[from].source_loop.is_none() {
        func.blocks[to].merge = func.blocks[from].merge.take();
    }
}

/// Puts a new block, which holds only a jump, on the edge with this index out of `block`.
pub fn split_edge(func: &mut Function, block: Block, edge: usize) -> Block {
    let middle = func.add_block();
    let old = std::mem::replace(&mut func.out_edges_mut(block)[edge], middle.into());
    Builder::at(func, middle).jump(old.target, &old.args);
    middle
}

/// Leads edges that share a target through one new block.
pub(crate) fn gather_edges(func: &mut Function, edges: &[EdgeRef]) -> Block {
    let (first, index) = edges[0];
    if edges.len() == 1 {
        return split_edge(func, first, index as usize);
    }
    let (target, middle) = (func.out_edges(first)[index as usize].target, func.add_block());
    let mut args = func.blocks[target].params.clone();
    for arg in &mut args {
        let param = func.add_param(middle, func.ty(*arg));
        if let Some(name) = func.name_of(*arg).cloned() {
            func.set_name(param, name);
        }
        *arg = param;
    }
    Builder::at(func, middle).jump(target, &args);
    for &(from, index) in edges {
        func.out_edges_mut(from)[index as usize].target = middle;
    }
    middle
}

/// Replaces a block's terminator by a jump along `edge`.
pub(crate) fn set_jump(func: &mut Function, block: Block, edge: Edge) {
    let old = func.blocks[block].insts.pop().expect("the block is terminated");
    let jump = func.make_branch(Opcode::Jump, &[], [edge]);
    func.spans[jump] = func.spans[old];
    let data = &mut func.blocks[block];
    data.insts.push(jump);
    data.merge.take_if(|_| data.source_loop.is_none());
}

/// Replaces a block's terminator by a jump along the edge with this index.
pub(crate) fn take_edge(func: &mut Function, block: Block, index: usize) {
    set_jump(func, block, func.out_edges(block)[index].clone());
}

/// Removes the parameters that `keep` refuses, but not the entry's, and what edges pass to them.
pub(crate) fn retain_params(func: &mut Function, keep: impl Fn(&Function, Value) -> bool) {
    for position in 0..func.layout.len() {
        let block = func.layout[position];
        for index in 0..func.out_edges(block).len() {
            let edge = &func.out_edges(block)[index];
            let params = &func.blocks[edge.target].params;
            if !params.iter().all(|&param| keep(func, param)) {
                let pairs = params.iter().zip(&edge.args);
                let kept = pairs.filter(|(param, _)| keep(func, **param)).map(|(_, &arg)| arg).collect();
                func.out_edges_mut(block)[index].args = kept;
            }
        }
    }
    for position in 1..func.layout.len() {
        let block = func.layout[position];
        let mut params = std::mem::take(&mut func.blocks[block].params);
        params.retain(|param| keep(func, *param));
        func.blocks[block].params = params;
    }
}
