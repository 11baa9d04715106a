//! A nest as functions that the runtime's threads call, each on a box of iterations.

mod panel;

use std::mem::offset_of;

use kc_interface::host::{Fault, Parameter};
use kc_interface::{DeviceClass, Scale};
use kc_ir::{Builder, FuncId, Function, FunctionKind, Module, Nest, Opcode, SlotData, Type, Value};

use crate::accumulators::{Accumulators, WORD_BYTES, carrier, from_bits};
use crate::flow::{Steps, Values, divert_checks, only_if, repeat, rewrite_insts};
use crate::histogram::{Histogram, Team};
use crate::profile::{Pattern, Profile};
use crate::tile::{Plane, Tiler};
use crate::tuning::Tuning;
use crate::{add, declare, memory, rows};

/// A nest's functions for the CPU.
#[derive(Clone, Copy, Debug)]
pub struct CpuKernels {
    /// Has the signature of [`CpuNest`](kc_interface::host::CpuNest).
    pub run: FuncId,
    /// For a reduction; has the signature of [`CpuCombine`](kc_interface::host::CpuCombine).
    pub combine: Option<FuncId>,
    /// A box is fastest when its sides are multiples of these.
    pub tile: [u32; 3],
}

/// Adds the functions that run `nest` on the CPU, with `body` in place of its own.
///
/// They hold no checks, reports or extents of parameters: all that is plain code by then.
pub fn for_cpu(
    module: &mut Module,
    nest: &Nest,
    body: &Function,
    options: kc_opt::Options<'_>,
) -> CpuKernels {
    let tuning = Tuning::new(DeviceClass::Cpu, Scale::Large, options.into(), body);
    let accumulators = Accumulators::new(module, nest);
    let tiler = Tiler {
        body,
        axes: nest.axes.into(),
        accumulators: accumulators.count(),
        tuning: &tuning,
        options,
        step: 1,
    };
    let profile = Profile::new(&tiler);
    let mut tiling = tiler.tiling(module, &profile);
    if profile.pattern == Pattern::Looping
        && tuning.row_sharers > 1
        && let Some(widened) = rows::rewrite(body, |rows| rows::lanes::widen(rows, tuning.row_sharers as u8))
    {
        tiling.prefer_single(widened.body, &widened.are_short);
    }
    let mut tile = tiling.size();
    let packing = tuning.panel.filter(|&(bytes, _)| {
        profile.pattern == Pattern::Contraction
            && tile[1] > 1
            && tiling.share_along_columns(|tile| panel::pack(tile, bytes))
    });
    tile[1] = packing.map_or(tile[1], |(_, rows)| rows);

    let mut run = declare(body, "run", FunctionKind::Plain, vec![Type::PTR; 4]);
    let b = &mut Builder::define(&mut run);
    let [words, range, results, fault] = [0, 1, 2, 3].map(|index| b.func.param_values()[index]);
    let arguments = Arguments::load(b, nest, body, words);
    let [from, to] = [0, 4].map(|end| {
        [0, 8, 16].map(|axis| {
            let address = b.offset(range, axis + end);
            b.load(Type::I32, address)
        })
    });
    let team = Team { member: b.int(Type::I32, 0), size: 1, copies: true };
    let table = |b: &mut Builder<'_>, size| b.func.add_slot(SlotData { size, align: 16, name: None });
    let histogram = Histogram::open(b, body, &arguments.values, tuning.histogram_bytes, team, table);

    if histogram.is_used() && nest.axes == 1 {
        // Each box clears and merges its tables.
        tile[0] = tuning.histogram_bytes;
    }

    let state = tiling.initial_state(b, &accumulators);
    let panel = packing.map(|(bytes, _)| panel::allocate(b, bytes));
    let params: Values = arguments.values.iter().copied().chain(panel).collect();
    let plane = |b: &mut Builder<'_>, depth, state: &[Value]| {
        panel.into_iter().for_each(|panel| panel::clear(b, panel));
        tiling.run_box(b, Plane { depth, params: &params }, [from[0], from[1]], [to[0], to[1]], state)
    };
    let step = b.int(Type::I32, 1);
    let state = match nest.axes {
        3 => repeat(b, Steps { from: from[2], to: to[2], step }, &state, plane),
        _ => plane(b, from[2], &state),
    };
    let total = tiling.total(b, &accumulators, &state);
    accumulators.store(b, results, &total);
    histogram.close(b);
    b.ret(&[]);

    arguments.supply_extents(&mut run);
    memory::improve(&mut run, module, &tuning, &[], options.into());
    stop_at_checks(&mut run, fault);
    let run = add(module, run, options);
    let combine = nest.combine.map(|_| add(module, combiner(body, &accumulators), options));
    CpuKernels { run, combine, tile }
}

