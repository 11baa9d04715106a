//! Changes the width of the lanes of packed integers and masks.

use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use kc_ir::Value;

use super::lanes::{REGISTER_BYTES, register_of};
use super::{Parts, Translator};

/// What narrowing may assume of the bits that it drops.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HighBits {
    Anything,
    /// They are copies of the sign.
    Sign,
}

pub(super) fn integers(bits: u32) -> clif::Type {
    register_of(clif::Type::int(bits as u16).expect("a lane has an integer's width"))
}

fn register_count(lanes: u8, bits: u32) -> usize {
    (u32::from(lanes) * bits / 8).div_ceil(REGISTER_BYTES) as usize
}

impl<M: cranelift_module::Module> Translator<'_, M> {
    /// The width of a mask's lanes, unless it is a constant.
    pub(super) fn mask_bits(&self, value: Value) -> Option<u32> {
        self.values[value].first().map(|&part| self.type_of(part).lane_bits())
    }

    /// A mask in lanes of this width.
    pub(super) fn mask(&mut self, value: Value, bits: u32) -> Parts {
        let (lanes, parts) = (self.func.ty(value).lanes, self.values[value].clone());
        match self.mask_bits(value) {
            None => {
                let all = self.int(integers(bits), self.func.as_const(value).unwrap_or(0).wrapping_neg());
                Parts::from_elem(all, register_count(lanes, bits))
            }
            Some(held) if held < bits => self.widen(parts, lanes, bits, true),
            Some(_) => self.narrow(parts, bits, HighBits::Sign),
        }
    }

    /// Extends so many lanes to this width.
    pub(super) fn widen(&mut self, mut parts: Parts, lanes: u8, bits: u32, signed: bool) -> Parts {
        while let held = self.type_of(parts[0]).lane_bits()
            && held < bits
        {
            let half = |index: usize| match (signed, index % 2) {
                (true, 0) => self.to.ins().swiden_low(parts[index / 2]),
                (true, _) => self.to.ins().swiden_high(parts[index / 2]),
                (false, 0) => self.to.ins().uwiden_low(parts[index / 2]),
                (false, _) => self.to.ins().uwiden_high(parts[index / 2]),
            };
            parts = (0..register_count(lanes, 2 * held)).map(half).collect();
        }
        parts
    }

    /// Keeps so many low bits of each lane.
    pub(super) fn narrow(&mut self, mut parts: Parts, bits: u32, mut high_bits: HighBits) -> Parts {
        let ends_unsigned = high_bits == HighBits::Anything;
        while let held = self.type_of(parts[0]).lane_bits()
            && held > bits
        {
            // Below 64 bits the instructions saturate, so the lanes must fit.
            if held < 64 && std::mem::replace(&mut high_bits, HighBits::Sign) == HighBits::Anything {
                let low_bits = self.int(integers(held), (1 << bits) - 1);
                parts.iter_mut().for_each(|part| *part = self.to.ins().band(*part, low_bits));
            }
            let join = |pair: &[clif::Value]| match (pair[0], pair[pair.len() - 1]) {
                (a, b) if held == 64 => self.shuffle(types::I32X4, [a, b], &[0, 2, 4, 6]),
                (a, b) if held == 2 * bits && ends_unsigned => self.to.ins().unarrow(a, b),
                (a, b) => self.to.ins().snarrow(a, b),
            };
            parts = parts.chunks(2).map(join).collect();
        }
        parts
    }
}
