//! One thread of control: its stack of calls, and the loop that runs its steps.

use std::rc::Rc;

use kc_diagnostics::Span;
use kc_ir::{FuncId, Site, Value, eval_lane};

use crate::access::Place;
use crate::code::{Code, Step};
use crate::memory::Kind;
use crate::stop::Outcome;
use crate::{Event, Interpreter, Stop, codes};

const MAX_CALL_DEPTH: usize = 1 << 20;
const MAX_STACK_BYTES: u64 = 1 << 30;
/// Runs that start within a run, such as a nest or a comparison for `qsort`, use the host's stack.
const MAX_NESTING: u32 = 16;
/// How many of the calls that led to a fault are shown.
const CALLERS_SHOWN: usize = 3;

pub(crate) struct Frame<'m> {
    pub code: Rc<Code<'m>>,
    /// The next step. The one before it is the call or meeting that the frame waits at.
    pub next: usize,
    /// Its first register among the thread's.
    base: usize,
    /// How many of the thread's objects belong to its callers.
    callers_objects: usize,
    /// The address of its variadic arguments.
    pub extra_arguments: u64,
}

impl Frame<'_> {
    /// The instruction that it last started.
    pub fn place(&self) -> Place {
        Place { function: self.code.id, inst: self.code.insts[self.next.saturating_sub(1)] }
    }

    fn span(&self) -> Span {
        self.code.func.spans[self.place().inst]
    }
}

#[derive(Default)]
pub(crate) struct Thread<'m> {
    pub frames: Vec<Frame<'m>>,
    registers: Vec<u64>,
    /// The addresses of its slots and variable-length arrays, oldest first.
    pub objects: Vec<u64>,
    object_bytes: u64,
    /// What its first function returned.
    pub results: Vec<u64>,
}

/// Why a thread stopped running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pause {
    Finished,
    /// It can go on, but others should have a turn.
    Ready,
    /// It has started a convergent instruction, which the scheduler completes.
    Meeting,
    /// It has gone back to the top of the loop whose steps end here.
    Lapped(u32),
}

impl<'m> Thread<'m> {
    pub fn frame(&self) -> &Frame<'m> {
        self.frames.last().expect("the thread has not finished")
    }

    /// The lanes of a value of the innermost call.
    pub fn get(&self, value: Value) -> &[u64] {
        let frame = self.frame();
        &self.registers[frame.base..][frame.code.lanes(value)]
    }

    /// Completes the instruction that the innermost call last started.
    pub fn give(&mut self, lanes: &[u64]) {
        let frame = self.frames.last().expect("the thread has not finished");
        if let Some(result) = frame.code.func.result(frame.place().inst) {
            let ty = frame.code.func.ty(result);
            let registers = &mut self.registers[frame.base..][frame.code.lanes(result)];
            registers.iter_mut().zip(lanes).for_each(|(register, &bits)| *register = ty.truncate(bits));
        }
    }

    /// Adds to a fault where this thread is.
    pub fn locate(&self, stop: Stop) -> Stop {
        let mut spans = self.frames.iter().rev().map(Frame::span).filter(|span| !span.is_none());
        let stop = stop.at(spans.next().unwrap_or_default());
        let mut callers: Vec<Span> = spans.take(CALLERS_SHOWN).collect();
        callers.dedup();
        stop.map_fault(|fault| {
            callers.into_iter().fold(fault, |fault, span| fault.with_label(span, "called from here"))
        })
    }
}

impl<'m> Interpreter<'m> {
    /// Runs a function on an idle thread that meets no others. Its results are left in the thread.
    pub(crate) fn run_to_end(
        &mut self,
        thread: &mut Thread<'m>,
        function: FuncId,
        arguments: &[u64],
    ) -> Outcome {
        if self.nesting == MAX_NESTING {
            return Err(Stop::fault(codes::OUT_OF_MEMORY, "launches and library calls nest too deeply"));
        }
        self.nesting += 1;
        let outcome = self.enter(thread, function, arguments).and_then(|()| {
            loop {
                match self.resume(thread)? {
                    Pause::Finished => return Ok(()),
                    Pause::Ready | Pause::Lapped(_) => {}
                    Pause::Meeting => {
                        let message = "threads can meet only in the code of a grid kernel";
                        return Err(thread.locate(Stop::fault(codes::BAD_CALL, message)));
                    }
                }
            }
        });
        self.nesting -= 1;
        self.abandon(thread);
        outcome
    }

    /// Ends whatever calls a thread is in.
    pub(crate) fn abandon(&mut self, thread: &mut Thread<'m>) {
        self.release_objects(thread, 0);
        thread.frames.clear();
        thread.registers.clear();
    }

    /// Starts a call. There is an argument for each lane of each parameter, and perhaps more.
    pub(crate) fn enter(&mut self, thread: &mut Thread<'m>, function: FuncId, arguments: &[u64]) -> Outcome {
        let code = self.code(function)?;
        let (base, callers_objects) = (thread.registers.len(), thread.objects.len());
        if thread.frames.len() == MAX_CALL_DEPTH || 8 * base as u64 + thread.object_bytes > MAX_STACK_BYTES {
            let message = format!("stack overflow: calls are nested {} deep", thread.frames.len());
            return Err(Stop::fault(codes::OUT_OF_MEMORY, message));
        }
        self.count_steps(code.entry_steps)?;
        let (named, extra) =
            arguments.split_at(code.func.params.iter().map(|ty| usize::from(ty.lanes)).sum());
        thread.registers.extend_from_slice(named);
        thread.registers.extend_from_slice(&code.frame[named.len()..]);
        for &(slot, register) in &code.slots {
            let data = &code.func.slots[slot];
            thread.registers[base + register as usize] =
                self.push_object(thread, data.name.clone(), data.size)?;
        }
        let mut extra_arguments = 0;
        if code.func.variadic {
            extra_arguments = self.push_object(thread, Some("...".into()), 8 * extra.len() as u64)?;
            self.memory.object_mut(extra_arguments).bytes =
                extra.iter().flat_map(|word| word.to_le_bytes()).collect();
        }
        thread.frames.push(Frame { code, next: 0, base, callers_objects, extra_arguments });
        Ok(())
    }

