//! The same kernels in Taichi, on its Vulkan back end, in a Python process that takes one order a line.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use kc::Array;

use super::{Bench, Runner};
use crate::{Input, Kernel, Problem};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/in_taichi.py");

pub struct Taichi {
    python: Child,
    orders: Option<ChildStdin>,
    answers: BufReader<ChildStdout>,
    output: PathBuf,
}

impl Taichi {
    pub fn new(bench: &Bench, kernel: &Kernel, problem: &Problem) -> Result<Taichi> {
        std::fs::create_dir_all(&bench.folder)?;
        let path = |index: usize| bench.folder.join(format!("taichi-argument-{index}"));
        let mut command = Command::new("python3");
        command.args([SCRIPT, kernel.name, &problem.output().0.to_string()]);
        for (index, input) in problem.inputs.iter().enumerate() {
            match input {
                Input::Scalar(scalar) => command.arg(format!("{}={scalar}", kc::c_name(scalar.number()))),
                Input::Read(array) | Input::Written(array) => {
                    std::fs::write(path(index), array.bytes())?;
                    command.arg(format!("{}*={}", kc::c_name(array.number()), path(index).display()))
                }
            };
        }
        let mut python =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().context("cannot run python3")?;
        let answers = BufReader::new(python.stdout.take().context("python3 has no output")?);
        Ok(Taichi { orders: python.stdin.take(), python, answers, output: path(problem.output().0) })
    }

    fn order(&mut self, order: &str) -> Result<()> {
        let orders = self.orders.as_mut().context("python3 has no input")?;
        orders.write_all(format!("{order}\n").as_bytes())?;
        // Taichi prints lines of its own as well.
        let is_done = (&mut self.answers).lines().map_while(Result::ok).any(|line| line == "done");
        ensure!(is_done, "Taichi stopped");
        Ok(())
    }
}

impl Runner for Taichi {
    fn run(&mut self, runs: u64) -> Result<()> {
        self.order(&runs.to_string())
    }

    fn read(&mut self, output: &mut Array) -> Result<()> {
        self.order("save")?;
        let bytes = std::fs::read(&self.output)?;
        ensure!(bytes.len() == output.bytes().len(), "Taichi saved {} bytes", bytes.len());
        output.bytes_mut().copy_from_slice(&bytes);
        Ok(())
    }
}

impl Drop for Taichi {
    fn drop(&mut self) {
        // The end of its input ends it.
        self.orders = None;
        _ = self.python.wait();
    }
}
