//! Says what the half rewrite makes of each kernel, by making it for a desktop GPU.

use kc_diagnostics::{Diagnostic, Span};
use kc_interface::{NestPlan, Target};
use kc_ir::{Function, Inst, Opcode, Rule, Scalar};

use crate::specialize::{GpuKernel, Kernel, Request, Specializer};
use crate::{Error, Half, Program};

/// The block that a CUDA kernel is taken to be launched with, unless the options give one.
const BLOCK: [u32; 3] = [32, 8, 1];

/// What `-C half` does to one parallel nest or CUDA kernel.
#[derive(Clone, Debug)]
pub struct HalfReport {
    /// The function that it was written in.
    pub function: String,
    /// Its first line.
    pub line: u32,
    /// Whether neighbouring threads or iterations share each operation on halves.
    pub packed: bool,
    /// One sentence that says so, or why not.
    pub reason: String,
    /// The arrays that a device keeps as f16.
    pub arrays: Vec<String>,
    /// All of that, and what stays f32, for showing with the source.
    pub remark: Diagnostic,
}

impl Program {
    /// A report on each kernel. There are none unless [`Options::half`](crate::Options::half) is set.
    pub fn half_reports(&self) -> Result<Vec<HalfReport>, Error> {
        let (mut stages, half) = (Specializer::new(self), self.0.options.half);
        let report = |kernel: Kernel| {
            let block = kernel.nest(self.ir()).is_none().then(|| self.0.options.block.unwrap_or(BLOCK));
            let request = Request { trusts_footprint: true, half_storage: true, block, ..Request::default() };
            let made =
                stages.for_gpu(kernel, request, &Target::portable()).map_err(|error| self.error(error))?;
            let plain = stages.narrowed_without_checks(kernel, block);
            let mut report = self.half_report(kernel, &made, &stages.module.functions[made.functions[0]]);
            report.remark = single_precision(&plain)
                .into_iter()
                .fold(report.remark, |remark, (span, why)| remark.with_label(span, why));
            Ok(report)
        };
        Kernel::all(self).filter(|_| half != Half::Off).map(report).collect()
    }

    fn half_report(&self, kernel: Kernel, made: &GpuKernel, code: &Function) -> HalfReport {
        let neighbours = if made.plan.is_some() { "iterations" } else { "threads" };
        let halves = || {
            code.all_insts().map(|(_, inst)| code.insts[inst]).filter(|data| data.ty.scalar == Scalar::F16)
        };
        let unpacked = match made.obstacle {
            _ if halves().next().is_none() => Some("it has no `float` values to narrow".into()),
            _ if self.0.options.half != Half::Pairs => Some("only `-C half=half2` packs".into()),
            _ if made.plan.as_ref().is_some_and(|plan| plan.team > 1) => {
                Some("its loops walk along rows, so it is their trips that run side by side".into())
            }
            obstacle => obstacle.map(|obstacle| obstacle.to_string()),
        };
        let reason = match &unpacked {
            Some(why) => format!("not packed: {why}"),
            None => format!("packed: neighbouring {neighbours} share each operation on halves"),
        };

        let own = made.plan.as_ref().map_or(0, NestPlan::hidden_parameters);
        let name =
            |&index: &u32| code.name_of(code.param_values()[own + index as usize]).map(ToString::to_string);
        let arrays: Vec<String> = made.half_arrays.iter().filter_map(name).collect();
        let mut remark = Diagnostic::remark(kernel.span(self.ir()), reason.clone());
        if !arrays.is_empty() {
            remark = remark.with_note(format!("kept as f16 on the device: `{}`", arrays.join("`, `")));
        }
        if unpacked.is_none()
            && code.all_insts().any(|(_, inst)| code.insts[inst].op == Opcode::Barrier)
            && made.plan.is_none()
        {
            remark = remark.with_note("it has barriers, so a block whose width is odd runs unpacked");
        }
        let (function, line) = kernel.locate(self);
        HalfReport { function, line, packed: unpacked.is_none(), reason, arrays, remark }
    }
}

/// The first place of each kind where work is not done on halves, with the reason.
fn single_precision(code: &Function) -> Vec<(Span, &'static str)> {
    let why = |inst: Inst| match (code.insts[inst].op, code.insts[inst].ty.scalar) {
        (Opcode::FAdd | Opcode::FSub, Scalar::F32) => {
            Some("this stays f32, as it is an accumulator or comes from one")
        }
        (Opcode::Load, Scalar::F32) => {
            Some("this array stays f32, as it is also used atomically or as another type")
        }
        (op, Scalar::F64) if matches!(op.rule(), Rule::Float(_)) => {
            Some("this is `double`, which is never narrowed")
        }
        (op, Scalar::F16) if op.is_library_math() => Some("this is computed in f32, and then rounded"),
        _ => None,
    };
    let mut places: Vec<(Span, &str)> = Vec::new();
    for (_, inst) in code.all_insts().filter(|&(_, inst)| code.spans[inst] != Span::NONE) {
        let new = why(inst).filter(|&why| places.iter().all(|&(_, known)| known != why));
        places.extend(new.map(|why| (code.spans[inst], why)));
    }
    places
}
