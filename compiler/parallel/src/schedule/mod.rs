//! Decides which kernels run a region: their statements, their axes and their order.
//!
//! One kernel is preferred. The region is *distributed* over several if that gives them more axes.

mod axes;
mod distribute;
mod slice;

use kc_ir::{Block, Loop, Opcode, SecondaryMap};
use smallvec::SmallVec;

pub use slice::{Slice, Statement};

use crate::algebra::Poly;
use crate::dependence::{Analysis, Proof};
use crate::model::Model;

/// The most axes of a launch. Further ones share the last.
pub const MAX_AXES: usize = 3;
/// The size that a symbol is taken to have when schedules are compared.
pub const NOMINAL: f64 = 1024.0;
/// With this many threads, more are not worth a cost.
pub const ENOUGH_THREADS: f64 = 256.0;
/// A loop with at most this constant count, such as that over colours, stays inside a kernel's body.
const SHORT: i64 = 4;
/// The trip count that is guessed for a loop that is not counted.
const GUESS: i64 = 16;
/// The most that is guessed for a counted loop that may stop early.
const LONG_SEARCH: i64 = 128;

/// What the copies of a private array may take, and what they may if a kernel with fewer threads would do.
const MAX_BUFFER: f64 = (1u64 << 30) as f64;
const MAX_SPARE_BUFFER: f64 = (1u64 << 26) as f64;

/// Loops whose iterations are dealt out to the threads along one direction.
#[derive(Clone)]
pub struct Axis {
    pub loops: SmallVec<[Loop; 2]>,
    /// The number of threads: no run of the loops is longer.
    pub count: Poly,
    /// The one iteration that conflicts with others. It is launched alone, between those before and after it.
    pub pivot: Option<Poly>,
}

/// One launch.
#[derive(Clone)]
pub struct Kernel {
    pub slice: Slice,
    /// The fastest-varying first.
    pub axes: Vec<Axis>,
    pub proof: Proof,
    /// The most bytes that the copies of one private array may take.
    pub max_buffer: f64,
}
impl Kernel {
    fn new(slice: Slice) -> Kernel {
        Kernel { slice, axes: Vec::new(), proof: Proof::default(), max_buffer: MAX_BUFFER }
    }

    /// The index of the axis that a loop belongs to.
    pub fn axis_of(&self, id: Loop) -> Option<usize> {
        self.axes.iter().position(|axis| axis.loops.contains(&id))
    }

    /// A polynomial with one counter standing for all those of each axis.
    pub fn unify(&self, poly: &Poly, model: &Model<'_>) -> Poly {
        let others = self.axes.iter().flat_map(|axis| axis.loops[1..].iter().map(|&id| (id, axis.loops[0])));
        others.fold(poly.clone(), |poly, (id, first)| {
            poly.substitute(model.counter(id), &model.counter(first).into())
        })
    }
}

/// How a region runs.
pub struct Plan {
    pub kernels: Vec<Kernel>,
    /// The guards of all of them together.
    pub proof: Proof,
    /// Whether it rests on the programmer's word, so that different pointers may overlap.
    pub vouched: bool,
}

impl Plan {
    fn new(kernels: Vec<Kernel>, mut proof: Proof, vouched: bool) -> Plan {
        kernels.iter().for_each(|kernel| proof.absorb(&kernel.proof));
        Plan { kernels, proof, vouched }
    }
}

