//! The decisions that a kernel's body and its launch are both written from.

use kc_interface::host::PointerUse;
use kc_ir::{Flags, Function, Inst, Loop, Opcode, SecondaryMap, Type, Value, ValueDef};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::accumulators::Accumulators;
use super::footprint::Footprint;
use super::inputs::is_table;
use crate::algebra::Poly;
use crate::dependence::{Analysis, Private, Storage};
use crate::schedule::{Kernel, Statement};

/// How an instruction that touches memory is written.
#[derive(Clone, Default)]
pub struct Lowering {
    pub flags: Flags,
    /// Its accesses whose addresses are written from their polynomials.
    pub addresses: SmallVec<[usize; 2]>,
}

/// What a kernel does with one base.
#[derive(Default)]
pub struct Usage {
    pub touched: Footprint,
    pub written: Footprint,
    pub summary: PointerUse,
}

pub struct Layout {
    /// The step of each carried value that is computed from its loop's counter.
    pub steps: FxHashMap<Value, Poly>,
    /// What must not be negative for a thread to have anything to do.
    pub opening_tests: Vec<Poly>,
    /// The same for its iteration of one loop of an axis.
    pub entry_tests: SecondaryMap<Loop, Vec<Poly>>,
    pub lowerings: FxHashMap<Inst, Lowering>,
    pub private: Vec<Private>,
    pub usages: Vec<(Value, Usage)>,
    pub work: Poly,
    /// Whether its one axis may be too long for a launch, and so is launched in stretches.
    pub is_stretched: bool,
    statements: FxHashSet<Inst>,
}

impl Layout {
    pub fn new(analysis: &mut Analysis<'_>, kernel: &Kernel) -> Layout {
        let effect =
            |statement: &Statement| if let Statement::Effect(inst) = *statement { Some(inst) } else { None };
        let mut layout = Layout {
            steps: FxHashMap::default(),
            opening_tests: Vec::new(),
            entry_tests: SecondaryMap::new(),
            lowerings: FxHashMap::default(),
            private: kernel.proof.private.clone(),
            usages: Vec::new(),
            work: analysis.work(kernel),
            is_stretched: false,
            statements: kernel.slice.statements.iter().filter_map(effect).collect(),
        };
        layout.find_steps(analysis, kernel);
        layout.place_tests(analysis, kernel);
        for group in 0..analysis.groups.len() {
            layout.add_group(analysis, kernel, group);
        }
        for &stray in &analysis.strays {
            layout.lowerings.entry(analysis.accesses[stray].inst).or_default().flags = Flags::empty();
        }
        layout.is_stretched = layout.needs_stretches(analysis, kernel);
        layout
    }

    /// Stretches need a 64-bit counter in every launch. That pays only if no array's size limits the loop.
    fn needs_stretches(&self, analysis: &Analysis<'_>, kernel: &Kernel) -> bool {
        let ([axis], model) = (&kernel.axes[..], &analysis.model) else { return false };
        let is_index = |atom| model.atoms.counted(atom).is_some_and(|id| axis.loops.contains(&id));
        let mut accesses = analysis.accesses.iter().filter(|access| kernel.slice.insts.contains(access.inst));
        axis.pivot.is_none()
            && axis.loops.iter().all(|id| model.region.roots.contains(id))
            && !accesses.any(|access| access.offset.variants().any(is_index))
            && self.private.iter().all(|private| matches!(private.storage, Storage::Local))
            && self.usages.iter().all(|(_, usage)| !usage.summary.overwrites)
            && !model.holds(&(-&axis.count + i64::from(i32::MAX)))
    }

