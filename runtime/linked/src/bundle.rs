//! What an object file carries beside its machine code: its kernels in every variant, and what its checks mean.
//!
//! A *symbol* is an index into the table of the object's [`UnitRecord`](kc_interface::host::UnitRecord).

use kc_interface::host::Parameter;
use kc_interface::{Assumptions, Features, SiteReflection, Target};
use kc_runtime::{Dispatch, Form, Given, GpuCode, Output, Variant};
use serde::{Deserialize, Serialize};

use crate::cuda::catalog::Catalog;

use crate::Packed;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The abilities that code may rely on without naming them among its needs.
const UNDECLARED: Features = Features::FUSED_FMA;

/// All of it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Bundle {
    /// By their numbers within the object.
    pub kernels: Vec<Kernel>,
    /// Likewise.
    pub sites: Vec<Site>,
    /// The names of the files that sites lie in.
    pub files: Vec<String>,
    /// For the device half of a `.cu` file.
    pub cuda: Option<Catalog>,
}

/// What comes first, so that a program starts without decoding the rest.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Heading<'a> {
    version: &'a str,
    pub kernels: u32,
    pub sites: u32,
    pub verifies: bool,
}

/// A nest or a CUDA kernel.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Kernel {
    /// The function that it was written in.
    pub function: String,
    /// Its line.
    pub line: u32,
    /// As in [`KernelInfo`](kc_runtime::KernelInfo).
    pub parameters: Vec<Parameter>,
    /// Likewise.
    pub accumulators: u32,
    /// Likewise.
    pub cpu_only: Option<String>,
    /// Likewise.
    pub follows_pointers: bool,
    /// The variables that it names: each one's name, its symbol, and whether it is written.
    pub globals: Vec<(String, u32, bool)>,
    /// Best first.
    pub on_gpu: Vec<GpuVariant>,
    /// The distinct results of those variants, which are much alike.
    pub gpu_code: Packed<Vec<GpuCode>>,
    /// Why no GPU at all can run it, if it has no such variant.
    pub refusal: Option<String>,
    /// Best first.
    pub on_cpu: Vec<CpuVariant>,
    /// What its launches are compared with, if it was built to be verified.
    pub reference: Option<(CpuVariant, Vec<Output>)>,
}

/// A kernel, as it was compiled for one class of device.
#[derive(Debug, Serialize, Deserialize)]
pub struct GpuVariant {
    /// What it assumes of a launch.
    pub variant: Variant,
    /// What it was told of the device.
    pub target: Target,
    /// An index into [`Kernel::gpu_code`].
    pub code: u32,
}

/// A kernel, as it was compiled for the host.
#[derive(Debug, Serialize, Deserialize)]
pub struct CpuVariant {
    /// What it assumes of a launch.
    pub form: Form,
    /// The symbol of [`CpuCode::run`](kc_runtime::CpuCode::run).
    pub run: u32,
    /// The symbol of [`CpuCode::combine`](kc_runtime::CpuCode::combine).
    pub combine: Option<u32>,
    /// As in [`CpuCode`](kc_runtime::CpuCode).
    pub tile: [u32; 3],
}

/// A place where the program can fail or print.
#[derive(Debug, Serialize, Deserialize)]
pub struct Site {
    /// What happens there.
    pub what: SiteReflection,
    /// The code of its failure.
    pub code: String,
    /// An index into [`Bundle::files`], a line and a column.
    pub position: Option<[u32; 3]>,
}

impl Bundle {
    /// The bytes that go into the object file.
    pub fn encode(&self) -> Vec<u8> {
        let heading = Heading {
            version: VERSION,
            kernels: self.kernels.len() as u32,
            sites: self.sites.len() as u32,
            verifies: self.kernels.iter().any(|it| it.reference.is_some()),
        };
        postcard::to_allocvec(&(heading, self)).expect("a bundle is plain data")
    }
}

