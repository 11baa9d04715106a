//! Calls that become instructions.

use kc_diagnostics::Diagnostic;
use kc_ir::{EntityRef, Flags, Opcode, Rule, Site, Type, Value};
use kc_sema::{ExprId, ExprKind, Repr};
use smallvec::SmallVec;

use super::BodyLowering;
use crate::intrinsic::Intrinsic;
use crate::{abi, codes};

impl<'c> BodyLowering<'_, 'c> {
    /// Lowers the call `id` of an intrinsic.
    pub(super) fn intrinsic(&mut self, id: ExprId, intrinsic: Intrinsic, args: &[ExprId]) -> Option<Value> {
        let ty = abi::value_type(self.repr_of(id));
        let result =
            match (intrinsic, args) {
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
                    Some(self.func.constant(
                        Type::I32,
                        pointee.is_some_and(|to| self.repr(to) == Repr::Aggregate).into(),
                    ))
                }
                _ => None,
            };
        (ty != Type::VOID).then(|| self.coerce(result.map(|value| (value, false)), ty))
    }

    fn arguments(&mut self, call: ExprId, args: &[ExprId]) -> SmallVec<[Value; 4]> {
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
        let inst = self.build_with(flags).inst(op, ty, imm, &values);
        self.func.result(inst)
    }

    fn without_conversions(&self, mut expr: ExprId) -> ExprId {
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
    fn literal(&self, expr: ExprId) -> Option<String> {
        let ExprKind::AddressOf(place) = self.node(self.without_conversions(expr)).kind else { return None };
        let ExprKind::Global(global) = self.node(place).kind else { return None };
        let global = Some(&self.program.globals[global]).filter(|global| global.is_read_only)?;
        global.bytes.split(|&byte| byte == 0).next().map(|text| String::from_utf8_lossy(text).into_owned())
    }

    fn required_literal(&mut self, expr: ExprId, role: &str) -> String {
        self.literal(expr).unwrap_or_else(|| {
            let message = format!("in a kernel, {role} must be a string literal");
            self.cx.diagnostics.push(Diagnostic::error(codes::DEVICE_FORMAT, self.node(expr).span, message));
            String::new()
        })
    }

    /// A kernel's `printf`. Strings go into the format, so that only numbers are left to send.
    fn print(&mut self, call: ExprId, format: ExprId, args: &[ExprId]) {
        let format = self.required_literal(format, "the format of `printf`");
        let (mut rest, mut args) = (&format[..], args.iter().copied());
        let (mut text, mut numbers) = (String::new(), Vec::new());
        while let Some(start) = rest.find('%') {
            let len = rest[start + 1..]
                .find(|c: char| c == '%' || (c.is_ascii_alphabetic() && !"hlLjzt".contains(c)));
            let Some(end) = len.map(|len| start + len + 2) else { break };
            let conversion = &rest[start..end];
            text.push_str(&rest[..start]);
            rest = &rest[end..];
            if conversion.ends_with('s') && !conversion.contains('*') {
                let string = args
                    .next()
                    .map(|arg| self.required_literal(arg, "the argument of `%s`"))
                    .unwrap_or_default();
                text.push_str(&padded(&string, &conversion[1..conversion.len() - 1]).replace('%', "%%"));
            } else {
                text.push_str(conversion);
                numbers.extend(
                    args.by_ref()
                        .take(conversion.matches('*').count() + usize::from(!conversion.ends_with('%'))),
                );
            }
        }
        text.push_str(rest);
        numbers.retain(|&arg| self.repr_of(arg) != Repr::Aggregate);
        let mut values = self.arguments(call, &numbers);
        args.for_each(|unused| self.discard(unused));
        for value in &mut values {
            if self.func.ty(*value) == Type::PTR {
                *value = self.build().op(Opcode::PtrToInt, &[*value]);
            }
        }
        let site = self.cx.module.sites.push(Site::Print(text.into()));
        self.build().effect(Opcode::Print, site.index() as u32, &values);
    }
}

/// A string as `%s` prints it, given what lies between the `%` and the `s`.
fn padded(string: &str, options: &str) -> String {
    let (width, precision) = options
        .split_once('.')
        .map_or((options, u16::MAX), |(width, precision)| (width, precision.parse().unwrap_or(0)));
    let (columns, precision) =
        (usize::from(width.trim_start_matches('-').parse::<u16>().unwrap_or(0)), usize::from(precision));
    if width.starts_with('-') {
        format!("{string:<columns$.precision$}")
    } else {
        format!("{string:>columns$.precision$}")
    }
}
