//! One kernel as the host sees it: its nest, and the operands of its launch.

use kc_interface::host::{Parameter, PointerUse};
use kc_ir::{Builder, Edge, Function, Nest, NestId, Opcode, SlotData, SourceLoopId, Type, Value};

use super::accumulators::{Accumulators, pack};
use super::body;
use super::host::Host;
use super::inputs::Argument;
use super::layout::{Layout, Usage};
use super::{Outlined, portability};
use crate::algebra::Poly;
use crate::dependence::{Analysis, Storage};
use crate::schedule::{Kernel, MAX_AXES};

/// The alignment of each of those copies.
const COPY_ALIGNMENT: i64 = 16;

/// The iterations in each launch of a stretched axis.
const STRETCH: i64 = 1 << 30;

/// The copies of a private array, in one buffer.
struct Copies {
    base: Value,
    origin: Value,
    pitch: Value,
    bytes: Value,
    /// The start and the length of each range that goes back to the array.
    kept: Vec<[Value; 2]>,
    array: Option<Value>,
}

/// An axis that is launched in three parts: before its pivot, the pivot, and after it.
struct Split {
    axis: usize,
    /// Where the parts start, and where the last one ends.
    edges: [Value; 4],
}

/// A launch whose operands have been computed, but for the buffers that it needs.
pub struct Launch<'a> {
    nest: NestId,
    operands: Vec<Value>,
    /// For each buffer, the operand that is to hold it.
    copies: Vec<(Copies, Option<usize>)>,
    /// Outermost first.
    splits: Vec<Split>,
    is_stretched: bool,
    /// For each axis, the operand that takes the start of a part.
    starts: [Option<usize>; MAX_AXES],
    /// The accumulators, the memory that receives them, and the variables' values before the loop.
    reduction: Option<(Accumulators<'a>, Value, Vec<Value>)>,
}

impl<'a> Launch<'a> {
    /// Outlines a kernel, and computes the operands of its launch.
    pub fn prepare(
        host: &mut Host<'_>,
        analysis: &Analysis<'a>,
        (kernel, layout): (&Kernel, &Layout),
        outlined: &mut Outlined,
        (source, vouched): (Option<SourceLoopId>, bool),
    ) -> Launch<'a> {
        let name = outlined.fresh_name(&host.builder.func.name);
        let (mut body, arguments) = body::build(analysis, kernel, layout, name.clone());
        body.span = source.map_or(body.span, |id| analysis.model.module.source_loops[id].span);
        let accumulators = layout.accumulators(analysis, kernel);
        let (mut operands, threads) = counts(host, kernel, layout);
        let work = host.estimate(&layout.work);

