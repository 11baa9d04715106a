//! Straightens the regions in which lanes part ways: every block runs in turn, under a mask.
//!
//! ```text
//!     branch c, b1, b2          m1 = c; m2 = not c
//! b1: …; jump b3(x)             if any_lane m1 { b1 under m1 }
//! b2: …; jump b3(y)             if any_lane m2 { b2 under m2 }
//! b3(z):                        z = select m2, y, x
//! ```
//!
//! A loop goes round while any lane does, and carries what the lanes that have left took with them.
//! The function stays scalar: here, `any_lane` of one `bool` speaks of the lanes to come.

use kc_ir::{
    Block, Builder, Cfg, Dominators, Edge, Function, Inst, Loop, Loops, Opcode, SecondaryMap, Type, Value,
};

use super::regions::Region;
use crate::flow::{Values, types_of};

/// For a block that runs under a mask, the `any_lane` of that mask which guards it.
pub type Guards = SecondaryMap<Block, Option<Inst>>;

/// Up to this many harmless instructions cost less than a test that might skip them.
const CHEAPER_THAN_A_GUARD: usize = 16;

/// Straightens each region.
pub fn straighten(func: &mut Function, regions: &[Region]) -> Guards {
    if regions.is_empty() {
        return Guards::new();
    }
    let cfg = Cfg::new(&*func);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let b = Builder::at(func, regions[0].entry);
    let mut straightener =
        Straightener { b, loops: &loops, arrivals: SecondaryMap::new(), guards: Guards::new() };
    for region in regions {
        straightener.region(region);
    }
    let guards = straightener.guards;
    func.blocks.values_mut().for_each(|block| block.merge = None);
    func.apply_replacements();
    kc_opt::repair_ssa(func);
    guards
}

struct Straightener<'a> {
    b: Builder<'a>,
    loops: &'a Loops,
    /// For each block yet to run: the mask of the lanes that are bound for it, then their arguments.
    arrivals: SecondaryMap<Block, Values>,
    guards: Guards,
}

/// A loop whose header has been passed.
struct OpenLoop {
    id: Loop,
    top: Block,
    /// Its header, then the blocks that it leaves to.
    carried: Vec<Block>,
}

impl Straightener<'_> {
    fn region(&mut self, region: &Region) {
        self.b.block = region.entry;
        let (everyone, last) = (self.b.bool(true), self.take_terminator(region.entry));
        self.leave(last, everyone);
        let mut open = Vec::new();
        for &block in &region.blocks {
            if let Some(id) = self.loops.innermost(block).filter(|&id| self.loops[id].header == block) {
                open.push(self.open_loop(id));
            }
            self.block(block);
            while let Some(done) = open.pop_if(|open| self.loops.blocks(open.id).last() == Some(&block)) {
                self.close_loop(&done);
            }
        }
        let arrived = std::mem::take(&mut self.arrivals[region.exit]);
        self.b.jump(region.exit, &arrived[1..]);
    }

    fn take_terminator(&mut self, block: Block) -> Inst {
        self.b.func.blocks[block].insts.pop().expect("a block ends with a terminator")
    }

    fn block(&mut self, block: Block) {
        let arrived = std::mem::take(&mut self.arrivals[block]);
        let (mask, last) = (arrived[0], self.take_terminator(block));
        for (param, &arg) in
            std::mem::take(&mut self.b.func.blocks[block].params).into_iter().zip(&arrived[1..])
        {
            self.b.func.replace(param, arg);
        }
        let func = &*self.b.func;
        let harmless = |&inst: &Inst| func.insts[inst].op.is_pure() && !func.insts[inst].op.is_library_math();
        let insts = &func.blocks[block].insts;
        if insts.len() <= CHEAPER_THAN_A_GUARD && insts.iter().all(harmless) {
            self.b.jump(block, &[]);
            self.b.block = block;
        } else {
            let (any, after) = (self.any(mask), self.b.add_block(&[]));
            self.guards[block] = self.b.func.def_inst(any);
            self.b.branch(any, block, after);
            self.b.block = block;
            self.b.jump(after, &[]);
            self.b.block = after;
        }
        self.leave(last, mask);
    }

    fn any(&mut self, mask: Value) -> Value {
        self.b.value(Opcode::AnyLane, Type::BOOL, 0, &[mask])
    }

    /// Sends the lanes of `mask` along the edges of a terminator.
    fn leave(&mut self, terminator: Inst, mask: Value) {
        let (args, edges) = (self.b.func.args(terminator).to_vec(), self.b.func.edges(terminator).to_vec());
        let is_switch = self.b.func.insts[terminator].op == Opcode::Switch;
        let mut rest = mask;
        for (index, edge) in edges.iter().enumerate().skip(1) {
            let taken = if is_switch {
                self.b.op(Opcode::Eq, &[args[0], args[index]])
            } else {
                self.b.op(Opcode::Not, &args)
            };
            let lanes = self.b.op(Opcode::And, &[mask, taken]);
            self.arrive(edge, lanes);
            rest = self.b.op(Opcode::Xor, &[rest, lanes]);
        }
        self.arrive(&edges[0], rest);
    }

    fn arrive(&mut self, edge: &Edge, mask: Value) {
        let arrived = &mut self.arrivals[edge.target];
        let Some((lanes, values)) = arrived.split_first_mut() else {
            return arrived.extend([mask].into_iter().chain(edge.args.iter().copied()));
        };
        *lanes = self.b.op(Opcode::Or, &[*lanes, mask]);
        for (value, &arg) in values.iter_mut().zip(&edge.args) {
            *value = self.b.select(mask, arg, *value);
        }
    }

    fn open_loop(&mut self, id: Loop) -> OpenLoop {
        let mut carried = vec![self.loops[id].header];
        for edge in self.loops.blocks(id).iter().flat_map(|&block| self.b.func.out_edges(block)) {
            if !self.loops.contains(id, edge.target) && !carried.contains(&edge.target) {
                carried.push(edge.target);
            }
        }
        let top = self.b.add_block(&[]);
        let mut first = Vec::new();
        for &target in &carried {
            if self.arrivals[target].is_empty() {
                let types = types_of(self.b.func, &self.b.func.blocks[target].params);
                self.arrivals[target] =
                    [Type::BOOL].iter().chain(&types).map(|&ty| self.b.int(ty, 0)).collect();
            }
            for value in &mut self.arrivals[target] {
                first.push(*value);
                *value = self.b.func.add_param(top, self.b.func.ty(*value));
            }
        }
        self.b.jump(top, &first);
        self.b.block = top;
        OpenLoop { id, top, carried }
    }

    fn close_loop(&mut self, open: &OpenLoop) {
        let next: Vec<_> = open.carried.iter().flat_map(|&target| self.arrivals[target].clone()).collect();
        self.arrivals[open.carried[0]].clear();
        let (again, after) = (self.any(next[0]), self.b.add_block(&[]));
        self.b.branch(again, Edge::new(open.top, &next), after);
        self.b.block = after;
    }
}
