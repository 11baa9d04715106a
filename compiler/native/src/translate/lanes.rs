//! How values lie in registers, and the operations that only move lanes about.
//!
//! A vector whose lanes come in fours is *packed* into 128-bit registers. Lanes narrower than 32
//! bits are held in 32, with anything in the high bits; a `bool` lane is all ones or all zeros. Any
//! other vector is one scalar for each lane. A scalar `bool` is a byte, 0 or 1, and an f16 its bits.

use cranelift_codegen::ir::{self as clif, Endianness, InstBuilder, MemFlagsData, types};
use kc_ir::{Inst, Opcode, Scalar, Type};
use smallvec::{SmallVec, smallvec};

use super::{Parts, Translator};
use crate::unit::Result;

pub(super) fn is_packed(ty: Type) -> bool {
    ty.lanes.is_multiple_of(4)
}

pub(super) fn scalar_type(scalar: Scalar) -> clif::Type {
    match scalar {
        Scalar::Void => types::INVALID,
        Scalar::Bool | Scalar::I8 => types::I8,
        Scalar::I16 | Scalar::F16 => types::I16,
        Scalar::I32 => types::I32,
        Scalar::I64 | Scalar::Ptr => types::I64,
        Scalar::F32 => types::F32,
        Scalar::F64 => types::F64,
    }
}

pub(super) fn part_type(ty: Type) -> clif::Type {
    match ty.scalar {
        scalar if !is_packed(ty) => scalar_type(scalar),
        Scalar::F32 => types::F32X4,
        Scalar::F64 => types::F64X2,
        Scalar::I64 | Scalar::Ptr => types::I64X2,
        _ => types::I32X4,
    }
}

/// The type of each register that a value takes.
pub(crate) fn part_types(ty: Type) -> impl Iterator<Item = clif::Type> {
    let part = part_type(ty);
    std::iter::repeat_n(part, usize::from(ty.lanes) / part.lane_count() as usize)
}

