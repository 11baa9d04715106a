//! Finds what a variant may take for granted of the launches that it serves.
//!
//! Each kernel starts from all that its first launch allows, and only ever gives assumptions up. So a
//! program whose launches differ compiles a kernel a few times at most.

use kc_interface::Assumptions;
use kc_ir::{EntitySet, Function, Opcode, Value};
use kc_opt::{Known, LaunchSizes, Prover};
use kc_runtime::{Form, Given, LaunchFacts};

/// An optimised kernel, and what has been true of all its launches.
pub(crate) struct Study {
    pub(crate) prover: Prover,
    /// A nest's indices, which come first among the function's parameters.
    axes: usize,
    /// The integer parameters that addresses are made from.
    addressing: EntitySet<Value>,
    so_far: Option<Assumptions>,
    last_sizes: LaunchSizes,
}

impl Study {
    pub(crate) fn new(prover: Prover, axes: usize) -> Study {
        let addressing = address_parts(prover.function());
        Study { prover, axes, addressing, so_far: None, last_sizes: LaunchSizes::default() }
    }

    /// What is true of this launch and of those before it.
    pub(crate) fn admit(&mut self, launch: &LaunchFacts<'_>) -> Assumptions {
        let mut safe_checks = self.so_far.map_or(u64::MAX, |so_far| so_far.safe_checks);
        if safe_checks != 0 {
            let sizes = self.sizes(launch);
            if self.so_far.is_none() || sizes != self.last_sizes {
                safe_checks &= self.prover.safe_checks(&sizes);
                self.last_sizes = sizes;
            }
        }
        *self.so_far.insert(Assumptions { safe_checks, zero_bits: self.zero_bits(launch) })
    }

    /// What to hope of launches that are yet to come, from the most down to nothing: that arrays start as
    /// `malloc` gives them, and that rows are whole vectors of four. The kernel takes so many arguments.
    #[cfg(feature = "command")]
    pub(crate) fn hopes(&self, arguments: usize) -> Vec<Assumptions> {
        let func = self.prover.function();
        let params = &func.param_values()[func.params.len() - arguments..];
        let hope = |pointers: u8, sizes: u8| {
            let mut hope = Assumptions::default();
            for (zeros, &param) in hope.zero_bits.iter_mut().zip(params) {
                *zeros = if func.ty(param) == kc_ir::Type::PTR {
                    pointers
                } else {
                    sizes * u8::from(self.addressing.contains(param))
                };
            }
            hope
        };
        let mut hopes = vec![hope(4, 2), hope(4, 0), hope(0, 0)];
        hopes.dedup();
        hopes
    }

    /// Each of the launch's arguments, with its parameter.
    fn arguments<'a>(&'a self, launch: &'a LaunchFacts<'_>) -> impl Iterator<Item = (Value, Given)> + 'a {
        let params = self.prover.function().param_values();
        params[params.len() - launch.arguments.len()..].iter().copied().zip(launch.arguments.iter().copied())
    }

    fn sizes(&self, launch: &LaunchFacts<'_>) -> LaunchSizes {
        let func = self.prover.function();
        let index = |&count: &u32| Known::Between(0, i64::from(count) - 1);
        let mut params: Vec<Known> = launch.counts[..self.axes].iter().map(index).collect();
        params.resize(func.params.len() - launch.arguments.len(), Known::Anything);
        params.extend(self.arguments(launch).map(|(param, given)| match (given, func.ty(param)) {
            (Given::Pointer { extent, .. }, _) => Known::Object(extent),
            (Given::Scalar(bits), ty) if ty.is_int() && !ty.is_vector() => {
                Known::Between(ty.sign_extend(bits), ty.sign_extend(bits))
            }
            (Given::Scalar(_), _) => Known::Anything,
        }));
        let shared_bytes = if let Form::Grid { shared_bytes, .. } = launch.form { shared_bytes } else { 0 };
        LaunchSizes { params, groups: launch.counts, shared_bytes }
    }

    fn zero_bits(&self, launch: &LaunchFacts<'_>) -> [u8; Assumptions::ARGUMENTS] {
        let mut now = [0; Assumptions::ARGUMENTS];
        for (zeros, (param, given)) in now.iter_mut().zip(self.arguments(launch)) {
            let matters = matches!(given, Given::Pointer { .. }) || self.addressing.contains(param);
            *zeros = if matters { given.zero_bits() } else { 0 };
        }
        let Some(Assumptions { zero_bits: mut kept, .. }) = self.so_far else { return now };
        // Arguments of one kind tend to vary together, so all of that kind are given up at once.
        let is_pointer = |index: usize| matches!(launch.arguments.get(index), Some(Given::Pointer { .. }));
        for kind in [false, true] {
            let of_kind = || (0..now.len()).filter(|&index| is_pointer(index) == kind);
            if of_kind().any(|index| now[index] < kept[index]) {
                of_kind().for_each(|index| kept[index] = 0);
            }
        }
        kept
    }
}

/// The integers that some address is computed from.
fn address_parts(func: &Function) -> EntitySet<Value> {
    let mut sources = Vec::new();
    for &block in &func.layout {
        for edge in func.out_edges(block) {
            sources.extend(func.blocks[edge.target].params.iter().copied().zip(edge.args.iter().copied()));
        }
    }
    sources.sort_unstable();
    let offsets = func.all_insts().filter(|&(_, inst)| func.insts[inst].op == Opcode::PtrAdd);
    let mut pending: Vec<Value> = offsets.map(|(_, inst)| func.args(inst)[1]).collect();
    let mut parts = EntitySet::new();
    while let Some(value) = pending.pop() {
        if func.ty(value).is_int() && parts.insert(value) {
            pending.extend(func.operation(value).into_iter().flat_map(|(_, args)| args));
            let incoming = &sources[sources.partition_point(|&(param, _)| param < value)..];
            pending.extend(incoming.iter().take_while(|&&(param, _)| param == value).map(|&(_, arg)| arg));
        }
    }
    parts
}
