//! Addresses, loads, stores and atomics.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{
    self as clif, AtomicRmwOp, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, types,
};
use kc_ir::{AtomicOp, GlobalId, Inst, Opcode, Scalar, Slot, Type, Value};
use smallvec::smallvec;

use super::lanes::{is_packed, part_type, part_types, register_of, scalar_type};
use super::{Parts, Translator};
use crate::unit::{Result, unsupported};

pub(super) const ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();
/// The stack's own alignment, which is the most that Cranelift gives a slot.
const STACK_ALIGN: u32 = 16;
/// Larger slots would overflow a thread's stack.
const SLOT_LIMIT: u64 = 4 << 20;
/// Longer copies call the C library.
const INLINE_COPY_BYTES: u64 = 128;

/// For a packed vector that does not fill a register, the float that is as large. That is stored straight from one.
fn partial_register(ty: Type) -> Option<clif::Type> {
    [types::F32, types::F64].into_iter().find(|word| is_packed(ty) && word.bytes() == ty.bytes())
}

impl<M: cranelift_module::Module> Translator<'_, M> {
    pub(super) fn stack_slot(&mut self, bytes: u32) -> clif::StackSlot {
        self.to.create_sized_stack_slot(StackSlotData::new(
            StackSlotKind::ExplicitSlot,
            bytes,
            STACK_ALIGN.ilog2() as u8,
        ))
    }

    pub(super) fn slot_address(&mut self, slot: Slot) -> Result<clif::Value> {
        let data = &self.func.slots[slot];
        let slack = data.align.saturating_sub(STACK_ALIGN);
        if data.size + u64::from(slack) > SLOT_LIMIT {
            let name = data.name.as_deref().unwrap_or("a temporary");
            return Err(unsupported(
                self.span,
                format_args!("`{name}` takes more than {SLOT_LIMIT} bytes of stack"),
            ));
        }
        if self.slots[slot].is_none() {
            // The spare byte keeps a pointer just past this object from pointing into the next.
            self.slots[slot] = Some(self.stack_slot(data.size as u32 + slack + 1));
        }
        let made = self.slots[slot].expect("it was just made");
        let address = self.to.ins().stack_addr(types::I64, made, slack as i32);
        Ok(if slack == 0 { address } else { self.to.ins().band_imm_s(address, -i64::from(data.align)) })
    }

    pub(super) fn global_address(&mut self, id: GlobalId) -> Result<clif::Value> {
        let data = self.unit.global(self.module, id, self.span)?;
        let symbol = self.unit.output.declare_data_in_func(data, self.to.func);
        let is_pic = self.unit.output.isa().flags().is_pic();
        if let clif::GlobalValueData::Symbol { colocated, .. } = &mut self.to.func.global_values[symbol] {
            // In memory, the globals may fill more than the 2 GiB that a relative address spans.
            *colocated &= is_pic;
        }
        Ok(self.to.ins().symbol_value(types::I64, symbol))
    }

    /// An address as a base and a displacement.
    pub(super) fn split_address(&self, pointer: Value) -> (Value, i32) {
        if let Some((Opcode::PtrAdd, &[base, offset])) = self.func.operation(pointer)
            && let Some(offset) = self.func.as_signed(offset).filter(|offset| offset.unsigned_abs() < 1 << 29)
        {
            return (base, offset as i32);
        }
        (pointer, 0)
    }

    fn address(&mut self, pointer: Value) -> Result<(clif::Value, i32)> {
        let (base, offset) = self.split_address(pointer);
        Ok((self.scalar(base)?, offset))
    }

    pub(super) fn memory(&mut self, inst: Inst) -> Result<Parts> {
        let (data, args) = (self.func.insts[inst], self.func.args(inst));
        match data.op {
            Opcode::Load => {
                let (base, offset) = self.address(args[0])?;
                // Cranelift drops an unused load unless it might trap.
                let flags =
                    if data.flags.contains(kc_ir::Flags::VOLATILE) { MemFlagsData::new() } else { ACCESS };
                return Ok(self.load(data.ty, flags, base, offset));
            }
            Opcode::Store => {
                let (parts, (base, offset)) = (self.parts(args[1])?, self.address(args[0])?);
                self.store(self.func.ty(args[1]), &parts, base, offset);
            }
            Opcode::Copy => self.copy(args)?,
            Opcode::Fill => {
                let mut operands = self.flatten(args)?;
                operands[1] = self.resize(types::I32, operands[1], false);
                self.call_named("memset", &operands, None)?;
            }
            Opcode::Atomic => return self.atomic(AtomicOp::ALL[data.imm as usize], data.ty.scalar, args),
            Opcode::CompareExchange => {
                let operands = self.flatten(args)?;
                return Ok(smallvec![self.to.ins().atomic_cas(
                    ACCESS,
                    operands[0],
                    operands[1],
                    operands[2]
                )]);
            }
            Opcode::Fence => _ = self.to.ins().fence(),
            _ => {}
        }
        Ok(Parts::new())
    }

    fn load(&mut self, ty: Type, flags: MemFlagsData, base: clif::Value, offset: i32) -> Parts {
        if let Some(word) = partial_register(ty) {
            let bytes = self.to.ins().load(word.as_int(), flags, base, offset);
            return smallvec![self.start_register(part_type(ty), bytes)];
        }
        let offsets = (offset..).step_by(part_type(ty).bytes() as usize);
        part_types(ty)
            .zip(offsets)
            .map(|(part, offset)| self.to.ins().load(part, flags, base, offset))
            .collect()
    }

    fn store(&mut self, ty: Type, parts: &[clif::Value], base: clif::Value, offset: i32) {
        for (&part, offset) in parts.iter().zip((offset..).step_by(part_type(ty).bytes() as usize)) {
            let value = partial_register(ty).map_or(part, |word| {
                let words = self.bitcast(register_of(word), part);
                self.to.ins().extractlane(words, 0)
            });
            self.to.ins().store(ACCESS, value, base, offset);
        }
    }

    /// The same bytes in lanes of another width, by way of memory.
    pub(super) fn reinterpret(&mut self, from: Type, parts: &[clif::Value], to: Type) -> Parts {
        let slot = self.stack_slot(from.bytes());
        let address = self.to.ins().stack_addr(types::I64, slot, 0);
        self.store(from, parts, address, 0);
        self.load(to, ACCESS, address, 0)
    }

    fn copy(&mut self, args: &[Value]) -> Result<()> {
        let operands = self.flatten(args)?;
        match self.func.as_const(args[2]) {
            Some(bytes) => self.copy_bytes(operands[0], operands[1], bytes),
            None => self.call_named("memmove", &operands, None).map(drop),
        }
    }

    pub(super) fn copy_bytes(&mut self, to: clif::Value, from: clif::Value, bytes: u64) -> Result<()> {
        if bytes > INLINE_COPY_BYTES {
            let length = self.int(types::I64, bytes);
            return self.call_named("memmove", &[to, from, length], None).map(drop);
        }
        // Everything is read before anything is written, since the two may overlap.
        let (mut pieces, mut done) = (Vec::new(), 0);
        for ty in [types::I8X16, types::I64, types::I32, types::I16, types::I8] {
            while done + ty.bytes() <= bytes as u32 {
                pieces.push((self.to.ins().load(ty, ACCESS, from, done as i32), done));
                done += ty.bytes();
            }
        }
        for (piece, offset) in pieces {
            self.to.ins().store(ACCESS, piece, to, offset as i32);
        }
        Ok(())
    }

    fn atomic(&mut self, op: AtomicOp, scalar: Scalar, args: &[Value]) -> Result<Parts> {
        let (address, operand) = (self.scalar(args[0])?, self.scalar(args[1])?);
        let (ty, bits) = (scalar_type(scalar), scalar_type(scalar).as_int());
        let op = match op {
            AtomicOp::Add if scalar == Scalar::F16 => {
                return Err(unsupported(self.span, "an atomic sum of halves"));
            }
            AtomicOp::Add if ty.is_float() => return Ok(smallvec![self.atomic_float_sum(address, operand)]),
            AtomicOp::Exchange => AtomicRmwOp::Xchg,
            AtomicOp::Add => AtomicRmwOp::Add,
            AtomicOp::SMin => AtomicRmwOp::Smin,
            AtomicOp::SMax => AtomicRmwOp::Smax,
            AtomicOp::UMin => AtomicRmwOp::Umin,
            AtomicOp::UMax => AtomicRmwOp::Umax,
            AtomicOp::And => AtomicRmwOp::And,
            AtomicOp::Or => AtomicRmwOp::Or,
            AtomicOp::Xor => AtomicRmwOp::Xor,
        };
        let operand = self.bitcast(bits, operand);
        let old = self.to.ins().atomic_rmw(bits, ACCESS, op, address, operand);
        Ok(smallvec![self.bitcast(ty, old)])
    }

    fn atomic_float_sum(&mut self, address: clif::Value, addend: clif::Value) -> clif::Value {
        let (ty, bits) = (self.type_of(addend), self.type_of(addend).as_int());
        let (retry, done) = (self.to.create_block(), self.to.create_block());
        let first = self.to.ins().atomic_load(bits, ACCESS, address);
        self.to.ins().jump(retry, &[first.into()]);
        let expected = self.to.append_block_param(retry, bits);
        self.to.switch_to_block(retry);
        let old = self.bitcast(ty, expected);
        let sum = self.to.ins().fadd(old, addend);
        let sum = self.bitcast(bits, sum);
        let seen = self.to.ins().atomic_cas(ACCESS, address, expected, sum);
        let stored = self.to.ins().icmp(IntCC::Equal, seen, expected);
        self.to.ins().brif(stored, done, &[], retry, &[seen.into()]);
        self.to.switch_to_block(done);
        old
    }
}
