//! Collects what kernels print, in the layout that [`Role::Print`](kc_interface::Role::Print) gives.

use super::buffer::Purpose;
use super::{Buffer, Device, Error};

/// Room for about a hundred thousand short calls between two collections.
const ROOM_WORDS: u32 = 1 << 20;

/// The count of words asked for, and the count that there is room for.
const HEADER_WORDS: usize = 2;

/// Fills the room, so that a record that was counted but not written can be told.
const UNWRITTEN: u32 = u32::MAX;

/// One call of `printf` in a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PrintCall {
    /// The site that holds the format.
    pub site: u32,
    /// The bits of each operand, zero-extended.
    pub operands: Vec<u64>,
}

/// What kernels have printed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Printed {
    /// The calls, in the order that they were made.
    pub calls: Vec<PrintCall>,
    /// Whether there were more calls than there was room for.
    pub truncated: bool,
}

pub(super) struct PrintLog {
    pub buffer: Buffer,
    /// Whether a kernel that prints has been queued since the last collection.
    pub used: bool,
}

impl Device {
    /// Makes the log, if this is the first kernel that prints.
    pub(super) fn open_print_log(&mut self) -> Result<(), Error> {
        if self.print_log.is_none() {
            let bytes = size_of::<u32>() * (HEADER_WORDS + ROOM_WORDS as usize);
            let buffer = Buffer::new(&self.context, bytes as u64, Purpose::Records)?;
            self.clear_print_log(&buffer, ROOM_WORDS as usize)?;
            self.print_log = Some(PrintLog { buffer, used: false });
        }
        Ok(())
    }

    /// Returns what kernels have printed since the last call, after waiting for any that print.
    pub fn take_printed(&mut self) -> Result<Printed, Error> {
        let Some(log) = self.print_log.as_mut().filter(|log| log.used) else { return Ok(Printed::default()) };
        log.used = false;
        let buffer = log.buffer.clone();
        let mut asked = [0_u32];
        self.download(&buffer, 0, bytemuck::cast_slice_mut(&mut asked))?;
        let mut words = vec![0_u32; asked[0].min(ROOM_WORDS) as usize];
        self.download(
            &buffer,
            (size_of::<u32>() * HEADER_WORDS) as u64,
            bytemuck::cast_slice_mut(&mut words),
        )?;
        self.clear_print_log(&buffer, words.len())?;

        let mut calls = Vec::new();
        let mut rest = &words[..];
        while let [site, count, after @ ..] = rest
            && let Some((operands, next)) = after.split_at_checked((*count as usize).saturating_mul(2))
        {
            let operands = operands.chunks_exact(2).map(|pair| u64::from(pair[0]) | u64::from(pair[1]) << 32);
            calls.push(PrintCall { site: *site, operands: operands.collect() });
            rest = next;
        }
        Ok(Printed { calls, truncated: asked[0] > ROOM_WORDS })
    }

    fn clear_print_log(&mut self, buffer: &Buffer, used_words: usize) -> Result<(), Error> {
        let mut words = vec![UNWRITTEN; HEADER_WORDS + used_words];
        words[..HEADER_WORDS].copy_from_slice(&[0, ROOM_WORDS]);
        self.upload_now(buffer, bytemuck::cast_slice(&words))
    }
}
