//! Identities on bit casts and on the lanes of vectors.

use kc_ir::Opcode::*;
use kc_ir::{Value, ValueDef};

use super::Rewrite::{self, To};
use super::Subject;

impl Subject<'_> {
    pub(super) fn vector_rules(&mut self, a: Value) -> Option<Rewrite> {
        let args = self.func.args(self.inst);
        match (self.op, self.source(a)) {
            (Bitcast | Extract | Splat, _) if self.is_undefined(a) => {
                Some(To(self.func.intern(self.ty, ValueDef::Undef)))
            }
            (Bitcast, _) if self.func.ty(a) == self.ty => Some(To(a)),
            (Bitcast, Some((Bitcast, inner, _))) if self.func.ty(inner) == self.ty => Some(To(inner)),
            (Bitcast, Some((Bitcast, inner, _))) => self.change(Bitcast, &[inner]),
            (AnyLane | Extract, Some((Splat, scalar, _))) => Some(To(scalar)),
            (Extract, _) => self.extract(a, self.func.insts[self.inst].imm),
            (Vector, _) if args.iter().all(|&lane| lane == a) => self.change(Splat, &[a]),
            (Vector, Some((Extract, whole, _))) if self.func.ty(whole) == self.ty => {
                let in_place = |(&lane, number): (&Value, u32)| {
                    self.func.def_inst(lane).is_some_and(|inst| {
                        let data = &self.func.insts[inst];
                        data.op == Extract && data.imm == number && self.func.args(inst)[0] == whole
                    })
                };
                args.iter().zip(0..).all(in_place).then_some(To(whole))
            }
            (Swizzle, _) if self.func.ty(a) == self.ty => {
                args[2..].iter().zip(0..).all(|(&pick, lane)| self.bits(pick) == Some(lane)).then_some(To(a))
            }
            _ => None,
        }
    }

    fn extract(&mut self, vector: Value, lane: u32) -> Option<Rewrite> {
        let source = self.func.def_inst(vector)?;
        let (data, args) = (&self.func.insts[source], self.func.args(source));
        let (from, lane) = match data.op {
            Vector => return Some(To(args[lane as usize])),
            Insert if data.imm == lane => return Some(To(args[1])),
            Insert => (args[0], lane),
            Swizzle => {
                let pick = self.bits(args[2 + lane as usize])? as u32;
                pick.checked_sub(self.func.ty(args[0]).lanes.into())
                    .map_or((args[0], pick), |at| (args[1], at))
            }
            _ => return None,
        };
        if !self.func.ty(from).is_vector() {
            return Some(To(from));
        }
        self.func.insts[self.inst].imm = lane;
        self.change(Extract, &[from])
    }
}
