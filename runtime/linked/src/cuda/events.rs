//! Events. On a GPU they read its own clock, so recording one waits for nothing.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use kc_runtime::vulkan::Mark;

use super::context::Context;
use super::error::{Code, Outcome};
use super::print::printer;

pub(super) struct Event {
    is_timed: bool,
    recorded: Option<Moment>,
}

#[derive(Clone)]
enum Moment {
    OnHost(Instant),
    OnDevice(Mark),
}

impl Context {
    /// Returns its handle, which no other event ever has.
    pub fn create_event(&mut self, is_timed: bool) -> usize {
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        let handle = NEXT.fetch_add(1, Relaxed);
        self.events.insert(handle, Event { is_timed, recorded: None });
        handle
    }

    fn event(&mut self, handle: usize) -> Outcome<&mut Event> {
        self.events.get_mut(&handle).ok_or(Code::INVALID_HANDLE)
    }

    pub fn record_event(&mut self, handle: usize) -> Outcome {
        let moment = match self.run.with_device(|device| device.mark())?.flatten() {
            Some(mark) => Moment::OnDevice(mark),
            None => self.run.wait().map(|()| Moment::OnHost(Instant::now()))?,
        };
        self.event(handle)?.recorded = Some(moment);
        Ok(())
    }

    pub fn wait_for_event(&mut self, handle: usize) -> Outcome {
        let has_more_to_do = self.memory.has_lent() || printer().is_some();
        match self.event(handle)?.recorded.clone() {
            Some(Moment::OnDevice(mark)) if !has_more_to_do => {
                Ok(self.run.with_device(|device| device.wait_for(&mark)).map(drop)?)
            }
            Some(_) => self.synchronize(),
            None => Ok(()),
        }
    }

    /// Negative if `end` was recorded first.
    pub fn milliseconds_between(&mut self, start: usize, end: usize) -> Outcome<f32> {
        let mut moment = |handle| {
            self.wait_for_event(handle)?;
            let event = self.event(handle)?;
            event.recorded.clone().filter(|_| event.is_timed).ok_or(Code::INVALID_HANDLE)
        };
        let seconds = match (moment(start)?, moment(end)?) {
            (Moment::OnHost(start), Moment::OnHost(end)) => {
                (end - start).as_secs_f64() - (start - end).as_secs_f64()
            }
            (Moment::OnDevice(start), Moment::OnDevice(end)) => {
                let both_ways = |device: &mut kc_runtime::vulkan::Device| {
                    Ok(device.time_between(&start, &end).zip(device.time_between(&end, &start)))
                };
                // The clock wraps round, so the shorter way is the true one.
                let (on, back) = self.run.with_device(both_ways)?.flatten().ok_or(Code::INVALID_HANDLE)?;
                if on <= back { on.as_secs_f64() } else { -back.as_secs_f64() }
            }
            _ => return Err(Code::INVALID_HANDLE),
        };
        Ok((seconds * 1e3) as f32)
    }
}
