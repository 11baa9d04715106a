//! Runs a program in the interpreter, which keeps its own copy of each array.

use std::collections::BTreeMap;
use std::io::Write;

use kc_interp::{Interpreter, Stop, Stream};
use kc_ir::{FuncId, GlobalId};
use kc_runtime::Progress;

use super::argument::{Memory, Operand};
use super::{DeviceReport, Ending, Engine, Grid, Report};
use crate::specialize::Specializer;
use crate::{Error, Program};

self_cell::self_cell! {
    struct Machine {
        owner: Specializer,
        #[not_covariant]
        dependent: Interpreter,
    }
}

pub(super) struct Interpreted {
    machine: Machine,
    /// Each array that has been passed, by its place on the host, with the address of its copy.
    copies: BTreeMap<(*mut u8, usize), u64>,
    launches_reported: u64,
}

fn ending(program: &Program, stop: Stop) -> Result<Ending, Error> {
    match stop {
        Stop::Exit(status) => Ok(Ending::Exited(status)),
        Stop::Fault(diagnostic) => Err(program.error(*diagnostic)),
    }
}

impl Interpreted {
    pub(super) fn new(program: &Program) -> Result<Interpreted, Error> {
        let mut stages = Specializer::new(program);
        stages.apply_half();
        let machine = Machine::try_new(stages, |stages| Interpreter::new(&stages.module, Default::default()));
        let mut machine = machine.map_err(|stop| ending(program, stop).expect_err("nothing has run"))?;
        machine.with_dependent_mut(|_, interpreter| {
            interpreter.on_output(|stream, bytes| {
                // As in C, a stream that cannot be written does not stop the program.
                _ = match stream {
                    Stream::Out => std::io::stdout().write_all(bytes),
                    Stream::Error => std::io::stderr().write_all(bytes),
                };
            });
        });
        Ok(Interpreted { machine, copies: BTreeMap::new(), launches_reported: 0 })
    }

    fn add_buffer(&mut self, name: &str, bytes: Vec<u8>) -> Result<u64, Stop> {
        self.machine.with_dependent_mut(|_, interpreter| interpreter.add_buffer(name, bytes))
    }

    fn word(&mut self, name: &str, operand: &Operand<'_>) -> Result<u64, Stop> {
        match *operand {
            Operand::Scalar(scalar) => Ok(scalar.bits()),
            Operand::Borrowed(memory) | Operand::Held(memory) => {
                if let Some(&address) = self.copies.get(&(memory.start, memory.size)) {
                    return Ok(address);
                }
                // SAFETY: the session holds this memory.
                let address = self.add_buffer(
                    name,
                    unsafe { std::slice::from_raw_parts(memory.start, memory.size) }.into(),
                )?;
                self.copies.insert((memory.start, memory.size), address);
                Ok(address)
            }
            Operand::Strings(strings) => {
                let mut pointers = Vec::new();
                for text in strings {
                    pointers.extend(self.add_buffer(name, [text.as_bytes(), b"\0"].concat())?.to_le_bytes());
                }
                pointers.extend([0; 8]);
                self.add_buffer(name, pointers)
            }
        }
    }

    fn try_run(
        &mut self,
        function: FuncId,
        grid: Option<Grid>,
        operands: &[Operand<'_>],
    ) -> Result<u64, Stop> {
        let program = self.machine.borrow_owner().program.clone();
        let parameters = program.entry_of(function).parameters.iter().zip(operands);
        let words: Vec<u64> = parameters
            .map(|(parameter, operand)| self.word(&parameter.name, operand))
            .collect::<Result<_, _>>()?;
        self.machine.with_dependent_mut(|_, interpreter| match grid {
            Some(Grid { blocks, threads, shared_bytes }) => interpreter
                .launch(function, &kc_interp::Grid { groups: blocks, threads, shared_bytes }, &words)
                .map(|()| 0),
            None => Ok(interpreter.call(function, &words)?.first().copied().unwrap_or(0)),
        })
    }
}

impl Engine for Interpreted {
    fn run(
        &mut self,
        function: FuncId,
        grid: Option<Grid>,
        operands: &[Operand<'_>],
    ) -> Result<Ending, Error> {
        let ended = self.try_run(function, grid, operands);
        _ = std::io::stdout().flush();
        ended.map(Ending::Returned).or_else(|stop| ending(&self.machine.borrow_owner().program, stop))
    }

    /// It is copied when it is first passed, since it then gets the parameter's name.
    fn hold(&mut self, _: Memory) {}

    fn release(&mut self, memory: Memory) {
        if let Some(address) = self.copies.remove(&(memory.start, memory.size)) {
            self.machine.with_dependent_mut(|_, interpreter| interpreter.remove_buffer(address));
        }
    }

    fn fetch(&mut self, memory: Memory, host_writes: bool) -> Result<(), Error> {
        if let Some(&address) = self.copies.get(&(memory.start, memory.size)).filter(|_| memory.is_writable) {
            // SAFETY: the session holds this memory, and may write it.
            let home = unsafe { std::slice::from_raw_parts_mut(memory.start, memory.size) };
            self.machine.with_dependent(|_, interpreter| {
                home.copy_from_slice(interpreter.bytes(address).expect("a program cannot free an argument"));
            });
        }
        if host_writes {
            self.release(memory);
        }
        Ok(())
    }

    fn global(&mut self, id: GlobalId) -> Result<&mut [u8], Error> {
        let bytes = self
            .machine
            .with_dependent_mut(|_, interpreter| interpreter.bytes_mut(interpreter.global_address(id)));
        Ok(bytes.expect("a global is never freed"))
    }

    fn wait(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn set_timing(&mut self, _: bool) {}

    fn progress(&self) -> Progress {
        Progress::default()
    }

    fn take_report(&mut self) -> Report {
        let launches = self.machine.with_dependent(|_, interpreter| interpreter.launches());
        Report {
            device: DeviceReport::interpreter(),
            launches: launches - std::mem::replace(&mut self.launches_reported, launches),
            compile_ms: self.machine.borrow_owner().program.0.time.as_secs_f64() * 1e3,
            ..Report::default()
        }
    }
}
