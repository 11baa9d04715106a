//! One function's body: its blocks, its parameters and where its locals live.
//!
//! There is always a current block. After a jump it is one that nothing leads to, so that dead code needs no
//! care: such blocks are dropped at the end.

mod builtin;
mod call;
mod expr;
mod place;
mod print;
mod stack;
mod stmt;

use kc_diagnostics::{Diagnostic, Span};
use kc_ir::{Block, Builder, Edge, Flags, FuncId, Function, Name, Opcode, SlotData, Type, Value, ValueDef};
use kc_sema::{Expr, ExprId, FunctionId, LocalId, Program, Repr, TypeId};
use kc_syntax::Language;
use kc_syntax::limits::with_stack;
use smallvec::SmallVec;

use self::place::Address;
use self::stack::Stack;
use self::stmt::Target;
use crate::module::Context;
use crate::ssa::{Variable, Variables};
use crate::{FloatMode, abi, codes};

/// Where a local is kept.
#[derive(Clone, Copy, Default)]
pub(crate) enum Home {
    /// It has not been met.
    #[default]
    None,
    /// It is given one value where it is declared and never another, so it needs no joins.
    Fixed(Value),
    /// In SSA values. The block is that of its declaration.
    Variable(Variable, Block),
    /// In the slot with this address.
    Slot(Value),
    /// A variable-length array, whose address the variable holds.
    Dynamic(Variable),
}

struct BodyLowering<'a, 'c> {
    cx: &'a mut Context<'c>,
    program: &'c Program,
    source: &'c kc_sema::Function,
    func: Function,
    block: Block,
    /// That of the instructions to come.
    span: Span,
    variables: Variables,
    /// The named locals that have been met.
    locals: Vec<LocalId>,
    labels: Vec<Block>,
    /// Where `break` and `continue` go; the innermost is last.
    breaks: Vec<Target>,
    continues: Vec<Target>,
    stack: Stack,
    /// Where an aggregate result goes.
    result: Option<Address>,
    /// What the innermost `+=` or `++` has read.
    current: Option<Value>,
    depth: u32,
}

/// Gives a declared function its body.
pub(crate) fn lower(cx: &mut Context, source: FunctionId, id: FuncId) -> Function {
    let (program, result) = (cx.program, cx.signature(source).result);
    let source = &program.functions[source];
    let body = source.body.as_ref().expect("only definitions are queued");
    let mut func = cx.module.functions[id].declaration();
    // Reading a variable takes two expressions and no instruction.
    func.reserve(body.size / 2 + 8);
    let block = Builder::define(&mut func).block;
    let mut lowering = BodyLowering {
        cx,
        program,
        source,
        func,
        block,
        span: source.span,
        variables: Variables::for_size(body.size),
        locals: Vec::with_capacity(body.size / 8),
        labels: Vec::new(),
        breaks: Vec::new(),
        continues: Vec::new(),
        stack: Stack::default(),
        result: None,
        current: None,
        depth: 0,
    };
    lowering.variables.add_block();
    lowering.seal(block);
    lowering.labels = (0..body.label_count).map(|_| lowering.new_block()).collect();
    lowering.receive_parameters(body, result);
    for &length in &body.prologue {
        lowering.discard(length);
    }
    lowering.statement(body.block);
    lowering.finish()
}

