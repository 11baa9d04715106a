//! Runs a grid kernel: one group at a time, whose threads take turns and meet at convergent operations.
//!
//! A barrier waits for the group's running threads, and a warp operation for those in its mask. A
//! subgroup operation has no mask: it joins the invocations that are at the same instruction in the
//! same trip of each loop. To find them, the invocation that is furthest behind in the code goes
//! first, and those at the end of a trip wait for the rest. That is maximal reconvergence.

use std::cmp::Reverse;

use kc_ir::{FuncId, Module, Opcode};

use crate::interpreter::no_room;
use crate::memory::zeros;
use crate::nest::coordinates;
use crate::races::{Races, Threads};
use crate::stop::Outcome;
use crate::thread::{Pause, Thread};
use crate::{Interpreter, Stop, codes};

const WARP_SIZE: usize = 32;
const MAX_GROUP_SIZE: u64 = 1024;

/// The shape of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    /// The groups, which CUDA calls blocks, along each axis.
    pub groups: [u32; 3],
    /// The threads of a group along each axis; at most 1024 in all.
    pub threads: [u32; 3],
    /// The size of the dynamic shared memory.
    pub shared_bytes: u32,
}

impl Grid {
    pub(crate) fn group_size(&self) -> u64 {
        volume(self.threads)
    }

    /// Names a thread by its number in the whole launch.
    pub(crate) fn describe(&self, number: u64) -> String {
        let [x, y, z] = coordinates(number % self.group_size(), self.threads);
        let [i, j, k] = coordinates(number / self.group_size(), self.groups);
        format!("thread ({x}, {y}, {z}) of block ({i}, {j}, {k})")
    }
}

fn volume(sides: [u32; 3]) -> u64 {
    sides.iter().fold(1, |volume, &side| volume.saturating_mul(side.into()))
}

/// The running thread.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    grid: Grid,
    group: u64,
    thread: usize,
    /// Whether threads must pause after each trip of a loop, as subgroup operations need.
    pub keeps_in_step: bool,
}

impl Position {
    fn note(&self, stop: Stop) -> Stop {
        let who = self.grid.describe(self.group * self.grid.group_size() + self.thread as u64);
        let is_named = |code| code == codes::DATA_RACE || code == codes::UNINITIALISED_SHARED;
        stop.map_fault(|fault| {
            if fault.code.is_some_and(is_named) { fault } else { fault.with_note(format!("in {who}")) }
        })
    }
}

/// A thread of the running group.
struct Member<'m> {
    thread: Thread<'m>,
    pause: Pause,
}

impl Member<'_> {
    /// The convergent operation that it waits at.
    fn meeting(&self) -> Option<Opcode> {
        let frame = (self.pause == Pause::Meeting).then(|| self.thread.frame())?;
        Some(frame.code.func.insts[frame.place().inst].op)
    }

    /// An operand of that operation.
    fn operand(&self, index: usize) -> u64 {
        let frame = self.thread.frame();
        self.thread.get(frame.code.func.args(frame.place().inst)[index])[0]
    }

    fn release(&mut self, result: u64) {
        if self.pause == Pause::Meeting {
            self.thread.give(&[result]);
        }
        self.pause = Pause::Ready;
    }

    fn votes_unmasked(&self) -> bool {
        self.meeting() == Some(Opcode::WarpBallot) && self.operand(0) == 0
    }

    /// Orders paused threads by how far they have come. Of loops that end together, the inner is first.
    fn progress(&self) -> impl Iterator<Item = (usize, Reverse<usize>)> {
        let frames = &self.thread.frames;
        frames.iter().enumerate().map(move |(depth, frame)| match self.pause {
            Pause::Lapped(end) if depth + 1 == frames.len() => (end as usize, Reverse(frame.next)),
            _ => (frame.next, Reverse(usize::MAX)),
        })
    }
}

