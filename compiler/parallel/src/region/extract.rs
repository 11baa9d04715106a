//! Copies loops out of their host function, with the arithmetic that their invariants come from.

use std::cell::OnceCell;

use kc_ir::{Block, Builder, Copier, Edge, Function, Loop, Opcode, Type, Value, ValueDef};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Flow, Region};
use crate::obstacle::Obstacle;

/// How many steps of integer arithmetic before the loops are looked at.
const NUMBER_DEPTH: u32 = 12;
/// The same for pointers, which must be followed all the way to their objects.
const POINTER_DEPTH: u32 = 100;
/// How many of the loops around a region give it context.
const CONTEXT_DEPTH: usize = 4;

impl Region {
    /// Copies `roots`, which follow each other in `host` with nothing but pure code between them.
    /// What is read from the `unstable` addresses of an earlier copy is not taken to be invariant.
    pub fn new(host: &Function, flow: &Flow, roots: &[Loop], unstable: &[Value]) -> Result<Region, Obstacle> {
        let mut func = Function::new(host.name.clone(), Vec::new(), Vec::new());
        let entry = func.add_block();
        let mut importer =
            Importer { host, func, entry, copier: Copier::new(host), origins: FxHashMap::default() };
        let mut before = entry;
        for &root in roots {
            before = importer.copy_loop(flow, root, before)?;
        }
        Builder::at(&mut importer.func, before).ret(&[]);
        let context = importer.context(flow, roots[0])?;
        let Importer { func, origins, copier, .. } = importer;
        let flow = Flow::new(&func);
        let mut region = Region {
            roots: flow.loops.outermost().collect(),
            blocks: func.inst_blocks(),
            func,
            flow,
            origins,
            copies: copier.blocks,
            hoisted: Vec::new(),
            context,
            speculated: Vec::new(),
            users: OnceCell::new(),
        };
        region.hoist(unstable);
        region.ungate();
        region.carry_scores();
        Ok(region)
    }
}

struct Importer<'h> {
    host: &'h Function,
    func: Function,
    entry: Block,
    copier: Copier<'h>,
    origins: FxHashMap<Value, Value>,
}

impl Importer<'_> {
    /// Copies a loop to follow the block `before`, and gives the block that all its exits lead to.
    fn copy_loop(&mut self, flow: &Flow, root: Loop, before: Block) -> Result<Block, Obstacle> {
        let (host, blocks) = (self.host, flow.loops.blocks(root));
        let insts = || blocks.iter().flat_map(|&block| &host.blocks[block].insts).copied();
        let params = blocks.iter().flat_map(|&block| &host.blocks[block].params).copied();
        let inside: FxHashSet<Value> = insts().filter_map(|inst| host.result(inst)).chain(params).collect();
        for value in insts().flat_map(|inst| host.uses(inst)).filter(|value| !inside.contains(value)) {
            self.import(value, 0)?;
        }
        let first = host.out_edges(flow.preheader(root))[0].args.iter().map(|&value| self.import(value, 0));
        let first = first.collect::<Result<Vec<_>, _>>()?;
        let after = self.func.add_block();
        self.copier.blocks.extend(flow.exits(host, root).map(|(_, edge)| (edge.target, after)));
        self.copier.region(&mut self.func, blocks);
        for (from, _) in flow.exits(host, root) {
            let edges = self.func.out_edges_mut(self.copier.blocks[&from]).iter_mut();
            edges.filter(|edge| edge.target == after).for_each(|edge| *edge = Edge::from(after));
        }
        Builder::at(&mut self.func, before).jump(self.copier.blocks[&blocks[0]], &first);
        Ok(after)
    }

    /// Makes a value from outside the loops available in the prelude.
    fn import(&mut self, value: Value, depth: u32) -> Result<Value, Obstacle> {
        if let Some(&copy) = self.copier.values.get(&value) {
            return Ok(copy);
        }
        let (host, ty) = (self.host, self.host.ty(value));
        let copy = match host.def(value) {
            _ if ty.is_vector() || depth > POINTER_DEPTH => return Err(Obstacle::TooLarge),
            ValueDef::Result(inst) if is_transparent(host.insts[inst].op, ty, depth) => {
                for &arg in host.args(inst) {
                    self.import(arg, depth + 1)?;
                }
                self.copier.inst(&mut Builder::at(&mut self.func, self.entry), inst);
                self.copier.values[&value]
            }
            ValueDef::Result(_) | ValueDef::Param(_) => {
                let param = self.func.add_param(self.entry, ty);
                self.func.params.push(ty);
                if let Some(name) = host.name_of(value) {
                    self.func.set_name(param, name.clone());
                }
                self.copier.values.insert(value, param);
                param
            }
            _ => self.copier.value(&mut self.func, value),
        };
        self.origins.insert(copy, value);
        Ok(copy)
    }

    /// The tests of the loops around `root`, and the fact that their counters have not gone backwards.
    fn context(&mut self, flow: &Flow, root: Loop) -> Result<Vec<(Value, bool)>, Obstacle> {
        let (host, mut context) = (self.host, Vec::new());
        for outer in flow.loops.ancestors(root).skip(1).take(CONTEXT_DEPTH) {
            let header = flow.loops[outer].header;
            let Some(&[first, second]) = flow.cfg.predecessors(header).first_chunk() else { continue };
            let [first, next] = [first, second].map(|(from, edge)| &host.out_edges(from)[edge as usize].args);
            let mut matters = false;
            for ((&param, &first), &next) in host.blocks[header].params.iter().zip(first).zip(next) {
                if let Some(&counter) = self.copier.values.get(&param)
                    && let Some((Opcode::Add, &[stepped, step])) = host.operation(next)
                    && let Some(step) = host.as_signed(step).filter(|_| stepped == param)
                {
                    let first = self.import(first, 0)?;
                    let rising = if step > 0 { [first, counter] } else { [counter, first] };
                    context.push((Builder::at(&mut self.func, self.entry).op(Opcode::SLe, &rising), true));
                    matters = true;
                }
            }
            if let Some(test) = host.terminator(header).filter(|&test| host.insts[test].op == Opcode::Branch)
            {
                let stays = [0, 1].map(|edge| flow.loops.contains(outer, host.edges(test)[edge].target));
                if matters && stays[0] != stays[1] {
                    context.push((self.import(host.args(test)[0], 0)?, stays[0]));
                }
            }
        }
        Ok(context)
    }
}

/// Whether the analysis gains by seeing the operands of an operation before the loops.
fn is_transparent(op: Opcode, ty: Type, depth: u32) -> bool {
    use Opcode::*;
    match op {
        PtrAdd => true,
        Select => ty == Type::PTR,
        Add | Sub | Mul | Shl | AShr | LShr | SDiv | UDiv | SRem | URem | SMin | SMax | And | Or | Not
        | SExt | ZExt | Narrow | PtrToInt | Eq | Ne | SLt | SLe | ULt | ULe => depth < NUMBER_DEPTH,
        _ => false,
    }
}
