//! Places the members of a record as the x86-64 System V ABI and GCC do (psABI 3.1.2).

use crate::types::{BitRange, IntKind, Layout};

/// Gives each member of one record its offset, in order of declaration.
pub(crate) struct RecordLayout {
    is_union: bool,
    /// The first free bit of a struct, or the size in bits of a union's largest member.
    end: u64,
    align: u32,
}

/// Where a bit-field went: the offset and type of the unit to load, and its bits in that unit.
pub(crate) type BitPlacement = (u64, IntKind, BitRange);

const UNITS: [IntKind; 4] =
    [IntKind::UnsignedChar, IntKind::UnsignedShort, IntKind::UnsignedInt, IntKind::UnsignedLong];

impl RecordLayout {
    pub fn new(is_union: bool) -> Self {
        RecordLayout { is_union, end: 0, align: 1 }
    }

    /// Claims `bits` at the first multiple of `align` bits, and returns where they start.
    fn claim(&mut self, bits: u64, align: u64) -> u64 {
        let start = if self.is_union { 0 } else { self.end.next_multiple_of(align) };
        self.end = self.end.max(start + bits);
        start
    }

    /// The bytes claimed so far.
    pub fn size(&self) -> u64 {
        self.end.div_ceil(8)
    }

    /// Adds an ordinary member, and returns its offset.
    pub fn member(&mut self, member: Layout) -> u64 {
        self.align_to(member.align);
        self.claim(member.size * 8, u64::from(member.align) * 8) / 8
    }

    /// Makes the record at least this aligned.
    pub fn align_to(&mut self, align: u32) {
        self.align = self.align.max(align);
    }

    /// Adds a bit-field whose declared type has `size` bytes, and returns its first bit. Unless it is
    /// packed it never crosses a multiple of that size.
    pub fn bit_field(&mut self, size: u32, width: u32, is_packed: bool) -> u64 {
        let (unit, width) = (u64::from(size) * 8, u64::from(width));
        let crosses = !is_packed && self.end % unit + width > unit;
        self.claim(width, if width == 0 || crosses { unit } else { 1 })
    }

    /// The record's layout, given the alignment that it asks for and the least size that it may have.
    pub fn finish(&self, align: u32, least_size: u64) -> Layout {
        let align = self.align.max(align);
        Layout { size: self.size().max(least_size).next_multiple_of(align.into()), align }
    }
}

/// The narrowest unit that holds `width` bits from `first_bit` on, inside a record of `size` bytes.
/// An aligned unit is preferred. In a packed record the bits may have to run on from a byte into the next.
pub(crate) fn unit_for(first_bit: u64, width: u32, size: u64) -> Option<BitPlacement> {
    let fit = |unit: IntKind, offset: u64| {
        let shift = first_bit.checked_sub(offset * 8)?;
        let fits =
            shift + u64::from(width) <= unit.bits().into() && offset + u64::from(unit.bits() / 8) <= size;
        fits.then_some((offset, unit, BitRange { shift: shift as u8, width: width as u8 }))
    };
    let bytes = |unit: IntKind| u64::from(unit.bits() / 8);
    let aligned = UNITS.iter().find_map(|&unit| fit(unit, first_bit / 8 / bytes(unit) * bytes(unit)));
    let bits = BitRange { shift: (first_bit % 8) as u8, width: width as u8 };
    aligned.or((bits.shift + bits.width <= 64).then_some((first_bit / 8, IntKind::UnsignedChar, bits)))
}