impl<M: cranelift_module::Module> Translator<'_, M> {
    pub(super) fn type_of(&self, value: clif::Value) -> clif::Type {
        self.to.func.dfg.value_type(value)
    }

    /// The constant with these bits in each lane of one register.
    pub(super) fn int(&mut self, ty: clif::Type, bits: u64) -> clif::Value {
        let bits = bits & (u64::MAX >> (64 - ty.lane_bits()));
        match ty {
            types::F32 => self.to.ins().f32const(f32::from_bits(bits as u32)),
            types::F64 => self.to.ins().f64const(f64::from_bits(bits)),
            _ if ty.is_vector() => {
                let bytes =
                    bits.to_le_bytes()[..ty.lane_type().bytes() as usize].repeat(ty.lane_count() as usize);
                let pooled = self.to.func.dfg.constants.insert(bytes.into());
                self.to.ins().vconst(ty, pooled)
            }
            _ => self.to.ins().iconst(ty, bits as i64),
        }
    }

    pub(super) fn constant(&mut self, ty: Type, bits: u64) -> Parts {
        let bits = if is_packed(ty) && ty.scalar == Scalar::Bool { bits.wrapping_neg() } else { bits };
        // Registers are worked on in pairs at least, so a pair may share a constant.
        let mut parts = Parts::new();
        for (index, part) in part_types(ty).enumerate() {
            parts.push(if index % 2 == 0 { self.int(part, bits) } else { parts[index - 1] });
        }
        parts
    }

    pub(super) fn bitcast(&mut self, ty: clif::Type, value: clif::Value) -> clif::Value {
        if self.type_of(value) == ty {
            return value;
        }
        self.to.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }

    /// Picks 16 of the 32 bytes of two registers, in units of `16 / picks.len()` bytes.
    pub(super) fn shuffle(&mut self, ty: clif::Type, sources: [clif::Value; 2], picks: &[u8]) -> clif::Value {
        let unit = 16 / picks.len() as u8;
        let bytes: Vec<u8> = picks.iter().flat_map(|pick| pick * unit..(pick + 1) * unit).collect();
        let mask = self.to.func.dfg.immediates.push(bytes.into());
        let a = self.bitcast(types::I8X16, sources[0]);
        let b = if sources[0] == sources[1] { a } else { self.bitcast(types::I8X16, sources[1]) };
        let shuffled = self.to.ins().shuffle(a, b, mask);
        self.bitcast(ty, shuffled)
    }

    pub(super) fn resize(&mut self, ty: clif::Type, value: clif::Value, signed: bool) -> clif::Value {
        match self.type_of(value).bits().cmp(&ty.bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.to.ins().ireduce(ty, value),
            std::cmp::Ordering::Less if signed => self.to.ins().sextend(ty, value),
            std::cmp::Ordering::Less => self.to.ins().uextend(ty, value),
        }
    }

    /// One lane of a value, as a scalar.
    pub(super) fn lane(&mut self, ty: Type, parts: &[clif::Value], lane: usize) -> clif::Value {
        if !is_packed(ty) {
            return parts[lane];
        }
        let width = part_type(ty).lane_count() as usize;
        let held = self.to.ins().extractlane(parts[lane / width], (lane % width) as u8);
        let value = self.resize(scalar_type(ty.scalar), held, false);
        if ty.scalar == Scalar::Bool { self.to.ins().band_imm_u(value, 1) } else { value }
    }

    /// A scalar as a packed vector holds it.
    fn held(&mut self, ty: Type, scalar: clif::Value) -> clif::Value {
        let held = self.resize(part_type(ty).lane_type(), scalar, false);
        if ty.scalar == Scalar::Bool { self.to.ins().ineg(held) } else { held }
    }

    pub(super) fn splat(&mut self, ty: Type, mut scalar: clif::Value) -> Parts {
        if is_packed(ty) {
            let held = self.held(ty, scalar);
            scalar = self.to.ins().splat(part_type(ty), held);
        }
        part_types(ty).map(|_| scalar).collect()
    }

    /// A value from its lanes.
    pub(super) fn assemble(&mut self, ty: Type, lanes: &[clif::Value]) -> Parts {
        if !is_packed(ty) {
            return lanes.into();
        }
        let part = part_type(ty);
        let register = |lanes: &[clif::Value]| {
            let first = self.held(ty, lanes[0]);
            let mut register = self.to.ins().scalar_to_vector(part, first);
            for (index, &lane) in lanes.iter().enumerate().skip(1) {
                let held = self.held(ty, lane);
                register = self.to.ins().insertlane(register, held, index as u8);
            }
            register
        };
        lanes.chunks(part.lane_count() as usize).map(register).collect()
    }

    pub(super) fn rearrange(&mut self, inst: Inst) -> Result<Parts> {
        let (data, args) = (self.func.insts[inst], self.func.args(inst));
        let (ty, from, lane) = (data.ty, self.func.ty(args[0]), data.imm as usize);
        if data.op == Opcode::Vector {
            if let Some(parts) = self.reload_together(ty, args) {
                return Ok(parts);
            }
            let lanes = self.flatten(args)?;
            return Ok(self.assemble(ty, &lanes));
        }
        let mut parts = self.parts(args[0])?;
        Ok(match data.op {
            Opcode::Splat => self.splat(ty, parts[0]),
            Opcode::Extract => smallvec![self.lane(from, &parts, lane)],
            Opcode::Insert => {
                let (scalar, width) = (self.scalar(args[1])?, part_type(ty).lane_count() as usize);
                parts[lane / width] = if is_packed(ty) {
                    let held = self.held(ty, scalar);
                    self.to.ins().insertlane(parts[lane / width], held, (lane % width) as u8)
                } else {
                    scalar
                };
                parts
            }
            Opcode::Swizzle => {
                let picks: SmallVec<[u8; 16]> =
                    args[2..].iter().map(|&pick| self.func.as_const(pick).unwrap_or(0) as u8).collect();
                let second = (self.func.ty(args[1]), self.parts(args[1])?);
                self.swizzle(ty, [(from, parts), second], &picks)
            }
            Opcode::AnyLane => {
                let merged = parts.into_iter().reduce(|a, b| self.to.ins().bor(a, b)).expect("it has a lane");
                smallvec![if is_packed(from) { self.to.ins().vany_true(merged) } else { merged }]
            }
            _ if ty.lanes == from.lanes => {
                parts.into_iter().map(|part| self.bitcast(part_type(ty), part)).collect()
            }
            _ => self.reinterpret(from, &parts, ty),
        })
    }

    fn swizzle(&mut self, ty: Type, [first, second]: [(Type, Parts); 2], picks: &[u8]) -> Parts {
        if [ty, first.0, second.0].into_iter().all(is_packed) {
            let (part, registers) = (part_type(ty), [&first.1[..], &second.1[..]].concat());
            let width = part.lane_count() as u8;
            return picks.chunks(width.into()).map(|picks| self.gather(part, &registers, picks)).collect();
        }
        let pick = |&pick: &u8| match pick.checked_sub(first.0.lanes) {
            None => self.lane(first.0, &first.1, pick.into()),
            Some(pick) => self.lane(second.0, &second.1, pick.into()),
        };
        let lanes: SmallVec<[clif::Value; 16]> = picks.iter().map(pick).collect();
        self.assemble(ty, &lanes)
    }

    /// One register made of the picked lanes of others, merged in one register at a time.
    fn gather(&mut self, part: clif::Type, registers: &[clif::Value], picks: &[u8]) -> clif::Value {
        let width = picks.len() as u8;
        let mut sources: SmallVec<[u8; 4]> = picks.iter().map(|pick| pick / width).collect();
        sources.sort_unstable();
        sources.dedup();
        let mut result = registers[usize::from(sources[0])];
        let mut places: SmallVec<[u8; 4]> = picks.iter().map(|pick| pick % width).collect();
        for &source in &sources[1..] {
            for (place, pick) in places.iter_mut().zip(picks).filter(|(_, pick)| *pick / width == source) {
                *place = width + pick % width;
            }
            result = self.shuffle(part, [result, registers[usize::from(source)]], &places);
            places = (0..width).collect();
        }
        if places.iter().copied().eq(0..width) { result } else { self.shuffle(part, [result; 2], &places) }
    }
}
