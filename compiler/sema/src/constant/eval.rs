//! Runs the checked tree at compile time: static initialisers and `constexpr` functions.

use kc_diagnostics::Span;
use rustc_hash::FxHashMap;

use super::fold::{self, Number};
use super::memory::{Base, Bytes, Value};
use crate::checker::{Checker, with_stack};
use crate::types::extend;
use crate::{
    Address, BinaryOp, BitRange, Expr, ExprId, ExprKind, ExprList, FunctionId, GlobalId, LabelId, LocalId,
    Loop, Repr, Stmt, StmtId, Switch, limits,
};

/// Why evaluation stopped.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stop {
    /// The code at the span does what is described.
    NotConstant(Span, &'static str),
    /// It ran past a limit.
    Limit,
    /// It met a mistake that has been reported.
    Error,
}

type Outcome<T> = Result<T, Stop>;

/// How a statement ends.
enum Flow {
    Next,
    Break,
    Continue,
    Return(Value),
}

pub(crate) struct Evaluator<'a, 'u> {
    checker: &'a mut Checker<'u>,
    /// Each with its size. The first is the value of `target`.
    objects: Vec<(Bytes, u64)>,
    /// The global being initialised. Its initialiser may call any function that has a body.
    target: Option<GlobalId>,
    /// The objects of the innermost call's locals.
    locals: FxHashMap<LocalId, usize>,
    depth: u32,
    /// What the innermost `Update` read.
    current: Value,
}

impl<'a, 'u> Evaluator<'a, 'u> {
    pub fn new(checker: &'a mut Checker<'u>, target: Option<GlobalId>) -> Self {
        let objects = target.map(|_| (Bytes::default(), limits::TYPE_BYTES)).into_iter().collect();
        Evaluator { checker, objects, target, locals: FxHashMap::default(), depth: 0, current: Value::ZERO }
    }

    /// What has been written to the global being initialised.
    pub fn into_target(mut self) -> Bytes {
        self.objects.swap_remove(0).0
    }

    /// The value of an expression, or the address of a place.
    pub fn evaluate(&mut self, id: ExprId) -> Outcome<Value> {
        with_stack(|| self.evaluate_here(id))
    }

