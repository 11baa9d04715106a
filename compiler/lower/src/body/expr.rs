//! Expressions that give scalars.

use kc_diagnostics::Span;
use kc_ir::{Opcode, Type, Value, ValueDef};
use kc_sema::{BinaryOp, CompareOp, ExprId, ExprKind, ExprList, FunctionId, Repr, Stmt, StmtId, UnaryOp};

use super::{BodyLowering, Home};
use crate::abi::{self, is_signed};

fn binary_opcode(op: BinaryOp, repr: Repr) -> Opcode {
    match (op, matches!(repr, Repr::Float(_)), is_signed(repr)) {
        (BinaryOp::Add, true, _) => Opcode::FAdd,
        (BinaryOp::Subtract, true, _) => Opcode::FSub,
        (BinaryOp::Multiply, true, _) => Opcode::FMul,
        (BinaryOp::Divide, true, _) => Opcode::FDiv,
        (BinaryOp::Add, ..) => Opcode::Add,
        (BinaryOp::Subtract, ..) => Opcode::Sub,
        (BinaryOp::Multiply, ..) => Opcode::Mul,
        (BinaryOp::Divide, _, true) => Opcode::SDiv,
        (BinaryOp::Divide, _, false) => Opcode::UDiv,
        (BinaryOp::Remainder, _, true) => Opcode::SRem,
        (BinaryOp::Remainder, _, false) => Opcode::URem,
        (BinaryOp::And, ..) => Opcode::And,
        (BinaryOp::Or, ..) => Opcode::Or,
        (BinaryOp::Xor, ..) => Opcode::Xor,
        (BinaryOp::ShiftLeft, ..) => Opcode::Shl,
        (BinaryOp::ShiftRight, _, true) => Opcode::AShr,
        (BinaryOp::ShiftRight, _, false) => Opcode::LShr,
    }
}

/// The operation, and whether its operands are swapped.
fn compare_opcode(op: CompareOp, repr: Repr) -> (Opcode, bool) {
    let [equal, not_equal, less, less_or_equal] = match repr {
        Repr::Float(_) => [Opcode::FEq, Opcode::FNe, Opcode::FLt, Opcode::FLe],
        _ if is_signed(repr) => [Opcode::Eq, Opcode::Ne, Opcode::SLt, Opcode::SLe],
        _ => [Opcode::Eq, Opcode::Ne, Opcode::ULt, Opcode::ULe],
    };
    match op {
        CompareOp::Equal => (equal, false),
        CompareOp::NotEqual => (not_equal, false),
        CompareOp::Less => (less, false),
        CompareOp::LessEqual => (less_or_equal, false),
        CompareOp::Greater => (less, true),
        CompareOp::GreaterEqual => (less_or_equal, true),
    }
}

impl BodyLowering<'_, '_> {
    /// Evaluates a scalar.
    pub(super) fn value(&mut self, id: ExprId) -> Value {
        self.evaluate(id).expect("the expression is not void")
    }

    /// Evaluates any expression for its effects.
    pub(super) fn discard(&mut self, id: ExprId) {
        let is_place = matches!(
            self.node(id).kind,
            ExprKind::Local(_)
                | ExprKind::Global(_)
                | ExprKind::Deref(_)
                | ExprKind::Field(..)
                | ExprKind::BitField(..)
        );
        if is_place || self.repr_of(id) == Repr::Aggregate {
            self.place(id);
        } else {
            self.evaluate(id);
        }
    }

    pub(super) fn discard_all_but_last(&mut self, list: &ExprList) -> Option<ExprId> {
        let (&last, others) = self.program.list(list).split_last()?;
        others.iter().for_each(|&expr| self.discard(expr));
        Some(last)
    }

    /// Runs the statement of a `({ … })`, and then `last` while its variables are still live.
    pub(super) fn after_statement<T>(&mut self, statement: StmtId, last: impl FnOnce(&mut Self) -> T) -> T {
        self.scope(|this| {
            match &this.program.stmts[statement] {
                Stmt::Block(statements) => statements.iter().for_each(|&id| this.statement(id)),
                _ => this.statement(statement),
            }
            last(this)
        })
    }

    /// Evaluates the last part of an expression, which is of this one's type unless that is `void`.
    fn evaluate_tail(&mut self, tail: ExprId, repr: Repr) -> Option<Value> {
        if repr == Repr::Void {
            self.discard(tail);
            return None;
        }
        self.evaluate(tail)
    }

    /// Evaluates a scalar, or something `void`.
    #[inline]
    pub(super) fn evaluate(&mut self, id: ExprId) -> Option<Value> {
        match self.node(id).kind {
            // Half of all operands, and no recursion by itself.
            ExprKind::Load(place) => Some(self.read_place(place)),
            _ => self.nested(|this| this.evaluate_node(id)),
        }
    }

