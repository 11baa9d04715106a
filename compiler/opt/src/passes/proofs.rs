//! Shows, for one launch of a kernel, which of its checks cannot fail.
//!
//! This is the range analysis that every kernel gets, started from the launch's own numbers. It takes a
//! few microseconds, so a host can ask before each launch and pick code without those checks.

use kc_ir::{Flags, Function, Inst, Module, Root, Roots, Space, ValueDef};

use super::checks::{Hazard, Length, hazards_of, needs_check};
use crate::analysis::alias::static_size;
use crate::analysis::flow::Flow;
use crate::analysis::ranges::{Range, Ranges};
use crate::edit::blocks::normalize;

/// The analysis of a longer kernel would hold up each launch.
const MOST_INSTRUCTIONS: usize = 4000;

/// What a launch tells of one parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Known {
    /// Nothing that matters.
    Anything,
    /// An integer from the first of these signed numbers to the second.
    Between(i64, i64),
    /// A pointer, with the offsets from it to the two ends of its object.
    Object([i64; 2]),
}

/// The numbers of one launch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LaunchSizes {
    /// One for each of the function's parameters.
    pub params: Vec<Known>,
    /// The groups along each axis of a grid.
    pub groups: [u32; 3],
    /// The bytes of dynamic shared memory.
    pub shared_bytes: u32,
}

/// Where the ends of an accessed object are found.
#[derive(Clone, Copy)]
enum Object {
    Parameter(usize),
    Fixed(u64),
    DynamicShared,
}

/// An access or a division that needs a check, unless a launch shows otherwise.
struct Doubt {
    inst: Inst,
    hazard: Hazard,
    object: Option<Object>,
}

/// A kernel without its checks yet, ready to be asked about many launches.
pub struct Prover {
    func: Function,
    flow: Flow,
    /// In the order of the analysis's walk. Doubt `k` answers to bit `k % 64` of a set.
    doubts: Vec<Doubt>,
}

impl Prover {
    /// Studies an optimised kernel. Accesses that are in a footprint are left to that.
    pub fn new(mut func: Function, module: &Module) -> Prover {
        let (flow, mut doubts) = (normalize(&mut func), Vec::new());
        let settled = Flags::SAFE | Flags::IN_FOOTPRINT;
        let is_open = |inst: Inst| !func.insts[inst].flags.intersects(settled);
        if func.all_insts().count() <= MOST_INSTRUCTIONS
            && func.all_insts().any(|(_, inst)| is_open(inst) && !hazards_of(&func, inst).is_empty())
        {
            let (roots, ranges) = (Roots::new(&func, flow.cfg(&func)), Ranges::new(&func, &flow));
            let blocks = flow.dominators(&func).preorder().iter();
            for &inst in blocks.flat_map(|&block| &func.blocks[block].insts).filter(|&&inst| is_open(inst)) {
                if let [hazard] = hazards_of(&func, inst)[..]
                    && needs_check(&func, module, &roots, &ranges, hazard)
                {
                    doubts.push(Doubt { inst, hazard, object: object_of(&func, module, &roots, hazard) });
                }
            }
        }
        Prover { func, flow, doubts }
    }

    /// The kernel.
    pub fn function(&self) -> &Function {
        &self.func
    }

    /// The set of the checks that cannot fail in this launch.
    pub fn safe_checks(&self, launch: &LaunchSizes) -> u64 {
        if self.doubts.is_empty() {
            return 0;
        }
        let func = &self.func;
        let seed = |(&param, known): (_, &Known)| match *known {
            Known::Anything => None,
            Known::Between(low, high) => Some((param, Range::new(low.into(), high.into()))),
            Known::Object(_) => Some((param, Range::new(0, 0))),
        };
        let seeds = func.param_values().iter().zip(&launch.params).filter_map(seed);
        let mut doubts = self.doubts.iter().enumerate().peekable();
        let mut safe = u64::MAX >> 64usize.saturating_sub(self.doubts.len());
        Ranges::seeded(seeds, launch.groups).walk(func, &self.flow, |ranges, inst| {
            if let Some((index, doubt)) = doubts.next_if(|(_, doubt)| doubt.inst == inst)
                && !doubt.is_safe(func, ranges, launch)
            {
                safe &= !(1 << (index % 64));
            }
        });
        safe
    }

    /// A copy of the kernel in which the accesses and divisions of a set will get no check.
    pub fn trusting(&self, safe: u64) -> Function {
        let mut func = self.func.clone();
        for (_, doubt) in self.doubts.iter().enumerate().filter(|(index, _)| safe >> (index % 64) & 1 != 0) {
            func.insts[doubt.inst].flags |= Flags::SAFE;
        }
        func
    }
}

fn object_of(func: &Function, module: &Module, roots: &Roots, hazard: Hazard) -> Option<Object> {
    let Hazard::Access { address, .. } = hazard else { return None };
    let Root::One(root) = roots.of(func, address) else { return None };
    match func.def(root) {
        ValueDef::Param(_) => func.param_values().iter().position(|&it| it == root).map(Object::Parameter),
        ValueDef::Global(id) if module.globals[id].space == Space::DynamicShared => {
            Some(Object::DynamicShared)
        }
        _ => static_size(func, module, root).map(Object::Fixed),
    }
}

impl Doubt {
    fn is_safe(&self, func: &Function, ranges: &Ranges, launch: &LaunchSizes) -> bool {
        let (address, bytes) = match self.hazard {
            Hazard::Division { divisor } => return ranges.shows(func, divisor, |range| !range.contains(0)),
            Hazard::Access { address, length: Length::Fixed(bytes), .. } => (address, i128::from(bytes)),
            Hazard::Access { .. } => return false,
        };
        let [begin, end] = match self.object {
            Some(Object::Fixed(size)) => [0, size.into()],
            Some(Object::DynamicShared) => [0, launch.shared_bytes.into()],
            Some(Object::Parameter(index)) => match launch.params[index] {
                Known::Object(extent) => extent.map(i128::from),
                _ => return false,
            },
            None => return false,
        };
        ranges.shows(func, address, |offset| begin <= offset.low && offset.high + bytes <= end)
    }
}
