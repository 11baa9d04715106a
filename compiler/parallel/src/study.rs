//! Takes loops of a host function as far as an [`Analysis`], or to the obstacle that stops them.

use kc_ir::{Block, Function, Loop, Module, Opcode, Root, Roots, SecondaryMap, Slot, Type, Value, ValueDef};

use crate::dependence::{Analysis, Proof, Remedies};
use crate::model::Model;
use crate::obstacle::Obstacle;
use crate::region::{Flow, Region};
use crate::scalars::Scalars;

/// The most levels of loops in a region. It keeps the work linear, as each level is studied anew.
const MAX_HEIGHT: u32 = 12;
/// How often a region is copied again because memory that it took to be steady is not.
const MAX_ATTEMPTS: usize = 4;
/// The most bytes of slots that an iteration may declare; threads have small stacks.
const MAX_DECLARED: u64 = 512 << 10;

/// Where the host reads a slot.
#[derive(Clone, Copy, Default)]
enum Reads {
    #[default]
    Nowhere,
    /// In these blocks and those between them, in the order that keeps loops together.
    Between(Block, Block),
    Anywhere,
}

/// What is known of a host function before any of its loops is touched.
pub struct Survey {
    pub flow: Flow,
    heights: SecondaryMap<Loop, u32>,
    reads: SecondaryMap<Slot, Reads>,
}

/// How far a study came.
pub enum Finding<'s, 'r> {
    /// The loops count and carry nothing but reductions. Only their accesses remain to be judged.
    Ready(&'s mut Analysis<'r>),
    Stopped(Option<&'r Region>, Obstacle),
}

impl Survey {
    pub fn new(func: &Function) -> Survey {
        let (flow, mut heights) = (Flow::new(func), SecondaryMap::with_default(1));
        for (id, data) in &flow.loops.loops {
            if let Some(parent) = data.parent {
                heights[parent] = u32::max(heights[parent], heights[id] + 1);
            }
        }
        let reads = if func.slots.values().any(|slot| slot.size > 0) {
            slot_reads(func, &flow)
        } else {
            SecondaryMap::new()
        };
        Survey { flow, heights, reads }
    }

    /// Whether `#pragma omp parallel for` vouches for a loop.
    pub fn is_vouched(&self, func: &Function, module: &Module, id: Loop) -> bool {
        func.blocks[self.flow.loops[id].header]
            .source_loop
            .is_some_and(|source| module.source_loops[source].vouched)
    }

    /// Studies loops that follow each other, and hands the finding and the host to `conclude`.
    pub fn study<R>(
        &self,
        func: &mut Function,
        module: &Module,
        roots: &[Loop],
        conclude: impl FnOnce(&mut Function, Finding<'_, '_>) -> R,
    ) -> R {
        let vouched = roots.len() == 1 && self.is_vouched(func, module, roots[0]);
        let mut unstable = Vec::new();
        for _ in (0..MAX_ATTEMPTS).filter(|_| roots.iter().all(|&root| self.heights[root] <= MAX_HEIGHT)) {
            let Ok(mut region) = Region::new(func, &self.flow, roots, &unstable) else { break };
            let scalars = Scalars::new(&mut region);
            let slot_of =
                |value: &Value| if let ValueDef::Slot(slot) = func.def(*value) { Some(slot) } else { None };
            let is_confined =
                |value: &Value| slot_of(value).is_some_and(|slot| self.is_confined(slot, roots[0]));
            let confined: Vec<Value> =
                region.origins.iter().filter(|it| is_confined(it.1)).map(|it| *it.0).collect();
            let mut analysis = match analyse(&region, module, &scalars, &confined) {
                Ok(analysis) => analysis,
                Err(obstacle) => return conclude(func, Finding::Stopped(Some(&region), obstacle)),
            };
            let disturbed = analysis.check_hoisting(vouched);
            if disturbed.is_empty() {
                return match check_scalars(&mut analysis) {
                    Ok(()) => conclude(func, Finding::Ready(&mut analysis)),
                    Err(obstacle) => conclude(func, Finding::Stopped(Some(&region), obstacle)),
                };
            }
            unstable.extend(disturbed);
        }
        conclude(func, Finding::Stopped(None, Obstacle::TooLarge))
    }

