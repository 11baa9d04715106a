//! Calls that become instructions.

use kc_ir::{EntityRef, Flags, Opcode, Rule, Site, Type, Value};
use kc_sema::{ExprId, ExprKind};
use smallvec::SmallVec;

use super::BodyLowering;
use crate::abi;
use crate::intrinsic::Intrinsic;

impl<'c> BodyLowering<'_, 'c> {
    /// Lowers the call `id` of an intrinsic.
    pub(super) fn intrinsic(&mut self, id: ExprId, intrinsic: Intrinsic, args: &[ExprId]) -> Option<Value> {
        let ty = abi::value_type(self.repr_of(id));
        let result = match (intrinsic, args) {
            (Intrinsic::Operation { op, imm, flags }, _) => {
                self.operation(id, op, imm, flags.unwrap_or(self.float_flags(op)), args)
            }
            (Intrinsic::Copy, &[to, from, _]) => {
                let (align, values) =
                    (self.original_align(to).min(self.original_align(from)), self.arguments(id, args));
                self.build().effect(Opcode::Copy, align, &values);
                Some(values[0])
            }
            (Intrinsic::Fill, &[to, _, _]) => {
                let (align, mut values) = (self.original_align(to), self.arguments(id, args));
                values[1] = self.build().resize(values[1], Type::I8, false);
                self.build().effect(Opcode::Fill, align, &values);
                Some(values[0])
            }
            (Intrinsic::Assert, &[condition, text]) => {
                let (condition, zero) =
                    (self.arguments(id, &[condition])[0], self.func.constant(Type::I64, 0));
                let site = Site::Assertion(self.span, self.literal(text).unwrap_or_default().into());
                let site = self.cx.module.sites.push(site);
                self.build().effect(Opcode::Check, site.index() as u32, &[condition, zero, zero]);
                None
            }
            (Intrinsic::Print, &[format, ref rest @ ..]) => {
                self.print(id, format, rest);
                Some(self.func.constant(Type::I32, rest.len() as u64))
            }
            (Intrinsic::Alloca, [_]) => {
                let size = self.arguments(id, args)[0];
                Some(self.allocate(size))
            }
            (Intrinsic::Unreachable, _) => {
                self.build().effect(Opcode::Unreachable, 0, &[]);
                self.enter_dead_code();
                None
            }
            (Intrinsic::PointsToRecord, &[.., pointer]) => {
                let pointee = self.program.types.pointee(self.node(pointer).ty);
                let passed = pointee.and_then(|to| crate::abi::by_value(&self.program.types, to, 0, false));
                let bit = |(at, ty): (usize, &Type)| 2 << (2 * at + usize::from(ty.is_float()));
                let kind = passed.map_or(0, |it| 1 + it.registers.iter().enumerate().map(bit).sum::<u64>());
                Some(self.func.constant(Type::I32, kind))
            }
            _ => None,
        };
        (ty != Type::VOID).then(|| self.coerce(result.map(|value| (value, false)), ty))
    }

    pub(super) fn arguments(&mut self, call: ExprId, args: &[ExprId]) -> SmallVec<[Value; 4]> {
        let values = args.iter().map(|&arg| self.value(arg)).collect();
        self.span = self.node(call).span;
        values
    }

    fn operation(
        &mut self,
        call: ExprId,
        op: Opcode,
        imm: u32,
        flags: Flags,
        args: &[ExprId],
    ) -> Option<Value> {
        let mut values = self.arguments(call, args);
        let ty = match op.rule() {
            Rule::Int(_) | Rule::Bits(_) | Rule::Float(_) => self.func.ty(values[0]),
            Rule::IntCompare | Rule::FloatCompare => Type::BOOL,
            Rule::Fixed(params, result) => {
                for (value, &param) in values.iter_mut().zip(params) {
                    *value = self.coerce(Some((*value, false)), Type::of(param));
                }
                Type::of(result)
            }
            Rule::Convert | Rule::Special => abi::value_type(self.repr_of(call)),
        };
        if (op == Opcode::Bitcast || op.rule() == Rule::Convert) && self.func.ty(values[0]) == ty {
            return Some(values[0]);
        }
        // C code writes `fabs` and `floor` for floats too. They are exact, so they need no `double`.
        if matches!(
            op,
            Opcode::FAbs | Opcode::Floor | Opcode::Ceil | Opcode::Trunc | Opcode::Rint | Opcode::Round
        ) && let Some((Opcode::FConvert, &[narrow])) = self.func.operation(values[0])
            && (self.func.ty(narrow), ty) == (Type::F32, Type::F64)
        {
            let exact = self.build_with(flags).op(op, &[narrow]);
            return Some(self.build().convert(Opcode::FConvert, ty, exact));
        }
        let inst = self.build_with(flags).inst(op, ty, imm, &values);
        self.func.result(inst)
    }

    pub(super) fn without_conversions(&self, mut expr: ExprId) -> ExprId {
        while let ExprKind::Convert(operand) = self.node(expr).kind {
            expr = operand;
        }
        expr
    }

    /// The alignment that a pointer had before it became a `void *`.
    fn original_align(&self, pointer: ExprId) -> u32 {
        self.pointee_align(self.without_conversions(pointer))
    }

    /// The text of an expression that is a string literal, or an array like one.
    pub(super) fn literal(&self, expr: ExprId) -> Option<String> {
        let expr = self.without_conversions(expr);
        let place = if let ExprKind::AddressOf(place) = self.node(expr).kind { place } else { expr };
        let ExprKind::Global(global) = self.node(place).kind else { return None };
        let global = Some(&self.program.globals[global]).filter(|global| global.is_read_only)?;
        global.bytes.split(|&byte| byte == 0).next().map(|text| String::from_utf8_lossy(text).into_owned())
    }
}