impl<'m> Interpreter<'m> {
    pub(crate) fn run_grid(&mut self, kernel: FuncId, grid: &Grid, arguments: &[u64]) -> Outcome {
        let subgroup_size = self.options.subgroup_size;
        let problem = match grid.group_size() {
            size @ (0 | 1025..) => {
                Some(format!("a block must have 1 to {MAX_GROUP_SIZE} threads, not {size}"))
            }
            _ if grid.groups.contains(&0) => Some("a grid must have at least one block".into()),
            _ if !subgroup_size.is_power_of_two() || subgroup_size > 64 => {
                Some(format!("a subgroup cannot have {subgroup_size} invocations"))
            }
            _ => None,
        };
        problem.map_or(Ok(()), |problem| Err(Stop::fault(codes::BAD_CALL, problem)))?;
        if let Some(address) = self.dynamic_shared {
            let size = grid.shared_bytes.into();
            self.memory.object_mut(address).bytes = zeros(size).ok_or_else(|| no_room(size))?;
        }
        self.launches += 1;
        self.races = Some(Races::new(Threads::Grid(*grid)));
        let watched = std::mem::replace(&mut self.watches_accesses, true);
        let idle = || Member { thread: Thread::default(), pause: Pause::Finished };
        let mut members: Vec<Member<'m>> = (0..grid.group_size()).map(|_| idle()).collect();
        let keeps_in_step = uses_subgroups(self.module);
        let outcome = (0..volume(grid.groups)).try_for_each(|group| {
            let position = Position { grid: *grid, group, thread: 0, keeps_in_step };
            let outcome = self.run_group(position, &mut members, kernel, arguments);
            self.with_uninitialised_reads(outcome)
        });
        members.iter_mut().for_each(|member| self.abandon(&mut member.thread));
        (self.position, self.races, self.watches_accesses) = (None, None, watched);
        outcome
    }