    fn evaluate_node(&mut self, id: ExprId) -> Option<Value> {
        let expr = self.node(id);
        let repr = self.repr(expr.ty);
        let ty = abi::value_type(repr);
        Some(match expr.kind {
            ExprKind::Int(bits @ 1..) if ty == Type::PTR => self.numbered_pointer(bits),
            ExprKind::Int(bits) => self.func.constant(ty, bits),
            ExprKind::Float(value) => self.build().float(ty, value),
            ExprKind::Function(function) => self.function_address(function, expr.span),
            ExprKind::Load(place) => self.read_place(place),
            ExprKind::AddressOf(place) => self.address(place).pointer,
            ExprKind::Convert(operand) => {
                let value = self.evaluate_tail(operand, repr)?;
                self.span = expr.span;
                self.convert(value, self.repr_of(operand), repr)
            }
            ExprKind::Unary(..) | ExprKind::Binary(..) | ExprKind::Compare(..) => self.arithmetic(id),
            ExprKind::Offset { pointer, index, stride } => {
                let [pointer, index, stride] = self.operands(id, [pointer, index, stride]);
                self.offset(pointer, index, stride)
            }
            ExprKind::Distance(a, b) => {
                let addresses =
                    self.operands(id, [a, b]).map(|pointer| self.build().op(Opcode::PtrToInt, &[pointer]));
                self.build().op(Opcode::Sub, &addresses)
            }
            ExprKind::And(first, second) => self.logical(id, Opcode::And, first, second),
            ExprKind::Or(first, second) => self.logical(id, Opcode::Or, first, second),
            ExprKind::Conditional(condition, then, otherwise) => {
                return self.conditional(id, condition, then, otherwise);
            }
            ExprKind::Sequence(list) => {
                return self.discard_all_but_last(&list).and_then(|last| self.evaluate_tail(last, repr));
            }
            ExprKind::Statement(statement, last) => {
                return self.after_statement(statement, |this| this.evaluate_tail(last, repr));
            }
            ExprKind::Assign { place, value } => {
                let (target, value) = (self.place(place), self.value(value));
                self.span = self.node(place).span;
                self.assign(target, value, self.node(place).ty)
            }
            ExprKind::Update { place, value, gives_old } => self.update(place, value, gives_old),
            ExprKind::Current => self.current.expect("it is inside an update"),
            ExprKind::Zero(place) => {
                self.zero(place);
                return None;
            }
            ExprKind::Call(callee, args) => return self.call(id, callee, &args, None),
            kind @ (ExprKind::Local(_)
            | ExprKind::Global(_)
            | ExprKind::Deref(_)
            | ExprKind::Field(..)
            | ExprKind::BitField(..)
            | ExprKind::Error) => {
                unreachable!("{kind:?} is no value")
            }
        })
    }

    fn numbered_pointer(&mut self, number: u64) -> Value {
        let address = self.func.constant(Type::I64, number);
        self.build().op(Opcode::IntToPtr, &[address])
    }

    fn function_address(&mut self, function: FunctionId, span: Span) -> Value {
        let id = self.cx.function(function, span);
        if !self.cx.is_device {
            return self.func.intern(Type::PTR, ValueDef::Function(id));
        }
        let number = self.cx.dispatch.address(id);
        self.numbered_pointer(number)
    }

    /// Evaluates the operands of an expression, ready for its own instruction.
    fn operands<const N: usize>(&mut self, id: ExprId, operands: [ExprId; N]) -> [Value; N] {
        let values = operands.map(|operand| self.value(operand));
        self.span = self.node(id).span;
        values
    }

    fn arithmetic(&mut self, id: ExprId) -> Value {
        let repr = self.repr_of(id);
        match self.node(id).kind {
            ExprKind::Unary(op, operand) => {
                let [value] = self.operands(id, [operand]);
                match (op, repr) {
                    (UnaryOp::Not, _) => self.build().op(Opcode::Not, &[value]),
                    (UnaryOp::Negate, Repr::Float(_)) => {
                        self.build_with(self.float_flags(Opcode::FNeg)).op(Opcode::FNeg, &[value])
                    }
                    (UnaryOp::Negate, _) => {
                        let zero = self.func.constant(self.func.ty(value), 0);
                        self.build().op(Opcode::Sub, &[zero, value])
                    }
                }
            }
            ExprKind::Binary(op, a, b) => {
                let (op, values) = (binary_opcode(op, repr), self.operands(id, [a, b]));
                self.build_with(self.float_flags(op)).op(op, &values)
            }
            ExprKind::Compare(op, a, b) => {
                let ((op, is_swapped), [a, b]) =
                    (compare_opcode(op, self.repr_of(a)), self.operands(id, [a, b]));
                self.build().op(op, &if is_swapped { [b, a] } else { [a, b] })
            }
            kind => unreachable!("{kind:?} is no arithmetic"),
        }
    }

    fn offset(&mut self, pointer: Value, index: Value, stride: Value) -> Value {
        let bytes = match (self.func.as_signed(index), self.func.as_signed(stride)) {
            (Some(index), Some(stride)) => return self.build().offset(pointer, index.wrapping_mul(stride)),
            (_, Some(1)) => index,
            _ => self.build().op(Opcode::Mul, &[index, stride]),
        };
        self.build().op(Opcode::PtrAdd, &[pointer, bytes])
    }