        let work = host.builder.convert(Opcode::FToS, Type::I64, work);
        operands.push(host.builder.op_imm(Opcode::SMax, work, 1));
        let reduction = accumulators.map(|accumulators| {
            let slot = SlotData { size: 8 * accumulators.list().len() as u64, align: 8, name: None };
            (accumulators, host.builder.func.add_slot(slot), accumulators.initial_values(host))
        });
        operands.push(reduction.as_ref().map_or_else(|| host.builder.func.constant(Type::PTR, 0), |it| it.1));
        let splits = splits(host, kernel, &operands);
        let mut launch = Launch {
            nest: outlined.next_nest(),
            operands,
            copies: Vec::new(),
            splits,
            is_stretched: layout.is_stretched,
            starts: [None; MAX_AXES],
            reduction,
        };
        for private in &layout.private {
            if let Storage::Expanded { kept } = &private.storage {
                launch.copies.push((
                    Copies::new(host, layout, private.base, kept, (threads, kernel.max_buffer)),
                    None,
                ));
            }
        }
        let parameters: Vec<Parameter> =
            arguments.iter().map(|argument| launch.pass(host, layout, argument)).collect();
        if !vouched {
            restrict_pointers(&mut body);
        }
        let cpu_only = portability::cpu_only(&body).map(String::from);
        let nest = Nest {
            source,
            body: outlined.add_function(body),
            axes: kernel.axes.len().min(MAX_AXES) as u8,
            accumulators: accumulators.map(Accumulators::list).unwrap_or_default(),
            combine: accumulators
                .map(|it| outlined.add_function(it.combine(format!("{name}_combine").into()))),
            parameters,
            cpu_only,
        };
        outlined.nests.push(nest);
        launch
    }

    /// Adds the operands for one parameter.
    fn pass(&mut self, host: &mut Host<'_>, layout: &Layout, argument: &Argument) -> Parameter {
        let copies_of =
            |base| self.copies.iter().position(|(copies, _)| copies.base == base).expect("it has copies");
        let scalar = match *argument {
            Argument::Scalar(value) => {
                let value = host.value(value);
                pack(&mut host.builder, value)
            }
            Argument::Number(ref poly) => host.number(poly),
            Argument::Offset(pointer) => host.offset_from_base(pointer),
            Argument::Start(axis) => {
                self.starts[axis] = Some(self.operands.len());
                host.int(0)
            }
            Argument::Pitch(base) => self.copies[copies_of(base)].0.pitch,
            Argument::Origin(base) => self.copies[copies_of(base)].0.origin,
            Argument::Buffer(base) => {
                let (at, zero) = (copies_of(base), host.int(0));
                let bytes = self.copies[at].0.bytes;
                self.copies[at].1 = Some(self.operands.len());
                self.operands.extend([zero, zero, bytes, zero, bytes]);
                // Nothing in a new buffer is worth uploading.
                return Parameter::Pointer(PointerUse {
                    exact: true,
                    overwrites: true,
                    ..PointerUse::default()
                });
            }
            Argument::Base(base) => {
                let unused = Usage::default();
                let usage = layout.usages.iter().find(|(held, _)| *held == base).map_or(&unused, |it| &it.1);
                self.operands.push(host.value(base));
                self.operands.extend([usage.touched.emit(host), usage.written.emit(host)].as_flattened());
                return Parameter::Pointer(usage.summary);
            }
        };
        self.operands.push(scalar);
        Parameter::Scalar
    }

    /// Launches, and gives the values of the reductions' variables.
    pub fn run(mut self, host: &mut Host<'_>) -> Vec<Value> {
        let builder = &mut host.builder;
        let mark = (!self.copies.is_empty()).then(|| builder.op(Opcode::StackMark, &[]));
        let buffers: Vec<Value> =
            self.copies.iter().map(|it| builder.op(Opcode::StackAlloc, &[it.0.bytes])).collect();
        for ((_, operand), &buffer) in self.copies.iter().zip(&buffers) {
            operand.iter().for_each(|&at| self.operands[at] = buffer);
        }
        let state = if self.is_stretched { self.run_stretches(builder) } else { self.run_parts(builder) };
        for ((copies, _), buffer) in self.copies.iter().zip(buffers) {
            copies.keep_last(host, buffer);
        }
        mark.into_iter().for_each(|mark| _ = host.builder.effect(Opcode::StackRelease, 0, &[mark]));
        let finish = |(accumulators, _, initial): (Accumulators<'_>, _, Vec<_>)| {
            accumulators.final_values(host, &state, &initial)
        };
        self.reduction.map(finish).unwrap_or_default()
    }

    /// Launches each part that pivots make, which without them is the whole. Gives the accumulators.
    fn run_parts(&mut self, builder: &mut Builder<'_>) -> Vec<Value> {
        for mut phase in 0..3usize.pow(self.splits.len() as u32) {
            for split in self.splits.iter().rev() {
                let [start, end] = [0, 1].map(|side| split.edges[phase % 3 + side]);
                self.operands[split.axis] = builder.op(Opcode::Sub, &[end, start]);
                self.starts[split.axis].iter().for_each(|&at| self.operands[at] = start);
                phase /= 3;
            }
            builder.effect(Opcode::Launch, self.nest.as_u32(), &self.operands);
        }
        let Some((accumulators, results, _)) = self.reduction else { return Vec::new() };
        let word = |(accumulator, at): (kc_ir::Accumulator, i64)| {
            let address = builder.offset(results, 8 * at);
            builder.load(accumulator.ty, address)
        };
        accumulators.list().into_iter().zip(0..).map(word).collect()
    }

    /// Launches one stretch after another, and gives their merged accumulators.
    fn run_stretches(&mut self, builder: &mut Builder<'_>) -> Vec<Value> {
        let (count, accumulators) = (self.operands[0], self.reduction.as_ref().map(|it| it.0));
        let mut carried = vec![builder.int(Type::I64, 0)];
        let list = accumulators.into_iter().flat_map(Accumulators::list);
        carried.extend(list.map(|it| builder.func.constant(it.ty, it.identity)));
        let types: Vec<Type> = carried.iter().map(|&value| builder.func.ty(value)).collect();
        let (header, after) = (builder.add_block(&types), builder.add_block(&[]));
        builder.jump(header, &carried);

        builder.block = header;
        let carried = builder.func.blocks[header].params.clone();
        let left = builder.op(Opcode::Sub, &[count, carried[0]]);
        self.operands[0] = builder.op_imm(Opcode::SMin, left, STRETCH);
        self.starts[0].iter().for_each(|&at| self.operands[at] = carried[0]);
        let part = self.run_parts(builder);
        let state = accumulators.map(|it| it.merge(builder, &carried[1..], &part)).unwrap_or_default();
        let next = builder.op(Opcode::Add, &[carried[0], self.operands[0]]);
        let is_more = builder.op(Opcode::SLt, &[next, count]);
        builder.branch(is_more, Edge::new(header, &[&[next], &state[..]].concat()), after);
        builder.block = after;
        state
    }
}