    fn evaluate_here(&mut self, id: ExprId) -> Outcome<Value> {
        let Expr { kind, ty, span } = self.checker.program.exprs[id];
        let repr = self.checker.types().repr(ty);
        Ok(match kind {
            ExprKind::Error => return Err(Stop::Error),
            ExprKind::Int(value) => Value::int(value),
            ExprKind::Float(value) => Value::Number(Number::Float(value)),
            ExprKind::Function(function) => Value::Pointer(Base::Static(Address::Function(function)), 0),
            ExprKind::Global(global) => Value::Pointer(Base::Static(Address::Global(global)), 0),
            ExprKind::Local(local) => Value::Pointer(self.local(local), 0),
            ExprKind::Deref(inner) | ExprKind::AddressOf(inner) | ExprKind::BitField(inner, _) => {
                self.evaluate(inner)?
            }
            ExprKind::Field(base, offset) => self.evaluate(base)?.advance(offset),
            ExprKind::Load(place) => self.evaluate(place).and_then(|address| self.load(place, address))?,
            ExprKind::Convert(operand) => self.convert(operand, repr, span)?,
            ExprKind::Unary(op, operand) => Value::Number(fold::unary(op, self.number(operand)?, repr)),
            ExprKind::Binary(op, left, right) => self.binary(op, left, right, repr, span)?,
            ExprKind::Compare(op, left, right) => {
                let is_signed = self.checker.types().is_signed(self.checker.type_of(left));
                let (a, b) = self.comparable(left, right, span)?;
                Value::int(fold::compare(op, a, b, is_signed).into())
            }
            ExprKind::Offset { pointer, index, stride } => {
                self.evaluate(pointer)?.advance(self.integer(index)?.wrapping_mul(self.integer(stride)?))
            }
            ExprKind::Distance(left, right) => match (self.evaluate(left)?, self.evaluate(right)?) {
                (Value::Pointer(a, x), Value::Pointer(b, y)) if a == b && a != Base::Unknown => {
                    Value::int(x.wrapping_sub(y) as u64)
                }
                (Value::Number(Number::Int(x)), Value::Number(Number::Int(y))) => {
                    Value::int(x.wrapping_sub(y))
                }
                _ => return Err(Stop::NotConstant(span, "depends on where objects are")),
            },
            ExprKind::And(left, right) => Value::int((self.test(left)? && self.test(right)?).into()),
            ExprKind::Or(left, right) => Value::int((self.test(left)? || self.test(right)?).into()),
            ExprKind::Conditional(condition, then, otherwise) => {
                let chosen = if self.test(condition)? { then } else { otherwise };
                self.evaluate(chosen)?
            }
            ExprKind::Sequence(list) => self.evaluate_all(list)?.pop().unwrap_or(Value::ZERO),
            ExprKind::Statement(stmt, value) => match self.run(stmt)? {
                Flow::Next => self.evaluate(value)?,
                _ => return Err(Stop::NotConstant(span, "jumps out of an expression")),
            },
            ExprKind::Assign { place, value } => {
                let (address, value) = (self.evaluate(place)?, self.evaluate(value)?);
                self.store(place, address, value)?
            }
            ExprKind::Update { place, value, gives_old } => {
                let address = self.evaluate(place)?;
                let old = self.load(place, address)?;
                let outer = std::mem::replace(&mut self.current, old);
                let new = self.evaluate(value).and_then(|new| self.store(place, address, new))?;
                self.current = outer;
                if gives_old { old } else { new }
            }
            ExprKind::Current => self.current,
            ExprKind::Zero(place) => {
                let address = self.evaluate(place)?;
                self.write(address, self.size(place), &Bytes::default(), span).map(|()| Value::ZERO)?
            }
            ExprKind::Call(callee, arguments) => match self.evaluate(callee)? {
                Value::Pointer(Base::Static(Address::Function(function)), 0) => {
                    self.call(function, arguments, repr, span)?
                }
                _ => return Err(Stop::NotConstant(span, "calls through a pointer")),
            },
        })
    }

    fn evaluate_all(&mut self, list: ExprList) -> Outcome<Vec<Value>> {
        self.checker.program.list(&list).to_vec().into_iter().map(|expr| self.evaluate(expr)).collect()
    }

    fn test(&mut self, condition: ExprId) -> Outcome<bool> {
        self.evaluate(condition).map(Value::is_true)
    }

    pub fn number(&mut self, expr: ExprId) -> Outcome<Number> {
        match self.evaluate(expr)? {
            Value::Number(number) => Ok(number),
            Value::Pointer(..) => Err(Stop::NotConstant(self.checker.span_of(expr), "is an address")),
        }
    }

    pub fn integer(&mut self, expr: ExprId) -> Outcome<u64> {
        match self.number(expr)? {
            Number::Int(value) => Ok(value),
            Number::Float(_) => Err(Stop::Error),
        }
    }

    fn convert(&mut self, operand: ExprId, to: Repr, span: Span) -> Outcome<Value> {
        let from = self.checker.types().repr(self.checker.type_of(operand));
        match (self.evaluate(operand)?, to) {
            (_, Repr::Void) => Ok(Value::ZERO),
            (Value::Number(number), _) => {
                fold::convert(number, from, to).map(Value::Number).ok_or(Stop::Error)
            }
            (Value::Pointer(..), Repr::Bool) => Ok(Value::int(1)),
            (pointer, Repr::Pointer) => Ok(pointer),
            (pointer, Repr::Int(kind)) if kind.bits() == 64 => Ok(pointer),
            _ => Err(Stop::NotConstant(span, "is a part of an address")),
        }
    }

