//! Calls, by the conventions of [`crate::abi`].

use kc_ir::{ByValue, EntityRef, FuncId, Opcode, Type, Value, ValueDef};
use kc_sema::{ExprId, ExprKind, ExprList, Repr};
use smallvec::SmallVec;

use super::BodyLowering;
use super::place::Address;
use crate::abi;

/// Values as they are passed, each with whether it is a signed integer.
type Arguments = SmallVec<[(Value, bool); 8]>;

impl BodyLowering<'_, '_> {
    /// Lowers the call `id`, and gives its value if that is a scalar. An aggregate goes to `result`.
    pub(super) fn call(
        &mut self,
        id: ExprId,
        callee: ExprId,
        args: &ExprList,
        result: Option<Address>,
    ) -> Option<Value> {
        let (expr, args) = (self.node(id), self.program.list(args));
        let direct =
            if let ExprKind::Function(function) = self.node(callee).kind { Some(function) } else { None };
        if let Some(intrinsic) = direct.and_then(|function| self.cx.intrinsic(function)) {
            return self.intrinsic(id, intrinsic, args);
        }
        let returns = match self.repr(expr.ty) {
            Repr::Aggregate => Type::VOID,
            repr => abi::stored_type(repr),
        };
        let pointer = direct.is_none().then(|| self.value(callee));
        let declared = self
            .program
            .types
            .signature(self.node(callee).ty)
            .map_or(0, |signature| signature.parameters.len());
        let mut arguments: Arguments = result.map(|address| (address.pointer, false)).into_iter().collect();
        for (position, &arg) in args.iter().enumerate() {
            arguments.push((self.argument(arg, position >= declared), abi::is_signed(self.repr_of(arg))));
        }
        self.span = expr.span;
        let structs = abi::structs(&self.program.types, expr.ty, args.iter().map(|&arg| self.node(arg).ty));
        let direct = direct.map(|function| self.cx.function(function, self.node(callee).span));
        // A function cannot describe the structs that it takes through `...`, so their call does.
        let describes = |func: &kc_ir::Function| !func.variadic || func.structs == structs;
        let stored = match direct {
            Some(function) if self.cx.is_device || describes(&self.cx.module.functions[function]) => {
                self.direct_call(function, arguments, returns)
            }
            _ => {
                let pointer =
                    pointer.or_else(|| direct.map(|id| self.func.intern(Type::PTR, ValueDef::Function(id))));
                let operands: SmallVec<[Value; 8]> =
                    pointer.into_iter().chain(arguments.iter().map(|&(value, _)| value)).collect();
                self.indirect_call(&operands, returns, structs)
            }
        };
        stored.map(|stored| self.unpack(stored, expr.ty))
    }

    fn argument(&mut self, arg: ExprId, is_extra: bool) -> Value {
        if self.repr_of(arg) != Repr::Aggregate {
            let value = self.value(arg);
            return self.pack(value);
        }
        // The callee copies a parameter at once, from an address with the type's alignment.
        let ty = self.node(arg).ty;
        let copy = if is_extra || matches!(self.node(arg).kind, ExprKind::Conditional(..)) {
            let copy = self.temporary(ty);
            self.evaluate_into(copy, arg);
            copy
        } else {
            let original = self.address(arg);
            if original.align >= self.program.types.align(ty) {
                return original.pointer;
            }
            let copy = self.temporary(ty);
            self.copy(copy, original, ty);
            copy
        };
        copy.pointer
    }

    /// Calls through the pointer that is the first operand.
    fn indirect_call(&mut self, operands: &[Value], returns: Type, structs: Vec<ByValue>) -> Option<Value> {
        let (op, imm) = if self.cx.is_device {
            let params = operands.iter().map(|&value| self.func.ty(value)).collect();
            let results = Some(returns).into_iter().filter(|&ty| ty != Type::VOID).collect();
            (
                Opcode::Call,
                self.cx.dispatch.dispatcher(&mut self.cx.module, params, results, self.span).index() as u32,
            )
        } else {
            (Opcode::CallIndirect, self.cx.module.add_call_structs(structs))
        };
        let call = self.build().inst(op, returns, imm, operands);
        self.func.result(call)
    }

    /// Calls a function with the types that it really has, which a call without a prototype may not know.
    fn direct_call(&mut self, id: FuncId, arguments: Arguments, returns: Type) -> Option<Value> {
        let callee = &self.cx.module.functions[id];
        let (params, is_variadic): (SmallVec<[Type; 8]>, _) = (callee.params[..].into(), callee.variadic);
        let really_returns = callee.returns.first().copied().unwrap_or(Type::VOID);
        if is_variadic && callee.linkage != kc_ir::Linkage::Import {
            self.require_host("pass variable arguments");
        }
        let mut arguments = arguments.into_iter();
        let mut operands: SmallVec<[Value; 8]> =
            params.into_iter().map(|ty| self.coerce(arguments.next(), ty)).collect();
        if is_variadic {
            operands.extend(arguments.map(|(value, _)| value));
        }
        let call = self.build().inst(Opcode::Call, really_returns, id.index() as u32, &operands);
        let result = self.func.result(call).map(|value| (value, true));
        (returns != Type::VOID).then(|| self.coerce(result, returns))
    }

    /// A value, with whether it is signed, as another type. One that is missing or of another kind is zero.
    pub(super) fn coerce(&mut self, value: Option<(Value, bool)>, ty: Type) -> Value {
        let mut builder = self.build();
        let Some((value, is_signed)) = value else { return builder.func.constant(ty, 0) };
        match builder.func.ty(value) {
            from if from == ty => value,
            from if (from.is_int() || from == Type::BOOL) && ty.is_int() => {
                builder.resize(value, ty, is_signed)
            }
            from if from.is_int() && ty == Type::BOOL => builder.op_imm(Opcode::Ne, value, 0),
            from if from.is_float() && ty.is_float() => builder.convert(Opcode::FConvert, ty, value),
            Type::I64 if ty == Type::PTR => builder.op(Opcode::IntToPtr, &[value]),
            Type::PTR if ty == Type::I64 => builder.op(Opcode::PtrToInt, &[value]),
            _ => builder.func.constant(ty, 0),
        }
    }
}
