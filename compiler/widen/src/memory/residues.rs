//! Finds the low bits of each address, and raises the alignment of the accesses that they show to be round.

use kc_interface::Assumptions;
use kc_ir::{Cfg, Function, Inst, Module, Opcode, SecondaryMap, Type, Value, ValueDef};

const MOST_BITS: u32 = Assumptions::MOST_ZERO_BITS;

/// A number whose lowest `bits` bits are those of `low`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Residue {
    bits: u32,
    low: u64,
}

impl Residue {
    const UNKNOWN: Residue = Residue { bits: 0, low: 0 };

    fn new(bits: u32, low: u64) -> Residue {
        let bits = bits.min(MOST_BITS);
        Residue { bits, low: low & !(u64::MAX << bits) }
    }

    fn zeros(self) -> u32 {
        self.low.trailing_zeros().min(self.bits)
    }

    fn either(self, other: Residue) -> Residue {
        Residue::new(self.bits.min(other.bits).min((self.low ^ other.low).trailing_zeros()), self.low)
    }

    fn times(self, other: Residue) -> Residue {
        Residue::new((self.bits + other.zeros()).min(other.bits + self.zeros()), self.low * other.low)
    }
}

struct Residues<'a> {
    func: &'a Function,
    module: &'a Module,
    /// `None` for a value that no path has reached yet.
    known: SecondaryMap<Value, Option<Residue>>,
}

/// `zero_bits` says how many low bits are clear in some of the function's parameters.
pub fn raise_alignments(func: &mut Function, module: &Module, zero_bits: &[(Value, u8)]) {
    let cfg = Cfg::new(&*func);
    let mut residues = Residues { func, module, known: SecondaryMap::new() };
    func.param_values().iter().for_each(|&param| residues.known[param] = Some(Residue::UNKNOWN));
    zero_bits.iter().for_each(|&(param, zeros)| residues.known[param] = Some(Residue::new(zeros.into(), 0)));
    while residues.sweep(&cfg) {}
    let accesses =
        func.all_insts().filter(|&(_, inst)| matches!(func.insts[inst].op, Opcode::Load | Opcode::Store));
    let found: Vec<_> = accesses.map(|(_, inst)| (inst, residues.of(func.args(inst)[0]).zeros())).collect();
    for (inst, zeros) in found {
        func.insts[inst].imm = func.insts[inst].imm.max(1 << zeros);
    }
}

impl Residues<'_> {
    fn of(&self, value: Value) -> Residue {
        match self.func.def(value) {
            ValueDef::Const(bits) => Residue::new(MOST_BITS, bits),
            ValueDef::Global(id) if self.module.globals[id].space == kc_ir::Space::Shared => {
                Residue::new(self.module.globals[id].align.trailing_zeros(), 0)
            }
            _ => self.known[value].unwrap_or(Residue::UNKNOWN),
        }
    }

    /// Whether a block that was passed must be visited again. A parameter only ever loses bits.
    fn sweep(&mut self, cfg: &Cfg) -> bool {
        let (func, mut again) = (self.func, false);
        for &block in cfg.order() {
            for &inst in &func.blocks[block].insts {
                if let Some(result) = func.result(inst) {
                    self.known[result] = self.of_result(inst);
                }
            }
            for edge in func.out_edges(block) {
                for (&param, &arg) in func.blocks[edge.target].params.iter().zip(&edge.args) {
                    let (before, arriving) = (self.known[param], self.of(arg));
                    self.known[param] = Some(before.map_or(arriving, |before| before.either(arriving)));
                    again |= self.known[param] != before && cfg.position(edge.target) <= cfg.position(block);
                }
            }
        }
        again
    }

    fn of_result(&self, inst: Inst) -> Option<Residue> {
        use Opcode::*;
        let (data, args) = (self.func.insts[inst], self.func.args(inst));
        if data.ty.is_vector() || !(data.ty.is_int() || data.ty == Type::PTR) {
            return None;
        }
        let (a, b) = (self.of(*args.first()?), self.of(*args.last()?));
        Some(match data.op {
            Add | PtrAdd => Residue::new(a.bits.min(b.bits), a.low + b.low),
            Sub => Residue::new(a.bits.min(b.bits), a.low.wrapping_sub(b.low)),
            Mul => a.times(b),
            Shl => a.times(Residue::new(
                MOST_BITS,
                1 << (self.func.as_const(args[1])? % u64::from(data.ty.bits())),
            )),
            And => Residue::new(a.zeros().max(b.zeros()), 0),
            SExt | ZExt | Narrow if self.func.ty(args[0]).is_int() => a,
            SMin | SMax | UMin | UMax => a.either(b),
            Select => self.of(args[1]).either(b),
            _ => return None,
        })
    }
}
