//! One call of an entry, from its arguments to its results.

use kc::diagnostics::closest;
use kc::interface::{Entry, ParameterKind};
use kc::{
    Argument, Array, Buffer, Device, Error, Grid, Number, Outcome, Program, Report, Scalar, Session, codes,
};

use super::bind::{Bound, Value};
use super::mistake;
use super::progress::{may_print, while_running};
use super::source::Given;
use crate::args::{OutputFormat, Run};

pub struct Call<'a> {
    entry: &'a Entry,
    grid: Option<Grid>,
    /// For `main`: its command line.
    argv: Option<Vec<String>>,
    /// The global variables whose final values are wanted, besides those that were set.
    fetched: Vec<&'a str>,
    times_nests: bool,
}

pub struct Finished {
    pub outcome: Outcome,
    pub report: Report,
    /// Every array parameter, then the global variables that were set or asked for.
    pub arrays: Vec<(String, Given)>,
    outputs: Vec<String>,
}

impl Finished {
    /// Whether the entry may have written this array.
    pub fn is_output(&self, name: &str) -> bool {
        self.outputs.iter().any(|output| output == name)
    }
}

enum Passed {
    Scalar(Scalar),
    Array { buffer: Buffer, original: Number },
}

impl<'a> Call<'a> {
    pub fn new(args: &'a Run, program: &Program, entry: &'a Entry) -> Result<Call<'a>, Error> {
        let grid = (args.grid.is_some() || args.block.is_some()).then(|| Grid {
            blocks: args.grid.unwrap_or([1; 3]),
            threads: args.block.unwrap_or([1; 3]),
            shared_bytes: args.shared,
        });
        let argv = (entry.name == "main").then(|| {
            [args.file.to_string_lossy().into_owned()]
                .into_iter()
                .chain(args.program_arguments.iter().cloned())
                .collect()
        });
        if argv.is_none() && !args.program_arguments.is_empty() {
            return Err(mistake(
                codes::UNKNOWN_ARGUMENT,
                format!("only `main` takes arguments after `--`, not `{}`", entry.name),
            ));
        }
        let arrays = entry
            .parameters
            .iter()
            .filter(|it| argv.is_none() && matches!(it.kind, ParameterKind::Pointer(_)));
        let arrays = arrays.map(|parameter| &*parameter.name);
        let fetched: Vec<&str> = args
            .out
            .iter()
            .map(|(name, _)| &**name)
            .filter(|name| !arrays.clone().any(|it| it == *name))
            .collect();
        let variables = program.variables().iter().map(|variable| &*variable.name);
        if let Some(name) = fetched.iter().find(|&name| !variables.clone().any(|it| it == *name)) {
            let guess = closest(name, arrays.chain(variables))
                .map_or(String::new(), |near| format!("; did you mean `{near}`?"));
            return Err(mistake(
                codes::UNKNOWN_ARGUMENT,
                format!("there is no array `{name}` to save{guess}"),
            ));
        }
        Ok(Call {
            entry,
            grid,
            argv,
            fetched,
            times_nests: args.format == OutputFormat::Json || args.report.is_some(),
        })
    }

    /// Whether its parameters are given as `NAME=VALUE`, which `main`'s are not.
    pub fn takes_parameters(&self) -> bool {
        self.argv.is_none()
    }

    /// The results are those of the first call; `repeat` more are only timed.
    pub fn run(
        &self,
        program: &Program,
        device: Device,
        inputs: Bound,
        repeat: Option<u32>,
    ) -> Result<Finished, Error> {
        // SAFETY: whoever turns checks off vouches for the program.
        let mut session = unsafe { program.session_unchecked(device) }?;
        session.set_timing(self.times_nests);
        if !self.takes_parameters() || may_print(program) {
            // The terminal is the program's own.
            return self.run_in(session, program, inputs, repeat);
        }
        while_running(&self.entry.name, session.progress(), || self.run_in(session, program, inputs, repeat))
    }

    fn run_in(
        &self,
        mut session: Session,
        program: &Program,
        inputs: Bound,
        repeat: Option<u32>,
    ) -> Result<Finished, Error> {
        for (name, given) in &inputs.variables {
            let (bytes, place) = (given.array.bytes(), session.variable(name)?);
            if bytes.len() != place.len() {
                return Err(mistake(
                    codes::BAD_SHAPE,
                    format!("`{name}` holds {} bytes, not {}", place.len(), bytes.len()),
                ));
            }
            place.copy_from_slice(bytes);
        }
        let pass = |value| match value {
            Value::Scalar(scalar) => Passed::Scalar(scalar),
            Value::Array(given) => {
                Passed::Array { buffer: session.add(given.array), original: given.original }
            }
        };
        let passed: Vec<Passed> = inputs.parameters.into_iter().map(pass).collect();
        let outcome = self.once(&mut session, &passed)?;

        let entry = program.entry(&self.entry.name)?;
        let (mut arrays, mut outputs, mut passed) =
            (Vec::new(), Vec::new(), passed.into_iter().map(Some).collect::<Vec<_>>());
        for (index, (parameter, slot)) in entry.parameters.iter().zip(&mut passed).enumerate() {
            let Some(Passed::Array { buffer, original }) = slot else { continue };
            let original = *original;
            let array = match repeat {
                Some(_) => session.get(buffer)?.clone(),
                None => session.take(slot.take().and_then(Passed::into_buffer).expect("it is an array"))?,
            };
            arrays.push((parameter.name.clone(), Given { array, original, is_picture: false }));
            outputs.extend(program.may_write(entry, index).then(|| parameter.name.clone()));
        }
        for (name, given) in self.variables(program, inputs.variables)? {
            let given = fetch(&mut session, &name, given)?;
            outputs.extend((!given.array.shape().is_empty()).then(|| name.clone()));
            arrays.push((name, given));
        }
        let mut report = session.take_report();
        if let Some(count) = repeat {
            let passed: Vec<Passed> = passed.into_iter().flatten().collect();
            report = self.median_of(count, &mut session, &passed)?;
        }
        program.timed("close device", || drop(session));
        Ok(Finished { outcome, report, arrays, outputs })
    }

    /// Those that were set, and room for those that were only asked for.
    fn variables(
        &self,
        program: &Program,
        mut set: Vec<(String, Given)>,
    ) -> Result<Vec<(String, Given)>, Error> {
        for variable in program.variables().iter().filter(|variable| self.fetched.contains(&&*variable.name))
        {
            if set.iter().all(|(name, _)| *name != variable.name) {
                set.push((variable.name.clone(), super::bind::bind_variable(variable, "zeros")?));
            }
        }
        Ok(set)
    }

    fn once(&self, session: &mut Session, passed: &[Passed]) -> Result<Outcome, Error> {
        let arguments: Vec<Argument<'_>> = match &self.argv {
            Some(argv) => vec![argv.len().into(), Argument::strings(argv), Argument::strings(&[])],
            None => passed.iter().map(Passed::argument).collect(),
        };
        let arguments = arguments.into_iter().take(self.entry.parameters.len());
        match self.grid {
            Some(grid) => session.launch(&self.entry.name, grid, arguments).map(|()| Outcome::Returned(None)),
            None => session.call(&self.entry.name, arguments),
        }
    }

    fn median_of(&self, count: u32, session: &mut Session, passed: &[Passed]) -> Result<Report, Error> {
        let mut reports: Vec<Report> = (0..count)
            .map(|_| self.once(session, passed).map(|_| session.take_report()))
            .collect::<Result<_, _>>()?;
        reports.sort_by(|a, b| a.run_ms.total_cmp(&b.run_ms));
        Ok(reports.swap_remove(reports.len() / 2))
    }
}

impl Passed {
    fn argument(&self) -> Argument<'_> {
        match self {
            Passed::Scalar(scalar) => (*scalar).into(),
            Passed::Array { buffer, .. } => buffer.into(),
        }
    }

    fn into_buffer(self) -> Option<Buffer> {
        if let Passed::Array { buffer, .. } = self { Some(buffer) } else { None }
    }
}

fn fetch(session: &mut Session, name: &str, mut given: Given) -> Result<Given, Error> {
    Array::bytes_mut(&mut given.array).copy_from_slice(session.variable(name)?);
    Ok(given)
}
