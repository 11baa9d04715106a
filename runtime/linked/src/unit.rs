//! The object files that kc compiled, and the one program that they make for the runtime.

use std::ops::Range;
use std::sync::{OnceLock, PoisonError, RwLock, RwLockReadGuard};

use kc_interface::host::{CpuCombine, CpuNest, UnitRecord, machine_level};
use kc_interface::{Assumptions, GridPlan, Target};
use kc_runtime::process::{Patience, with_run};
use kc_runtime::vulkan::{self, PrintCall};
use kc_runtime::{
    CpuCode, Dispatch, Form, GlobalUse, GpuCode, KernelInfo, LaunchFacts, Program, Reference, Refusal, Run,
    Variant,
};

use crate::bundle::{Bundle, CpuVariant, Heading, Kernel};
use crate::failure::{Failure, Status};

/// One object file of the running program.
pub struct Unit {
    /// Its kernels' numbers, as the runtime counts them.
    pub kernels: Range<u32>,
    /// Likewise, its sites in host code.
    pub(crate) sites: Range<u32>,
    code: Range<usize>,
    symbols: &'static [[usize; 2]],
    encoded: &'static [u8],
    bundle: OnceLock<Bundle>,
}

/// In the order of their numbers.
static UNITS: RwLock<Vec<&'static Unit>> = RwLock::new(Vec::new());

fn units() -> RwLockReadGuard<'static, Vec<&'static Unit>> {
    UNITS.read().unwrap_or_else(PoisonError::into_inner)
}

fn other_version() -> ! {
    Failure::new(Status::Misuse, "E0843", "an object file is from another version of kc; rebuild it").exit()
}

/// Each object file's constructor calls this.
///
/// # Safety
///
/// The record must be that of an object file that stays loaded.
#[unsafe(no_mangle)]
unsafe extern "C" fn kc_register(record: &'static mut UnitRecord) {
    // SAFETY: the record describes memory of its own object.
    let (bytes, symbols) = unsafe {
        (
            std::slice::from_raw_parts(record.bundle, record.bundle_len),
            std::slice::from_raw_parts(record.symbols, record.symbol_count),
        )
    };
    let Some((heading, encoded)) = Heading::split(bytes) else { other_version() };
    if record.level > machine_level().into() {
        let message = format!("this program needs an x86-64-v{} processor", record.level);
        Failure::new(Status::Device, "E0840", message).with_help("build it with `-march=x86-64`").exit();
    }
    let mut all = UNITS.write().unwrap_or_else(PoisonError::into_inner);
    (record.first_kernel, record.first_site) =
        all.last().map_or((0, 0), |last| (last.kernels.end, last.sites.end));
    let unit: &Unit = Box::leak(Box::new(Unit {
        kernels: record.first_kernel..record.first_kernel + heading.kernels,
        sites: record.first_site..record.first_site + heading.sites,
        code: record.code[0]..record.code[1],
        symbols,
        encoded,
        bundle: OnceLock::new(),
    }));
    all.push(unit);
    drop(all);
    crate::process::install(heading.verifies);
    with_run(Patience::IfStarted, |run| {
        unit.track_variables(run);
        Ok(())
    });
}

impl Unit {
    /// Its kernels and sites.
    pub fn bundle(&self) -> &Bundle {
        self.bundle.get_or_init(|| postcard::from_bytes(self.encoded).unwrap_or_else(|_| other_version()))
    }

    /// Where one of its bundle's symbols is.
    pub fn address(&self, symbol: u32) -> *mut u8 {
        self.symbols[symbol as usize][0] as *mut u8
    }

    fn cpu_code(&self, code: &CpuVariant) -> CpuCode {
        // SAFETY: the compiler gave the functions at these symbols these signatures.
        unsafe {
            CpuCode {
                run: std::mem::transmute::<*mut u8, CpuNest>(self.address(code.run)),
                combine: code.combine.map(|it| std::mem::transmute::<*mut u8, CpuCombine>(self.address(it))),
                tile: code.tile,
            }
        }
    }

