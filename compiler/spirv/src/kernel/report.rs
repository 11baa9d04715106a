//! What a kernel tells its host: the first failed check, and `printf` records.
//!
//! A failed check only notes itself in private variables. The entry point calls the kernel's body and
//! then, once, writes what was noted to the [`Fault`] record. So a check costs a branch and no memory
//! access, which matters on drivers that run both sides of every branch.

use std::mem::offset_of;

use kc_interface::Role;
use kc_interface::host::Fault;
use kc_ir::{AtomicOp, Type, Value};
use rspirv::spirv::{LoopControl, Op, StorageClass};

use super::Kernel;
use super::access::Update;
use super::offset::Offset;
use super::place::{Backing, Place};
use crate::code::{Reg, Variable};
use crate::plan::Access;

/// The site of a thread in which nothing has failed.
const NO_SITE: u32 = Fault::LOOP_CUT_SHORT - 1;
const PROBE_ITERATIONS: u64 = 3;
/// The words of the print buffer that come before its records.
const PRINT_HEADER_WORDS: u32 = 2;

#[derive(Default)]
pub(super) struct Reports {
    site: Option<Variable>,
    operands: Option<[Variable; 2]>,
    print_buffer: Option<Backing>,
}

impl Kernel<'_> {
    fn private_variable(&mut self, ty: Type, initial: u64) -> Variable {
        let (pointee, initial) = (self.code.writer.ty(ty), self.code.writer.constant(ty, initial));
        Variable { id: self.global_variable(StorageClass::Private, pointee, Some(initial)), ty }
    }

    fn noted_site(&mut self) -> Variable {
        let site = self.reports.site.unwrap_or_else(|| self.private_variable(Type::I32, NO_SITE.into()));
        *self.reports.site.insert(site)
    }

    pub(super) fn check(&mut self, condition: Value, site: u32, operands: &[Value]) {
        let condition = self.scalar(condition);
        let merge = self.code.begin_unless(condition);
        self.report(site, operands);
        self.code.leave();
        self.code.end(merge);
    }

    /// Notes a failure, unless the thread has noted one already.
    pub(super) fn report(&mut self, site: u32, operands: &[Value]) {
        let noted_site = self.noted_site();
        let earlier = self.code.read(noted_site);
        let is_first = self.code.compare_with(Op::IEqual, earlier, NO_SITE.into());
        let site = self.code.word(site);
        let site = self.code.select(is_first, site, earlier);
        self.code.write(noted_site, site);
        // Zeros need no 64-bit integers.
        if operands.iter().all(|&operand| self.func.as_const(operand) == Some(0)) {
            return;
        }
        let noted =
            self.reports.operands.unwrap_or_else(|| [(); 2].map(|()| self.private_variable(Type::I64, 0)));
        self.reports.operands = Some(noted);
        for (variable, &operand) in noted.into_iter().zip(operands) {
            let (new, earlier) = (self.scalar(operand), self.code.read(variable));
            let kept = self.code.select(is_first, new, earlier);
            self.code.write(variable, kept);
        }
    }

    pub(super) fn needs_epilogue(&self) -> bool {
        self.reports.site.is_some() || self.may_be_cut_short()
    }

    fn may_be_cut_short(&self) -> bool {
        self.target.cuts_loops && self.code.has_loops
    }

    pub(super) fn epilogue(&mut self) {
        let noted_site = self.noted_site();
        let mut site = self.code.read(noted_site);
        if self.may_be_cut_short() {
            // This takes precedence, since checks may have failed only because of it.
            let (is_cut, cut_site) = (self.are_loops_cut(), self.code.word(Fault::LOOP_CUT_SHORT));
            site = self.code.select(is_cut, cut_site, site);
        }
        let has_failed = self.code.compare_with(Op::INotEqual, site, NO_SITE.into());
        let if_failed = self.code.begin_if(has_failed);
        let fault =
            Place { backing: self.buffer(Role::Fault, "fault", Type::I32), offset: Offset::default() };
        let field = |offset: usize| fault.plus(offset as u32);
        let one = self.code.word(1);
        let had_failed = self.update(
            field(offset_of!(Fault, failed)),
            Type::I32,
            Update::Combine(AtomicOp::Exchange, one),
        );
        let is_first = self.code.compare_with(Op::IEqual, had_failed, 0);
        let if_first = self.code.begin_if(is_first);
        self.store(field(offset_of!(Fault, site)), Access::WORD, &[site]);
        for (index, variable) in self.reports.operands.into_iter().flatten().enumerate() {
            let operand = self.code.read(variable);
            self.store(
                field(offset_of!(Fault, operands) + 8 * index),
                Access { ty: Type::I64, ..Access::WORD },
                &[operand],
            );
        }
        self.code.end(if_first);
        self.code.end(if_failed);
    }

    /// Old lavapipe has one budget of iterations for all loops, and once that is spent each loop runs once.
    /// So run a short loop whose length the driver cannot see, and count its iterations. Two would be too
    /// few, since the driver may move the first increment out of the loop.
    fn are_loops_cut(&mut self) -> Reg {
        let (opaque_one, one) = (self.opaque_one(), self.code.word(1));
        let length = self.code.binary_with(Op::IMul, opaque_one, PROBE_ITERATIONS);
        let (counter, zero) = (self.code.variable(Type::I32), self.code.word(0));
        self.code.write(counter, zero);
        let labels = self.code.begin_loop(LoopControl::DONT_UNROLL);
        let done = self.code.read(counter);
        let count = self.code.binary(Op::IAdd, done, one);
        self.code.write(counter, count);
        let is_last = self.code.compare(Op::IEqual, count, length);
        self.code.break_if(is_last, labels);
        self.code.end_loop(labels);
        self.code.compare_with(Op::ULessThan, count, PROBE_ITERATIONS)
    }

    /// Appends a record to the buffer that [`Role::Print`] describes.
    pub(super) fn print(&mut self, site: u32, operands: &[Value]) {
        let backing =
            self.reports.print_buffer.unwrap_or_else(|| self.buffer(Role::Print, "printed", Type::I32));
        self.reports.print_buffer = Some(backing);
        let mut record = vec![self.code.word(site), self.code.word(operands.len() as u32)];
        for &operand in operands {
            let value = self.scalar(operand);
            let words = self.words_of(value, self.func.ty(operand).scalar);
            record.extend([words[0], words.get(1).copied().unwrap_or_else(|| self.code.word(0))]);
        }
        let header = Place { backing, offset: Offset::default() };
        let length = self.code.word(record.len() as u32);
        let start = self.update(header, Type::I32, Update::Combine(AtomicOp::Add, length));
        let (room, end) =
            (self.load(header.plus(4), Access::WORD)[0], self.code.binary(Op::IAdd, start, length));
        let (ends_inside, starts_inside) =
            (self.code.compare(Op::ULessThanEqual, end, room), self.code.compare(Op::ULessThan, start, room));
        let fits = self.code.binary(Op::LogicalAnd, ends_inside, starts_inside);
        let merge = self.code.begin_if(fits);
        for (index, word) in (PRINT_HEADER_WORDS..).zip(record) {
            self.store(
                Place { backing, offset: Offset::scaled(start, 2) }.plus(4 * index),
                Access::WORD,
                &[word],
            );
        }
        self.code.end(merge);
    }
}
