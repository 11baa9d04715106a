//! Runs a kernel `(in: ptr, out: ptr, scalars…)` on the interpreter, and on a device in each way that it
//! can be compiled.

use std::io::Write;
use std::process::{Command, Stdio};

use kc_diagnostics::Diagnostic;
use kc_interface::{Features, Target};
use kc_interp::{Grid, Interpreter};
use kc_ir::{FuncId, Function, FunctionKind, Module, Type};
use kc_runtime::vulkan::{Device, DeviceOptions, Error, Launch, Memory, Value};
use kc_spirv::{Bindings, Options, Shader};

pub const THREADS: u32 = 32;
pub const GROUPS: u32 = 2;
const DYNAMIC_SHARED_BYTES: u32 = 1024;
/// Pointers are passed this far into their buffers, as a pointer into the middle of an array would be.
const MARGIN: usize = 16;

/// Everything that the back end can do without.
pub const EMULATED: Features = Features::all().difference(
    Features::INT64
        .union(Features::FLOAT64)
        .union(Features::ATOMIC_INT64)
        .union(Features::DEVICE_ADDRESSES)
        .union(Features::SUBGROUP_EXCHANGE),
);

/// A way to compile: the options, and the features to do without.
pub type Way = (Options, Features);

pub fn ways() -> [Way; 5] {
    let large = Options::default();
    let small = Options { small_objects: true, ..large };
    let descriptors = Options { bindings: Bindings::Descriptors, ..large };
    let none = Features::empty();
    [(small, none), (small, EMULATED), (large, none), (descriptors, none), (descriptors, EMULATED)]
}

pub fn parse(text: &str) -> Module {
    kc_ir::parse(text, 1).unwrap_or_else(|errors| {
        let rest =
            |error: &Diagnostic| text.get((error.span().start as usize).saturating_sub(1)..)?.lines().next();
        panic!("{} at {:?}", errors[0].message, rest(&errors[0]))
    })
}

pub fn new_kernel(name: &str) -> Function {
    let mut func = Function::new(name, vec![Type::PTR; 2], vec![]);
    func.kind = FunctionKind::Grid;
    func
}

pub fn kernels(module: &Module) -> Vec<FuncId> {
    module.functions.iter().filter(|(_, func)| func.kind == FunctionKind::Grid).map(|(id, _)| id).collect()
}

pub fn emit(text: &str, target: &Target, options: &Options) -> Result<Shader, Diagnostic> {
    let module = parse(text);
    kc_spirv::emit(&module, &kernels(&module), target, options)
}

