//! Fills registers by shuffling others, in place of moving one lane at a time.

use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use kc_ir::{Flags, Opcode, Type, Value};
use smallvec::SmallVec;

use super::lanes::{REGISTER_BYTES, is_mask, is_packed, part_type};
use super::memory::ACCESS;
use super::{Parts, Translator};

/// How many of the latest windows are searched for a lane.
const MOST_WINDOWS: usize = 32;

/// A register's worth of memory.
pub(super) struct Window {
    base: Value,
    start: i32,
    register: clif::Value,
}

/// Where a lane comes from.
#[derive(Clone, Copy)]
pub(super) struct Source {
    register: clif::Value,
    byte: u8,
}

impl Source {
    /// A lane of a packed vector, whose lanes are like those of `ty`.
    pub fn of_lane(ty: Type, parts: &[clif::Value], lane: u32) -> Source {
        let byte = lane * part_type(ty).lane_type().bytes();
        Source { register: parts[(byte / REGISTER_BYTES) as usize], byte: (byte % REGISTER_BYTES) as u8 }
    }
}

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
        self.pick(ty, base, &offsets)
    }

    /// Takes each lane from its own offset, if a load brings two lanes on average. Only bytes from the lowest
    /// lane to the highest are read.
    fn pick(&mut self, ty: Type, base: Value, offsets: &[i32]) -> Option<Parts> {
        let (size, span) = (ty.lane().bytes() as i32, REGISTER_BYTES as i32);
        let holds = |start: i32, offset: i32| start <= offset && offset + size <= start + span;
        let mut rising = SmallVec::<[i32; 16]>::from(offsets);
        rising.sort_unstable();
        let last_start = Some(rising.last()? + size - span).filter(|&start| start >= rising[0])?;
        let find = |windows: &[Window], offset: i32| {
            let mut recent = windows.iter().rev().take(MOST_WINDOWS);
            let window = recent.find(|window| window.base == base && holds(window.start, offset))?;
            Some(Source { register: window.register, byte: (offset - window.start) as u8 })
        };
        let known: SmallVec<[_; 16]> = offsets.iter().map(|&offset| find(&self.windows, offset)).collect();
        let mut starts = SmallVec::<[i32; 16]>::new();
        for offset in rising.into_iter().filter(|&offset| find(&self.windows, offset).is_none()) {
            if !starts.last().is_some_and(|&start| holds(start, offset)) {
                starts.push(offset.min(last_start));
            }
        }
        if !is_packed(ty) || 2 * starts.len() > offsets.len() {
            return None;
        }
        let address = self.scalar(base).ok()?;
        for start in starts {
            let register = self.to.ins().load(types::I8X16, ACCESS, address, start);
            self.windows.push(Window { base, start, register });
        }
        let sources =
            known.into_iter().zip(offsets).map(|(known, &offset)| known.or(find(&self.windows, offset)));
        let sources: SmallVec<[Source; 16]> = sources.collect::<Option<_>>()?;
        Some(self.permute(ty, &sources))
    }

    /// A vector of these values, if each is a lane of a packed vector.
    pub(super) fn regroup(&mut self, ty: Type, lanes: &[Value]) -> Option<Parts> {
        let source = |&lane: &Value| {
            let inst =
                self.func.def_inst(lane).filter(|&inst| self.func.insts[inst].op == Opcode::Extract)?;
            let whole = Some(self.func.args(inst)[0]).filter(|&whole| is_packed(self.func.ty(whole)))?;
            let parts = Some(&self.values[whole]).filter(|parts| !parts.is_empty())?;
            Some(Source::of_lane(ty, parts, self.func.insts[inst].imm))
        };
        (is_packed(ty) && !is_mask(ty)).then_some(())?;
        let sources: SmallVec<[Source; 16]> = lanes.iter().map(source).collect::<Option<_>>()?;
        Some(self.permute(ty, &sources))
    }

    /// A packed vector with these lanes.
    pub(super) fn permute(&mut self, ty: Type, sources: &[Source]) -> Parts {
        let part = part_type(ty);
        sources.chunks(part.lane_count() as usize).map(|sources| self.merge(part, sources)).collect()
    }

    /// One register, into which each of its sources is shuffled in turn.
    fn merge(&mut self, part: clif::Type, sources: &[Source]) -> clif::Value {
        let (size, second) = (part.lane_type().bytes() as u8, REGISTER_BYTES as u8);
        let mut others = SmallVec::<[clif::Value; 4]>::new();
        for source in sources.iter().filter(|source| source.register != sources[0].register) {
            if !others.contains(&source.register) {
                others.push(source.register);
            }
        }
        let bytes =
            || sources.iter().flat_map(|it| (it.byte..it.byte + size).map(|byte| (it.register, byte)));
        let in_place: [u8; REGISTER_BYTES as usize] = std::array::from_fn(|byte| byte as u8);
        let (mut result, mut places) = (sources[0].register, in_place);
        places.iter_mut().zip(bytes()).for_each(|(place, (_, byte))| *place = byte);
        for other in others {
            for (place, (_, byte)) in places.iter_mut().zip(bytes()).filter(|(_, from)| from.0 == other) {
                *place = second + byte;
            }
            result = self.shuffle(part, [result, other], &std::mem::replace(&mut places, in_place));
        }
        if places == in_place { self.bitcast(part, result) } else { self.shuffle(part, [result; 2], &places) }
    }
}
