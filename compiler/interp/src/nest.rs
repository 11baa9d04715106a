//! Runs the launch of a nest, and holds its accesses to the footprint that the launch states.

use std::ops::Range;

use kc_interface::host::{Parameter, PointerUse};
use kc_ir::{Flags, Nest, NestId};

use crate::access::{Access, Place};
use crate::operations::Words;
use crate::races::{Races, Threads};
use crate::stop::Outcome;
use crate::thread::Thread;
use crate::{Event, Interpreter, Stop, codes};

/// The pointers that a launch passes.
pub(crate) struct Footprint {
    pointers: Vec<Pointer>,
    /// Whether accesses that are not flagged may go anywhere, as no device will need a copy.
    is_on_host: bool,
}

struct Pointer {
    address: u64,
    usage: PointerUse,
    touched: Range<i64>,
    written: Range<i64>,
}

impl Pointer {
    fn covers(&self, access: Access) -> bool {
        let start = access.address.wrapping_sub(self.address) as i64;
        let holds = |range: &Range<i64>| {
            range.start <= start && start.saturating_add(access.length as i64) <= range.end
        };
        holds(&self.touched) && (!access.writes || holds(&self.written))
    }
}

impl<'m> Interpreter<'m> {
    /// `words` are the operands that [`Nest`] lists.
    pub(crate) fn run_nest(&mut self, launch: Place, id: NestId, words: &[u64]) -> Outcome {
        let nest = &self.module.nests[id];
        let (counts, results) = ([words[0], words[1], words[2]].map(|count| count as i64), words[4]);
        if counts.iter().any(|&count| count <= 0) {
            return Ok(());
        }
        if counts.iter().any(|&count| count > i32::MAX.into()) {
            return Err(Stop::fault(codes::BAD_CALL, format!("a launch has the trip counts {counts:?}")));
        }
        let counts = counts.map(|count| count as u32);
        let (parameters, footprint) = split_operands(nest, &words[5..]);
        self.launches += 1;
        let races = self.options.check_conflicts.then(|| Races::new(Threads::Iterations(counts)));
        let outer = (
            self.footprint.replace(footprint),
            std::mem::replace(&mut self.races, races),
            std::mem::replace(&mut self.watches_accesses, true),
        );
        let outcome = self.run_iterations(id, counts, &parameters);
        (self.footprint, self.races, self.watches_accesses) = outer;
        self.with_reports(Ok(()))?;
        let words: Vec<u8> = outcome?.iter().flat_map(|word| word.to_le_bytes()).collect();
        if words.is_empty() { Ok(()) } else { self.write(launch, results, &words) }
    }

    /// Gives the accumulators.
    fn run_iterations(&mut self, id: NestId, counts: [u32; 3], parameters: &[u64]) -> Outcome<Words> {
        let nest = &self.module.nests[id];
        let total = counts.iter().fold(1u64, |total, &count| total.saturating_mul(count.into()));
        let thread_count = u64::from(self.options.nest_threads).clamp(1, total);
        let (mut thread, mut arguments, mut combined) = (Thread::default(), Vec::new(), None::<Words>);
        for first in (0..thread_count).rev() {
            let mut state: Words = nest.accumulators.iter().map(|accumulator| accumulator.identity).collect();
            for number in (first..total).step_by(thread_count as usize) {
                let index = coordinates(number, counts);
                self.notify(|| Event::Iteration { nest: id, index });
                self.races.iter_mut().for_each(|races| races.start_group(number));
                arguments.clear();
                arguments.extend(index[..nest.axes.into()].iter().map(|&index| u64::from(index)));
                arguments.extend(state.iter().chain(parameters));
                self.run_to_end(&mut thread, nest.body, &arguments)?;
                state.copy_from_slice(&thread.results);
            }
            if let Some((later, combine)) = combined.as_ref().zip(nest.combine) {
                self.run_to_end(&mut thread, combine, &[&state[..], later].concat())?;
                state.copy_from_slice(&thread.results);
            }
            combined = Some(state);
        }
        Ok(combined.unwrap_or_default())
    }

    pub(crate) fn check_footprint(&self, access: Access) -> Outcome {
        let Some(footprint) = &self.footprint else { return Ok(()) };
        if footprint.pointers.iter().any(|pointer| pointer.covers(access)) {
            return Ok(());
        }
        if !access.place.data(self.module).flags.contains(Flags::IN_FOOTPRINT) {
            let object = self.memory.object(access.address).address;
            let same = footprint
                .pointers
                .iter()
                .filter(|pointer| self.memory.object(pointer.address).address == object);
            let mut uses = same.map(|pointer| pointer.usage).peekable();
            // An object that no parameter points to was reached through a pointer in memory.
            let is_declared = uses.peek().is_none()
                || uses.any(|usage| usage.writes_anywhere || usage.reads_anywhere && !access.writes);
            if is_declared || footprint.is_on_host {
                return Ok(());
            }
        }
        let (noun, target) = (access.noun(), self.describe_target(access));
        Err(Stop::fault(
            codes::BROKEN_PROMISE,
            format!("{noun} of {target} is outside the footprint of its launch"),
        ))
    }
}

/// The body's parameters, and the footprint that comes among them.
fn split_operands(nest: &Nest, mut words: &[u64]) -> (Words, Footprint) {
    let (mut parameters, mut pointers) = (Words::new(), Vec::new());
    for parameter in &nest.parameters {
        parameters.push(words[0]);
        if let Parameter::Pointer(usage) = *parameter {
            let range = |at: usize| words[at] as i64..words[at + 1] as i64;
            pointers.push(Pointer { address: words[0], usage, touched: range(1), written: range(3) });
            words = &words[4..];
        }
        words = &words[1..];
    }
    (parameters, Footprint { pointers, is_on_host: nest.cpu_only.is_some() })
}

/// The place of an item in a box, when they are numbered with axis 0 fastest.
pub(crate) fn coordinates(number: u64, [width, height, _]: [u32; 3]) -> [u32; 3] {
    let (width, height) = (u64::from(width), u64::from(height));
    [number % width, number / width % height, number / width / height].map(|index| index as u32)
}
