//! Tests of kc-interp through its public interface.

mod grids;
mod library;
mod nests;
mod plain;

use kc_interp::{Grid, Interpreter, Options, Stop};
use kc_ir::{FuncId, Module};

/// A module, whose function `@f` is the one to run.
struct Program {
    text: String,
    module: Module,
    entry: FuncId,
    options: Options,
}

/// A fault, as a test reads it.
#[derive(Debug, PartialEq)]
struct Fault {
    code: &'static str,
    message: String,
    /// The text at each of its labels.
    places: Vec<String>,
}

impl Program {
    fn new(text: &str) -> Program {
        let text = format!("kir 1\n{text}");
        let module = kc_ir::parse(&text, 1).unwrap_or_else(|faults| panic!("{faults:#?}\n{text}"));
        Program { entry: module.function_named("f").unwrap(), text, module, options: Options::default() }
    }

    fn with(self, options: Options) -> Program {
        Program { options, ..self }
    }

    fn interpreter(&self) -> Interpreter<'_> {
        Interpreter::new(&self.module, self.options).unwrap()
    }

    fn fault(&self, stop: Stop) -> Fault {
        let Stop::Fault(fault) = stop else { panic!("{stop}") };
        let spans = fault.labels.iter().map(|label| label.span).filter(|span| !span.is_none());
        let places =
            spans.map(|span| self.text[span.start as usize - 1..span.end as usize - 1].into()).collect();
        Fault { code: fault.code.unwrap().id, message: fault.message, places }
    }

    fn call(&self, arguments: &[u64]) -> Result<Vec<u64>, Fault> {
        self.interpreter().call(self.entry, arguments).map_err(|stop| self.fault(stop))
    }

    /// Passes `data` as the one argument, to a launch if there is a grid, and gives it back.
    fn on(&self, data: &[i32], grid: Option<Grid>) -> Result<Vec<i32>, Fault> {
        let mut interpreter = self.interpreter();
        let address = interpreter.add_buffer("data", bytemuck::cast_slice(data).to_vec()).unwrap();
        let outcome = match grid {
            Some(grid) => interpreter.launch(self.entry, &grid, &[address]),
            None => interpreter.call(self.entry, &[address]).map(drop),
        };
        outcome.map_err(|stop| self.fault(stop))?;
        Ok(bytemuck::pod_collect_to_vec(interpreter.bytes(address).unwrap()))
    }
}
