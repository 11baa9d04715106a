//! How values lie in registers, and the operations that only move lanes about.
//!
//! A vector of 4, 8 or 16 lanes is *packed* into 128-bit registers, as it would lie in memory; what it leaves of
//! a register holds anything. A packed `bool` is a *mask*, whose lanes are all ones or all zeros. They are as wide
//! as those that were compared, but 32 bits wherever a type alone must tell. Any other vector is one scalar for
//! each lane. A scalar `bool` is a byte, 0 or 1, and an f16 its bits.

use cranelift_codegen::ir::{self as clif, Endianness, InstBuilder, MemFlagsData, types};
use kc_ir::{Inst, Opcode, Scalar, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::picking::Source;
use super::{Parts, Translator};
use crate::unit::Result;

pub(super) const REGISTER_BYTES: u32 = 16;

pub(super) fn is_packed(ty: Type) -> bool {
    ty.lanes >= 4 && ty.lanes.is_power_of_two()
}

pub(super) fn is_mask(ty: Type) -> bool {
    is_packed(ty) && ty.scalar == Scalar::Bool
}

/// A register full of this lane.
pub(super) fn register_of(lane: clif::Type) -> clif::Type {
    lane.by(REGISTER_BYTES / lane.bytes()).expect("a lane fits in a register")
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
        Scalar::Bool => types::I32X4,
        scalar => register_of(scalar_type(scalar)),
    }
}

/// The type of each register that a value takes.
pub(crate) fn part_types(ty: Type) -> impl Iterator<Item = clif::Type> {
    let part = part_type(ty);
    std::iter::repeat_n(part, u32::from(ty.lanes).div_ceil(part.lane_count()) as usize)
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
        // Registers are worked on in pairs at least, so a pair may share a constant.
        let mut parts = Parts::new();
        for (index, part) in part_types(ty).enumerate() {
            parts.push(if index % 2 == 0 { self.int(part, bits) } else { parts[index - 1] });
        }
        parts
    }

    /// A packed vector of these values, if all are constants.
    fn constants(&mut self, ty: Type, lanes: &[Value]) -> Option<Parts> {
        (is_packed(ty) && !is_mask(ty)).then_some(())?;
        let mut bytes = Vec::new();
        for &lane in lanes {
            bytes.extend(&self.func.as_const(lane)?.to_le_bytes()[..ty.lane().bytes() as usize]);
        }
        bytes.resize(bytes.len().max(REGISTER_BYTES as usize), 0);
        let register = |bytes: &[u8]| {
            let pooled = self.to.func.dfg.constants.insert(bytes.into());
            self.to.ins().vconst(part_type(ty), pooled)
        };
        Some(bytes.chunks(REGISTER_BYTES as usize).map(register).collect())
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

    /// A register whose first bytes are those of a scalar.
    pub(super) fn start_register(&mut self, ty: clif::Type, mut scalar: clif::Value) -> clif::Value {
        if self.type_of(scalar).bits() < 32 {
            scalar = self.resize(types::I32, scalar, false);
        }
        let own = register_of(self.type_of(scalar));
        let register = self.to.ins().scalar_to_vector(own, scalar);
        self.bitcast(ty, register)
    }

    /// A value from its lanes.
    pub(super) fn assemble(&mut self, ty: Type, lanes: &[clif::Value]) -> Parts {
        if !is_packed(ty) {
            return lanes.into();
        }
        let part = part_type(ty);
        let register = |lanes: &[clif::Value]| {
            let first = self.held(ty, lanes[0]);
            let mut register = self.start_register(part, first);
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
            let together = self.constants(ty, args).or_else(|| self.reload_together(ty, args));
            if let Some(parts) = together.or_else(|| self.regroup(ty, args)) {
                return Ok(parts);
            }
            let lanes = self.flatten(args)?;
            return Ok(self.assemble(ty, &lanes));
        }
        if data.op == Opcode::AnyLane {
            return self.any_lane(args[0]).map(|any| smallvec![any]);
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
            _ if ty.lanes == from.lanes || is_packed(ty) && is_packed(from) => {
                parts.into_iter().map(|part| self.bitcast(part_type(ty), part)).collect()
            }
            _ => self.reinterpret(from, &parts, ty),
        })
    }

    fn any_lane(&mut self, value: Value) -> Result<clif::Value> {
        let ty = self.func.ty(value);
        let filling = 8 * REGISTER_BYTES / u32::from(ty.lanes);
        let parts = match self.mask_bits(value).filter(|_| is_mask(ty)) {
            Some(bits) => self.mask(value, bits.max(filling)),
            None => self.parts(value)?,
        };
        let merged = parts.into_iter().reduce(|a, b| self.to.ins().bor(a, b)).expect("it has a lane");
        Ok(if is_mask(ty) { self.to.ins().vany_true(merged) } else { merged })
    }

    fn swizzle(&mut self, ty: Type, [first, second]: [(Type, Parts); 2], picks: &[u8]) -> Parts {
        if [ty, first.0, second.0].into_iter().all(is_packed) {
            let source = |&pick: &u8| match pick.checked_sub(first.0.lanes) {
                None => Source::of_lane(ty, &first.1, pick.into()),
                Some(pick) => Source::of_lane(ty, &second.1, pick.into()),
            };
            return self.permute(ty, &picks.iter().map(source).collect::<SmallVec<[_; 16]>>());
        }
        let pick = |&pick: &u8| match pick.checked_sub(first.0.lanes) {
            None => self.lane(first.0, &first.1, pick.into()),
            Some(pick) => self.lane(second.0, &second.1, pick.into()),
        };
        let lanes: SmallVec<[clif::Value; 16]> = picks.iter().map(pick).collect();
        self.assemble(ty, &lanes)
    }
}