    fn run_group(
        &mut self,
        position: Position,
        members: &mut [Member<'m>],
        kernel: FuncId,
        arguments: &[u64],
    ) -> Outcome {
        self.position = Some(position);
        self.races.iter_mut().for_each(|races| races.start_group(position.group));
        for member in members.iter_mut() {
            self.enter(&mut member.thread, kernel, arguments)?;
            member.pause = Pause::Ready;
        }
        loop {
            for (thread, member) in
                members.iter_mut().enumerate().filter(|(_, member)| member.pause == Pause::Ready)
            {
                let position = *self.position.insert(Position { thread, ..position });
                self.races.iter_mut().for_each(|races| races.switch_to(thread));
                member.pause = self.resume(&mut member.thread).map_err(|stop| position.note(stop))?;
            }
            for (index, warp) in members.chunks_mut(WARP_SIZE).enumerate() {
                self.meet_in_warp(index * WARP_SIZE, warp);
            }
            if position.keeps_in_step {
                let size = self.options.subgroup_size as usize;
                for (index, subgroup) in members.chunks_mut(size).enumerate() {
                    self.meet_in_subgroup(index * size, subgroup);
                }
            }
            if members.iter().all(|member| member.pause == Pause::Finished) {
                return Ok(());
            }
            if members.iter().all(|member| member.pause != Pause::Ready) {
                self.meet_at_barrier(position, members)?;
            }
        }
    }

    /// Every thread has finished or waits, so the barrier is the one way on.
    fn meet_at_barrier(&mut self, position: Position, members: &mut [Member<'m>]) -> Outcome {
        let is_elsewhere = |member: &Member<'_>| member.meeting().is_some_and(|op| !is_barrier(op));
        if let Some(thread) = members.iter().position(is_elsewhere) {
            let message = "deadlock: this warp operation waits for a thread that waits somewhere else";
            let stop = members[thread].thread.locate(Stop::fault(codes::DEADLOCK, message));
            return Err(Position { thread, ..position }.note(stop));
        }
        self.with_uninitialised_reads(Ok(()))?;
        self.races.iter_mut().for_each(Races::barrier);
        let votes =
            |member: &&Member<'_>| member.meeting() == Some(Opcode::BarrierCount) && member.operand(0) != 0;
        let count = members.iter().filter(votes).count() as u64;
        members
            .iter_mut()
            .filter(|member| member.pause == Pause::Meeting)
            .for_each(|member| member.release(count));
        Ok(())
    }

    fn meet_in_warp(&mut self, first: usize, warp: &mut [Member<'m>]) {
        let mut tried = 0;
        for lane in 0..warp.len() {
            let Some(op @ (Opcode::WarpSync | Opcode::WarpBallot | Opcode::WarpShuffle)) =
                warp[lane].meeting()
            else {
                continue;
            };
            if tried >> lane & 1 == 0 && !warp[lane].votes_unmasked() {
                let mask = warp[lane].operand(0);
                let awaited =
                    (mask | 1 << lane) & lanes_where(warp, |member| member.pause != Pause::Finished);
                let present =
                    lanes_where(warp, |member| member.meeting() == Some(op) && member.operand(0) == mask);
                tried |= present & awaited;
                if awaited & !present == 0 {
                    self.exchange(op, first, warp, awaited);
                }
            }
        }
        // Only once the rest of the warp has stopped is it known who has come this way.
        if warp.iter().all(|member| member.pause != Pause::Ready) {
            let voters = warp.iter().filter(|member| member.votes_unmasked());
            let Some(last) = voters.min_by(|a, b| a.progress().cmp(b.progress())) else { return };
            let active =
                lanes_where(warp, |member| member.votes_unmasked() && member.progress().eq(last.progress()));
            self.exchange(Opcode::WarpBallot, first, warp, active);
        }
    }

    fn meet_in_subgroup(&mut self, first: usize, subgroup: &mut [Member<'m>]) {
        if subgroup.iter().any(|member| member.pause == Pause::Ready) {
            return;
        }
        let waits_here = |member: &Member<'_>| {
            matches!(member.pause, Pause::Lapped(_)) || member.meeting().is_some_and(is_subgroup_operation)
        };
        let waiting = subgroup.iter().filter(|member| waits_here(member));
        let Some(last) = waiting.min_by(|a, b| a.progress().cmp(b.progress())) else { return };
        let active =
            lanes_where(subgroup, |member| waits_here(member) && member.progress().eq(last.progress()));
        match last.meeting() {
            Some(op) => self.exchange(op, first, subgroup, active),
            None => lanes(active).for_each(|lane| subgroup[lane].release(0)),
        }
    }

    /// Completes a warp or subgroup operation among the `active` lanes of the threads from `first` on.
    fn exchange(&mut self, op: Opcode, first: usize, members: &mut [Member<'m>], active: u64) {
        // A warp operation is the subgroup's, with a mask in front.
        let skip = usize::from(!is_subgroup_operation(op));
        let mut results = [0; 64];
        match op {
            Opcode::WarpBallot | Opcode::SubgroupBallot => {
                results.fill(lanes(active).map(|lane| members[lane].operand(skip) << lane).sum());
            }
            Opcode::WarpShuffle | Opcode::SubgroupShuffle => {
                // What an absent lane offers is undefined; here it is 0.
                for lane in lanes(active) {
                    let source = members[lane].operand(skip + 1);
                    if source < 64 && active >> source & 1 == 1 {
                        results[lane] = members[source as usize].operand(skip);
                    }
                }
            }
            _ => self
                .races
                .iter_mut()
                .for_each(|races| races.synchronize(lanes(active).map(|lane| first + lane))),
        }
        lanes(active).for_each(|lane| members[lane].release(results[lane]));
    }

    /// The result of an operation that tells a thread where it is.
    pub(crate) fn locate_in_grid(&self, op: Opcode, axis: usize) -> Outcome<u32> {
        let Some(Position { grid, group, thread, .. }) = self.position else {
            return Err(Stop::fault(
                codes::BAD_CALL,
                format!("`{}` has no meaning outside a grid kernel", op.name()),
            ));
        };
        Ok(match op {
            Opcode::ThreadIndex => coordinates(thread as u64, grid.threads)[axis],
            Opcode::GroupIndex => coordinates(group, grid.groups)[axis],
            Opcode::GroupSize => grid.threads[axis],
            Opcode::GroupCount => grid.groups[axis],
            _ => thread as u32 % self.options.subgroup_size,
        })
    }
}

fn is_barrier(op: Opcode) -> bool {
    matches!(op, Opcode::Barrier | Opcode::BarrierCount)
}

fn is_subgroup_operation(op: Opcode) -> bool {
    matches!(op, Opcode::SubgroupSync | Opcode::SubgroupBallot | Opcode::SubgroupShuffle)
}

fn uses_subgroups(module: &Module) -> bool {
    module
        .functions
        .values()
        .any(|func| func.all_insts().any(|(_, inst)| is_subgroup_operation(func.insts[inst].op)))
}

/// One bit for each of up to 64 threads.
fn lanes_where(members: &[Member<'_>], holds: impl Fn(&Member<'_>) -> bool) -> u64 {
    members.iter().enumerate().map(|(lane, member)| u64::from(holds(member)) << lane).sum()
}

fn lanes(mask: u64) -> impl Iterator<Item = usize> + Clone {
    (0..64).filter(move |lane| mask >> lane & 1 == 1)
}
