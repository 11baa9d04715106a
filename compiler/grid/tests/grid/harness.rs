//! Lowers a kernel `@k(%out: ptr, %n: i32)`, and runs it in the interpreter over two blocks.

use kc_diagnostics::Diagnostic;
use kc_interface::Target;
use kc_interp::{Grid, Interpreter, Stop};
use kc_ir::{AtomicOp, Builder, FuncId, Function, Module, Opcode, Type};

const BLOCKS: u32 = 2;

/// The value of `%n`.
const N: u64 = 3;

#[derive(Clone, Copy, Debug)]
pub enum Lowering {
    None,
    Cpu,
    /// For the CPU, with the block's size as arguments.
    CpuAnyBlock,
    /// For a block of unknown size.
    Portable,
    /// For subgroups of this size.
    Gpu(u32),
}

impl Lowering {
    pub const ALL: [Lowering; 6] = [
        Lowering::Cpu,
        Lowering::CpuAnyBlock,
        Lowering::Portable,
        Lowering::Gpu(8),
        Lowering::Gpu(32),
        Lowering::Gpu(64),
    ];
}

pub struct Case {
    pub module: Module,
    pub block: [u32; 3],
    pub level: u8,
    pub checks: bool,
}

/// A kernel in the form that it runs in.
pub struct Lowered {
    pub module: Module,
    pub function: FuncId,
    pub group_size: [u32; 3],
}

impl Lowered {
    pub fn count(&self, op: Opcode) -> usize {
        let func = &self.module.functions[self.function];
        func.all_insts().filter(|&(_, inst)| func.insts[inst].op == op).count()
    }
}

impl Case {
    pub fn new(text: &str, block: [u32; 3]) -> Case {
        let module =
            kc_ir::parse(&format!("kir 1\n{text}"), 1).unwrap_or_else(|errors| panic!("{errors:?}\n{text}"));
        Case { module, block, level: 2, checks: true }
    }

    pub fn lower(&self, lowering: Lowering) -> Result<Lowered, Diagnostic> {
        let mut module = self.module.clone();
        let id = module.function_named("k").unwrap();
        let options = kc_opt::Options { level: self.level, verify_each: true, ..Default::default() };
        let block = (!matches!(lowering, Lowering::Portable | Lowering::CpuAnyBlock)).then_some(self.block);
        let (function, group_size) = module.edit(id, |kernel, module| {
            if !matches!(lowering, Lowering::None) {
                kc_grid::specialize(kernel, module, block);
                kc_opt::optimize_kernel(kernel, module, options);
                if self.checks {
                    kc_opt::insert_checks(kernel, module, kc_opt::Trust::Nothing, options);
                }
            }
            let subgroup_size = match lowering {
                Lowering::None => return Ok((id, self.block)),
                Lowering::Cpu | Lowering::CpuAnyBlock => {
                    return Ok((kc_grid::for_cpu(kernel, module, block, 256, options)?.body, self.block));
                }
                Lowering::Portable => None,
                Lowering::Gpu(size) => Some(size),
            };
            let plan = kc_grid::for_gpu(
                kernel,
                module,
                block,
                &Target { subgroup_size, ..Target::portable() },
                options,
            )?;
            Ok::<_, Diagnostic>((id, plan.map_or(self.block, |plan| plan.group_size)))
        })?;
        assert_eq!(kc_ir::verify(&module), [], "{module}");
        Ok(Lowered { module, function, group_size })
    }

    /// The words of `%out`, one for each thread, or the message of the fault.
    pub fn run(&self, lowering: Lowering) -> Result<Vec<u32>, String> {
        let mut lowered = self.lower(lowering).map_err(|error| error.message.to_string())?;
        let is_gpu = matches!(lowering, Lowering::Portable | Lowering::Gpu(_));
        if is_gpu {
            assert_eq!(
                [Opcode::WarpSync, Opcode::WarpBallot, Opcode::WarpShuffle].map(|op| lowered.count(op)),
                [0; 3]
            );
            log_barriers(&mut lowered.module.functions[lowered.function], lowered.group_size);
        }
        let subgroup_size = if let Lowering::Gpu(size) = lowering { size } else { 16 };
        let options =
            kc_interp::Options { subgroup_size, step_limit: Some(200_000_000), ..Default::default() };
        let mut machine = Interpreter::new(&lowered.module, options).unwrap();
        let mut buffer = |name, size: [u32; 3]| {
            machine.add_buffer(name, vec![0; (4 * BLOCKS * size.iter().product::<u32>()) as usize]).unwrap()
        };
        let (out, log) = (buffer("out", self.block), buffer("log", lowered.group_size));

        let grid = Grid { groups: [BLOCKS, 1, 1], threads: lowered.group_size, shared_bytes: 256 };
        let outcome = match lowering {
            Lowering::Cpu => (0..BLOCKS.into()).try_for_each(|x| {
                machine.call(lowered.function, &[x, 0, 0, out, N, BLOCKS.into(), 1, 1]).map(drop)
            }),
            Lowering::CpuAnyBlock => (0..BLOCKS.into()).try_for_each(|x| {
                let (block, grid) = (self.block.map(u64::from), [BLOCKS.into(), 1, 1]);
                let arguments = [&[x, 0, 0, out, N][..], &block, &[256], &grid].concat();
                machine.call(lowered.function, &arguments).map(drop)
            }),
            Lowering::None => machine.launch(lowered.function, &grid, &[out, N]),
            _ => machine.launch(lowered.function, &grid, &[out, N, log]),
        };
        outcome.map_err(|stop| {
            if let Stop::Fault(fault) = stop { fault.message.to_string() } else { unreachable!() }
        })?;
        let words = |address| -> Vec<u32> {
            machine
                .bytes(address)
                .unwrap()
                .as_chunks()
                .0
                .iter()
                .map(|&word| u32::from_le_bytes(word))
                .collect()
        };
        let log = words(log);
        if log.chunks(log.len() / BLOCKS as usize).any(|group| group.iter().any(|&sum| sum != group[0])) {
            return Err("the threads of a group took different barriers".to_owned());
        }
        Ok(words(out))
    }
}

/// Adds a parameter, in whose words each thread sums a number for each barrier that it takes.
fn log_barriers(func: &mut Function, size: [u32; 3]) {
    func.params.push(Type::PTR);
    let log = func.add_param(func.entry(), Type::PTR);
    for block in func.layout.clone() {
        let mut to = Builder::at(func, block);
        for inst in std::mem::take(&mut to.func.blocks[block].insts) {
            if matches!(to.func.insts[inst].op, Opcode::Barrier | Opcode::BarrierCount) {
                let mut thread = to.value(Opcode::GroupIndex, Type::I32, 0, &[]);
                for axis in 0..3 {
                    let rows = to.op_imm(Opcode::Mul, thread, size[axis as usize].into());
                    let index = to.value(Opcode::ThreadIndex, Type::I32, axis, &[]);
                    thread = to.op(Opcode::Add, &[rows, index]);
                }
                let thread = to.resize(thread, Type::I64, false);
                let offset = to.op_imm(Opcode::Mul, thread, 4);
                let (word, mark) = (
                    to.op(Opcode::PtrAdd, &[log, offset]),
                    to.int(Type::I32, i64::from(inst.as_u32()).pow(2)),
                );
                to.value(Opcode::Atomic, Type::I32, AtomicOp::Add as u32, &[word, mark]);
            }
            to.push(inst);
        }
    }
}
