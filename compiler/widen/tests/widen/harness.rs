//! Stands in for the driver and the runtime.

use kc_interface::{DeviceClass, Scale, Target};
use kc_interp::{Grid, Interpreter, Stop};
use kc_ir::{EntityRef, FuncId, Function, Module, Nest, NestId};
use kc_opt::Trust;

/// A way to map a nest.
#[derive(Clone, Copy, Debug)]
pub enum Mapping {
    Cpu,
    Vulkan(DeviceClass, Option<u32>, Scale),
}

pub const GPU: Mapping = Mapping::Vulkan(DeviceClass::Gpu, Some(32), Scale::Large);
pub const SOFTWARE: Mapping = Mapping::Vulkan(DeviceClass::SoftwareVulkan, Some(4), Scale::Large);
pub const MAPPINGS: [Mapping; 4] =
    [Mapping::Cpu, GPU, SOFTWARE, Mapping::Vulkan(DeviceClass::Gpu, None, Scale::Medium)];

/// The value of a parameter.
#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    Int(u32),
    Array(Vec<u32>),
}

/// What a run leaves: its arguments and its accumulators, or the message of a failed check.
pub type Outcome = Result<(Vec<Argument>, Vec<u64>), String>;

/// A module's one nest, and a launch of it.
pub struct Case {
    module: Module,
    nest: Nest,
    counts: [u32; 3],
    arguments: Vec<Argument>,
    pub level: u8,
}

/// A case as mapped for one device.
pub struct Mapped {
    pub module: Module,
    pub main: FuncId,
    pub tile: [u32; 3],
    pub team: u32,
    pub outcome: Outcome,
}

impl Case {
    pub fn new(text: &str, counts: [u32; 3], arguments: Vec<Argument>) -> Case {
        let module = kc_ir::parse(text, 1).unwrap_or_else(|errors| panic!("{errors:?}\n{text}"));
        Case { nest: module.nests[NestId::new(0)].clone(), module, counts, arguments, level: 2 }
    }

    /// Checks that the mapped nest does what its iterations do in order.
    pub fn agrees(&self, mapping: Mapping) -> Mapped {
        let mapped = self.map(mapping);
        let expected = self.in_order();
        assert!(expected.is_ok(), "{expected:?}");
        assert!(
            mapped.outcome == expected,
            "{mapping:?} at {:?}: {:?}\n{}",
            self.counts,
            mapped.outcome.err(),
            mapped.module
        );
        mapped
    }

    fn in_order(&self) -> Outcome {
        self.run(&self.module, 32, |machine, params| {
            let mut state: Vec<u64> = self.nest.accumulators.iter().map(|it| it.identity).collect();
            let [width, height, depth] = self.counts.map(u64::from);
            for at in 0..width * height * depth {
                let indices = [at % width, at / width % height, at / width / height];
                state = machine
                    .call(self.nest.body, &[&indices[..self.nest.axes.into()], &state, params].concat())?;
            }
            Ok(state)
        })
    }

    pub fn map(&self, mapping: Mapping) -> Mapped {
        let options = kc_opt::Options { level: self.level, verify_each: true, observer: None };
        let mut module = self.module.clone();
        let mut body: Function = module.functions[self.nest.body].clone();
        kc_opt::optimize_kernel(&mut body, &module, options);
        kc_opt::insert_checks(&mut body, &mut module, Trust::Footprint, options);
        let mapped = match mapping {
            Mapping::Cpu => {
                let made = kc_widen::for_cpu(&mut module, &self.nest, &body, options);
                Mapped {
                    outcome: self.on_cpu(&module, made),
                    module,
                    main: made.run,
                    tile: made.tile,
                    team: 1,
                }
            }
            Mapping::Vulkan(class, subgroup_size, scale) => {
                let target = Target { class, subgroup_size, ..Target::portable() };
                let made = kc_widen::for_gpu(&mut module, &self.nest, &body, &target, scale, options);
                Mapped {
                    outcome: self.on_gpu(&module, &made, subgroup_size),
                    module,
                    main: made.main,
                    tile: made.plan.tile,
                    team: made.plan.team,
                }
            }
        };
        assert_eq!(kc_ir::verify(&mapped.module), [], "{}", mapped.module);
        mapped
    }

