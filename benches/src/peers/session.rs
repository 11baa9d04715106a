//! kc, through its library, with its default options.

use anyhow::Result;
use kc::{Argument, Array, Buffer, Device, Grid, Language, Options, Scalar, Session};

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
    pub fn loops(kernel: &Kernel, problem: &Problem, device: Device) -> Result<Kc> {
        Ok(Kc::new(kc::compile(kernel.c, &Options::default())?.session(device)?, kernel, problem, None))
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
    fn run(&mut self) -> Result<()> {
        let arguments = self.arguments.iter().map(|held| match held {
            Held::Scalar(scalar) => Argument::from(*scalar),
            Held::Buffer(buffer) => Argument::from(buffer),
        });
        match self.grid {
            Some(grid) => self.session.launch(self.name, grid, arguments)?,
            None => drop(self.session.call(self.name, arguments)?),
        }
        Ok(())
    }

    fn read(&mut self, output: &mut Array) -> Result<()> {
        if let Held::Buffer(buffer) = &self.arguments[self.output] {
            output.clone_from(self.session.get(buffer)?);
        }
        Ok(())
    }
}
