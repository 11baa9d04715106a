//! The accesses of a region, each as a base and a polynomial offset.

use kc_ir::{Block, Effects, Flags, Inst, Loop, Opcode, Type, Value, ValueDef};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Domain, Model};
use crate::algebra::{Meaning, Poly};
use crate::obstacle::Obstacle;

/// The most objects that one pointer is followed to with its offsets.
const MAX_TARGETS: usize = 8;
/// Where an offset has no bounds, its strides are assumed to be this small, so that it cannot wrap.
const MAX_STRIDE: i64 = 1 << 27;

/// The bytes `offset..offset + size` from `base`. A pointer that is chosen at run time gives several.
#[derive(Clone, Debug)]
pub struct Access {
    pub inst: Inst,
    pub block: Block,
    /// Which of the instruction's operands is the address.
    pub operand: usize,
    /// An invariant pointer, unless the object is not known.
    pub base: Option<Value>,
    pub offset: Poly,
    pub size: Poly,
    pub writes: bool,
    /// Whether the address can only have this base.
    pub is_sole: bool,
    pub domain: Domain,
    /// Where all its bytes start and end, in terms of symbols.
    pub span: Option<[Poly; 2]>,
}

impl Model<'_> {
    /// Every access, in program order, those of the prelude first.
    pub fn accesses(&mut self) -> Result<Vec<Access>, Obstacle> {
        let (region, func) = (self.region, &self.region.func);
        let mut accesses = Vec::new();
        let hoisted = region.hoisted.iter().map(|hoisted| (func.entry(), hoisted.inst));
        for (block, inst) in hoisted.chain(region.insts()) {
            let is_cell =
                || region.hoisted.iter().any(|hoisted| hoisted.inst == inst && hoisted.cell.is_some());
            let operands: &[(usize, bool)] = match func.insts[inst].op {
                Opcode::Load if block == func.entry() && is_cell() => &[(0, true)],
                Opcode::Load => &[(0, false)],
                Opcode::Store | Opcode::Fill => &[(0, true)],
                Opcode::Copy => &[(1, false), (0, true)],
                _ => continue,
            };
            let domain = self.domain(block);
            let size = match *func.args(inst) {
                [_, _, bytes] => self.exact(bytes, false, &domain).unwrap_or_else(Poly::unknown),
                _ => i64::from(region.accessed_type(inst).bytes()).into(),
            };
            for &(operand, writes) in operands {
                let targets = self.targets(func.args(inst)[operand]);
                let is_sole = targets.len() == 1;
                // An access through null fails, and so conflicts with nothing.
                for (base, offset) in
                    targets.into_iter().filter(|it| it.0.is_none_or(|base| func.as_const(base).is_none()))
                {
                    let (size, domain) = (size.clone(), domain.clone());
                    let mut access = Access {
                        inst,
                        block,
                        operand,
                        base,
                        offset,
                        size,
                        writes,
                        is_sole,
                        domain,
                        span: None,
                    };
                    self.measure(&mut access);
                    accesses.push(access);
                }
            }
            let is_unpredictable = |access: &Access| access.inst == inst && access.span.is_none();
            if region.speculated.contains(&inst) && accesses.iter().any(is_unpredictable) {
                return Err(Obstacle::Speculation(inst));
            }
        }
        Ok(accesses)
    }

    /// The first instruction that a kernel could not do, or not in any order.
    pub fn first_effect(&self) -> Option<Inst> {
        let func = &self.region.func;
        self.region.insts().map(|(_, inst)| inst).find(|&inst| match func.insts[inst].op {
            Opcode::Load | Opcode::Store | Opcode::Copy | Opcode::Fill => {
                func.insts[inst].flags.contains(Flags::VOLATILE)
            }
            Opcode::Fresh | Opcode::Check => false,
            op => op.effects().intersects(Effects::READS | Effects::WRITES | Effects::CONVERGENT),
        })
    }

    /// Whether a block runs in every iteration of `outer`, for every count of the loops in between.
    pub fn is_certain(&mut self, block: Block, outer: Loop) -> bool {
        let flow = &self.region.flow;
        let is_regular = |id| {
            let counting = self.counting(id);
            counting.limit.is_some() && counting.top_tested && flow.loops[id].header != block
        };
        flow.is_unconditional(block, outer)
            && flow.around(block).take_while(|&id| id != outer).all(is_regular)
    }

    fn measure(&mut self, access: &mut Access) {
        let func = &self.region.func;
        let width = |model: &Self, atom| match model.atoms[atom].meaning {
            Meaning::Value { value, .. } if func.ty(value) == Type::PTR => None,
            _ => Some(model.atoms[atom].interval.magnitude()),
        };
        let end = &access.offset + &access.size;
        if !end.is_known() || end.variants().any(|atom| width(self, atom).is_none()) {
            access.offset = Poly::unknown();
            return;
        }
        let span = [self.lower(&access.offset, &access.domain), self.upper(&end, &access.domain)];
        if span.iter().all(Poly::is_known) {
            access.span = Some(span);
            return;
        }
        let parts: SmallVec<[_; 4]> =
            end.variants().map(|atom| (width(self, atom), end.split(atom).0)).collect();
        let mut is_small = |poly: &Poly, limit| self.assume(poly + limit) && self.assume(-poly + limit);
        let cannot_wrap =
            parts.iter().all(|(width, stride)| *width <= Some(1 << 32) && is_small(stride, MAX_STRIDE));
        if !cannot_wrap || !is_small(&end.invariant_part(), MAX_STRIDE << 32) {
            access.offset = Poly::unknown();
        }
    }

    /// The pointer that one is derived from by adding offsets, in any iteration.
    fn origin(&mut self, mut pointer: Value) -> Value {
        let region = self.region;
        loop {
            pointer = region.strip_offsets(pointer);
            let mut incoming = region.incoming(pointer);
            pointer = match (incoming.next(), incoming.next()) {
                (Some((.., only)), None) => only,
                (Some((.., first)), _) if self.step(pointer).is_some() => first,
                _ => return pointer,
            };
        }
    }

    /// The pointers that one is chosen among. A choice before the loops matters only if it could
    /// fall on a slot, of which each iteration may have its own.
    pub fn alternatives(&self, pointer: Value) -> SmallVec<[Value; 2]> {
        let (region, func) = (self.region, &self.region.func);
        match func.operation(pointer) {
            Some((Opcode::Select, &[_, a, b])) if !region.is_invariant(pointer) || !func.slots.is_empty() => {
                [a, b].into()
            }
            _ => region.incoming(pointer).map(|(.., value)| value).collect(),
        }
    }

    /// Every invariant pointer that one may be derived from, and `None` if it may come from elsewhere.
    pub fn bases(&self, pointer: Value) -> SmallVec<[Option<Value>; 2]> {
        let (mut pending, mut seen, mut bases) = (vec![pointer], FxHashSet::default(), SmallVec::new());
        while let Some(pointer) = pending.pop().map(|pointer| self.region.strip_offsets(pointer)) {
            if seen.insert(pointer) && self.region.func.def(pointer) != ValueDef::Undef {
                let (alternatives, base) =
                    (self.alternatives(pointer), Some(pointer).filter(|&it| self.region.is_invariant(it)));
                bases.extend((alternatives.is_empty() && !bases.contains(&base)).then_some(base));
                pending.extend(alternatives);
            }
        }
        bases
    }

    /// Each base that an address may have, with its offset from that.
    fn targets(&mut self, address: Value) -> SmallVec<[(Option<Value>, Poly); 1]> {
        let (mut pending, mut targets) =
            (SmallVec::<[_; 1]>::from_buf([(address, Poly::default())]), SmallVec::new());
        for _ in 0..2 * MAX_TARGETS {
            let Some((pointer, added)) = pending.pop() else { return targets };
            let origin = self.origin(pointer);
            let (offset, alternatives) =
                (self.modular(pointer) - self.modular(origin) + added, self.alternatives(origin));
            let leaves_loop = |(from, ..): (Block, u32, Value)| {
                self.region.flow.loops.innermost(from)
                    != self.region.home(origin).and_then(|it| self.region.flow.loops.innermost(it))
            };
            if self.region.incoming(origin).any(leaves_loop) {
                break;
            } else if alternatives.is_empty() {
                targets.push(if self.region.is_invariant(origin) {
                    (Some(origin), offset.clone())
                } else {
                    (None, Poly::unknown())
                });
            }
            pending.extend(alternatives.into_iter().map(|alternative| (alternative, offset.clone())));
        }
        self.bases(address).into_iter().map(|base| (base, Poly::unknown())).collect()
    }
}