    fn binary(
        &mut self,
        op: BinaryOp,
        left: ExprId,
        right: ExprId,
        repr: Repr,
        span: Span,
    ) -> Outcome<Value> {
        match (op, self.evaluate(left)?, self.evaluate(right)?) {
            (_, Value::Number(a), Value::Number(b)) => fold::binary(op, a, b, repr)
                .map(Value::Number)
                .ok_or(Stop::NotConstant(span, "divides by zero")),
            (BinaryOp::Add, pointer, Value::Number(Number::Int(bytes)))
            | (BinaryOp::Add, Value::Number(Number::Int(bytes)), pointer) => Ok(pointer.advance(bytes)),
            (BinaryOp::Subtract, pointer, Value::Number(Number::Int(bytes))) => {
                Ok(pointer.advance(bytes.wrapping_neg()))
            }
            _ => Err(Stop::NotConstant(span, "depends on where objects are")),
        }
    }

    /// Two numbers that compare as the operands do.
    fn comparable(&mut self, left: ExprId, right: ExprId, span: Span) -> Outcome<(Number, Number)> {
        let ints = |a: i64, b: i64| Ok((Number::Int(a as u64), Number::Int(b as u64)));
        match (self.evaluate(left)?, self.evaluate(right)?) {
            (Value::Number(a), Value::Number(b)) => Ok((a, b)),
            (Value::Pointer(..), Value::ZERO) => ints(1, 0),
            (Value::ZERO, Value::Pointer(..)) => ints(0, 1),
            (Value::Pointer(a, x), Value::Pointer(b, y)) if a == b && a != Base::Unknown => ints(x, y),
            (Value::Pointer(Base::Static(_), 0), Value::Pointer(Base::Static(_), 0)) => ints(0, 1),
            _ => Err(Stop::NotConstant(span, "depends on where objects are")),
        }
    }

    fn size(&self, place: ExprId) -> u64 {
        self.checker.types().size(self.checker.type_of(place)).unwrap_or(0)
    }

    /// Outside any call, only temporaries exist yet.
    fn local(&mut self, id: LocalId) -> Base {
        let local = self.checker.program.locals[id];
        if self.depth == 0 && (local.name.is_some() || local.length.is_some()) {
            return Base::Unknown;
        }
        Base::Object(*self.locals.entry(id).or_insert_with(|| {
            self.objects.push((Bytes::default(), self.checker.types().size(local.ty).unwrap_or(0)));
            self.objects.len() - 1
        }))
    }

    /// The evaluator's own object that a range lies in, and its offset there.
    fn object(&self, address: Value, size: u64, span: Span) -> Outcome<(usize, u64)> {
        let (index, offset) = match address {
            Value::Pointer(Base::Object(index), offset) => (index, offset),
            Value::Pointer(Base::Static(Address::Global(global)), at) if self.target == Some(global) => {
                (0, at)
            }
            _ => return Err(Stop::NotConstant(span, "is known only when the program runs")),
        };
        Ok((index, within(offset, size, self.objects[index].1, span)?))
    }

    fn read(&self, address: Value, size: u64, span: Span) -> Outcome<Bytes> {
        if let Value::Pointer(Base::Static(Address::Global(id)), offset) = address
            && (self.checker.variables.known.contains(&id)
                || self.target.is_some() && self.checker.variables.literals.contains(&id))
        {
            let global = &self.checker.program.globals[id];
            let offset = within(offset, size, self.checker.types().size(global.ty).unwrap_or(0), span)?;
            let first = global.relocations.partition_point(|relocation| relocation.offset < offset);
            let inside = global.relocations[first..].iter().take_while(|r| r.offset < offset + size);
            let pointers = inside.map(|r| (r.offset - offset, (Base::Static(r.target), r.addend))).collect();
            return Ok(Bytes { data: Bytes::clipped(&global.bytes, offset, size), pointers });
        }
        let (index, offset) = self.object(address, size, span)?;
        Ok(self.objects[index].0.read(offset, size))
    }

    fn write(&mut self, address: Value, size: u64, bytes: &Bytes, span: Span) -> Outcome<()> {
        let (index, offset) = self.object(address, size, span)?;
        // Memory and copying count as work, so that the limit on steps bounds them too.
        let before = self.objects[index].0.data.len();
        let fits = self.objects[index].0.write(offset, size, bytes);
        let touched = self.objects[index].0.data.len() - before + before.min(size as usize);
        self.spend(touched as u64 / 64)?;
        fits.then_some(()).ok_or(Stop::Limit)
    }