pub fn validate(shader: &Shader) {
    let mut command = Command::new("spirv-val");
    command.args(["--target-env", "vulkan1.2", "-"]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().expect("spirv-val is installed");
    let bytes: Vec<u8> = shader.words.iter().flat_map(|word| word.to_le_bytes()).collect();
    child.stdin.take().unwrap().write_all(&bytes).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

pub fn random_bytes(count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    fastrand::Rng::with_seed(7).fill(&mut bytes);
    bytes
}

pub fn open_device() -> Device {
    Device::open(&DeviceOptions::default()).expect("there is a Vulkan device")
}

pub struct Run<'a> {
    pub module: &'a Module,
    pub kernel: FuncId,
    pub input: Vec<u8>,
    pub output_bytes: usize,
    pub groups: u32,
}

impl<'a> Run<'a> {
    pub fn new(module: &'a Module, kernel: FuncId) -> Run<'a> {
        Run { module, kernel, input: random_bytes(8192), output_bytes: 16384, groups: GROUPS }
    }

    /// Scalar parameter `k` gets the low bits of a number that is large and differs with `k`.
    fn scalars(&self) -> impl Iterator<Item = u64> {
        let types = self.module.functions[self.kernel].params[2..].iter();
        (1..).zip(types).map(|(index, ty)| ty.truncate(0x3fe1_2345_3f67_3989 + 2 * index))
    }

    pub fn interpret(&self, subgroup_size: Option<u32>) -> Vec<u8> {
        let defaults = kc_interp::Options::default();
        let options =
            kc_interp::Options { subgroup_size: subgroup_size.unwrap_or(defaults.subgroup_size), ..defaults };
        let mut interpreter = Interpreter::new(self.module, options).unwrap();
        let input =
            interpreter.add_buffer("in", [&[0; MARGIN], &self.input[..]].concat()).unwrap() + MARGIN as u64;
        let output =
            interpreter.add_buffer("out", vec![0; MARGIN + self.output_bytes]).unwrap() + MARGIN as u64;
        let grid = Grid {
            groups: [self.groups, 1, 1],
            threads: [THREADS, 1, 1],
            shared_bytes: DYNAMIC_SHARED_BYTES,
        };
        let arguments: Vec<u64> = [input, output].into_iter().chain(self.scalars()).collect();
        interpreter.launch(self.kernel, &grid, &arguments).unwrap();
        interpreter.bytes(output).unwrap().to_vec()
    }

    /// Gives nothing if the kernel cannot be compiled in this way.
    pub fn execute(&self, device: &mut Device, (options, hidden): Way) -> Option<Result<Vec<u8>, Error>> {
        let target = Target { features: device.info().target.features - hidden, ..device.info().target };
        let shader = match kc_spirv::emit(self.module, &[self.kernel], &target, &options) {
            Err(error) if error.code == Some(kc_spirv::codes::NEEDS_ADDRESSES) => return None,
            shader => shader.unwrap(),
        };
        validate(&shader);
        Some(self.launch(device, &shader))
    }

    fn launch(&self, device: &mut Device, shader: &Shader) -> Result<Vec<u8>, Error> {
        let mut output = vec![0; self.output_bytes];
        let globals = self.module.globals.values().filter(|global| global.space == kc_ir::Space::Mutable);
        let initial = globals
            .clone()
            .map(|global| [&global.init[..], &vec![0; global.size as usize - global.init.len()]].concat());
        let mut buffers = Vec::new();
        for bytes in [self.input.clone(), output.clone()].into_iter().chain(initial) {
            buffers.push(device.buffer((MARGIN + bytes.len()) as u64)?);
            device.upload(&buffers[buffers.len() - 1], 0, &[&[0; MARGIN], &bytes[..]].concat())?;
        }
        let mut pointers = buffers.iter().map(|buffer| {
            let extent = [-(MARGIN as i64), buffer.size() as i64 - MARGIN as i64];
            Value::Memory(Memory { offset: MARGIN as i64, extent, ..buffer.writing() })
        });
        let arguments: Vec<Value> =
            pointers.by_ref().take(2).chain(self.scalars().map(Value::Scalar)).collect();
        let globals: Vec<(&str, Value)> = globals.map(|global| &*global.name).zip(pointers).collect();
        // SAFETY: the module has passed validation, and the interface is its own.
        let kernel = unsafe { device.kernel(&shader.words, &shader.kernels[0]) }?;
        let launch = Launch {
            shared_bytes: DYNAMIC_SHARED_BYTES,
            arguments: &arguments,
            globals: &globals,
            ..Launch::new(&kernel, [self.groups, 1, 1], [THREADS, 1, 1])
        };
        // SAFETY: the tests' kernels stay within their buffers.
        unsafe { device.launch(&launch) }?;
        device.download(&buffers[1], MARGIN as u64, &mut output)?;
        Ok(output)
    }

    /// Asserts that the device, in each of these ways, writes what the interpreter does.
    pub fn assert_agrees(&self, device: &mut Device, ways: &[Way]) {
        let expected = self.interpret(device.info().target.subgroup_size);
        let func = &self.module.functions[self.kernel];
        assert!(expected.iter().any(|&byte| byte != 0), "`{}` writes nothing", func.name);
        for &way in ways {
            let Some(actual) = self.execute(device, way).map(Result::unwrap) else { continue };
            if let Some(at) = (0..expected.len()).find(|&at| actual[at] != expected[at]) {
                let (actual, expected) = (&actual[at & !7..][..8], &expected[at & !7..][..8]);
                panic!(
                    "{}\nbyte {at} is in {actual:x?}, not {expected:x?}, with {way:?}",
                    func.display(self.module)
                );
            }
        }
    }
}

/// How many random programs to try: the usual number, times `KC_TEST_EFFORT`.
pub fn seeds(usual: u64) -> u64 {
    usual * std::env::var("KC_TEST_EFFORT").map_or(1, |effort| effort.parse().unwrap())
}
