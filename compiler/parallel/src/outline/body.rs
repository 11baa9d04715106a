//! Writes the body of a kernel: the region, with each loop of an axis cut down to one iteration.
//!
//! ```text
//! for i < n:                         body(j, i):
//!     for k < p:             =>          for k < p:
//!         for j < m:                         c[i][j] += a[i][k] * b[k][j]
//!             c[i][j] += …
//! ```
//!
//! Predictable addresses are written afresh from their polynomials, in 64 bits, so that later stages
//! see their strides without knowing that nothing wraps.

use kc_ir::{Block, Builder, Edge, Effects, Flags, Inst, Loop, Opcode, SecondaryMap, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::accumulators::Accumulators;
use super::atomic;
use super::inputs::{Argument, Inputs};
use super::layout::{Layout, Lowering};
use crate::algebra::{Meaning, Poly};
use crate::dependence::{Analysis, Storage};
use crate::region::Region;
use crate::scalars::Fold;
use crate::schedule::{Kernel, MAX_AXES};

pub struct Body<'a> {
    inputs: Inputs<'a>,
    region: &'a Region,
    analysis: &'a Analysis<'a>,
    kernel: &'a Kernel,
    layout: &'a Layout,
    block: Block,
    /// The thread's index along each axis.
    indices: Vec<Value>,
    counters: SecondaryMap<Loop, Option<Value>>,
    /// The variables of the reductions, and their values at the start of the thread's iteration.
    variables: FxHashMap<Value, Value>,
}

/// Builds a body, and says what to pass for its parameters.
pub fn build(
    analysis: &Analysis<'_>,
    kernel: &Kernel,
    layout: &Layout,
    name: kc_ir::Name,
) -> (kc_ir::Function, Vec<Argument>) {
    let (region, accumulators) = (analysis.model.region, layout.accumulators(analysis, kernel));
    let state: Vec<Type> =
        accumulators.iter().flat_map(|it| it.list()).map(|accumulator| accumulator.ty).collect();
    let axes = kernel.axes.len().min(MAX_AXES);
    let params = std::iter::repeat_n(Type::I32, axes).chain(state.iter().copied()).collect();
    let inputs = Inputs::new(name, params, state, &analysis.model);
    let (block, params) = (inputs.func.entry(), inputs.func.param_values().to_vec());
    let (indices, counters, variables) = (params[..axes].to_vec(), SecondaryMap::new(), FxHashMap::default());
    let mut body = Body { inputs, region, analysis, kernel, layout, block, indices, counters, variables };
    body.split_indices();
    body.place_private_arrays();
    body.write(accumulators, &params[axes..]);
    body.inputs.finish()
}