    /// Ends the innermost call, and says if that was the thread's last.
    pub(crate) fn leave(&mut self, thread: &mut Thread<'m>, results: &[u64]) -> Option<Pause> {
        let frame = thread.frames.pop()?;
        self.release_objects(thread, frame.callers_objects);
        thread.registers.truncate(frame.base);
        if thread.frames.is_empty() {
            results.clone_into(&mut thread.results);
            return Some(Pause::Finished);
        }
        thread.give(results);
        None
    }

    /// Makes an object that lives until the innermost call returns, at most.
    pub(crate) fn push_object(
        &mut self,
        thread: &mut Thread<'m>,
        name: Option<kc_ir::Name>,
        size: u64,
    ) -> Outcome<u64> {
        let in_kernel = self.position.is_some() || self.footprint.is_some();
        let address = self.allocate(if in_kernel { Kind::Private } else { Kind::Stack }, name, size)?;
        thread.objects.push(address);
        thread.object_bytes += size;
        Ok(address)
    }

    /// Frees all but the first `kept` of a thread's objects.
    pub(crate) fn release_objects(&mut self, thread: &mut Thread<'m>, kept: usize) {
        for address in thread.objects.drain(kept.min(thread.objects.len())..) {
            thread.object_bytes -= self.memory.free(address).len() as u64;
        }
    }

    #[inline(always)]
    fn count_steps(&mut self, count: u32) -> Outcome {
        self.steps += u64::from(count);
        match self.options.step_limit {
            Some(limit) if self.steps > limit => Err(step_limit(limit)),
            _ => Ok(()),
        }
    }

    /// Runs a thread until it pauses.
    pub(crate) fn resume(&mut self, thread: &mut Thread<'m>) -> Outcome<Pause> {
        loop {
            let Some(frame) = thread.frames.last_mut() else { return Ok(Pause::Finished) };
            let outcome =
                self.run_simple_steps(&frame.code, &mut thread.registers[frame.base..], &mut frame.next);
            match outcome
                .and_then(|pause| pause.map_or_else(|| self.run_other_step(thread), |pause| Ok(Some(pause))))
            {
                Ok(None) => {}
                Ok(Some(pause)) => return Ok(pause),
                Err(stop) => return Err(thread.locate(stop)),
            }
        }
    }

    /// The inner loop. It gives no pause when it has come to a [`Step::Other`].
    fn run_simple_steps(
        &mut self,
        code: &Code<'m>,
        registers: &mut [u64],
        next: &mut usize,
    ) -> Outcome<Option<Pause>> {
        let pauses_at_laps = self.position.is_some_and(|position| position.keeps_in_step);
        loop {
            let current = *next;
            *next += 1;
            let place = || Place { function: code.id, inst: code.insts[current] };
            let path = match code.steps[current] {
                Step::Lane { op, to, from, result, args: [a, b, c] } => {
                    let args = [registers[a as usize], registers[b as usize], registers[c as usize]];
                    registers[result as usize] =
                        eval_lane(op, to, from, args).ok_or_else(division_by_zero)?;
                    continue;
                }
                Step::Load { bytes, result, address } => {
                    registers[result as usize] =
                        self.load(place(), registers[address as usize], bytes.into())?;
                    continue;
                }
                Step::Store { bytes, address, value } => {
                    self.store(
                        place(),
                        registers[address as usize],
                        bytes.into(),
                        registers[value as usize],
                    )?;
                    continue;
                }
                Step::Other => return Ok(None),
                Step::Jump { path } => path,
                Step::Branch { condition, path } => path + u32::from(registers[condition as usize] == 0),
                Step::Switch { selector, path, cases: [start, end] } => {
                    let cases = &code.cases[start as usize..end as usize];
                    let found = cases.binary_search_by_key(&registers[selector as usize], |&(bits, _)| bits);
                    found.map_or(path, |index| cases[index].1)
                }
            };
            let path = &code.paths[path as usize];
            self.count_steps(path.steps.end - path.steps.start)?;
            self.notify(|| Event::Edge { function: code.id, from: path.from, to: path.to });
            for &(to, from) in &code.moves[path.moves.start as usize..path.moves.end as usize] {
                registers[to as usize] = registers[from as usize];
            }
            *next = path.steps.start as usize;
            if let Some(end) = path.loop_end.filter(|_| pauses_at_laps) {
                return Ok(Some(Pause::Lapped(end)));
            }
        }
    }
}

#[cold]
fn division_by_zero() -> Stop {
    Site::DivisionByZero(Span::NONE).diagnostic([0, 0]).into()
}

#[cold]
fn step_limit(limit: u64) -> Stop {
    Stop::fault(codes::STEP_LIMIT, format!("the program did not finish within {limit} steps"))
}
