//! The same bits as another type, in little-endian order.

use kc_ir::{Scalar, Type};
use rspirv::spirv::Op;
use smallvec::SmallVec;

use super::{Code, Reg, Regs};

/// Scalar registers, one for each lane.
pub(crate) type Lanes = SmallVec<[Reg; 16]>;

const HALF_PAIR: Type = Type::F16.with_lanes(2);

impl Code<'_> {
    pub fn lanes(&mut self, regs: &[Reg]) -> Lanes {
        let places = regs.iter().flat_map(|&reg| (0..reg.ty.lanes).map(move |lane| (reg, lane)));
        places.map(|(reg, lane)| self.extract(reg, lane.into())).collect()
    }

    pub fn gather(&mut self, lanes: &[Reg]) -> Regs {
        lanes.chunks(4).map(|chunk| self.construct(chunk)).collect()
    }

    /// A register's lanes as zero-extended integers.
    pub fn bits_of(&mut self, a: Reg) -> Reg {
        match a.ty.scalar {
            // Going through a pair needs no 16-bit integers.
            Scalar::F16 => self.map_lanes(a, |code, lane| {
                let zero = code.constant(Type::F16, 0);
                let pair = code.construct(&[lane, zero]);
                code.op(Op::Bitcast, Type::I32, &[pair.id])
            }),
            Scalar::F32 => self.convert(Op::Bitcast, Scalar::I32, a),
            Scalar::F64 => self.convert(Op::Bitcast, Scalar::I64, a),
            _ => self.widen(a, a.ty.scalar, false),
        }
    }

    /// The register of the IR type `to` that has these zero-extended bits.
    pub fn bits_as(&mut self, bits: Reg, to: Scalar) -> Reg {
        match self.register_type(Type::of(to)).scalar {
            Scalar::F16 => self.map_lanes(bits, |code, lane| {
                let pair = code.op(Op::Bitcast, HALF_PAIR, &[lane.id]);
                code.extract(pair, 0)
            }),
            Scalar::Bool => self.compare_with(Op::INotEqual, bits, 0),
            register => self.convert(Op::Bitcast, register, bits),
        }
    }

    /// The low and the high words of 64-bit lanes.
    pub fn halves(&mut self, a: Reg) -> [Reg; 2] {
        let high = self.binary_with(Op::ShiftRightLogical, a, 32);
        [a, high].map(|half| self.convert(Op::UConvert, Scalar::I32, half))
    }

    pub fn join_halves(&mut self, low: Reg, high: Reg) -> Reg {
        let [low, high] = [low, high].map(|half| self.convert(Op::UConvert, Scalar::I64, half));
        let high = self.binary_with(Op::ShiftLeftLogical, high, 32);
        self.binary(Op::BitwiseOr, low, high)
    }

    /// A value with lanes of the IR type `from`, as one with lanes of `to`.
    pub fn reinterpret(&mut self, regs: &[Reg], from: Scalar, to: Scalar) -> Regs {
        if from == to {
            return regs.into();
        }
        if from.bits() == to.bits() {
            let cast = |&reg| {
                let bits = self.bits_of(reg);
                self.bits_as(bits, to)
            };
            return regs.iter().map(cast).collect();
        }
        let lanes = self.lanes(regs);
        let lanes = self.regroup(&lanes, from, to);
        self.gather(&lanes)
    }

    /// Likewise, lane by lane.
    pub fn regroup(&mut self, lanes: &[Reg], from: Scalar, to: Scalar) -> Lanes {
        let mut result = Lanes::new();
        if from == to {
            result.extend_from_slice(lanes);
        } else if from.bits() > to.bits() {
            lanes.iter().for_each(|&lane| self.split(lane, from, to, &mut result));
        } else {
            let count = (to.bits() / from.bits()) as usize;
            result.extend(lanes.chunks(count).map(|parts| self.join(parts, from, to)));
        }
        result
    }

    /// Whether one `OpBitcast` goes between a wide scalar and a vector of narrow ones. That spares 64-bit
    /// integers when a `double` is split, and lets a pair of halves stay packed.
    fn casts_directly(&self, wide: Scalar, narrow: Scalar) -> bool {
        wide.bits() == 2 * narrow.bits()
            && [wide, narrow].iter().all(|&ty| self.register_type(Type::of(ty)).bits() == ty.bits())
    }

    fn split(&mut self, whole: Reg, from: Scalar, to: Scalar, parts: &mut Lanes) {
        if self.casts_directly(from, to) {
            let pair = self.op(Op::Bitcast, Type::of(to).with_lanes(2), &[whole.id]);
            return parts.extend([0, 1].map(|lane| self.extract(pair, lane)));
        }
        if from.bits() == 64 {
            let words = self.regroup(&[whole], from, Scalar::I32);
            return words.iter().for_each(|&word| self.split(word, Scalar::I32, to, parts));
        }
        let bits = self.bits_of(whole);
        for first in (0..from.bits()).step_by(to.bits() as usize) {
            let moved = self.binary_with(Op::ShiftRightLogical, bits, first.into());
            let field = if first + to.bits() < from.bits() { self.truncate(moved, to) } else { moved };
            parts.push(self.bits_as(field, to));
        }
    }

    fn join(&mut self, parts: &[Reg], from: Scalar, to: Scalar) -> Reg {
        if self.joins_by_shifting && (from.bits(), to.bits()) == (32, 64) {
            let [low, high] = [parts[0], parts[1]].map(|part| self.bits_of(part));
            let bits = self.join_halves(low, high);
            return self.bits_as(bits, to);
        }
        if self.casts_directly(to, from) {
            let pair = self.construct(parts);
            return self.op(Op::Bitcast, self.register_type(Type::of(to)), &[pair.id]);
        }
        if to.bits() == 64 && from.bits() < 32 {
            let words = self.regroup(parts, from, Scalar::I32);
            return self.join(&words, Scalar::I32, to);
        }
        let mut bits = self.bits_of(parts[0]);
        for (index, &part) in (1..).zip(&parts[1..]) {
            let part = self.bits_of(part);
            let moved = self.binary_with(Op::ShiftLeftLogical, part, index * u64::from(from.bits()));
            bits = self.binary(Op::BitwiseOr, bits, moved);
        }
        self.bits_as(bits, to)
    }

    fn map_lanes(&mut self, a: Reg, map: impl Fn(&mut Self, Reg) -> Reg) -> Reg {
        let mapped: Regs = self.lanes(&[a]).into_iter().map(|lane| map(self, lane)).collect();
        self.construct(&mapped)
    }
}
