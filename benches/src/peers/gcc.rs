//! The C loops as a shared library from gcc. For OpenMP, each `//omp` comment becomes a pragma.

use std::mem::ManuallyDrop;

use anyhow::Result;
use kc::Array;
use libloading::Library;

use super::{Bench, Runner, tool};
use crate::{Input, Kernel, Problem};

type Entry = unsafe extern "C" fn(*const *mut u8);

pub struct Gcc {
    entry: Entry,
    /// Each argument's memory; a scalar is an array of one.
    arguments: Vec<Array>,
    output: usize,
}

impl Gcc {
    pub fn new(bench: &Bench, kernel: &Kernel, problem: &Problem, native: bool) -> Result<Gcc> {
        let (mut arguments, mut passed) = (Vec::new(), Vec::new());
        for (index, input) in problem.inputs.iter().enumerate() {
            match input {
                Input::Scalar(scalar) => {
                    arguments.push(Array::from_slice(&[scalar.bits()])?);
                    passed.push(format!("*({} *)arguments[{index}]", kc::c_name(scalar.number())));
                }
                Input::Read(array) | Input::Written(array) => {
                    arguments.push(array.clone());
                    passed.push(format!("arguments[{index}]"));
                }
            }
        }
        let loops = if native { kernel.c.replace("//omp", "#pragma omp") } else { kernel.c.into() };
        let source =
            format!("{loops}\nvoid entry(void **arguments) {{ {}({}); }}\n", kernel.name, passed.join(", "));
        let path = bench.built(kernel.name, &source, ["c", "so"], |input, output| {
            let extra: &[&str] = if native { &["-march=native", "-ffast-math", "-fopenmp"] } else { &[] };
            // Linking apart keeps -ffast-math from turning off subnormals for the whole process.
            let object = std::path::Path::new(output).with_extension("o");
            tool("gcc", &[&["-O3", "-fPIC", "-c"], extra].concat(), input, object.as_os_str())?;
            tool("gcc", &["-shared", "-fopenmp", "-lm"], object.as_os_str(), output)
        })?;
        // SAFETY: the library was built from the text above. It stays loaded, as OpenMP's threads need.
        let entry = unsafe { *ManuallyDrop::new(Library::new(&path)?).get::<Entry>("entry")? };
        Ok(Gcc { entry, arguments, output: problem.output().0 })
    }
}

impl Runner for Gcc {
    fn run(&mut self, runs: u64) -> Result<()> {
        let pointers: Vec<_> =
            self.arguments.iter_mut().map(|array| array.bytes_mut().as_mut_ptr()).collect();
        // SAFETY: each problem's arrays are as long as its kernel needs.
        (0..runs).for_each(|_| unsafe { (self.entry)(pointers.as_ptr()) });
        Ok(())
    }

    fn read(&mut self, output: &mut Array) -> Result<()> {
        output.clone_from(&self.arguments[self.output]);
        Ok(())
    }
}
