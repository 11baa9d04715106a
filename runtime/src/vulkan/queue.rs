//! Keeps batches flowing to the device, and decides where barriers go.
//!
//! An *epoch* is the stretch of commands between two barriers. Each buffer remembers the epochs of its
//! last access and its last write, so a command needs a barrier only if it conflicts with one in the
//! current epoch. Every batch ends with a barrier.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ash::vk;

use super::batch::{Batch, record_barrier};
use super::context::Context;
use super::{Buffer, Error};

/// The device runs one batch, with the next ready, while the host records a third.
const MAX_IN_FLIGHT: usize = 2;

pub(super) struct Queue {
    context: Arc<Context>,
    raw: vk::Queue,
    recording: Option<Batch>,
    /// Oldest first.
    in_flight: VecDeque<Batch>,
    idle: Vec<Batch>,
    /// The serial number of the newest batch, and of the newest that has finished.
    begun: u64,
    finished: u64,
    epoch: u64,
    /// The failure that every step now meets.
    broken: Option<Error>,
    pub submissions: u64,
    pub barriers: u64,
    /// The time that the device spent on timed dispatches, by tag.
    pub times: BTreeMap<u32, Duration>,
}

impl Queue {
    pub fn new(context: &Arc<Context>) -> Queue {
        Queue {
            context: context.clone(),
            // SAFETY: the device was opened with this queue.
            raw: unsafe { context.device.get_device_queue(context.queue_family, 0) },
            recording: None,
            in_flight: VecDeque::new(),
            idle: Vec::new(),
            begun: 0,
            finished: 0,
            epoch: 1,
            broken: None,
            submissions: 0,
            barriers: 0,
            times: BTreeMap::new(),
        }
    }

    /// Whether no queued command uses the buffer.
    pub fn is_idle(&self, buffer: &Buffer) -> bool {
        buffer.0.last_use.batch.load(Relaxed) <= self.finished
    }

    /// Returns a batch that `has_room`, ready for a command that makes these accesses to these buffers.
    /// Each comes with whether it is written.
    pub fn record<'a>(
        &mut self,
        accesses: impl Iterator<Item = (&'a Buffer, bool)> + Clone,
        has_room: impl FnOnce(&Batch) -> bool,
    ) -> Result<&mut Batch, Error> {
        if self.recording.as_ref().is_some_and(|batch| !has_room(batch)) {
            self.submit()?;
        }
        let batch = match self.recording {
            Some(ref mut batch) => batch,
            None => {
                let batch = self.or_abandon(Queue::begin)?;
                self.recording.insert(batch)
            }
        };
        let conflicts = |(buffer, written): (&Buffer, bool)| {
            let last = &buffer.0.last_use;
            self.epoch == if written { &last.access_epoch } else { &last.write_epoch }.load(Relaxed)
        };
        if accesses.clone().any(conflicts) {
            record_barrier(&self.context.device, batch.commands, false);
            self.epoch += 1;
            self.barriers += 1;
        }
        for (buffer, written) in accesses {
            let last = &buffer.0.last_use;
            last.access_epoch.store(self.epoch, Relaxed);
            if written {
                last.write_epoch.store(self.epoch, Relaxed);
            }
            if last.batch.swap(batch.contents.serial, Relaxed) != batch.contents.serial {
                batch.contents.buffers.push(buffer.clone());
            }
        }
        Ok(batch)
    }

    /// As [`record`](Queue::record), for a command that needs no room but counts towards a batch's length.
    pub fn record_transfer<'a>(
        &mut self,
        accesses: impl Iterator<Item = (&'a Buffer, bool)> + Clone,
    ) -> Result<&mut Batch, Error> {
        let batch = self.record(accesses, |batch| batch.has_room(0, 0))?;
        batch.contents.dispatches += 1;
        Ok(batch)
    }

    /// Sends what has been recorded to the device.
    pub fn submit(&mut self) -> Result<(), Error> {
        self.or_abandon(|queue| {
            let Some(mut batch) = queue.recording.take() else { return Ok(()) };
            if queue.context.restrictions.submissions.is_some_and(|limit| queue.submissions >= limit) {
                return Err(Error::DeviceLost);
            }
            batch.submit(queue.raw)?;
            queue.in_flight.push_back(batch);
            queue.epoch += 1;
            queue.submissions += 1;
            Ok(())
        })
    }

    /// Finishes all queued work. Nothing is left queued, even on failure.
    pub fn wait(&mut self) -> Result<(), Error> {
        self.submit()?;
        self.or_abandon(|queue| queue.retire_down_to(0))
    }

    /// Finishes the batch with this serial number, which has been submitted, and those before it.
    pub fn wait_for(&mut self, serial: u64) -> Result<(), Error> {
        let later = self.in_flight.iter().filter(|batch| batch.contents.serial > serial).count();
        self.or_abandon(|queue| queue.retire_down_to(later))
    }

    /// Whether everything that has been submitted is known to have finished.
    pub fn is_drained(&self) -> bool {
        self.in_flight.is_empty()
    }

    fn begin(&mut self) -> Result<Batch, Error> {
        if let Some(reason) = self.context.info.unusable {
            return Err(Error::Unusable { name: self.context.info.name.clone(), reason });
        }
        self.retire_down_to(MAX_IN_FLIGHT)?;
        let mut batch = match self.idle.pop() {
            Some(batch) => batch,
            None => Batch::new(&self.context)?,
        };
        self.begun += 1;
        batch.begin(self.begun)?;
        Ok(batch)
    }

    fn retire_down_to(&mut self, in_flight: usize) -> Result<(), Error> {
        while self.in_flight.len() > in_flight {
            let serial = self.in_flight[0].contents.serial;
            self.in_flight[0].retire(&mut self.times)?;
            self.finished = serial;
            self.idle.extend(self.in_flight.pop_front());
        }
        Ok(())
    }

    /// Runs a step, and empties the queue if it fails. A fault is met only when all work has been submitted,
    /// so none is dropped. Any other failure may drop some, and then no buffer can be trusted again.
    fn or_abandon<T>(&mut self, step: impl FnOnce(&mut Queue) -> Result<T, Error>) -> Result<T, Error> {
        let result = self.broken.clone().map_or_else(|| step(self), Err);
        if let Err(error) = &result {
            self.broken = Some(error.clone()).filter(|error| !matches!(error, Error::Fault { .. }));
            self.abandon();
        }
        result
    }

    fn abandon(&mut self) {
        if !self.in_flight.is_empty() {
            // SAFETY: this value owns the queue. If the wait fails the device is lost, and runs nothing.
            let _ = unsafe { self.context.device.queue_wait_idle(self.raw) };
        }
        self.in_flight.clear();
        self.recording = None;
        self.finished = self.begun;
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.abandon();
    }
}
