//! Fills a register from nearby memory with one load and one shuffle, in place of a load for each lane.

use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use kc_ir::{Flags, Opcode, Type, Value};
use smallvec::SmallVec;

use super::lanes::{is_packed, part_type};
use super::memory::ACCESS;
use super::{Parts, Translator};

const REGISTER_BYTES: i32 = 16;
/// In the mask of `pshufb`, this makes a byte zero.
const ZERO: u8 = 0x80;

impl<M: cranelift_module::Module> Translator<'_, M> {
    /// A vector of these values, if they were just loaded from near one another. The loads that
    /// nothing else uses are dropped later.
    pub(super) fn reload_together(&mut self, ty: Type, lanes: &[Value]) -> Option<Parts> {
        let place = |&lane: &Value| {
            let data = self.func.insts[self.func.def_inst(lane)?];
            let is_fresh =
                data.op == Opcode::Load && self.unwritten_since.iter().rev().any(|&load| load == lane);
            let (_, args) =
                self.func.operation(lane).filter(|_| is_fresh && !data.flags.contains(Flags::VOLATILE))?;
            Some(self.split_address(args[0]))
        };
        let places: SmallVec<[(Value, i32); 16]> = lanes.iter().map(place).collect::<Option<_>>()?;
        let offsets: SmallVec<[i32; 16]> = places.iter().map(|&(_, offset)| offset).collect();
        let base = places.iter().all(|place| place.0 == places[0].0).then_some(places[0].0)?;
        let base = self.scalar(base).ok()?;
        self.pick(ty, base, &offsets)
    }

    /// Loads each lane from its own offset, if those of each register fit in one. Only bytes from the
    /// lowest lane to the highest are read.
    pub(super) fn pick(&mut self, ty: Type, base: clif::Value, offsets: &[i32]) -> Option<Parts> {
        let size = ty.lane().bytes() as i32;
        let span = |offsets: &[i32]| Some(*offsets.iter().min()?..offsets.iter().max()? + size);
        let whole = span(offsets)?;
        let fits = |offsets| span(offsets).is_some_and(|span| span.len() as i32 <= REGISTER_BYTES);
        let suits = is_packed(ty) && size <= 4 && whole.len() as i32 >= REGISTER_BYTES;
        if !suits || !offsets.chunks(4).all(fits) || !self.unit.output.isa().has_x86_pshufb_lowering() {
            return None;
        }
        let (mut parts, mut window) = (Parts::new(), None);
        for offsets in offsets.chunks(4) {
            let wanted = span(offsets)?;
            let serves =
                |&(start, _): &(i32, _)| start <= wanted.start && wanted.end <= start + REGISTER_BYTES;
            let (start, bytes) = *window.insert(window.filter(serves).unwrap_or_else(|| {
                let start = wanted.start.min(whole.end - REGISTER_BYTES);
                (start, self.to.ins().load(types::I8X16, ACCESS, base, start))
            }));
            let lane = |&offset: &i32| {
                (0..4).map(move |byte| if byte < size { (offset - start + byte) as u8 } else { ZERO })
            };
            let mask = self.to.func.dfg.constants.insert(offsets.iter().flat_map(lane).collect());
            let mask = self.to.ins().vconst(types::I8X16, mask);
            let picked = self.to.ins().x86_pshufb(bytes, mask);
            let part = self.bitcast(part_type(ty), picked);
            self.zero_extended.insert(part);
            parts.push(part);
        }
        Some(parts)
    }
}