    fn update(&mut self, place: ExprId, value: ExprId, gives_old: bool) -> Value {
        let (target, expr) = (self.place(place), self.node(place));
        self.span = expr.span;
        let old = self.load(target, expr.ty);
        let outer = self.current.replace(old);
        let new = self.value(value);
        (self.current, self.span) = (outer, expr.span);
        let held = self.assign(target, new, expr.ty);
        if gives_old { old } else { held }
    }

    /// A scalar as another scalar type, by C's rules (C11 6.3).
    pub(super) fn convert(&mut self, value: Value, from: Repr, to: Repr) -> Value {
        let (ty, signed) = (abi::value_type(to), is_signed(from));
        let mut builder = self.build();
        match (from, to) {
            _ if from == to => value,
            (_, Repr::Bool) => {
                let zero = builder.func.constant(abi::value_type(from), 0);
                builder.op(compare_opcode(CompareOp::NotEqual, from).0, &[value, zero])
            }
            (Repr::Float(_), Repr::Float(_)) => builder.convert(Opcode::FConvert, ty, value),
            // Narrow results go by way of `int`, as on x86, so that `(unsigned char)-1.0` wraps.
            (Repr::Float(_), _) if ty.bits() < 32 => {
                let wide = builder.convert(Opcode::FToS, Type::I32, value);
                builder.resize(wide, ty, true)
            }
            (Repr::Float(_), _) => {
                builder.convert(if is_signed(to) { Opcode::FToS } else { Opcode::FToU }, ty, value)
            }
            (_, Repr::Float(_)) => {
                let wide = builder.resize(value, abi::value_type(from).max(Type::I32), signed);
                let fits_signed = signed || abi::value_type(from).bits() < 32;
                builder.convert(if fits_signed { Opcode::SToF } else { Opcode::UToF }, ty, wide)
            }
            (Repr::Pointer, _) => {
                let address = builder.op(Opcode::PtrToInt, &[value]);
                builder.resize(address, ty, false)
            }
            (_, Repr::Pointer) => {
                let address = builder.resize(value, Type::I64, signed);
                builder.op(Opcode::IntToPtr, &[address])
            }
            _ => builder.resize(value, ty, signed),
        }
    }

    /// Whether an expression is small and can be evaluated when C says that it is not, so that it needs no branch.
    pub(super) fn is_harmless(&self, id: ExprId) -> bool {
        const MOST_NODES: usize = 16;
        let mut pending: smallvec::SmallVec<[ExprId; 8]> = smallvec::smallvec![id];
        for _ in 0..MOST_NODES {
            let Some(next) = pending.pop() else { return true };
            match self.node(next).kind {
                ExprKind::Int(_) | ExprKind::Float(_) => {}
                ExprKind::Load(place) => match self.node(place).kind {
                    ExprKind::Local(local)
                        if matches!(self.cx.homes[local], Home::Fixed(_) | Home::Variable(..)) => {}
                    ExprKind::Field(base, _) if self.launch_variable(base).is_some() => {}
                    _ => return false,
                },
                ExprKind::Convert(operand) | ExprKind::Unary(_, operand)
                    if self.repr_of(next) != Repr::Void =>
                {
                    pending.push(operand)
                }
                // Float arithmetic is left out: in half precision its overflow is an error.
                ExprKind::Binary(op, a, b)
                    if !matches!(
                        (op, self.repr_of(a)),
                        (BinaryOp::Divide | BinaryOp::Remainder, _) | (_, Repr::Float(_))
                    ) =>
                {
                    pending.extend([a, b]);
                }
                ExprKind::Compare(_, a, b) | ExprKind::And(a, b) | ExprKind::Or(a, b) => {
                    pending.extend([a, b])
                }
                _ => return false,
            }
        }
        false
    }

    /// `&&` or `||`, for which `op` is `and` or `or`.
    fn logical(&mut self, id: ExprId, op: Opcode, first: ExprId, second: ExprId) -> Value {
        if self.is_harmless(second) {
            let values = self.operands(id, [first, second]);
            return self.build().op(op, &values);
        }
        let ([first], result) = (self.operands(id, [first]), self.variables.declare(Type::BOOL, None));
        self.diamond(first, |this, holds| {
            let value =
                if holds == (op == Opcode::And) { this.value(second) } else { this.build().bool(holds) };
            this.write(result, value);
        });
        self.read(result)
    }

    fn conditional(
        &mut self,
        id: ExprId,
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
    ) -> Option<Value> {
        let repr = self.repr_of(id);
        if repr != Repr::Void && self.is_harmless(then) && self.is_harmless(otherwise) {
            let [condition, then, otherwise] = self.operands(id, [condition, then, otherwise]);
            return Some(self.build().select(condition, then, otherwise));
        }
        let ([condition], result) =
            (self.operands(id, [condition]), self.variables.declare(abi::value_type(repr), None));
        self.diamond(condition, |this, holds| {
            if let Some(value) = this.evaluate_tail(if holds { then } else { otherwise }, repr) {
                this.write(result, value);
            }
        });
        (repr != Repr::Void).then(|| self.read(result))
    }
}