    /// Runs two boxes, and combines them.
    fn on_cpu(&self, module: &Module, made: kc_widen::CpuKernels) -> Outcome {
        let mut failure = None;
        let outcome = self.run(module, 32, |machine, params| {
            let mut words = Vec::new();
            for (&param, argument) in params.iter().zip(&self.arguments) {
                words.push(param);
                if let Argument::Array(array) = argument {
                    words.extend([0, 4 * array.len() as u64]);
                }
            }
            let (words, fault) = (buffer(machine, &words)?, buffer(machine, &[0u64; 3])?);
            let [width, height, depth] = self.counts;
            let mut totals = Vec::new();
            for [from, to] in [[0, width / 3], [width / 3, width]] {
                let range = buffer(machine, &[from, to, 0, height, 0, depth])?;
                totals.push(buffer(machine, &vec![u64::MAX; self.nest.accumulators.len()])?);
                machine.call(made.run, &[words, range, totals[totals.len() - 1], fault])?;
            }
            made.combine.map(|combine| machine.call(combine, &totals)).transpose()?;
            if let [header @ (1..), first, second] = read::<u64>(machine, fault)[..] {
                failure = Some(
                    module.sites[kc_ir::SiteId::new((header >> 32) as usize)]
                        .diagnostic([first as i64, second as i64]),
                );
            }
            Ok(read(machine, totals[0]))
        });
        failure.map_or(outcome, |failure| Err(failure.message))
    }

    fn on_gpu(&self, module: &Module, made: &kc_widen::GpuKernels, subgroup_size: Option<u32>) -> Outcome {
        let plan = &made.plan;
        // Two workgroups along each axis make a kernel that strides do so.
        let most = if plan.group_limit.is_some() { 2 } else { u32::MAX };
        let groups = plan.groups(self.counts, plan.group_size).map(|count| count.min(most));
        self.run(module, subgroup_size.unwrap_or(32), |machine, params| {
            let (count, words) = (groups.iter().product::<u32>(), self.nest.accumulators.len());
            let partials = buffer(machine, &vec![u64::MAX; count as usize * words])?;
            let results = buffer(machine, &vec![u64::MAX; words])?;
            let hidden = self.counts.map(u64::from).into_iter().chain(made.finish.map(|_| partials));
            let arguments: Vec<u64> = hidden.chain(params.iter().copied()).collect();
            machine.launch(
                made.main,
                &Grid { groups, threads: plan.group_size, shared_bytes: 0 },
                &arguments,
            )?;
            if let Some(finish) = made.finish {
                let grid = Grid {
                    groups: [1; 3],
                    threads: [plan.group_size.iter().product(), 1, 1],
                    shared_bytes: 0,
                };
                machine.launch(finish, &grid, &[count.into(), partials, results])?;
            }
            Ok(read(machine, results))
        })
    }

    fn run(
        &self,
        module: &Module,
        subgroup_size: u32,
        run: impl FnOnce(&mut Interpreter<'_>, &[u64]) -> Result<Vec<u64>, Stop>,
    ) -> Outcome {
        let attempt = || {
            let mut machine =
                Interpreter::new(module, kc_interp::Options { subgroup_size, ..Default::default() })?;
            let pass = |argument: &Argument| match argument {
                Argument::Int(value) => Ok(u64::from(*value)),
                Argument::Array(array) => buffer(&mut machine, array),
            };
            let params: Vec<u64> = self.arguments.iter().map(pass).collect::<Result<_, _>>()?;
            let state = run(&mut machine, &params)?;
            let after = self.arguments.iter().zip(params).map(|(argument, param)| match argument {
                Argument::Int(_) => argument.clone(),
                Argument::Array(_) => Argument::Array(read(&mut machine, param)),
            });
            Ok((after.collect(), state))
        };
        attempt().map_err(|stop| match stop {
            Stop::Fault(diagnostic) => diagnostic.message,
            Stop::Exit(status) => format!("exit {status}"),
        })
    }
}

fn buffer<T: bytemuck::Pod>(machine: &mut Interpreter<'_>, elements: &[T]) -> Result<u64, Stop> {
    machine.add_buffer("buffer", bytemuck::cast_slice(elements).to_vec())
}

fn read<T: bytemuck::Pod>(machine: &mut Interpreter<'_>, address: u64) -> Vec<T> {
    bytemuck::pod_collect_to_vec(machine.bytes(address).unwrap_or_default())
}

/// Seeded numbers below `limit`.
pub fn numbers(length: u32, limit: u32) -> Argument {
    let mut random = fastrand::Rng::with_seed(length.into());
    Argument::Array((0..length).map(|_| random.u32(..limit)).collect())
}
