//! kc, through its library, with its default options.

use anyhow::Result;
use kc::{Argument, Array, Buffer, Device, Grid, Half, Language, Options, Scalar, Session};

use super::{Runner, groups};
use crate::{Input, Kernel, Problem};

pub struct Kc {
    session: Session,
    name: &'static str,
    grid: Option<Grid>,
    arguments: Vec<Held>,
    output: usize,
}

enum Held {
    Scalar(Scalar),
    Buffer(Buffer),
}

impl Kc {
    pub fn loops(kernel: &Kernel, problem: &Problem, device: Device, half: Half) -> Result<Kc> {
        let program = kc::compile(kernel.c, &Options { half, ..Options::default() })?;
        Ok(Kc::new(program.session(device)?, kernel, problem, None))
    }

    pub fn cuda(kernel: &Kernel, problem: &Problem, device: Device) -> Result<Kc> {
        let program =
            kc::compile(kernel.cuda, &Options { language: Some(Language::Cuda), ..Options::default() })?;
        let grid = Grid { blocks: groups(problem, kernel.group), threads: kernel.group, shared_bytes: 0 };
        Ok(Kc::new(program.session(device)?, kernel, problem, Some(grid)))
    }

    fn new(mut session: Session, kernel: &Kernel, problem: &Problem, grid: Option<Grid>) -> Kc {
        let hold = |input: &Input| match input {
            Input::Scalar(scalar) => Held::Scalar(*scalar),
            Input::Read(array) | Input::Written(array) => Held::Buffer(session.add(array.clone())),
        };
        let arguments = problem.inputs.iter().map(hold).collect();
        Kc { session, name: kernel.name, grid, arguments, output: problem.output().0 }
    }
}

impl Runner for Kc {
    fn run(&mut self, runs: u64) -> Result<()> {
        let run = |session: &mut Session| {
            let arguments = self.arguments.iter().map(|held| match held {
                Held::Scalar(scalar) => Argument::from(*scalar),
                Held::Buffer(buffer) => Argument::from(buffer),
            });
            match self.grid {
                Some(grid) => session.launch(self.name, grid, arguments),
                None => session.call(self.name, arguments).map(drop),
            }
        };
        Ok(self.session.batch(|session| (0..runs).try_for_each(|_| run(session)))?)
    }

    fn read(&mut self, output: &mut Array) -> Result<()> {
        if let Held::Buffer(buffer) = &self.arguments[self.output] {
            output.clone_from(self.session.get(buffer)?);
        }
        Ok(())
    }
}
