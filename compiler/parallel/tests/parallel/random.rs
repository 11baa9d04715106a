//! Seeded properties of random nests. `KC_SEEDS=LOW..HIGH` tries other seeds than the usual.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use kc_interp::Event;
use kc_ir::{Cfg, Dominators, Function, Loop, Loops, SourceLoopId};
use kc_parallel::Verdict;
use libtest_mimic::Failed;

use crate::generate::{ELEMENTS, Generator};
use crate::program::{Argument, Program, run};

fn seeds() -> Range<u64> {
    let given = std::env::var("KC_SEEDS").ok();
    let ends = given.as_ref().and_then(|range| range.split_once(".."));
    ends.map_or(0..100, |(low, high)| low.parse().unwrap()..high.parse().unwrap())
}

/// Runs a check on the program of each seed. It counts the cases in which it had something to check.
fn for_each_program(
    symbolic: bool,
    check: impl Fn(&Program, u64) -> Result<usize, String>,
) -> Result<(), Failed> {
    let (mut checked, mut failures) = (0, String::new());
    for seed in seeds() {
        let text = Generator::program(seed, symbolic);
        let attempt = || Program::compile("random.c", &text).and_then(|program| check(&program, seed));
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(attempt))
            .unwrap_or(Err("it panicked".into()));
        match result {
            Ok(cases) => checked += cases,
            Err(failure) => failures += &format!("seed {seed}: {failure}\n{text}"),
        }
    }
    if !failures.is_empty() {
        return Err(failures.into());
    }
    println!("{checked} cases");
    if 2 * checked > seeds().count() {
        Ok(())
    } else {
        Err(format!("only {checked} cases were checked").into())
    }
}

/// With sizes and aliasing chosen at run time, whatever is launched leaves what the loops would.
pub fn launches() -> Result<(), Failed> {
    for_each_program(true, |program, seed| {
        let (mut random, mut launched) = (fastrand::Rng::with_seed(!seed), 0);
        for _ in 0..4 {
            let sizes = Generator::sizes_from(&mut random);
            let mut arguments: Vec<_> =
                sizes.iter().map(|&size| Argument::Bits(u64::from(size as u32))).collect();
            for array in 0..3 {
                arguments.push(match random.u32(..8) {
                    0 if array > 0 => Argument::Within(4, 4 * random.u64(..12)),
                    _ => {
                        Argument::Array(std::iter::repeat_with(|| random.u8(..)).take(4 * ELEMENTS).collect())
                    }
                });
            }
            let launches =
                program.compare("f", &arguments).map_err(|failure| format!("with {sizes:?}, {failure}"))?;
            launched += usize::from(!launches.is_empty());
        }
        Ok(launched)
    })
}

/// With everything fixed, no two iterations of a loop that is called parallel meet in the sequential run.
pub fn verdicts() -> Result<(), Failed> {
    for_each_program(false, |program, _| {
        let module = &program.sequential;
        let mut watch =
            Watch::new(&module.functions[module.function_named("f").ok_or("there is no function")?]);
        if run(module, "f", &vec![Argument::Bits(0); 7], |event| watch.see(event)).is_err() {
            return Ok(0);
        }
        let mut checked = 0;
        for (id, source) in &module.source_loops {
            let report =
                program.outcome.loops.iter().find(|report| report.span == source.span).ok_or("no verdict")?;
            // A guard that tests the counters of outer loops, or memory, may fail.
            let is_guarded = report.reason.contains("tests") || !report.remark.notes.is_empty();
            // A fixed element is treated as a variable, and a read of it may be dead.
            let is_treated =
                ["is a", "keeps its last value"].iter().any(|words| report.reason.contains(words));
            if report.verdict == Verdict::Sequential || is_guarded || is_treated {
                continue;
            }
            // An array or a variable that is private may be overwritten, but nothing may flow through it.
            let forbidden: &[bool] =
                if report.reason.contains("given that") { &[true] } else { &[true, false] };
            if forbidden.iter().any(|&flows| watch.conflicts.contains(&(id, flows))) {
                return Err(format!("line {} conflicts, yet {}", program.line(source.span), report.reason));
            }
            checked += 1;
        }
        Ok(checked)
    })
}

/// The iterations that last wrote and first read a byte, in one run of a loop.
#[derive(Clone, Copy, Default)]
struct Touches {
    wrote: Option<u32>,
    read: Option<u32>,
}

/// Enumerates the accesses of a run, and notes the loops in which iterations meet.
struct Watch<'f> {
    func: &'f Function,
    loops: Loops,
    running: Vec<(Loop, u32, HashMap<u64, Touches>)>,
    /// Each such loop, with whether a value flowed from one iteration to another.
    conflicts: BTreeSet<(SourceLoopId, bool)>,
}

impl<'f> Watch<'f> {
    fn new(func: &'f Function) -> Self {
        let cfg = Cfg::new(func);
        Watch {
            func,
            loops: Loops::new(&cfg, &Dominators::new(&cfg)),
            running: Vec::new(),
            conflicts: BTreeSet::new(),
        }
    }

    fn see(&mut self, event: Event) {
        match event {
            Event::Edge { to, .. } => {
                self.running.retain(|(id, ..)| self.loops.contains(*id, to));
                match (
                    self.loops.innermost(to).filter(|&id| self.loops[id].header == to),
                    self.running.last_mut(),
                ) {
                    (Some(id), Some((running, iteration, _))) if id == *running => *iteration += 1,
                    (Some(id), _) => self.running.push((id, 0, HashMap::new())),
                    (None, _) => {}
                }
            }
            Event::Access { inst, address, bytes, writes, .. } if !self.is_own(inst) => {
                for (id, iteration, memory) in &mut self.running {
                    let Some(source) = self.func.blocks[self.loops[*id].header].source_loop else { continue };
                    for byte in address..address + bytes {
                        let touches = memory.entry(byte).or_default();
                        let by_another = |touch: Option<u32>| touch.is_some_and(|then| then != *iteration);
                        if by_another(touches.wrote) || writes && by_another(touches.read) {
                            self.conflicts.insert((source, !writes));
                        }
                        if writes {
                            touches.wrote = Some(*iteration)
                        } else {
                            _ = touches.read.get_or_insert(*iteration)
                        }
                    }
                }
            }
            _ => {}
        }
    }

    /// Whether an access is to the array that a statement declares for itself.
    fn is_own(&self, inst: kc_ir::Inst) -> bool {
        let base = |&pointer: &kc_ir::Value| {
            self.func.operation(pointer).filter(|it| it.0 == kc_ir::Opcode::PtrAdd).map(|it| it.1[0])
        };
        let mut chain = std::iter::successors(self.func.args(inst).first().copied(), base);
        chain.any(|pointer| self.func.name_of(pointer).is_some_and(|name| &**name == "own"))
    }
}