fn splits(host: &mut Host<'_>, kernel: &Kernel, counts: &[Value]) -> Vec<Split> {
    let mut splits = Vec::new();
    for (axis, pivot) in
        kernel.axes.iter().enumerate().filter_map(|(at, axis)| Some((at, axis.pivot.as_ref()?)))
    {
        let [at, past] = [pivot.clone(), pivot + 1].map(|edge| {
            let edge = host.number(&edge);
            let edge = host.builder.op_imm(Opcode::SMax, edge, 0);
            host.builder.op(Opcode::SMin, &[edge, counts[axis]])
        });
        splits.push(Split { axis, edges: [host.int(0), at, past, counts[axis]] });
    }
    splits.sort_by_key(|split| host.model.region.flow.loops[kernel.axes[split.axis].loops[0]].depth);
    splits
}

/// The three trip counts, which the guard keeps below 2^31 unless they are stretched, and their product as an `f64`.
fn counts(host: &mut Host<'_>, kernel: &Kernel, layout: &Layout) -> (Vec<Value>, Value) {
    let (most, mut counts) = (host.int(i32::MAX.into()), Vec::new());
    let mut threads = host.builder.float(Type::F64, 1.0);
    for axis in &kernel.axes {
        let mut count = host.number(&axis.count);
        let factor = host.builder.convert(Opcode::SToF, Type::F64, count);
        threads = host.builder.op(Opcode::FMul, &[threads, factor]);
        if !layout.is_stretched && !host.model.holds(&(-&axis.count + i64::from(i32::MAX))) {
            host.require_at_most(count, most);
        }
        if let Some(inner) = counts.drain(counts.len().min(MAX_AXES - 1)..).next() {
            count = host.builder.op(Opcode::Mul, &[inner, count]);
            host.require_at_most(count, most);
        }
        counts.push(count);
    }
    counts.resize(MAX_AXES, host.int(1));
    (counts, threads)
}

/// Records that the guard has kept what is written through one parameter apart from all the others.
fn restrict_pointers(body: &mut Function) {
    body.restricted = (0..).zip(&body.params).filter(|(_, ty)| **ty == Type::PTR).map(|(at, _)| at).collect();
}

impl Copies {
    fn new(
        host: &mut Host<'_>,
        layout: &Layout,
        base: Value,
        kept: &[[Poly; 2]],
        (threads, max_buffer): (Value, f64),
    ) -> Self {
        let usage = &layout.usages.iter().find(|(held, _)| *held == base).expect("the array is used").1;
        let (array, [start, end]) = match host.model.region.func.operation(base) {
            Some((Opcode::StackAlloc, &[size])) => {
                let (whole, touched) = ([host.int(0), host.value(size)], usage.touched.emit(host));
                host.require_at_most(whole[0], touched[0]);
                host.require_at_most(touched[1], whole[1]);
                (None, whole)
            }
            _ => {
                let (array, touched) = (host.value(base), usage.touched.emit(host));
                host.require_inside(array, touched, false);
                (Some(array), touched)
            }
        };
        host.require_at_most(start, end);
        let builder = &mut host.builder;
        let origin = builder.op_imm(Opcode::And, start, -COPY_ALIGNMENT);
        let length = builder.op(Opcode::Sub, &[end, origin]);
        let padded = builder.op_imm(Opcode::Add, length, COPY_ALIGNMENT - 1);
        let pitch = builder.op_imm(Opcode::And, padded, -COPY_ALIGNMENT);
        let each = builder.convert(Opcode::UToF, Type::F64, pitch);
        let limits = [builder.op(Opcode::FMul, &[each, threads]), builder.float(Type::F64, max_buffer)];
        let (fits, bytes) =
            (builder.op(Opcode::FLe, &limits), builder.convert(Opcode::FToS, Type::I64, limits[0]));
        host.require(fits);
        let kept =
            kept.iter().map(|[start, end]| [host.number(start), host.number(&(end - start))]).collect();
        Copies { base, origin, pitch, bytes, kept, array }
    }

    /// Gives the array what the last iteration left in its copy.
    fn keep_last(&self, host: &mut Host<'_>, buffer: Value) {
        let builder = &mut host.builder;
        for (&[start, length], &array) in self.kept.iter().zip(self.array.iter().cycle()) {
            let last = builder.op(Opcode::Sub, &[self.bytes, self.pitch]);
            let within = builder.op(Opcode::Sub, &[start, self.origin]);
            let offset = builder.op(Opcode::Add, &[last, within]);
            let [to, from] =
                [[array, start], [buffer, offset]].map(|operands| builder.op(Opcode::PtrAdd, &operands));
            let length = builder.op_imm(Opcode::SMax, length, 0);
            builder.effect(Opcode::Copy, 1, &[to, from, length]);
        }
    }
}