    /// The accumulators, if the kernel has any.
    pub fn accumulators<'a>(&self, analysis: &Analysis<'a>, kernel: &Kernel) -> Option<Accumulators<'a>> {
        let key = if kernel.axes.len() == 1 && !self.is_stretched { Type::I32 } else { Type::I64 };
        kernel.slice.reduces().then_some(Accumulators {
            region: analysis.model.region,
            scalars: analysis.scalars,
            key,
        })
    }

    /// Whether an instruction has an effect that only one thread may have.
    pub fn is_statement(&self, inst: Inst) -> bool {
        self.statements.contains(&inst)
    }

    /// Whether an instruction begins the life of one of the kernel's own slots.
    pub fn renews_slot(&self, func: &Function, inst: Inst) -> bool {
        let is_renewed = |it: &Private| matches!(it.storage, Storage::Local) && it.base == func.args(inst)[0];
        func.insts[inst].op == Opcode::Fresh && self.private.iter().any(is_renewed)
    }

    fn find_steps(&mut self, analysis: &mut Analysis<'_>, kernel: &Kernel) {
        let region = analysis.model.region;
        for id in kernel.slice.loops.iter() {
            for &param in &region.func.blocks[region.header(id)].params {
                let Some(step) = analysis.model.step(param).filter(|_| !analysis.scalars.is_member(param))
                else {
                    continue;
                };
                // Other loops keep a plain counter that is more than the count of iterations.
                let is_count = step.as_constant() == Some(1)
                    && region
                        .carried(param)
                        .is_some_and(|(_, first, _)| region.func.as_const(first) == Some(0));
                let is_computed = is_count || kernel.axis_of(id).is_some() || !region.is_plain_counter(param);
                if is_computed && kernel.slice.values.contains(param) {
                    self.steps.insert(param, step);
                }
            }
        }
    }

    /// Decides how a thread learns that it lies past the end of a loop, within the box of the launch.
    fn place_tests(&mut self, analysis: &mut Analysis<'_>, kernel: &Kernel) {
        let (region, model) = (analysis.model.region, &mut analysis.model);
        for axis in kernel.axes.iter().rev() {
            for &id in &axis.loops {
                let counting = model.counting(id);
                if counting.limit.as_ref() != Some(&axis.count) {
                    self.entry_tests[id] =
                        counting.tests.iter().map(|test| kernel.unify(&test.slack, model)).collect();
                }
            }
            let tests = self.entry_tests[axis.loops[0]].clone();
            let is_index = |atom| model.atoms.counted(atom).is_some_and(|id| kernel.axis_of(id).is_some());
            let is_inside =
                |inst| axis.loops.iter().any(|&id| region.flow.loops.contains(id, region.block_of(inst)));
            if axis.loops.iter().all(|&id| self.entry_tests[id] == tests)
                && tests.iter().flat_map(Poly::variants).all(is_index)
                && self.statements.iter().copied().all(is_inside)
            {
                axis.loops.iter().for_each(|&id| self.entry_tests[id].clear());
                self.opening_tests.extend(tests);
            }
        }
    }

    fn add_group(&mut self, analysis: &mut Analysis<'_>, kernel: &Kernel, group: usize) {
        let (region, base) = (analysis.model.region, analysis.groups[group].base);
        let mut members = analysis.groups[group].accesses.clone();
        members.retain(|&index| kernel.slice.insts.contains(analysis.accesses[index].inst));
        if let Some(scope) = analysis.groups[group].declared_in {
            let is_slot = matches!(region.func.def(base), ValueDef::Slot(_));
            let storage = if is_slot { Storage::Local } else { Storage::Expanded { kept: Vec::new() } };
            self.private.retain(|private| private.base != base);
            self.private.push(Private { base, scope, storage });
        }
        let is_local = self.private.iter().any(|it| it.base == base && matches!(it.storage, Storage::Local));
        let own_size = match region.func.def(base) {
            ValueDef::Slot(slot) if is_local => Some(region.func.slots[slot].size),
            ValueDef::Global(id) if is_table(&analysis.model, base) => {
                Some(analysis.model.module.globals[id].size)
            }
            _ => None,
        };
        for &index in &members {
            let (access, model) = (&analysis.accesses[index], &analysis.model);
            let flags = match (&access.span, own_size) {
                (Some(_), None) => Flags::IN_FOOTPRINT,
                (Some([start, end]), Some(size))
                    if model.holds(start) && model.holds(&(-end + size as i64)) =>
                {
                    Flags::SAFE
                }
                _ => Flags::empty(),
            };
            let lowering =
                self.lowerings.entry(access.inst).or_insert(Lowering { flags, ..Lowering::default() });
            // `SAFE` beside `IN_FOOTPRINT` would claim too much for the other address.
            lowering.flags &= flags;
            lowering.addresses.extend((access.is_sole && flags == Flags::IN_FOOTPRINT).then_some(index));
        }
        if own_size.is_none() {
            let mut usage = usage(analysis, &members);
            usage.summary.overwrites &= kernel.axes.iter().all(|axis| axis.pivot.is_none());
            self.usages.push((base, usage));
        }
    }
}

fn usage(analysis: &mut Analysis<'_>, accesses: &[usize]) -> Usage {
    let (writes, reads): (Vec<usize>, Vec<usize>) =
        accesses.iter().partition(|&&index| analysis.accesses[index].writes);
    let (touched, written) = (
        Footprint::new(analysis, accesses.iter().copied()),
        Footprint::new(analysis, writes.iter().copied()),
    );
    let end = *analysis.model.region.flow.loops.order().last().expect("a region has blocks");
    // A root that is resumed leaves its last iteration to the host.
    let is_whole = analysis.model.region.roots.iter().all(|&root| analysis.model.counting(root).top_tested);
    let overwrites = match writes[..] {
        [only] if reads.is_empty() && is_whole && written.is_exact() => analysis
            .dense_range(only, None, end)
            .is_some_and(|range| Some(range) == analysis.accesses[only].span),
        _ => false,
    };
    let summary = PointerUse {
        reads_anywhere: reads.iter().any(|&index| analysis.accesses[index].span.is_none()),
        writes_anywhere: written.is_partial,
        overwrites,
        exact: touched.is_exact() && written.is_exact(),
    };
    Usage { touched, written, summary }
}