impl<'c> BodyLowering<'_, 'c> {
    fn receive_parameters(&mut self, body: &kc_sema::Body, result: TypeId) {
        let program = self.program;
        let mut values = SmallVec::<[Value; 8]>::from_slice(self.func.param_values()).into_iter();
        let mut next = || values.next().expect("the declaration has a value for each parameter");
        if self.repr(result) == Repr::Aggregate {
            self.result = Some(Address::new(next(), program.types.align(result)));
        }
        for parameter in &body.parameters {
            let local = &program.locals[parameter.local];
            self.span = local.span;
            let home = self.declare(parameter.local);
            let place = self.local_place(parameter.local);
            if self.repr(local.ty) != Repr::Aggregate {
                let stored = next();
                // A variable passes its name on to each value that it is given.
                if !matches!(home, Home::Variable(..)) || self.repr(local.ty) == Repr::Bool {
                    self.name_value(stored, parameter.local);
                }
                // A C function's caller may be checked for overlap instead.
                if parameter.is_restrict && self.source.is_kernel {
                    let position = self.func.param_values().iter().position(|&value| value == stored);
                    self.func.restricted.extend(position.map(|position| position as u32));
                }
                let value = self.unpack(stored, local.ty);
                self.store(place, value);
            } else if self.source.is_kernel {
                for leaf in abi::leaves(&program.types, &self.cx.unit.names, local.ty) {
                    let (address, value) = (self.field(place.address(), leaf.offset), next());
                    self.func.set_name(
                        value,
                        format!("{}{}", local.name.map_or("", |name| self.cx.text(name)), leaf.path).into(),
                    );
                    self.store(address.into(), value);
                }
            } else {
                let from = Address::new(next(), program.types.align(local.ty));
                self.copy(place.address(), from, local.ty);
            }
        }
    }

    fn finish(mut self) -> Function {
        // C leaves the result unspecified when control reaches the end; zero is the same on every device.
        self.span = self.source.span;
        let zero = self.func.returns.first().copied().map(|ty| self.func.constant(ty, 0));
        self.build().ret(zero.as_slice());
        for label in std::mem::take(&mut self.labels) {
            self.seal(label);
        }
        self.finish_stack();
        self.variables.finish(&mut self.func);
        self.func
    }

    fn node(&self, id: ExprId) -> &'c Expr {
        &self.program.exprs[id]
    }

    fn repr(&self, ty: TypeId) -> Repr {
        self.program.types.repr(ty)
    }

    #[inline]
    fn repr_of(&self, id: ExprId) -> Repr {
        self.repr(self.node(id).ty)
    }

    /// Appends to the current block. The library's code has no position: the inliner gives it that of its call.
    fn build(&mut self) -> Builder<'_> {
        let span = if self.source.is_built_in { Span::NONE } else { self.span };
        Builder { func: &mut self.func, block: self.block, span, flags: Flags::empty() }
    }

    /// Appends an instruction that has flags.
    fn build_with(&mut self, flags: Flags) -> Builder<'_> {
        Builder { flags, ..self.build() }
    }

    /// The liberties that the float mode gives an operation.
    fn float_flags(&self, op: Opcode) -> Flags {
        let is_sum_or_product = matches!(op, Opcode::FAdd | Opcode::FSub | Opcode::FMul);
        match self.cx.fp {
            _ if !matches!(op.rule(), kc_ir::Rule::Float(_)) => Flags::empty(),
            FloatMode::Fast => Flags::CONTRACT | Flags::REORDER | Flags::FAST,
            FloatMode::Default if is_sum_or_product => Flags::CONTRACT | Flags::REORDER,
            FloatMode::Default if op == Opcode::Fma => Flags::REORDER,
            FloatMode::Default | FloatMode::Strict => Flags::empty(),
        }
    }

    /// Runs a step that may recurse as deeply as the source is long.
    fn nested<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let result = with_stack(self.depth, || step(self));
        self.depth -= 1;
        result
    }

    /// Reports, in a kernel, something that only the host can do.
    fn require_host(&mut self, what: &str) {
        if self.cx.is_device {
            self.cx.diagnostics.push(Diagnostic::error(
                codes::HOST_ONLY,
                self.span,
                format!("a kernel cannot {what}"),
            ));
        }
    }

    /// A block that joins the layout when it is entered.
    fn new_block(&mut self) -> Block {
        self.variables.add_block();
        self.func.blocks.push(Default::default())
    }

    fn enter(&mut self, block: Block) {
        self.func.layout.push(block);
        self.block = block;
    }

    fn seal(&mut self, block: Block) {
        self.variables.seal(&mut self.func, block);
    }

    /// Enters a block whose edges have all been made.
    fn enter_sealed(&mut self, block: Block) {
        self.seal(block);
        self.enter(block);
    }

    /// Goes on in a block that nothing leads to.
    fn enter_dead_code(&mut self) {
        let block = self.new_block();
        self.enter_sealed(block);
    }

    fn terminate(&mut self, op: Opcode, args: &[Value], targets: impl IntoIterator<Item = Block>) {
        self.build().terminate(op, args, targets.into_iter().map(Edge::from));
        self.variables.add_edges(&self.func, self.block);
    }

    fn jump(&mut self, target: Block) {
        self.terminate(Opcode::Jump, &[], [target]);
    }

    fn branch(&mut self, condition: Value, then: Block, otherwise: Block) {
        match self.func.as_const(condition) {
            Some(0) => self.jump(otherwise),
            Some(_) => self.jump(then),
            None => self.terminate(Opcode::Branch, &[condition], [then, otherwise]),
        }
    }

    /// Runs one of two arms, and goes on where they meet.
    fn diamond(&mut self, condition: Value, mut arm: impl FnMut(&mut Self, bool)) {
        let (then, otherwise, merge) = (self.new_block(), self.new_block(), self.new_block());
        if self.func.as_const(condition).is_none() {
            self.func.blocks[self.block].merge = Some(merge);
        }
        self.branch(condition, then, otherwise);
        for (block, holds) in [(then, true), (otherwise, false)] {
            self.enter_sealed(block);
            arm(self, holds);
            self.jump(merge);
        }
        self.enter_sealed(merge);
    }

    fn read(&mut self, variable: Variable) -> Value {
        self.variables.read(&mut self.func, self.block, variable)
    }

    fn write(&mut self, variable: Variable, value: Value) {
        self.variables.write(&mut self.func, self.block, variable, value);
    }

    fn name_of(&self, local: LocalId) -> Option<Name> {
        self.program.locals[local]
            .name
            .filter(|_| !self.source.is_built_in)
            .map(|name| self.cx.text(name).into())
    }

    fn name_value(&mut self, value: Value, local: LocalId) {
        if self.func.lacks_name(value)
            && let Some(name) = self.name_of(local)
        {
            self.func.set_name(value, name);
        }
    }

    /// New memory whose life starts here.
    fn add_slot(&mut self, size: u64, align: u32, name: Option<Name>) -> Value {
        let slot = self.func.add_slot(SlotData { size, align, name });
        self.build().effect(Opcode::Fresh, 0, &[slot]);
        slot
    }

    fn temporary(&mut self, ty: TypeId) -> Address {
        let types = &self.program.types;
        Address::new(self.add_slot(types.size(ty).unwrap_or(0), types.align(ty), None), types.align(ty))
    }

    /// Starts a local's life.
    fn declare(&mut self, id: LocalId) -> Home {
        let local = &self.program.locals[id];
        let repr = self.repr(local.ty);
        // Only memory keeps a `volatile` across `longjmp`.
        let is_volatile = local.ty.is_volatile() && self.cx.unit.language == Language::C;
        let home = match self.program.types.size(local.ty) {
            None if repr == Repr::Aggregate => Home::Dynamic(self.allocate_array(id)),
            size if repr == Repr::Aggregate || local.is_addressed || is_volatile => {
                Home::Slot(self.add_slot(size.unwrap_or(0), local.align, self.name_of(id)))
            }
            _ => {
                let ty = abi::value_type(repr);
                let variable = self.variables.declare(ty, self.name_of(id));
                // Without this it would seem to carry a value from one iteration of a loop to the next.
                let nothing = self.func.intern(ty, ValueDef::Undef);
                self.write(variable, nothing);
                Home::Variable(variable, self.block)
            }
        };
        if local.name.is_some() {
            self.locals.push(id);
        }
        self.cx.homes[id] = home;
        home
    }

    /// A value as it is stored, passed or returned.
    fn pack(&mut self, value: Value) -> Value {
        match (self.func.ty(value), self.func.as_const(value)) {
            (Type::BOOL, Some(bit)) => self.func.constant(Type::I8, bit),
            (Type::BOOL, None) => self.build().convert(Opcode::ZExt, Type::I8, value),
            _ => value,
        }
    }

    fn unpack(&mut self, stored: Value, ty: TypeId) -> Value {
        if self.repr(ty) == Repr::Bool { self.build().op_imm(Opcode::Ne, stored, 0) } else { stored }
    }
}
