//! CUDA kernels: coarsening, and the half rewrite.

use half::f16;
use kc_interface::{DeviceClass, Target};
use kc_interp::{Grid, Interpreter, Stop};
use kc_ir::{FuncId, Module, Type};
use kc_widen::{HalfOptions, Obstacle, Options};

struct Kernel {
    module: Module,
    id: FuncId,
    block: [u32; 3],
    stores_halves: bool,
}

impl Kernel {
    fn new(name: &str, threads: u32) -> Kernel {
        let module = kc_ir::parse(include_str!("nests/mirror.kir"), 1).unwrap();
        Kernel {
            id: module.function_named(name).unwrap(),
            module,
            block: [threads, 1, 1],
            stores_halves: false,
        }
    }

    fn in_halves(mut self, storage: bool) -> Kernel {
        let half = HalfOptions { nest: None, storage, checks: true };
        let arrays = self
            .module
            .edit(self.id, |func, module| kc_widen::to_half(func, module, half, Default::default()));
        assert_eq!(arrays, if storage { &[1][..] } else { &[] });
        Kernel { stores_halves: storage, ..self }
    }

    fn coarsened(mut self, class: DeviceClass, pack_halves: bool) -> Result<Kernel, Obstacle> {
        let (target, options) =
            (Target { class, ..Target::portable() }, Options { pack_halves, ..Options::default() });
        let coarse =
            kc_widen::for_grid(&self.module, &self.module.functions[self.id], self.block, &target, options)?;
        self.module.functions[self.id] = coarse.kernel;
        Ok(Kernel { block: coarse.block, ..self })
    }

    fn run(&self, groups: u32, scalar: u32, floats: &[f32]) -> Result<Vec<f32>, String> {
        assert_eq!(kc_ir::verify(&self.module), [], "{}", self.module);
        let halves: Vec<f16> = floats.iter().copied().map(f16::from_f32).collect();
        let bytes =
            if self.stores_halves { bytemuck::cast_slice(&halves) } else { bytemuck::cast_slice(floats) };
        let mut machine = Interpreter::new(&self.module, Default::default()).unwrap();
        let array = machine.add_buffer("a", bytes.to_vec()).unwrap();
        let grid = Grid { groups: [groups, 1, 1], threads: self.block, shared_bytes: 0 };
        if let Err(Stop::Fault(fault)) = machine.launch(self.id, &grid, &[scalar.into(), array]) {
            return Err(fault.code.map_or("", |code| code.title).into());
        }
        let bytes = machine.bytes(array).unwrap();
        Ok(match self.stores_halves {
            true => bytemuck::pod_collect_to_vec::<u8, f16>(bytes).into_iter().map(f32::from).collect(),
            false => bytemuck::pod_collect_to_vec(bytes),
        })
    }
}

fn assert_mirrors(kernel: &Kernel) {
    let floats: Vec<f32> = (0..128u8).map(f32::from).collect();
    let expected: Vec<f32> = floats.chunks(64).flat_map(|block| block.iter().rev().copied()).collect();
    assert_eq!(kernel.run(2, 2f32.to_bits(), &floats), Ok(expected));
}

#[test]
fn a_software_device_gets_fewer_threads_and_a_gpu_the_authors() {
    let kernel = Kernel::new("mirror", 64).coarsened(DeviceClass::SoftwareVulkan, false).unwrap();
    assert!(kernel.block[0] < 64);
    assert_mirrors(&kernel);
    assert_eq!(Kernel::new("mirror", 64).coarsened(DeviceClass::Gpu, false).err(), Some(Obstacle::NoGain));
}

#[test]
fn two_threads_share_each_operation_on_halves() {
    for storage in [false, true] {
        let kernel = Kernel::new("mirror", 64).in_halves(storage).coarsened(DeviceClass::Gpu, true).unwrap();
        let func = &kernel.module.functions[kernel.id];
        assert_eq!(kernel.block, [32, 1, 1]);
        let is_packed_product = |inst| {
            (func.insts[inst].op, func.insts[inst].ty) == (kc_ir::Opcode::FMul, Type::F16.with_lanes(2))
        };
        assert!(func.all_insts().any(|(_, inst)| is_packed_product(inst)));
        assert_mirrors(&kernel);
    }
}

#[test]
fn an_odd_block_with_a_barrier_is_not_packed() {
    let packed = Kernel::new("mirror", 33).in_halves(true).coarsened(DeviceClass::Gpu, true);
    assert_eq!(packed.err(), Some(Obstacle::OddBlock));
}

#[test]
fn overflow_is_an_error_and_infinity_is_not() {
    let packed = Kernel::new("mirror", 2).in_halves(false).coarsened(DeviceClass::Gpu, true).unwrap();
    for kernel in [Kernel::new("mirror", 2).in_halves(false), packed] {
        for (scale, floats) in [(300f32, [1.0, 300.0]), (1e5, [0.0, 0.0]), (0.5, [1e5, 1.0])] {
            let failure = kernel.run(1, scale.to_bits(), &floats).unwrap_err();
            assert!(failure.contains("half") || failure.contains("f16"), "{failure}");
        }
        assert_eq!(kernel.run(1, 2f32.to_bits(), &[f32::INFINITY, 3.0]), Ok(vec![3.0, f32::INFINITY]));
    }
}

#[test]
fn a_sum_stays_in_single_precision() {
    let sums = Kernel::new("sum", 1).in_halves(true).run(1, 5000, &[16.0; 5001]).unwrap();
    assert_eq!(sums[0], 20_000.0);
}
