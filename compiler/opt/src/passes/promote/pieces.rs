//! Decides which slots are promoted, and how each is cut into scalars.
//!
//! A slot is cut at both ends of every access. A piece takes the type that it is accessed with, here
//! or in a slot that it is copied to or from; so a pointer that passes through a struct stays one.

use std::ops::Range;

use kc_ir::{Block, Flags, Function, Inst, Opcode, SecondaryMap, Slot, Type, Value, ValueDef};

use crate::edit::variables::{Variable, Variables};

/// The largest slot that is promoted, in bytes.
const SIZE_LIMIT: u64 = 1024;
/// The longest `copy` that becomes one access for each piece.
const COPY_LIMIT: u64 = 256;

/// An address at a known offset from a slot.
#[derive(Clone, Copy)]
pub struct Place {
    pub slot: Slot,
    pub offset: i64,
}

impl Place {
    /// Where a lane of a vector at this place lies.
    pub fn lane(self, ty: Type, lane: u32) -> Place {
        Place { offset: self.offset + i64::from(lane * ty.lane().bytes()), ..self }
    }
}

pub struct Piece {
    pub offset: i64,
    pub ty: Type,
    pub variable: Variable,
}

pub struct Plan {
    places: SecondaryMap<Value, Option<Place>>,
    /// Each promoted slot's part of `pieces`.
    slots: SecondaryMap<Slot, Option<Range<usize>>>,
    pieces: Vec<Piece>,
}

impl Plan {
    /// Declares a variable for each piece. There is no plan if no slot qualifies.
    pub fn new(func: &Function, order: &[Block], variables: &mut Variables) -> Option<Plan> {
        let mut survey = Survey::new(func);
        for &block in order {
            func.blocks[block].insts.iter().for_each(|&inst| survey.visit(inst));
        }
        survey.share_across_copies();
        let (mut slots, mut pieces, mut found) = (SecondaryMap::new(), Vec::new(), false);
        for (slot, data) in func.slots.iter().filter(|&(slot, _)| !survey.rejected[slot]) {
            let (first, bytes) = (pieces.len(), survey.bytes(Place { slot, offset: 0 }, data.size));
            let mut offset = 0;
            while offset < bytes.len() {
                let ty = piece_type(&survey.marks[bytes.clone()], offset, data.align);
                pieces.push(Piece {
                    offset: offset as i64,
                    ty,
                    variable: variables.declare(ty, data.name.clone()),
                });
                offset += ty.bytes() as usize;
            }
            slots[slot] = Some(first..pieces.len());
            found |= data.size > 0;
        }
        found.then_some(Plan { places: survey.places, slots, pieces })
    }

    pub fn promoted(&self) -> impl Iterator<Item = Slot> + '_ {
        self.slots.iter().filter(|(_, pieces)| pieces.is_some()).map(|(slot, _)| slot)
    }

    /// Where an address lies, if that is in a promoted slot.
    pub fn place(&self, func: &Function, address: Value) -> Option<Place> {
        place_of(func, &self.places, address).filter(|place| self.slots[place.slot].is_some())
    }

    /// The pieces that hold some of these bytes.
    pub fn pieces(&self, place: Place, bytes: u64) -> &[Piece] {
        let all = &self.pieces[self.slots[place.slot].clone().unwrap_or_default()];
        let first = all.partition_point(|piece| piece.offset + i64::from(piece.ty.bytes()) <= place.offset);
        &all[first..all.partition_point(|piece| piece.offset < place.offset + bytes as i64)]
    }
}

fn place_of(func: &Function, places: &SecondaryMap<Value, Option<Place>>, value: Value) -> Option<Place> {
    if let ValueDef::Slot(slot) = func.def(value) { Some(Place { slot, offset: 0 }) } else { places[value] }
}

/// The type of the piece that starts at `offset`: as accessed if that fits, else an aligned integer.
fn piece_type(marks: &[Mark], offset: usize, align: u32) -> Type {
    let room = 1 + marks[offset + 1..].iter().take(7).take_while(|mark| !mark.is_cut).count() as u32;
    marks[offset].ty.filter(|ty| ty.bytes() <= room).unwrap_or_else(|| {
        let bytes = 1 << room.ilog2().min((offset as u32 | align).trailing_zeros());
        Type::int(bytes * 8).expect("it is at most 8 bytes")
    })
}

/// What is known of one byte of a slot.
#[derive(Clone, Copy, Default)]
struct Mark {
    /// An access starts here, or ends just before.
    is_cut: bool,
    /// The best type of the accesses that start here.
    ty: Option<Type>,
}