/// The nest's parameters, as read from a launch's words.
struct Arguments {
    values: Values,
    /// Each pointer, with the offsets to the two ends of its object.
    extents: Vec<[Value; 3]>,
}

impl Arguments {
    fn load(b: &mut Builder<'_>, nest: &Nest, body: &Function, words: Value) -> Arguments {
        let mut arguments = Arguments { values: Values::new(), extents: Vec::new() };
        let mut offsets = (0..).step_by(WORD_BYTES as usize);
        let mut next = |b: &mut Builder<'_>, ty| {
            let address = b.offset(words, offsets.next().unwrap_or_default());
            b.load(ty, address)
        };
        let types = &body.params[body.params.len() - nest.parameters.len()..];
        for (parameter, &ty) in nest.parameters.iter().zip(types) {
            let value = if ty == Type::BOOL {
                let bits = next(b, carrier(ty));
                from_bits(b, bits, ty)
            } else {
                next(b, ty)
            };
            arguments.values.push(value);
            if let Parameter::Pointer(_) = parameter {
                arguments.extents.push([value, next(b, Type::I64), next(b, Type::I64)]);
            }
        }
        arguments
    }

    fn supply_extents(&self, func: &mut Function) {
        let extent = |func: &Function, inst| {
            let end =
                [Opcode::ExtentBegin, Opcode::ExtentEnd].iter().position(|&op| op == func.insts[inst].op)?;
            let known = self.extents.iter().find(|known| known[0] == func.args(inst)[0])?;
            Some((func.result(inst)?, known[1 + end]))
        };
        rewrite_insts(
            func,
            |func, inst| extent(func, inst).is_some(),
            |b, inst| {
                if let Some((old, new)) = extent(b.func, inst) {
                    b.func.replace(old, new);
                }
            },
        );
    }
}

/// Makes a failed check return, and the first of them fill in `fault`.
fn stop_at_checks(func: &mut Function, fault: Value) {
    let exit = func.add_block();
    Builder::at(func, exit).ret(&[]);
    divert_checks(func, &exit.into());
    rewrite_insts(
        func,
        |func, inst| func.insts[inst].op == Opcode::Report,
        |b, report| {
            let operands = Values::from(b.func.args(report));
            let [clear, set, site] =
                [0, 1, b.func.insts[report].imm].map(|value| b.int(Type::I32, value.into()));
            let flag = b.offset(fault, offset_of!(Fault, failed) as i64);
            let before = b.value(Opcode::CompareExchange, Type::I32, 0, &[flag, clear, set]);
            let is_first = b.op(Opcode::Eq, &[before, clear]);
            only_if(b, is_first, |b| {
                let at = offset_of!(Fault, operands);
                for (offset, value) in
                    [(offset_of!(Fault, site), site), (at, operands[0]), (at + 8, operands[1])]
                {
                    let address = b.offset(fault, offset as i64);
                    b.store(address, value);
                }
            });
        },
    );
}

fn combiner(body: &Function, accumulators: &Accumulators<'_>) -> Function {
    let mut func = declare(body, "combine", FunctionKind::Plain, vec![Type::PTR; 2]);
    let b = &mut Builder::define(&mut func);
    let [own, other] = [0, 1].map(|index| b.func.param_values()[index]);
    let (left, right) = (accumulators.load(b, own), accumulators.load(b, other));
    let both = accumulators.combine(b, &left, &right);
    accumulators.store(b, own, &both);
    b.ret(&[]);
    func
}