impl Heading<'_> {
    /// The heading, and the encoded bundle that follows it, unless another version of kc wrote them.
    pub(crate) fn split(bytes: &[u8]) -> Option<(Heading<'_>, &[u8])> {
        postcard::take_from_bytes::<Heading<'_>>(bytes).ok().filter(|(heading, _)| heading.version == VERSION)
    }
}

/// Whether code that was compiled in one form is right for a launch in another.
fn serves(compiled: Form, wanted: Form) -> bool {
    compiled == wanted
        || matches!((compiled, wanted), (Form::Checked, Form::Trusting) | (Form::AnyGrid, Form::Grid { .. }))
}

impl Kernel {
    /// The best code that is right for this launch on this device. Failing that, says what the device lacks.
    pub fn for_gpu(&self, wanted: Variant, device: &Target) -> Result<&GpuCode, Features> {
        let code = |it: &GpuVariant| &self.gpu_code[it.code as usize];
        let lacks = |it: &GpuVariant| {
            let finish =
                if let Dispatch::Nest { finish, .. } = &code(it).dispatch { finish.as_ref() } else { None };
            let needs: Features =
                finish.into_iter().chain([&code(it).entry]).map(|entry| entry.features).collect();
            (needs | (it.target.features & UNDECLARED)) - device.features
        };
        let candidates = || self.on_gpu.iter().filter(|it| it.suits(code(it), wanted, device));
        let distance = |it: &&GpuVariant| {
            (
                it.variant.form != wanted.form,
                it.target.class != device.class,
                it.variant.scale != wanted.scale,
            )
        };
        let best = candidates().filter(|it| lacks(it).is_empty()).min_by_key(distance);
        best.map(code)
            .ok_or_else(|| candidates().map(lacks).min_by_key(|it| it.iter().count()).unwrap_or_default())
    }

    /// The most that any variant assumes and that is true of these arguments.
    pub fn assumptions(&self, arguments: &[Given]) -> Assumptions {
        let holds = |it: &Assumptions| {
            it.zero_bits.iter().zip(arguments).all(|(&bits, given)| bits <= given.zero_bits())
        };
        self.on_gpu.iter().map(|it| it.variant.assumes).find(holds).unwrap_or_default()
    }

    /// The best code for this launch on the host.
    pub fn for_cpu(&self, wanted: Form) -> Option<&CpuVariant> {
        self.on_cpu.iter().find(|it| serves(it.form, wanted))
    }
}

impl GpuVariant {
    /// Whether all that it assumes holds, features aside.
    fn suits(&self, code: &GpuCode, wanted: Variant, device: &Target) -> bool {
        let (own, target) = (self.variant, &self.target);
        let fits = |size: [u32; 3]| {
            size.iter().product::<u32>() <= device.limits.group_invocations
                && size.iter().zip(device.limits.group_size).all(|(&size, limit)| size <= limit)
        };
        let fills_subgroups = |size| !matches!(wanted.form, Form::Grid { block, .. } if block[0] % size != 0);
        serves(own.form, wanted.form)
            && own.assumes.safe_checks & !wanted.assumes.safe_checks == 0
            && own.assumes.zero_bits.iter().zip(wanted.assumes.zero_bits).all(|(&own, has)| own <= has)
            && (wanted.small_objects || !own.small_objects)
            && (wanted.descriptors || !own.descriptors)
            && (wanted.half_storage || code.half_arrays.is_empty())
            && (target.cuts_loops || !device.cuts_loops)
            && target
                .subgroup_size
                .is_none_or(|size| device.subgroup_size == Some(size) && fills_subgroups(size))
            && target.limits.push_constant_bytes <= device.limits.push_constant_bytes
            && code.entry.shared_bytes <= device.limits.shared_bytes
            && !matches!(&code.dispatch, Dispatch::Nest { plan, .. } if !fits(plan.group_size))
    }
}