impl Mark {
    /// The smallest type is best, since the piece ends with it. A pointer must keep its root.
    fn add(&mut self, other: Mark) {
        self.is_cut |= other.is_cut;
        self.ty = self.ty.into_iter().chain(other.ty).min_by_key(|&ty| (ty.bytes(), ty != Type::PTR));
    }
}

struct Survey<'f> {
    func: &'f Function,
    places: SecondaryMap<Value, Option<Place>>,
    rejected: SecondaryMap<Slot, bool>,
    /// A mark for each byte of each small slot, and one for its end.
    marks: Vec<Mark>,
    first_mark: SecondaryMap<Slot, usize>,
    /// The marks at both ends of each copy between slots.
    copies: Vec<[Range<usize>; 2]>,
}

impl<'f> Survey<'f> {
    fn new(func: &'f Function) -> Self {
        let count = func.slots.len();
        let (mut rejected, mut first_mark) = (kc_ir::filled_map(count), kc_ir::filled_map(count));
        let mut total = 0;
        for (slot, data) in &func.slots {
            (rejected[slot], first_mark[slot]) = (data.size > SIZE_LIMIT, total);
            total += if rejected[slot] { 0 } else { data.size as usize + 1 };
        }
        let marks = vec![Mark::default(); total];
        Survey { func, places: SecondaryMap::new(), rejected, marks, first_mark, copies: Vec::new() }
    }

    fn bytes(&self, place: Place, count: u64) -> Range<usize> {
        let start = self.first_mark[place.slot] + place.offset as usize;
        start..start + count as usize
    }

    fn visit(&mut self, inst: Inst) {
        let func = self.func;
        let (data, args) = (&func.insts[inst], func.args(inst));
        let length = || func.as_const(args[2]);
        match data.op {
            _ if data.flags.contains(Flags::VOLATILE) => args.iter().for_each(|&arg| self.reject(arg)),
            Opcode::PtrAdd => {
                let Some(base) = place_of(func, &self.places, args[0]) else { return };
                match func
                    .as_signed(args[1])
                    .and_then(|bytes| base.offset.checked_add(bytes))
                    .zip(func.result(inst))
                {
                    Some((offset, result)) => self.places[result] = Some(Place { offset, ..base }),
                    None => self.reject(args[0]),
                }
            }
            Opcode::Load => self.typed_access(args[0], data.ty),
            Opcode::Store => {
                self.typed_access(args[0], func.ty(args[1]));
                self.reject(args[1]);
            }
            Opcode::Fill => drop(self.access(args[0], length())),
            Opcode::Copy => {
                let bytes = length().filter(|&bytes| bytes <= COPY_LIMIT);
                if let (Some(to), Some(from)) = (self.access(args[0], bytes), self.access(args[1], bytes)) {
                    self.copies.push([to, from]);
                }
            }
            Opcode::Fresh => {}
            _ => func.uses(inst).for_each(|value| self.reject(value)),
        }
    }

    fn reject(&mut self, value: Value) {
        if let Some(place) = place_of(self.func, &self.places, value) {
            self.rejected[place.slot] = true;
        }
    }

    /// Cuts around an access, and gives its marks. One that leaves its slot is left to be checked.
    fn access(&mut self, address: Value, bytes: Option<u64>) -> Option<Range<usize>> {
        let place = place_of(self.func, &self.places, address)?;
        let size = self.func.slots[place.slot].size;
        let room = u64::try_from(place.offset).ok().and_then(|offset| size.checked_sub(offset));
        let Some(bytes) = bytes.filter(|&bytes| size <= SIZE_LIMIT && Some(bytes) <= room) else {
            self.rejected[place.slot] = true;
            return None;
        };
        let marks = self.bytes(place, bytes);
        (self.marks[marks.start].is_cut, self.marks[marks.end].is_cut) = (true, true);
        Some(marks)
    }

    fn typed_access(&mut self, address: Value, ty: Type) {
        let marks = self.access(address, Some(ty.bytes().into())).unwrap_or_default();
        for lane in marks.step_by(ty.lane().bytes() as usize) {
            self.marks[lane].add(Mark { is_cut: true, ty: Some(ty.lane()) });
        }
    }

    /// One sweep each way serves any chain of copies. Where marks still differ, shifts make up for it.
    fn share_across_copies(&mut self) {
        for [to, from] in self.copies.iter().chain(self.copies.iter().rev()) {
            for (to, from) in to.clone().zip(from.clone()) {
                let other = self.marks[from];
                self.marks[to].add(other);
                self.marks[from] = self.marks[to];
            }
        }
    }
}