    /// Whether nothing outside a loop reads a slot.
    fn is_confined(&self, slot: Slot, id: Loop) -> bool {
        match self.reads[slot] {
            Reads::Nowhere => true,
            Reads::Between(first, last) => {
                self.flow.loops.contains(id, first) && self.flow.loops.contains(id, last)
            }
            Reads::Anywhere => false,
        }
    }
}

fn analyse<'r>(
    region: &'r Region,
    module: &'r Module,
    scalars: &'r Scalars,
    confined: &'r [Value],
) -> Result<Analysis<'r>, Obstacle> {
    let mut model = Model::new(region, module)?;
    if let Some(inst) = model.first_effect() {
        return Err(Obstacle::Effect(inst));
    }
    for &root in &region.roots {
        let counting = model.counting(root);
        match (counting.other_exit, &counting.limit) {
            (Some(exit), _) if !counting.tests.is_empty() => return Err(Obstacle::EarlyExit(exit)),
            (exit, None) => return Err(Obstacle::Uncounted(exit)),
            _ => {}
        }
    }
    let analysis = Analysis::new(model, scalars, confined)?;
    let mut declared = 0u64;
    for group in analysis.groups.iter().filter(|group| group.declared_in.is_some()) {
        match region.func.def(group.base) {
            ValueDef::Slot(slot) => declared = declared.saturating_add(region.func.slots[slot].size),
            // The copies of a variable-length array lie side by side, where no check could tell them apart.
            _ => {
                if let Some(&index) =
                    group.accesses.iter().find(|&&index| analysis.accesses[index].span.is_none())
                {
                    return Err(Obstacle::Unbounded(analysis.accesses[index].inst));
                }
            }
        }
    }
    if declared > MAX_DECLARED { Err(Obstacle::TooLarge) } else { Ok(analysis) }
}

fn check_scalars(analysis: &mut Analysis<'_>) -> Result<(), Obstacle> {
    let (region, scalars) = (analysis.model.region, analysis.scalars);
    if let Some(&recurrence) =
        scalars.unexplained.iter().find(|it| analysis.model.step(it.variable).is_none())
    {
        return Err(Obstacle::Recurrence(recurrence));
    }
    let carried = |&root: &Loop| &region.func.blocks[region.header(root)].params;
    let mut all = region.roots.iter().flat_map(carried);
    if !all.all(|&param| scalars.is_member(param) || analysis.model.step(param).is_some()) {
        return Err(Obstacle::TooLarge);
    }
    // The cure for a NaN is to run the loop again, which must then find its inputs unchanged.
    let in_loops = |accesses: &[usize], writes| {
        accesses.iter().any(|&index| analysis.accesses[index].writes == writes && !analysis.is_hoisted(index))
    };
    let mut shared = analysis.groups.iter().filter(|group| group.declared_in.is_none());
    let is_repeatable = || {
        !in_loops(&analysis.strays, true)
            && shared.all(|it| !in_loops(&it.accesses, true) || !in_loops(&it.accesses, false))
    };
    match scalars.nan_hazard() {
        Some(hazard) if !{ is_repeatable }() => Err(Obstacle::Recurrence(hazard)),
        _ => Ok(()),
    }
}

impl Analysis<'_> {
    /// Proves that the iterations of the region's one root are independent.
    pub fn prove_root(&mut self) -> Result<Proof, Obstacle> {
        let (root, mut proof) = (self.model.region.last_root(), self.hoisting.clone());
        self.prove_axis(&[root], &|_| true, Remedies::Any, &mut proof).map_err(Obstacle::Conflict)?;
        Ok(proof)
    }
}

fn slot_reads(func: &Function, flow: &Flow) -> SecondaryMap<Slot, Reads> {
    let (roots, mut reads) = (Roots::new(func, &flow.cfg), SecondaryMap::<Slot, Reads>::new());
    for &block in flow.loops.order() {
        for &inst in &func.blocks[block].insts {
            let op = func.insts[inst].op;
            let operands = func.args(inst).iter().enumerate().map(|(at, &arg)| (arg, func.result(inst), at));
            let passed = func
                .edges(inst)
                .iter()
                .flat_map(|edge| edge.args.iter().zip(&func.blocks[edge.target].params));
            for (value, receiver, at) in operands.chain(passed.map(|(&arg, &param)| (arg, Some(param), 0))) {
                let root = roots.of(func, value);
                let Root::One(address) = root else { continue };
                let ValueDef::Slot(slot) = func.def(address) else { continue };
                let is_followed =
                    receiver.is_some_and(|it| func.ty(it) == Type::BOOL || roots.of(func, it) == root);
                reads[slot] = match (op, at, reads[slot]) {
                    (Opcode::Load, 0, Reads::Nowhere) | (Opcode::Copy, 1, Reads::Nowhere) => {
                        Reads::Between(block, block)
                    }
                    (Opcode::Load, 0, Reads::Between(first, _))
                    | (Opcode::Copy, 1, Reads::Between(first, _)) => Reads::Between(first, block),
                    (Opcode::Store | Opcode::Fill | Opcode::Copy | Opcode::Fresh, 0, known) => known,
                    (.., known) if is_followed => known,
                    _ => Reads::Anywhere,
                };
            }
        }
    }
    reads
}
