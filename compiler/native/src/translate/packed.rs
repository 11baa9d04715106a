//! Lane-wise operations on packed vectors, for those that 128-bit registers do well.

use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use kc_ir::{Opcode, Rule, Scalar, Type};
use smallvec::SmallVec;

use super::lanes::part_type;
use super::{Parts, Translator};

impl<M: cranelift_module::Module> Translator<'_, M> {
    /// `None` if the operation must go lane by lane. `constant` is the second operand's.
    pub(super) fn packed(
        &mut self,
        op: Opcode,
        ty: Type,
        operands: &[(Type, Parts)],
        constant: Option<u64>,
    ) -> Option<Parts> {
        use Opcode::*;
        let (from, first) = (operands[0].0, &operands[0].1);
        match op {
            Select => return Some(self.blend(ty, operands)),
            _ if op.rule() == Rule::Convert => return self.convert(op, from, first, ty),
            _ => {}
        }
        // Whether the operation looks at a narrow lane's high bits, and so how they must be filled.
        let signed = match op {
            SMin | SMax | Abs | SLt | SLe | AShr | SMulHigh => Some(true),
            UMin | UMax | Eq | Ne | ULt | ULe | LShr | UMulHigh => Some(false),
            _ => None,
        };
        let mut parts = Parts::new();
        for index in 0..first.len() {
            let operand = |(_, parts): &(Type, Parts)| match signed {
                Some(signed) => self.fill_high_bits(from, parts[index], signed),
                None => parts[index],
            };
            let args: SmallVec<[clif::Value; 3]> = operands.iter().map(operand).collect();
            parts.push(match op {
                Not => self.to.ins().bnot(args[0]),
                Shl | LShr | AShr => self.shift(op, args[0], constant? as u32 % ty.bits()),
                SMulHigh | UMulHigh if ty.scalar == Scalar::I32 => self.high_product(&args, op == SMulHigh),
                CopySign => {
                    let sign = self.int(part_type(ty), 1 << (ty.bits() - 1));
                    self.to.ins().bitselect(sign, args[1], args[0])
                }
                _ => self.plain(op, &args, constant)?,
            });
        }
        Some(if ty.scalar == Scalar::Bool && from.bits() == 64 { self.narrow(&parts) } else { parts })
    }

    fn fill_high_bits(&mut self, ty: Type, part: clif::Value, signed: bool) -> clif::Value {
        if !matches!(ty.scalar, Scalar::I8 | Scalar::I16) || !signed && self.zero_extended.contains(part) {
            return part;
        }
        if signed {
            let raised = self.shift(Opcode::Shl, part, 32 - ty.bits());
            return self.shift(Opcode::AShr, raised, 32 - ty.bits());
        }
        let mask = self.int(types::I32X4, ty.truncate(u64::MAX));
        self.to.ins().band(part, mask)
    }

    /// 32-bit lanes as 64-bit lanes, in two registers.
    fn widen(&mut self, part: clif::Value, signed: bool) -> [clif::Value; 2] {
        if signed {
            [self.to.ins().swiden_low(part), self.to.ins().swiden_high(part)]
        } else {
            [self.to.ins().uwiden_low(part), self.to.ins().uwiden_high(part)]
        }
    }

    /// The low halves of 64-bit lanes.
    fn narrow(&mut self, parts: &[clif::Value]) -> Parts {
        parts.chunks(2).map(|pair| self.shuffle(types::I32X4, [pair[0], pair[1]], &[0, 2, 4, 6])).collect()
    }

    fn high_product(&mut self, args: &[clif::Value], signed: bool) -> clif::Value {
        let (a, b) = (self.widen(args[0], signed), self.widen(args[1], signed));
        let products = [self.to.ins().imul(a[0], b[0]), self.to.ins().imul(a[1], b[1])];
        self.shuffle(types::I32X4, products, &[1, 3, 5, 7])
    }

    fn blend(&mut self, ty: Type, operands: &[(Type, Parts)]) -> Parts {
        let (condition, then, otherwise) = (&operands[0], &operands[1].1, &operands[2].1);
        let masks: Parts = match (condition.0.is_vector(), ty.bits()) {
            (false, _) => then.iter().map(|_| condition.1[0]).collect(),
            (true, 64) => (condition.1.iter())
                .flat_map(|&mask| {
                    [[0, 0, 1, 1], [2, 2, 3, 3]].map(|picks| self.shuffle(types::I64X2, [mask; 2], &picks))
                })
                .collect(),
            (true, _) => condition.1.clone(),
        };
        (0..then.len()).map(|index| self.choose(masks[index], then[index], otherwise[index])).collect()
    }

    fn convert(&mut self, op: Opcode, from: Type, parts: &[clif::Value], to: Type) -> Option<Parts> {
        use Opcode::*;
        let signed = matches!(op, SExt | SToF);
        let mut words = Parts::new();
        match (op, from.bits(), to.bits()) {
            (Narrow, 64, _) => return Some(self.narrow(parts)),
            (Narrow, ..) => return Some(parts.into()),
            (FConvert, 32, _) => {
                for &part in parts {
                    let high = self.shuffle(types::F32X4, [part; 2], &[2, 3, 2, 3]);
                    words.extend([part, high].map(|half| self.to.ins().fvpromote_low(half)));
                }
            }
            (FConvert, ..) => {
                for pair in parts.chunks(2) {
                    let halves = [self.to.ins().fvdemote(pair[0]), self.to.ins().fvdemote(pair[1])];
                    words.push(self.shuffle(types::F32X4, halves, &[0, 2]));
                }
            }
            (FToU, 32, 32) => {
                words.extend(parts.iter().map(|&part| self.to.ins().fcvt_to_uint_sat(types::I32X4, part)))
            }
            // Out of range, any value will do.
            (FToS | FToU, 32, ..=32) if self.unit.is_x86_64() => {
                words.extend(parts.iter().map(|&part| self.to.ins().x86_cvtt2dq(types::I32X4, part)));
            }
            (FToS | FToU, 32, ..=32) => {
                words.extend(parts.iter().map(|&part| self.to.ins().fcvt_to_sint_sat(types::I32X4, part)));
            }
            (SExt | ZExt | SToF | UToF, ..=32, _) => {
                for &part in parts {
                    let word = match from.scalar {
                        Scalar::Bool => self.shift(LShr, part, 31),
                        _ => self.fill_high_bits(from, part, signed),
                    };
                    if to.bits() == 64 { words.extend(self.widen(word, signed)) } else { words.push(word) }
                }
                for word in words.iter_mut().filter(|_| to.is_float()) {
                    *word = if op == UToF && from.bits() == 32 {
                        self.to.ins().fcvt_from_uint(part_type(to), *word)
                    } else {
                        self.to.ins().fcvt_from_sint(part_type(to), *word)
                    };
                }
            }
            (SToF | UToF, 64, 64) => {
                words.extend(parts.iter().map(|&part| self.long_to_double(part, signed)))
            }
            _ => return None,
        }
        Some(words)
    }

    /// Each half of the integer becomes the fraction of a power of two. Taking those powers away again is exact,
    /// so only the sum is rounded.
    fn long_to_double(&mut self, part: clif::Value, signed: bool) -> clif::Value {
        let (low_power, high_power) = (2f64.powi(52), 2f64.powi(84));
        // A signed high half is made unsigned by adding 2^31.
        let high_bias = high_power.to_bits() | u64::from(signed) << 31;
        let excess = f64::from_bits(high_bias) + low_power;
        let [mask, low_bias, high_bias, excess] =
            [u32::MAX.into(), low_power.to_bits(), high_bias, excess.to_bits()]
                .map(|bits| self.int(types::I64X2, bits));
        let (low, high) = (self.to.ins().band(part, mask), self.shift(Opcode::LShr, part, 32));
        let [low, high, excess] =
            [self.to.ins().bor(low, low_bias), self.to.ins().bxor(high, high_bias), excess]
                .map(|bits| self.bitcast(types::F64X2, bits));
        let high = self.to.ins().fsub(high, excess);
        self.to.ins().fadd(high, low)
    }
}