impl Analysis<'_> {
    /// Plans, each better than the one before it, which serves if its guard fails.
    /// If `needs_root`, the last root must be an axis of every kernel.
    pub fn plans(&mut self, needs_root: bool, vouched: bool) -> SmallVec<[Plan; 1]> {
        let (region, statements) = (self.model.region, self.statements());
        let slice = self.slice(&statements);
        let whole = self.kernel(slice.clone());
        let has_root = |kernel: &Kernel| kernel.axis_of(region.last_root()).is_some();
        let is_sturdy = whole.as_ref().is_some_and(|kernel| has_root(kernel) && !kernel.proof.is_fragile);
        let mut plans = SmallVec::<[Plan; 1]>::new();
        if vouched && (!is_sturdy || self.rivals(false).len() > self.rivals(true).len()) {
            let kernel = self.vouched_kernel(slice);
            plans.extend(kernel.map(|kernel| Plan::new(vec![kernel], self.hoisting.clone(), true)));
        }
        if is_sturdy || plans.is_empty() {
            let mut proof = self.hoisting.clone();
            let may_split = region.roots.len() == 1 && !needs_root && self.scalars.nan_hazard().is_none();
            let split = may_split.then(|| self.distribute(&statements, whole.as_ref(), &mut proof)).flatten();
            let wider =
                whole.as_ref().filter(|_| split.is_none()).and_then(|kernel| self.wider_kernel(kernel));
            let choices =
                split.or(whole.map(|kernel| vec![kernel])).into_iter().chain(wider.map(|it| vec![it]));
            plans.extend(choices.map(|kernels| Plan::new(kernels, proof.clone(), false)));
        }
        plans.retain(|plan| !needs_root || plan.kernels.iter().all(has_root));
        plans
    }

    /// Whether each loop of a kernel is an axis, or short.
    pub fn uses_every_loop(&mut self, kernel: &Kernel) -> bool {
        kernel.slice.loops.iter().all(|id| kernel.axis_of(id).is_some() || self.is_short(id))
    }

    pub fn nominal(&self, poly: &Poly) -> f64 {
        self.model.atoms.evaluate(poly, &|_| NOMINAL).max(1.0)
    }

    /// The nominal number of threads of a kernel.
    fn threads(&self, kernel: &Kernel) -> f64 {
        kernel.axes.iter().map(|axis| self.nominal(&axis.count)).product()
    }

    fn trips(&mut self, id: Loop) -> Poly {
        let most = self.model.most_iterations(id).known().unwrap_or(GUESS.into());
        // A limit on a search, such as one for convergence, may be far beyond what it needs.
        if self.model.counting(id).is_complete() {
            most
        } else {
            self.model.atoms.min(most, LONG_SEARCH.into())
        }
    }

    /// The nominal number of times that a block runs.
    fn frequency(&mut self, block: Block) -> i64 {
        let region = self.model.region;
        let trips = |id| {
            let trips = self.trips(id);
            self.nominal(&trips)
        };
        region.flow.around(block).map(trips).product::<f64>() as i64
    }

    /// The nominal time of a kernel on a GPU, in operations of one thread.
    fn cost(&mut self, kernel: &Kernel) -> f64 {
        const LAUNCH: f64 = 500.0;
        const LANES: f64 = 16384.0;
        const CONTENTION: f64 = 64.0;
        let work = self.work(kernel);
        let rounds = (self.threads(kernel) / LANES).max(1.0);
        let phases = 3f64.powi(kernel.axes.iter().filter(|axis| axis.pivot.is_some()).count() as i32);
        phases * LAUNCH
            + self.nominal(&work) * rounds * if kernel.proof.updates.is_empty() { 1.0 } else { CONTENTION }
    }

    /// An estimate of the operations of one thread, in terms of symbols.
    pub fn work(&mut self, kernel: &Kernel) -> Poly {
        let works = self.loop_works(&kernel.slice, &|id| kernel.axis_of(id).is_some());
        let sum = self.model.region.roots.iter().fold(Poly::default(), |sum, &root| sum + &works[root]);
        sum.known().unwrap_or(i64::from(i32::MAX).into())
    }

    /// An estimate of the operations in one run of each loop, where those that are `shared` have one iteration.
    pub fn loop_works(&mut self, slice: &Slice, shared: &dyn Fn(Loop) -> bool) -> SecondaryMap<Loop, Poly> {
        let region = self.model.region;
        let (mut works, mut weights) = (SecondaryMap::<Loop, Poly>::new(), SecondaryMap::<Loop, i64>::new());
        for (block, inst) in region.insts().filter(|&(_, inst)| slice.insts.contains(inst)) {
            if let Some(id) = region.flow.loops.innermost(block) {
                weights[id] += weight(region.func.insts[inst].op);
            }
        }
        // Inner loops come first.
        for id in slice.loops.iter() {
            works[id] = (&works[id] + weights[id]) * if shared(id) { 1.into() } else { self.trips(id) };
            if let Some(parent) = region.flow.loops[id].parent {
                works[parent] = &works[parent] + &works[id];
            }
        }
        works
    }
}

/// The time of an operation in additions. Address arithmetic mostly melts away.
fn weight(op: Opcode) -> i64 {
    match op {
        Opcode::PtrAdd | Opcode::SExt | Opcode::ZExt | Opcode::Narrow | Opcode::Jump | Opcode::Fresh => 0,
        Opcode::FDiv | Opcode::Sqrt | Opcode::Copy | Opcode::Fill => 4,
        Opcode::SDiv | Opcode::UDiv | Opcode::SRem | Opcode::URem => 8,
        _ if op.is_library_math() => 25,
        _ => 1,
    }
}