    fn spend(&mut self, steps: u64) -> Outcome<()> {
        self.checker.steps += steps;
        if steps > 0 && self.checker.steps > limits::STEPS { Err(Stop::Limit) } else { Ok(()) }
    }

    fn load(&mut self, place: ExprId, address: Value) -> Outcome<Value> {
        let Expr { kind, ty, span } = self.checker.program.exprs[place];
        if let ExprKind::BitField(_, range @ BitRange { shift, width }) = kind {
            let bits = self.load_bits(address, range, span)?;
            return Ok(Value::int(extend(bits >> shift, width.into(), self.checker.types().is_signed(ty))));
        }
        let size = self.size(place);
        let value = self.read(address, size, span)?.decode(self.checker.types().repr(ty), size);
        value.ok_or(Stop::NotConstant(span, "is a part of an address"))
    }

    fn load_bits(&self, address: Value, range: BitRange, span: Span) -> Outcome<u64> {
        match self.read(address, range.bytes(), span)?.decode(Repr::Pointer, range.bytes()) {
            Some(Value::Number(Number::Int(bits))) => Ok(bits),
            _ => Err(Stop::NotConstant(span, "is a part of an address")),
        }
    }

    /// Stores a scalar, or copies the aggregate at `value`, and returns the result of the assignment.
    fn store(&mut self, place: ExprId, address: Value, value: Value) -> Outcome<Value> {
        let Expr { kind, ty, span } = self.checker.program.exprs[place];
        if let ExprKind::BitField(_, range @ BitRange { shift, width }) = kind {
            let (old, Value::Number(Number::Int(new))) = (self.load_bits(address, range, span)?, value)
            else {
                return Err(Stop::NotConstant(span, "is a part of an address"));
            };
            let mask = extend(u64::MAX, width.into(), false) << shift;
            let bytes =
                Bytes::encode(Value::int(old & !mask | new << shift & mask), Repr::Pointer, range.bytes());
            self.write(address, range.bytes(), &bytes, span)?;
            return self.load(place, address);
        }
        let (repr, size) = (self.checker.types().repr(ty), self.size(place));
        let (bytes, result) = match repr {
            Repr::Aggregate => (self.read(value, size, span)?, address),
            _ => (Bytes::encode(value, repr, size), value),
        };
        self.write(address, size, &bytes, span).map(|()| result)
    }

    fn call(
        &mut self,
        function: FunctionId,
        arguments: ExprList,
        result: Repr,
        span: Span,
    ) -> Outcome<Value> {
        let may_run = self.target.is_some() || self.checker.functions.info[function].is_constexpr;
        let is_built_in = self.checker.program.functions[function].is_built_in;
        if !may_run && !is_built_in {
            return Err(Stop::NotConstant(span, "calls a function that is not `constexpr`"));
        }
        let values = self.evaluate_all(arguments)?;
        self.checker.check_body(function, span);
        if self.checker.functions.info[function].has_errors {
            return Err(Stop::Error);
        }
        let Some(body) = self.checker.program.functions[function].body.clone() else {
            return self.call_library(function, &values, result, span);
        };
        if self.depth >= limits::DEPTH {
            return Err(Stop::Limit);
        }
        let outer = std::mem::take(&mut self.locals);
        self.depth += 1;
        for (parameter, value) in body.parameters.iter().zip(values) {
            let (ty, address) =
                (self.checker.program.locals[parameter.local].ty, self.local(parameter.local));
            let (repr, size) = (self.checker.types().repr(ty), self.checker.types().size(ty).unwrap_or(0));
            // An empty class has nothing to read, so even a variable of the running program will do.
            let bytes = match repr {
                Repr::Aggregate if self.checker.is_empty_class(ty) => continue,
                Repr::Aggregate => self.read(value, size, span)?,
                _ => Bytes::encode(value, repr, size),
            };
            self.write(Value::Pointer(address, 0), size, &bytes, span)?;
        }
        body.prologue.iter().try_for_each(|&length| self.evaluate(length).map(drop))?;
        let flow = self.run(body.block)?;
        self.depth -= 1;
        self.locals = outer;
        Ok(if let Flow::Return(value) = flow { value } else { Value::ZERO })
    }

