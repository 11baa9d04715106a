//! Memory that foreign code is using while the program goes on, as MPI does between `Irecv` and `Wait`.
//!
//! While it may be written, the host's copy is the only true one: no kernel on the GPU may write it, and what
//! one reads of it is not kept.

use std::ops::Range;

use super::job::Job;
use super::objects::intersect;
use super::{Run, RunError};

#[derive(PartialEq, Eq)]
pub(super) struct Loan {
    /// Where the program keeps the handle that it will end the loan with.
    ticket: Range<usize>,
    written: Range<usize>,
}

impl Run {
    /// Makes exactly these addresses current on the host, for foreign code. With a `ticket`, which is where
    /// the program keeps its handle, that code uses them until [`end_loans`](Run::end_loans).
    pub fn lend(
        &mut self,
        range: Range<usize>,
        writes: bool,
        ticket: Option<Range<usize>>,
    ) -> Result<(), RunError> {
        if let Some(gpu) = &mut self.gpu {
            gpu.mirrors.stop_reading_ahead(&range);
            gpu.mirrors.acquire(&mut gpu.device, &range, writes)?;
        }
        let loan = ticket.map(|ticket| Loan { ticket, written: if writes { range } else { 0..0 } });
        self.loans.extend(loan.filter(|loan| !self.loans.contains(loan)));
        Ok(())
    }

    /// Ends the loans of an array of tickets, and says whether each ticket had one.
    pub fn end_loans(&mut self, first: usize, count: usize) -> bool {
        let is_ended =
            |loan: &mut Loan| (first..first + count * loan.ticket.len()).contains(&loan.ticket.start);
        let mut tickets: Vec<usize> =
            self.loans.extract_if(.., is_ended).map(|loan| loan.ticket.start).collect();
        tickets.sort_unstable();
        tickets.dedup();
        tickets.len() == count
    }

    pub(super) fn writes_lent_memory(&self, job: &Job) -> bool {
        self.loans
            .iter()
            .any(|loan| job.pointers().any(|it| !intersect(&it.written, &loan.written).is_empty()))
    }

    /// Gives up whatever a launch has uploaded of lent memory.
    pub(super) fn discard_lent_memory(&mut self) {
        if let Some(gpu) = &mut self.gpu {
            self.loans.iter().for_each(|loan| gpu.mirrors.discard(&loan.written));
        }
    }
}
