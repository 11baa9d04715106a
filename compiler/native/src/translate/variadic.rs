//! Functions that take `...`, as section 3.5.7 of the System V x86-64 ABI lays them out.
//!
//! Cranelift has no such functions. Ours take every argument register as a parameter, and find the
//! remaining arguments above the frame pointer.

use cranelift_codegen::ir::{InstBuilder, MemFlagsData, types};
use kc_ir::Value;

use super::Translator;
use super::structs::{FLOAT_REGISTERS, INTEGER_REGISTERS, Usage};
use crate::unit::{Result, unsupported};

/// Where the floats start in the register save area. Each takes 16 bytes.
const FLOAT_AREA: u32 = 8 * INTEGER_REGISTERS;
/// The saved frame pointer and the return address.
const FRAME_HEADER: u32 = 16;

impl<M: cranelift_module::Module> Translator<'_, M> {
    /// The argument registers that no named parameter uses, each with its place in the save area.
    pub(super) fn spare_registers(&self) -> impl Iterator<Item = (types::Type, u32)> + use<M> {
        let Usage { integers, floats, .. } = self.named;
        let integers = (integers..INTEGER_REGISTERS).map(|index| (types::I64, 8 * index));
        integers.chain((floats..FLOAT_REGISTERS).map(|index| (types::F64, FLOAT_AREA + 16 * index)))
    }

    pub(super) fn start_list(&mut self, list: Value) -> Result<()> {
        if !self.unit.is_x86_64() {
            return Err(unsupported(self.span, "`va_start` works on x86-64 alone"));
        }
        let slot = self.stack_slot(FLOAT_AREA + 16 * FLOAT_REGISTERS);
        let saved = self.to.ins().stack_addr(types::I64, slot, 0);
        for (register, (_, offset)) in self.spare.clone().into_iter().zip(self.spare_registers()) {
            self.to.ins().store(MemFlagsData::trusted(), register, saved, offset as i32);
        }
        let Usage { integers, floats, stack_bytes } = self.named;
        let frame = self.to.ins().get_frame_pointer(types::I64);
        let fields = [
            (0, self.int(types::I32, (8 * integers).into())),
            (4, self.int(types::I32, (FLOAT_AREA + 16 * floats).into())),
            (8, self.to.ins().iadd_imm_u(frame, i64::from(FRAME_HEADER + stack_bytes))),
            (16, saved),
        ];
        let list = self.scalar(list)?;
        for (offset, value) in fields {
            self.to.ins().store(MemFlagsData::trusted(), value, list, offset);
        }
        Ok(())
    }
}