    fn call_library(
        &self,
        function: FunctionId,
        values: &[Value],
        result: Repr,
        span: Span,
    ) -> Outcome<Value> {
        let number = |value: &Value| if let Value::Number(number) = *value { Some(number) } else { None };
        let numbers: Option<Vec<Number>> = values.iter().map(number).collect();
        let name = self.checker.text(self.checker.program.functions[function].link_name);
        let result = numbers.and_then(|numbers| fold::library(name, &numbers, result));
        result
            .map(Value::Number)
            .ok_or(Stop::NotConstant(span, "calls a function that runs only with the program"))
    }

    fn run(&mut self, id: StmtId) -> Outcome<Flow> {
        self.spend(1)?;
        with_stack(|| match self.checker.program.stmts[id].clone() {
            Stmt::Expr(expr) => self.evaluate(expr).map(|_| Flow::Next),
            Stmt::Declare(_) | Stmt::Label(_) => Ok(Flow::Next),
            Stmt::Block(stmts) => self.run_all(&stmts),
            Stmt::If { condition, then, otherwise } => {
                let chosen = if self.test(condition)? { Some(then) } else { otherwise };
                chosen.map_or(Ok(Flow::Next), |chosen| self.run(chosen))
            }
            Stmt::Loop(repeat) => self.run_loop(&repeat),
            Stmt::Switch(switch) => self.run_switch(&switch),
            Stmt::Goto(_) => Err(Stop::NotConstant(Span::NONE, "uses `goto`")),
            Stmt::Break => Ok(Flow::Break),
            Stmt::Continue => Ok(Flow::Continue),
            Stmt::Return(value, _) => value.map_or(Ok(Value::ZERO), |v| self.evaluate(v)).map(Flow::Return),
        })
    }

    fn run_all(&mut self, stmts: &[StmtId]) -> Outcome<Flow> {
        for &stmt in stmts {
            match self.run(stmt)? {
                Flow::Next => {}
                flow => return Ok(flow),
            }
        }
        Ok(Flow::Next)
    }

    fn run_loop(&mut self, repeat: &Loop) -> Outcome<Flow> {
        let mut tests = repeat.tests_first;
        while !tests || repeat.condition.map_or(Ok(true), |condition| self.test(condition))? {
            match self.run(repeat.body)? {
                Flow::Break => break,
                flow @ Flow::Return(_) => return Ok(flow),
                Flow::Next | Flow::Continue => {}
            }
            repeat.step.map(|step| self.evaluate(step)).transpose()?;
            tests = true;
        }
        Ok(Flow::Next)
    }

    fn run_switch(&mut self, switch: &Switch) -> Outcome<Flow> {
        let value = self.integer(switch.value)?;
        let case = switch.cases.iter().find(|&&(case, _)| case == value).map(|&(_, label)| label);
        let Some(label) = case.or(switch.default) else { return Ok(Flow::Next) };
        let rest = self.statements_after(label, switch.body);
        let span = self.checker.span_of(switch.value);
        match self.run_all(&rest.ok_or(Stop::NotConstant(span, "jumps into a nested statement"))?)? {
            Flow::Break => Ok(Flow::Next),
            flow => Ok(flow),
        }
    }

    fn statements_after(&self, label: LabelId, block: StmtId) -> Option<Vec<StmtId>> {
        let stmts = &self.checker.program.stmts;
        let Stmt::Block(block) = &stmts[block] else { return None };
        let start =
            block.iter().position(|&stmt| matches!(stmts[stmt], Stmt::Label(other) if other == label))?;
        Some(block[start..].to_vec())
    }
}

/// `offset`, if `size` bytes from there lie inside an object of `limit` bytes.
fn within(offset: i64, size: u64, limit: u64, span: Span) -> Outcome<u64> {
    let inside = u64::try_from(offset).ok().filter(|offset| offset + size <= limit);
    inside.ok_or(Stop::NotConstant(span, "is out of bounds"))
}
