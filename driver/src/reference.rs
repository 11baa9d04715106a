//! A nest as it is run to check the others' results: in turn, and rounding each operation as it was written.

use kc_ir::{Flags, Function, Nest, Opcode, Root, Roots, Type, Value};
use kc_opt::Trust;
use kc_runtime::Output;
use kc_widen::CpuKernels;

use crate::specialize::{Kernel, Specializer};

impl Specializer {
    /// `None` unless the program is to [verify](crate::Options::verify) its nests, and this is one.
    pub(crate) fn reference(&mut self, kernel: Kernel) -> Option<(CpuKernels, Vec<Output>)> {
        let options = &self.program.0.options;
        let nest = kernel.nest(&self.module).filter(|_| options.verify)?.clone();
        let mut body = self.module.functions[nest.body].clone();
        body.insts.values_mut().for_each(|inst| inst.flags -= Flags::CONTRACT | Flags::REORDER | Flags::FAST);
        let outputs = outputs(&nest, &body);
        let plain = kc_opt::Options { level: 0, ..self.program.0.trace.optimizer(options) };
        kc_opt::optimize_kernel(&mut body, &self.module, plain);
        kc_opt::insert_checks(&mut body, &mut self.module, Trust::Nothing, plain);
        Some((kc_widen::for_cpu(&mut self.module, &nest, &body, plain), outputs))
    }
}

/// An array that is written with several types is compared byte by byte.
fn outputs(nest: &Nest, body: &Function) -> Vec<Output> {
    let roots = Roots::new(body, &kc_ir::Cfg::new(body));
    let (accumulators, parameters) =
        body.param_values()[nest.axes.into()..].split_at(nest.accumulators.len());
    let mut stored: Vec<Option<Type>> = vec![None; parameters.len()];
    for (_, inst) in body.all_insts() {
        let ty = match body.insts[inst].op {
            Opcode::Store | Opcode::Atomic | Opcode::CompareExchange => body.ty(body.args(inst)[1]).lane(),
            Opcode::Copy | Opcode::Fill => Type::I8,
            _ => continue,
        };
        let root = roots.of(body, body.args(inst)[0]);
        let may_be = |parameter: Value| {
            root == Root::One(parameter) || (!matches!(root, Root::One(_)) && body.ty(parameter) == Type::PTR)
        };
        for (known, _) in stored.iter_mut().zip(parameters).filter(|(_, parameter)| may_be(**parameter)) {
            *known = Some(if known.is_none_or(|known| known == ty) { ty } else { Type::I8 });
        }
    }
    let types = stored.into_iter().chain(nest.accumulators.iter().map(|it| Some(it.ty)));
    let describe = |((index, &value), ty): ((u32, &Value), Option<Type>)| {
        let unnamed = if (index as usize) < parameters.len() { "an array" } else { "a reduction" };
        let name = body.name_of(value).map_or(unnamed, |name| name).to_owned();
        ty.map(|ty| Output { name, index, bytes: ty.bytes() as u8, is_float: ty.is_float() })
    };
    (0..).zip(parameters.iter().chain(accumulators)).zip(types).filter_map(describe).collect()
}
