//! Lane-wise operations on packed vectors, for those that 128-bit registers do well.

use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use kc_ir::{Inst, Opcode, Rule, Type};
use smallvec::{SmallVec, smallvec};

use super::lanes::{is_mask, part_type};
use super::widths::HighBits;
use super::{Parts, Translator};
use crate::unit::Result;

impl<M: cranelift_module::Module> Translator<'_, M> {
    /// `None` if the operation must go lane by lane.
    pub(super) fn packed(&mut self, inst: Inst) -> Result<Option<Parts>> {
        let (data, args) = (self.func.insts[inst], self.func.args(inst));
        // Logic on masks is cheapest in the narrowest that they have.
        let masks = args.iter().filter(|&&arg| is_mask(self.func.ty(arg)));
        let narrowest = masks.filter_map(|&arg| self.mask_bits(arg)).min().filter(|_| is_mask(data.ty));
        let mask_bits = narrowest.unwrap_or(part_type(data.ty).lane_bits());
        let mut operands = SmallVec::<[Parts; 3]>::new();
        for &arg in args {
            operands.push(if is_mask(self.func.ty(arg)) {
                self.mask(arg, mask_bits)
            } else {
                self.parts(arg)?
            });
        }
        if data.op.rule() == Rule::Convert {
            return Ok(self.convert(data.op, self.func.ty(args[0]), operands.swap_remove(0), data.ty));
        }
        // Whether it is a choice of the lesser, or the greater, of two floats.
        let takes_least = match self.func.operation(args[0]) {
            Some((Opcode::FLt, &[low, high])) if args[1..] == [low, high] || args[1..] == [high, low] => {
                Some(args[1] == low).filter(|_| data.op == Opcode::Select)
            }
            _ => None,
        };
        let constant = args.get(1).and_then(|&second| self.func.as_const(second));
        let register = |index: usize| {
            // A scalar condition goes with every register.
            let args: SmallVec<[_; 3]> = operands.iter().map(|parts| parts[index % parts.len()]).collect();
            match takes_least {
                Some(least) => Some(self.extreme(least, args[1], args[2])),
                None => self.one_register(data.op, &args, constant),
            }
        };
        Ok((0..operands[operands.len() - 1].len()).map(register).collect())
    }

    /// `constant` is the second operand's.
    fn one_register(
        &mut self,
        op: Opcode,
        args: &[clif::Value],
        constant: Option<u64>,
    ) -> Option<clif::Value> {
        use Opcode::*;
        let ty = self.type_of(args[0]);
        Some(match op {
            Select => self.choose(args[0], args[1], args[2]),
            Not => self.to.ins().bnot(args[0]),
            Shl | LShr | AShr => self.shift(op, args[0], constant? as u32 % ty.lane_bits()),
            Mul if ty == types::I8X16 => {
                let products = self.wide_product(args, false);
                self.narrow(products, 8, HighBits::Anything)[0]
            }
            SMulHigh | UMulHigh if ty != types::I64X2 => {
                let products = self.wide_product(args, op == SMulHigh);
                let high_halves: SmallVec<[u8; 16]> = (1..2 * ty.lane_count() as u8).step_by(2).collect();
                self.shuffle(ty, [products[0], products[1]], &high_halves)
            }
            CopySign => {
                let sign = self.int(ty, 1 << (ty.lane_bits() - 1));
                self.to.ins().bitselect(sign, args[1], args[0])
            }
            _ => self.plain(op, args, constant)?,
        })
    }

    /// The products of two registers' lanes, in lanes twice as wide.
    fn wide_product(&mut self, args: &[clif::Value], signed: bool) -> Parts {
        let ty = self.type_of(args[0]);
        let (lanes, bits) = (ty.lane_count() as u8, 2 * ty.lane_bits());
        let [a, b] = [args[0], args[1]].map(|part| self.widen(smallvec![part], lanes, bits, signed));
        a.into_iter().zip(b).map(|(a, b)| self.to.ins().imul(a, b)).collect()
    }

    /// A mask comes in lanes as wide as the result's.
    fn convert(&mut self, op: Opcode, from: Type, parts: Parts, to: Type) -> Option<Parts> {
        use Opcode::*;
        let signed = matches!(op, SExt | SToF);
        Some(match (op, from.bits(), to.bits()) {
            (ZExt, ..) if is_mask(from) => parts.into_iter().map(|part| self.to.ins().ineg(part)).collect(),
            _ if is_mask(from) || is_mask(to) => return None,
            (Narrow, _, bits) => self.narrow(parts, bits, HighBits::Anything),
            (SExt | ZExt, _, bits) => self.widen(parts, to.lanes, bits, signed),
            (FConvert, 32, _) => {
                let promote = |part| {
                    let high = self.shuffle(types::F32X4, [part; 2], &[2, 3, 2, 3]);
                    [part, high].map(|half| self.to.ins().fvpromote_low(half))
                };
                parts.into_iter().flat_map(promote).collect()
            }
            (FConvert, ..) => {
                let demote = |pair: &[clif::Value]| {
                    let halves = [self.to.ins().fvdemote(pair[0]), self.to.ins().fvdemote(pair[1])];
                    self.shuffle(types::F32X4, halves, &[0, 2])
                };
                parts.chunks(2).map(demote).collect()
            }
            (FToS | FToU, 32, bits @ ..=32) => {
                // Out of range, any value will do.
                let truncate = |part| match op {
                    FToU if bits == 32 => self.to.ins().fcvt_to_uint_sat(types::I32X4, part),
                    _ if self.unit.is_x86_64() => self.to.ins().x86_cvtt2dq(types::I32X4, part),
                    _ => self.to.ins().fcvt_to_sint_sat(types::I32X4, part),
                };
                let words = parts.into_iter().map(truncate).collect();
                self.narrow(words, bits, HighBits::Anything)
            }
            (FToS | FToU, 64, bits @ ..=32) => {
                // Added to this, a whole number lies in the low bits, and wraps as a quotient must.
                let bias = self.int(types::F64X2, (1.5 * 2f64.powi(52)).to_bits());
                let truncate = |part| {
                    let whole = self.to.ins().trunc(part);
                    let biased = self.to.ins().fadd(whole, bias);
                    self.bitcast(types::I64X2, biased)
                };
                let longs = parts.into_iter().map(truncate).collect();
                self.narrow(longs, bits, HighBits::Anything)
            }
            (SToF | UToF, ..=32, bits) => {
                let words = self.widen(parts, to.lanes, 32, signed);
                let is_unsigned = op == UToF && from.bits() == 32;
                let words = self.widen(words, to.lanes, bits, !is_unsigned);
                let float = |word| match is_unsigned {
                    true => self.to.ins().fcvt_from_uint(part_type(to), word),
                    false => self.to.ins().fcvt_from_sint(part_type(to), word),
                };
                words.into_iter().map(float).collect()
            }
            (SToF | UToF, 64, 64) => {
                parts.into_iter().map(|part| self.long_to_double(part, signed)).collect()
            }
            _ => return None,
        })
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
