//! A C program before and after `parallelize`, and runs of both.

use std::cell::RefCell;
use std::path::Path;

use kc_diagnostics::{Format, SourceMap, render};
use kc_interp::{Event, Interpreter, Stop};
use kc_ir::{Module, Span};
use kc_parallel::Outcome;

pub struct Program {
    pub sequential: Module,
    pub parallel: Module,
    pub outcome: Outcome,
    pub sources: SourceMap,
}

/// What is passed for one parameter.
#[derive(Clone, Debug)]
pub enum Argument {
    Bits(u64),
    Array(Vec<u8>),
    /// So many bytes into the array that is passed for an earlier parameter.
    Within(usize, u64),
}

/// All that a call leaves behind, unless it fails.
type Effects = Result<(Vec<u64>, Vec<Vec<u8>>), String>;

impl Program {
    pub fn compile(path: &str, text: &str) -> Result<Program, String> {
        let options = kc_lower::Options::default();
        let compilation =
            kc_lower::compile(SourceMap::default(), path, text.as_bytes(), &options, &mut |_: &Path| None);
        let sources = compilation.unit.sources;
        let show = |diagnostics: &[_]| {
            diagnostics
                .iter()
                .map(|it| render(&sources, it, Format::Human { color: false }))
                .collect::<String>()
        };
        let mut sequential = compilation.output.ok_or_else(|| show(&compilation.diagnostics))?.module;
        kc_opt::canonicalize(&mut sequential, kc_opt::Options::default()).map_err(|error| show(&[error]))?;
        let mut parallel = sequential.clone();
        let outcome = kc_parallel::parallelize(
            &mut parallel,
            &kc_parallel::Options { explain: true, ..Default::default() },
        );
        match &kc_ir::verify(&parallel)[..] {
            [] => Ok(Program { sequential, parallel, outcome, sources }),
            errors => Err(format!("{parallel}\n{}", show(errors))),
        }
    }

    /// The line of a span, from 1.
    pub fn line(&self, span: Span) -> usize {
        self.sources.location(span).map_or(0, |position| position.line as usize)
    }

    /// Calls both versions, and gives the number of axes of each launch if they do the same.
    ///
    /// A launch's iterations are interleaved, and it is a fault if they conflict or leave their footprint.
    pub fn compare(&self, entry: &str, arguments: &[Argument]) -> Result<Vec<u8>, String> {
        let expected = run(&self.sequential, entry, arguments, |_| {});
        let launches = RefCell::new(Vec::new());
        let found = run(&self.parallel, entry, arguments, |event| {
            if let Event::Iteration { nest, index: [0, 0, 0] } = event {
                launches.borrow_mut().push(self.parallel.nests[nest].axes);
            }
        });
        match (&expected, &found) {
            (Ok(expected), Ok(found)) if expected.0 != found.0 => {
                Err(format!("returned {:x?}, not {:x?}", found.0, expected.0))
            }
            (Ok(expected), Ok(found)) if expected != found => Err("memory differs".into()),
            (Ok(_), Err(fault)) => Err(format!("failed: {fault}")),
            (Err(fault), Ok(_)) => Err(format!("did not fail: {fault}")),
            _ => Ok(launches.into_inner()),
        }
    }
}

pub fn run(module: &Module, entry: &str, arguments: &[Argument], observe: impl FnMut(Event)) -> Effects {
    let describe = |stop| match stop {
        Stop::Fault(fault) => fault.message,
        Stop::Exit(status) => format!("exit {status}"),
    };
    let options = kc_interp::Options {
        step_limit: Some(20_000_000),
        nest_threads: 3,
        check_conflicts: true,
        check_alignment: true,
        ..Default::default()
    };
    let mut machine = Interpreter::new(module, options).map_err(describe)?;
    let (mut bits, mut objects) = (Vec::new(), Vec::new());
    for argument in arguments {
        bits.push(match argument {
            Argument::Bits(bits) => *bits,
            Argument::Within(array, bytes) => bits[*array] + bytes,
            Argument::Array(bytes) => {
                *objects.push_mut(machine.add_buffer("array", bytes.clone()).map_err(describe)?)
            }
        });
    }
    objects.extend(module.globals.keys().map(|id| machine.global_address(id)));
    machine.on_event(observe);
    let function = module.function_named(entry).ok_or(format!("there is no `{entry}`"))?;
    let returned = machine.call(function, &bits).map_err(describe)?;
    Ok((returned, objects.iter().map(|&object| machine.bytes(object).unwrap_or_default().to_vec()).collect()))
}