    fn track_variables(&self, run: &mut Run) {
        for &[address, size] in self.symbols.iter().filter(|[_, size]| *size > 0) {
            // SAFETY: a variable lasts as long as the process.
            unsafe { run.track(address as *mut u8, size) };
        }
    }
}

/// All the units, as one program.
pub struct Units;

impl Units {
    /// The first unit that passes a test.
    pub fn find(test: impl Fn(&Unit) -> bool) -> Option<&'static Unit> {
        units().iter().copied().find(|unit| test(unit))
    }

    /// The kernel that the runtime knows by this number, and its unit.
    pub fn kernel(number: u32) -> (&'static Unit, &'static Kernel) {
        let unit = Units::find(|unit| unit.kernels.contains(&number)).expect("only units launch kernels");
        (unit, &unit.bundle().kernels[(number - unit.kernels.start) as usize])
    }

    /// A kernel's function and line.
    pub(crate) fn locate(number: u32) -> (String, u32) {
        let (_, kernel) = Units::kernel(number);
        (kernel.function.clone(), kernel.line)
    }

    pub(crate) fn owns_code(address: usize) -> bool {
        Units::find(|unit| unit.code.contains(&address)).is_some()
    }

    pub(crate) fn track_variables(run: &mut Run) {
        units().iter().for_each(|unit| unit.track_variables(run));
    }
}

impl Program for Units {
    fn kernel(&self, number: u32) -> KernelInfo {
        let (unit, kernel) = Units::kernel(number);
        let place = |&(ref name, symbol, written): &(String, u32, bool)| GlobalUse {
            name: name.clone(),
            address: unit.address(symbol),
            written,
        };
        KernelInfo {
            parameters: kernel.parameters.clone(),
            accumulators: kernel.accumulators,
            globals: kernel.globals.iter().map(place).collect(),
            cpu_only: kernel.cpu_only.clone(),
            follows_pointers: kernel.follows_pointers,
        }
    }

    fn assumptions(&self, launch: &LaunchFacts<'_>) -> Assumptions {
        Units::kernel(launch.kernel).1.assumptions(launch.arguments)
    }

    fn compile_for_gpu(&self, variant: Variant, target: &Target) -> Result<GpuCode, Refusal> {
        let (_, kernel) = Units::kernel(variant.kernel);
        let for_launch = |code: &GpuCode| match variant.form {
            Form::Grid { block, .. } => {
                GpuCode { dispatch: Dispatch::Grid(GridPlan { group_size: block }), ..code.clone() }
            }
            _ => code.clone(),
        };
        kernel.for_gpu(variant, target).map(for_launch).map_err(|lacks| match &kernel.refusal {
            Some(why) => Refusal::Unsupported(why.as_str().into()),
            None if lacks.is_empty() => {
                Refusal::DeviceLacks("the program has no code that suits this device".into())
            }
            None => Refusal::DeviceLacks(vulkan::Error::MissingFeatures(lacks).into()),
        })
    }

    fn compile_for_cpu(&self, variant: Variant) -> Result<CpuCode, Refusal> {
        let (unit, kernel) = Units::kernel(variant.kernel);
        let missing = || Refusal::Unsupported("the program has no code for this launch on the CPU".into());
        kernel.for_cpu(variant.form).map(|code| unit.cpu_code(code)).ok_or_else(missing)
    }

    fn reference(&self, number: u32) -> Option<Reference> {
        let (unit, kernel) = Units::kernel(number);
        kernel
            .reference
            .as_ref()
            .map(|(code, outputs)| Reference { code: unit.cpu_code(code), outputs: outputs.clone() })
    }

    /// A loop that prints is no nest, so this comes from a CUDA kernel.
    fn print(&self, call: &PrintCall) {
        crate::cuda::print(call);
    }
}