impl Body<'_> {
    fn builder(&mut self) -> Builder<'_> {
        Builder::at(&mut self.inputs.func, self.block)
    }

    fn count(&mut self, axis: usize, ty: Type) -> Value {
        self.inputs.number(&self.kernel.axes[axis].count, ty)
    }

    /// Recovers the indices of the axes that share the launch's last.
    fn split_indices(&mut self) {
        for axis in MAX_AXES - 1..self.kernel.axes.len().max(MAX_AXES) - 1 {
            let operands = [self.indices[axis], self.count(axis, Type::I32)];
            self.indices[axis] = self.builder().op(Opcode::URem, &operands);
            let rest = self.builder().op(Opcode::UDiv, &operands);
            self.indices.push(rest);
        }
        let entry = self.inputs.func.entry();
        for inst in self.inputs.func.blocks[entry].insts.clone() {
            if self.inputs.func.insts[inst].op.effects().contains(Effects::MAY_FAIL) {
                self.inputs.func.insts[inst].flags = Flags::SAFE;
            }
        }
        for (axis, &index) in self.kernel.axes.iter().zip(&self.indices) {
            axis.loops.iter().for_each(|&id| self.counters[id] = Some(index));
        }
    }

    /// The thread's place among all, in the order in which a thread visits its iterations.
    fn place(&mut self, ty: Type) -> Value {
        let mut place = None;
        for axis in (0..self.indices.len()).rev() {
            let index = self.counter(self.kernel.axes[axis].loops[0], ty);
            place = Some(place.map_or(index, |outer| {
                let count = self.count(axis, ty);
                let before = self.builder().op(Opcode::Mul, &[outer, count]);
                self.builder().op(Opcode::Add, &[before, index])
            }));
        }
        place.expect("a kernel has an axis")
    }

    fn place_private_arrays(&mut self) {
        for private in &self.layout.private {
            let base = private.base;
            let copy = if let Storage::Local = private.storage {
                self.inputs.copier.value(&mut self.inputs.func, base)
            } else {
                let [pitch, origin] = [Argument::Pitch(base), Argument::Origin(base)]
                    .map(|it| self.inputs.parameter(it, Type::I64));
                let (buffer, place) =
                    (self.inputs.parameter(Argument::Buffer(base), Type::PTR), self.place(Type::I64));
                let before = self.builder().op(Opcode::Mul, &[place, pitch]);
                let offset = self.builder().op(Opcode::Sub, &[before, origin]);
                self.builder().op(Opcode::PtrAdd, &[buffer, offset])
            };
            self.inputs.copier.values.insert(base, copy);
        }
    }

    fn write(&mut self, accumulators: Option<Accumulators<'_>>, state: &[Value]) {
        let (region, func) = (self.region, &self.region.func);
        let variables: Vec<Value> = accumulators.iter().flat_map(|it| it.scalars.variables()).collect();
        if let Some(accumulators) = accumulators {
            let initial: Vec<Value> =
                variables.iter().map(|&it| self.inputs.value(accumulators.initial(it))).collect();
            let values = accumulators.open(&mut self.builder(), state, &initial);
            self.variables = variables.iter().copied().zip(values).collect();
        }
        if let Some(is_inside) = self.all_hold(&self.layout.opening_tests) {
            let (inside, outside) = (self.inputs.func.add_block(), self.inputs.func.add_block());
            self.builder().branch(is_inside, inside, outside);
            Builder::at(&mut self.inputs.func, outside).ret(state);
            self.block = inside;
        }
        let is_live = |&block: &Block| {
            region.flow.loops.innermost(block).is_none_or(|id| self.kernel.slice.loops.contains(id))
        };
        let blocks: Vec<Block> = region.flow.loops.order()[1..].iter().copied().filter(is_live).collect();
        blocks.iter().for_each(|&block| self.declare(block));
        let end = self.inputs.copier.blocks[&blocks[blocks.len() - 1]];
        let results: Vec<Value> =
            variables.iter().map(|&it| self.inputs.func.add_param(end, func.ty(it))).collect();
        self.terminate(func.entry());
        for &block in &blocks[..blocks.len() - 1] {
            self.block = self.inputs.copier.blocks[&block];
            if let Some(id) = region.flow.headed_by(block) {
                self.compute_counters(id);
            }
            let insts = &func.blocks[block].insts;
            insts[..insts.len() - 1].iter().for_each(|&inst| self.inst(block, inst));
            self.terminate(block);
        }
        self.block = end;
        let next = accumulators.map(|accumulators| {
            let place = self.place(accumulators.key);
            accumulators.close(&mut self.builder(), state, &results, place)
        });
        self.builder().ret(&next.unwrap_or_default());
    }

    /// Whether a block's parameter is computed from its loop's counter instead.
    fn is_computed(&self, param: Value) -> bool {
        self.layout.steps.contains_key(&param)
    }

    fn declare(&mut self, block: Block) {
        let (func, copy) = (&self.region.func, self.inputs.func.add_block());
        self.inputs.copier.blocks.insert(block, copy);
        for &param in &func.blocks[block].params {
            if !self.is_computed(param) {
                let new = self.inputs.func.add_param(copy, func.ty(param));
                func.name_of(param).into_iter().for_each(|name| self.inputs.func.set_name(new, name.clone()));
                self.inputs.copier.values.insert(param, new);
            }
        }
        if let Some(id) = self.region.flow.headed_by(block).filter(|&id| self.kernel.axis_of(id).is_none()) {
            let atom = self.analysis.model.counter(id);
            let is_small = self.analysis.model.atoms[atom].interval.high <= i32::MAX.into();
            self.counters[id] =
                Some(self.inputs.func.add_param(copy, if is_small { Type::I32 } else { Type::I64 }));
            self.inputs.func.blocks[copy].source_loop = func.blocks[block].source_loop;
        }
    }

    fn counter(&mut self, id: Loop, ty: Type) -> Value {
        let counter = self.counters[id].expect("the loop is in the kernel");
        let counter = self.builder().resize(counter, ty, true);
        let has_parts = |&axis: &usize| self.layout.is_stretched || self.kernel.axes[axis].pivot.is_some();
        let Some(axis) = self.kernel.axis_of(id).filter(has_parts) else { return counter };
        let start = self.inputs.parameter(Argument::Start(axis), Type::I64);
        let start = self.inputs.entry().resize(start, ty, true);
        self.builder().op(Opcode::Add, &[counter, start])
    }

    fn compute_counters(&mut self, id: Loop) {
        let (region, func) = (self.region, &self.region.func);
        for &param in &func.blocks[region.header(id)].params {
            let Some((step, (_, first, _))) = self.layout.steps.get(&param).zip(region.carried(param)) else {
                continue;
            };
            let (ty, op) = if func.ty(param) == Type::PTR {
                (Type::I64, Opcode::PtrAdd)
            } else {
                (func.ty(param), Opcode::Add)
            };
            let mut value = self.counter(id, ty);
            if step.as_constant() != Some(1) {
                let step = self.inputs.number(step, ty);
                value = self.builder().op(Opcode::Mul, &[value, step]);
            }
            if op == Opcode::PtrAdd || func.as_const(first) != Some(0) {
                let first = self.inputs.value(first);
                value =
                    self.builder().op(op, &if op == Opcode::Add { [value, first] } else { [first, value] });
            }
            func.name_of(param).into_iter().for_each(|name| self.inputs.func.set_name(value, name.clone()));
            self.inputs.copier.values.insert(param, value);
        }
    }

    /// A polynomial as an `i64`, with what changes least often summed first.
    fn poly(&mut self, poly: &Poly) -> Value {
        let atoms = &self.analysis.model.atoms;
        let mut variants: SmallVec<[_; 4]> = poly.variants().collect();
        variants.sort_unstable_by_key(|&atom| {
            (atoms[atom].place.map(|place| (self.kernel.axis_of(place.home).is_none(), place.rank)), atom)
        });
        variants.dedup();
        let mut sum = self.symbols(&(poly.invariant_part() - poly.constant()));
        for atom in variants {
            let mut term = match atoms[atom].meaning {
                Meaning::Counter(id) => self.counter(id, Type::I64),
                Meaning::Value { value, signed } => {
                    let value = self.inputs.value(value);
                    self.builder().resize(value, Type::I64, signed)
                }
                _ => unreachable!("only facts mention other variant atoms"),
            };
            let scale = poly.split(atom).0;
            if let Some(scale) = self.symbols(&scale).filter(|_| scale.as_constant() != Some(1)) {
                term = self.builder().op(Opcode::Mul, &[term, scale]);
            }
            sum = Some(sum.map_or(term, |sum| self.builder().op(Opcode::Add, &[sum, term])));
        }
        let constant = self.builder().int(Type::I64, poly.constant());
        sum.map_or(constant, |sum| {
            if poly.constant() == 0 { sum } else { self.builder().op(Opcode::Add, &[sum, constant]) }
        })
    }

    /// A polynomial in symbols, unless it is 0.
    fn symbols(&mut self, poly: &Poly) -> Option<Value> {
        let mut sum = None;
        for &(monomial, scale) in poly.terms().iter().rev() {
            let mut factors: SmallVec<[Value; 4]> =
                monomial.atoms().map(|atom| self.inputs.symbol(atom)).collect();
            let builder = &mut self.inputs.entry();
            factors.extend((scale != 1 || factors.is_empty()).then(|| builder.int(Type::I64, scale)));
            let term = factors.into_iter().reduce(|a, b| builder.op(Opcode::Mul, &[a, b]))?;
            sum = Some(sum.map_or(term, |sum| builder.op(Opcode::Add, &[sum, term])));
        }
        sum
    }

    /// Whether none of some polynomials is negative, unless there are none.
    fn all_hold(&mut self, polys: &[Poly]) -> Option<Value> {
        polys.iter().fold(None, |all, poly| {
            let operands = [self.builder().int(Type::I64, 0), self.poly(poly)];
            let holds = self.builder().op(Opcode::SLe, &operands);
            Some(all.map_or(holds, |all| self.builder().op(Opcode::And, &[all, holds])))
        })
    }

    fn inst(&mut self, block: Block, inst: Inst) {
        let (func, data) = (&self.region.func, self.region.func.insts[inst]);
        let update =
            self.kernel.proof.updates.iter().find(|update| [update.load, update.store].contains(&inst));
        if let Some(result) = func.result(inst) {
            let stand_in = match update {
                Some(update) => {
                    Some(self.inputs.func.constant(data.ty, Fold::identity_of(update.op, data.ty)))
                }
                None => (!self.kernel.slice.insts.contains(inst)).then(|| self.builder().undef(data.ty)),
            };
            if let Some(stand_in) = stand_in {
                self.inputs.copier.values.insert(result, stand_in);
                return;
            }
        } else if !self.kernel.slice.insts.contains(inst) && !self.layout.renews_slot(func, inst) {
            return;
        }
        let after = self.layout.is_statement(inst).then(|| self.leave_to_one_thread(block)).flatten();
        let Lowering { flags, addresses } = self.layout.lowerings.get(&inst).cloned().unwrap_or_default();
        let mut args: SmallVec<[Value; 4]> =
            func.args(inst).iter().map(|&arg| self.inputs.value(arg)).collect();
        for access in addresses.into_iter().map(|index| &self.analysis.accesses[index]) {
            let operands = [
                self.inputs.value(access.base.expect("the access is predictable")),
                self.poly(&access.offset),
            ];
            args[access.operand] = self.builder().op(Opcode::PtrAdd, &operands);
        }
        let builder = &mut Builder { span: func.spans[inst], flags: data.flags | flags, ..self.builder() };
        match update {
            Some(update) => atomic::update(builder, update, args[0], args[1]),
            None => {
                let copy = builder.inst(data.op, data.ty, data.imm, &args);
                if let Some((old, new)) = func.result(inst).zip(builder.func.result(copy)) {
                    func.name_of(old).into_iter().for_each(|name| builder.func.set_name(new, name.clone()));
                    self.inputs.copier.values.insert(old, new);
                    return;
                }
            }
        }
        self.block = builder.block;
        if let Some(after) = after {
            self.builder().jump(after, &[]);
            self.block = after;
        }
    }

    /// Goes on only in the first thread along each axis that a block is outside of, if there are such
    /// axes, and gives the block where the others wait.
    fn leave_to_one_thread(&mut self, block: Block) -> Option<Block> {
        let loops = &self.region.flow.loops;
        let axes = self.kernel.axes.iter().zip(self.indices.clone());
        let indices =
            axes.filter(|(axis, _)| axis.loops.iter().all(|&id| !loops.contains(id, block))).map(|it| it.1);
        let builder = &mut Builder::at(&mut self.inputs.func, self.block);
        let any = indices.reduce(|a, b| builder.op(Opcode::Or, &[a, b]))?;
        let (is_first, first, after) =
            (builder.op_imm(Opcode::Eq, any, 0), builder.add_block(&[]), builder.add_block(&[]));
        builder.branch(is_first, first, after);
        self.block = first;
        Some(after)
    }

    fn terminate(&mut self, block: Block) {
        let (region, func, flow) = (self.region, &self.region.func, &self.region.flow);
        let last = func.terminator(block).expect("every block is terminated");
        let axis = flow.loops.innermost(block).filter(|&id| self.kernel.axis_of(id).is_some());
        // The tests of an axis have been made before its one iteration.
        let stays = |edge: &&Edge| axis.is_none_or(|id| flow.loops.contains(id, edge.target));
        let mut edges: SmallVec<[Edge; 2]> =
            func.edges(last).iter().filter(stays).map(|it| self.edge(block, it)).collect();
        let entered = flow.headed_by(func.edges(last)[0].target).filter(|&id| flow.preheader(id) == block);
        if let Some(id) = entered.filter(|&id| self.kernel.slice.loops.contains(id))
            && let Some(runs) = self.all_hold(&self.layout.entry_tests[id])
        {
            let skip = self.way_out(id, |param| region.carried(param).map(|it| it.1), true);
            self.builder().branch(runs, edges.remove(0), skip);
        } else if let [only] = &edges[..] {
            self.builder().jump(only.target, &only.args);
        } else {
            let args: SmallVec<[Value; 2]> =
                func.args(last).iter().map(|&arg| self.inputs.value(arg)).collect();
            self.builder().terminate(func.insts[last].op, &args, edges);
        }
    }

    fn edge(&mut self, from: Block, edge: &Edge) -> Edge {
        let (region, func, flow) = (self.region, &self.region.func, &self.region.flow);
        let headed = flow.headed_by(edge.target);
        let repeats = headed.is_some_and(|id| flow.loops.contains(id, from));
        match headed {
            Some(id) if !self.kernel.slice.loops.contains(id) => return self.way_out(id, |_| None, false),
            Some(id) if repeats && self.kernel.axis_of(id).is_some() => {
                return self.way_out(id, |param| region.carried(param).map(|it| it.2), false);
            }
            None if flow.loops.innermost(edge.target).is_none()
                && flow.loops.contains(region.last_root(), from) =>
            {
                return self.way_out(region.last_root(), Some, false);
            }
            _ => {}
        }
        let mut args = SmallVec::new();
        for (&param, &arg) in func.blocks[edge.target].params.iter().zip(&edge.args) {
            match self.variables.get(&param) {
                Some(&start) if !repeats => args.push(start),
                _ if self.is_computed(param) => {}
                _ if self.kernel.slice.values.contains(param) => args.push(self.inputs.value(arg)),
                _ => args.push(self.builder().undef(func.ty(param))),
            }
        }
        if let Some(counter) =
            headed.filter(|&id| self.kernel.axis_of(id).is_none()).and_then(|id| self.counters[id])
        {
            let builder = &mut self.builder();
            args.push(if repeats {
                builder.op_imm(Opcode::Add, counter, 1)
            } else {
                builder.int(builder.func.ty(counter), 0)
            });
        }
        Edge { target: self.inputs.copier.blocks[&edge.target], args }
    }

    /// The edge to what follows a loop, given the value that each parameter of its header stands for.
    fn way_out(&mut self, id: Loop, value_of: impl Fn(Value) -> Option<Value>, is_entry: bool) -> Edge {
        let (region, func) = (self.region, &self.region.func);
        let (_, exit) = region.flow.exits(func, id).next().expect("the loop has an exit");
        let mut results: SmallVec<[(Value, bool); 4]> = SmallVec::new();
        let params = exit.args.iter().zip(&func.blocks[exit.target].params);
        results.extend(params.map(|(&arg, &param)| (arg, self.kernel.slice.values.contains(param))));
        if id == region.last_root() && self.kernel.slice.reduces() {
            results.extend(self.analysis.scalars.variables().map(|variable| (variable, true)));
        }
        let args = results.into_iter().map(|(result, is_live)| match value_of(result).filter(|_| is_live) {
            Some(_) if is_entry && self.variables.contains_key(&result) => self.variables[&result],
            Some(value) => self.inputs.value(value),
            None => self.builder().undef(func.ty(result)),
        });
        Edge { args: args.collect(), target: self.inputs.copier.blocks[&exit.target] }
    }
}
