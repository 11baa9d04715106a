//! Compares each launch of a nest with the same iterations run in turn, on the same inputs, at full precision.

use std::ops::Range;

use half::f16;
use serde::{Deserialize, Serialize};

use super::job::Job;
use super::launch::KernelState;
use super::{CpuCode, Run, RunError, cpu};

/// A nest with no liberties taken, and what its results are.
#[derive(Clone, Debug)]
pub struct Reference {
    /// It is run as one box.
    pub code: CpuCode,
    /// What the nest writes.
    pub outputs: Vec<Output>,
}

/// An array or a reduction's result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Output {
    /// Its name in the source.
    pub name: String,
    /// The index of its parameter; accumulators are counted after those.
    pub index: u32,
    /// The size of each number.
    pub bytes: u8,
    /// Whether they are floats.
    pub is_float: bool,
}

/// The largest error in one output, over all launches.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Difference {
    /// The output's name in the source.
    pub name: String,
    /// As large as a float can be if only one side has a NaN or an infinity.
    pub absolute: f64,
    /// As a fraction of the largest finite value of its launch.
    pub relative: f64,
}

impl Output {
    fn distance_and_size(&self, got: &[u8], want: &[u8]) -> (f64, f64) {
        let [got, want] = [got, want].map(|bytes| {
            let mut word = [0; 8];
            word[8 - bytes.len()..].copy_from_slice(bytes);
            i64::from_le_bytes(word) >> (64 - 8 * bytes.len())
        });
        if !self.is_float {
            return (got.abs_diff(want) as f64, want.unsigned_abs() as f64);
        }
        let [got, want] = [got, want].map(|bits| match self.bytes {
            2 => f16::from_bits(bits as u16).into(),
            4 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits as u64),
        });
        let agree = got == want || (got.is_nan() && want.is_nan());
        // `min` turns a NaN into its other operand.
        (
            if agree { 0.0 } else { (got - want).abs().min(f64::MAX) },
            if want.is_finite() { want.abs() } else { 0.0 },
        )
    }

    fn compare(&self, got: &[u8], want: &[u8], so_far: &mut Difference) {
        let pairs = got.chunks_exact(self.bytes.into()).zip(want.chunks_exact(self.bytes.into()));
        let (absolute, scale) = pairs
            .map(|(got, want)| self.distance_and_size(got, want))
            .fold((0f64, 0f64), |(absolute, scale), (distance, size)| {
                (absolute.max(distance), scale.max(size))
            });
        so_far.absolute = so_far.absolute.max(absolute);
        so_far.relative =
            so_far.relative.max(if absolute == 0.0 { 0.0 } else { (absolute / scale).min(f64::MAX) });
    }

    /// Where a launch leaves it.
    fn place(&self, job: &Job) -> Range<usize> {
        match (self.index as usize).checked_sub(job.arguments.len()) {
            Some(accumulator) => {
                let start = job.results.wrapping_add(accumulator) as usize;
                start..start + usize::from(self.bytes)
            }
            None => job
                .numbered_pointers()
                .find(|(index, _)| *index == self.index)
                .map_or(0..0, |(_, it)| it.written.clone()),
        }
    }
}

/// # Safety
///
/// The range must be empty, or memory that nothing else uses meanwhile.
unsafe fn bytes<'a>(range: &Range<usize>) -> &'a mut [u8] {
    // SAFETY: the caller's promise.
    if range.is_empty() {
        &mut []
    } else {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(range.start as *mut u8, range.len()) }
    }
}

impl Run {
    /// Runs the job, and notes how far its results are from the reference's.
    ///
    /// # Safety
    ///
    /// As for [`Run::launch`].
    pub(super) unsafe fn run_and_compare(
        &mut self,
        state: &mut KernelState,
        job: &mut Job,
        reference: &Reference,
    ) -> Result<(), RunError> {
        // What it may write must be known to exist, so that it can be put back.
        let is_bounded = |it: &super::job::Pointer| {
            it.written.is_empty() || !matches!(it.bounds, super::job::Bounds::Unknown)
        };
        if state.info.follows_pointers || !job.pointers().all(is_bounded) {
            // SAFETY: the caller's promise.
            return unsafe { self.place_and_run(state, job) };
        }
        let places: Vec<_> = reference.outputs.iter().map(|output| output.place(job)).collect();
        let written: Vec<_> = job.pointers().map(|pointer| pointer.written.clone()).collect();
        let copy = |ranges: &[Range<usize>]| -> Vec<Vec<u8>> {
            // SAFETY: the job may write all these ranges, and each is read only when it is current on the host.
            ranges.iter().map(|it| unsafe { bytes(it) }.to_vec()).collect()
        };
        self.read_for(job)?;
        let before = copy(&written);
        // A job with no work is one box.
        let work = std::mem::take(&mut job.work);
        // SAFETY: the caller's promise, and the job's memory is at hand.
        unsafe { cpu::run(&reference.code, job, state.info.accumulators as usize) };
        job.work = work;
        let wanted = copy(&places);
        // SAFETY: as above. Putting it back keeps the device's copies true.
        written.iter().zip(before).for_each(|(range, old)| unsafe { bytes(range) }.copy_from_slice(&old));

        // SAFETY: the caller's promise.
        unsafe { self.place_and_run(state, job) }?;
        self.read_for(job)?;
        let statistics = state.statistics[self.latest as usize].as_mut().expect("the launch was counted");
        if statistics.errors.is_empty() {
            let start = |output: &Output| Difference { name: output.name.clone(), ..Difference::default() };
            statistics.errors = reference.outputs.iter().map(start).collect();
        }
        for (at, output) in reference.outputs.iter().enumerate() {
            // SAFETY: as above.
            output.compare(unsafe { bytes(&places[at]) }, &wanted[at], &mut statistics.errors[at]);
        }
        Ok(())
    }

    fn read_for(&mut self, job: &Job) -> Result<(), RunError> {
        let Some(gpu) = &mut self.gpu else { return Ok(()) };
        let mut ranges = job.pointers().flat_map(|pointer| [&pointer.touched, &pointer.written]);
        Ok(ranges.try_for_each(|range| gpu.mirrors.acquire(&mut gpu.device, range, false))?)
    }
}
