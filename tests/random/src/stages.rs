//! The interpreter on a module before and after each pass.

use std::cell::RefCell;
use std::collections::HashMap;

use kc_interp::Interpreter;
use kc_ir::{Function, Module, Name};

use crate::{Data, ENTRY, M, N, WORDS, input, same};

/// Far more than any generated program takes, so that a loop that a pass has broken ends.
const STEP_LIMIT: u64 = 200_000_000;
const SHUFFLED_PASSES: usize = 10;

/// Runs a module with every check that the interpreter has.
pub(crate) fn interpret(module: &Module) -> Result<Data, String> {
    let options = kc_interp::Options {
        step_limit: Some(STEP_LIMIT),
        nest_threads: 3,
        check_conflicts: true,
        check_alignment: true,
        ..Default::default()
    };
    let entry = module.function_named(ENTRY).ok_or("the entry is gone")?;
    let run = || {
        let (mut interpreter, data) = (Interpreter::new(module, options)?, input());
        let x = interpreter.add_buffer("x", bytemuck::cast_slice(&data[..WORDS]).to_vec())?;
        let y = interpreter.add_buffer("y", bytemuck::cast_slice(&data[WORDS..]).to_vec())?;
        interpreter.call(entry, &[N as u64, M as u64, x, y])?;
        let bytes = [x, y].map(|buffer| interpreter.remove_buffer(buffer).unwrap_or_default()).concat();
        Ok(bytemuck::pod_collect_to_vec(&bytes))
    };
    run().map_err(|stop: kc_interp::Stop| stop.to_string())
}

/// Checks that a module is sound, prints as text that reads back, and gives the expected result.
pub(crate) fn check_module(module: &Module, expected: &[u64]) -> Result<(), String> {
    let text = module.to_string();
    let copy =
        kc_ir::parse(&text, 1).map_err(|faults| format!("its text is refused: {}", faults[0].message))?;
    if copy.to_string() != text {
        return Err("its text does not round-trip".into());
    }
    same(expected, &interpret(module)?)
}

/// Runs the optimiser's own pipeline, and then passes in an order that it would never choose.
pub(crate) fn check_passes(original: &Module, expected: &[u64], seed: u64, level: u8) -> Result<(), String> {
    let watcher = Watcher { expected, last: RefCell::default(), failure: RefCell::default() };
    let options = kc_opt::Options { level, verify_each: true, observer: Some(&watcher) };
    let mut module = original.clone();
    kc_opt::canonicalize(&mut module, options).map_err(|error| error.message)?;
    let entry = module.function_named(ENTRY).ok_or("the entry is gone")?;
    module.edit(entry, |func, module| {
        kc_opt::optimize_kernel(func, module, options);
        kc_opt::insert_checks(func, module, kc_opt::Trust::Nothing, options);
    });

    let (mut random, names) = (fastrand::Rng::with_seed(seed), kc_opt::pass_names().collect::<Vec<_>>());
    let shuffled: Vec<&str> = (0..SHUFFLED_PASSES).map(|_| names[random.usize(..names.len())]).collect();
    watcher.failure.take().map_or(Ok(()), |failure| Err(format!("at level {level}, {failure}")))?;
    kc_opt::run_passes(&mut original.clone(), &shuffled, options).map_err(|error| error.message)?;
    watcher.failure.take().map_or(Ok(()), |failure| Err(format!("in {}, {failure}", shuffled.join(","))))
}

struct Watcher<'a> {
    expected: &'a [u64],
    /// Each function as it was last run, as text. Most passes change nothing.
    last: RefCell<HashMap<Name, String>>,
    failure: RefCell<Option<String>>,
}

impl kc_opt::Observer for Watcher<'_> {
    fn before(&self, _: &'static str) {}

    fn after(&self, pass: &'static str, func: &Function, rest: &Module) {
        let text = func.display(rest).to_string();
        let is_unchanged = self.last.borrow_mut().insert(func.name.clone(), text.clone()) == Some(text);
        if is_unchanged || self.failure.borrow().is_some() {
            return;
        }
        let mut module = rest.clone();
        if let Some(id) = module.function_named(&func.name) {
            module.functions[id] = func.clone();
        }
        let outcome = interpret(&module).and_then(|found| same(self.expected, &found));
        self.failure
            .replace(outcome.err().map(|error| format!("after `{pass}` on `{}`: {error}", func.name)));
    }
}
