//! Reads a function's body. Values and blocks may be used before they are defined, so operands wait
//! as tokens until the closing brace.

use kc_diagnostics::{Span, closest};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cursor::{Cursor, Parsed};
use super::keywords::{FLAGS, meaning_of, usual_alignment};
use super::lexer::{Kind, Token};
use super::parse_module::{Local, Parser, declare, look_up};
use crate::typing::Shape;
use crate::verify::Place;
use crate::{
    AtomicOp, Block, Edge, Flags, FuncId, Function, Immediate, Inst, Opcode, Scope, Site, SlotData,
    SourceLoop, Symbol, Type, Value, ValueDef, codes,
};

/// A value's label, a symbol or a literal, with the type that was written before it.
#[derive(Clone, Copy)]
struct Operand<'t> {
    token: Token<'t>,
    ty: Option<Type>,
}

/// What follows an opcode.
#[derive(Default)]
struct Parts<'t> {
    /// `None` for an alignment that goes without saying.
    imm: Option<u32>,
    operands: Vec<Operand<'t>>,
    edges: Vec<(Token<'t>, Vec<Operand<'t>>)>,
}

struct Body<'p, 't> {
    parser: &'p mut Parser<'t>,
    id: FuncId,
    func: Function,
    values: FxHashMap<&'t str, (Value, Span)>,
    blocks: FxHashMap<&'t str, (Block, Span)>,
    block: Block,
    /// Whether the entry has a label or an instruction, so that the next label starts another block.
    started: bool,
    merges: Vec<(Block, Token<'t>)>,
    pending: Vec<(Inst, Parts<'t>)>,
}

pub(super) fn parse<'t>(parser: &mut Parser<'t>, id: FuncId, params: Vec<Local<'t>>) {
    let mut func = parser.module.functions[id].declaration();
    let block = func.add_block();
    let (values, blocks, merges, pending) = Default::default();
    let mut body = Body { parser, id, func, values, blocks, block, started: false, merges, pending };
    for (index, local) in params.into_iter().enumerate() {
        let value = body.func.add_param(block, body.func.params[index]);
        body.define(local, value);
    }
    let mut complete = true;
    while body.parser.cursor.next_line_in_braces() {
        let outcome = body.line();
        complete &= outcome.is_ok();
        body.parser.cursor.finish_line(outcome);
    }
    // A definition that was lost would make each of its uses another error.
    if complete {
        body.resolve_all();
    }
    parser.module.functions[id] = body.func;
}

impl<'t> Body<'_, 't> {
    fn define(&mut self, (token, name): Local<'t>, value: Value) {
        declare(&mut self.parser.cursor, &mut self.values, token, (token.text, value));
        if let Some(name) = name {
            self.func.set_name(value, name);
        }
    }

    fn line(&mut self) -> Parsed<()> {
        let cursor = &mut self.parser.cursor;
        let (first, second) = (cursor.peek(), cursor.peek_past(1));
        if first.text == "slot" && second.kind == Kind::Name(b'%') {
            return self.slot();
        }
        // Only a label ends its line with a colon.
        let last = (0..).map(|count| cursor.peek_past(count));
        let last = last.take_while(|token| token.kind != Kind::LineEnd && token.text != "}").last();
        let is_label = first.kind == Kind::Word && last.is_some_and(|token| token.text == ":");
        let outcome = if is_label { self.block_header() } else { self.inst() };
        self.started = true;
        outcome
    }

    fn slot(&mut self) -> Parsed<()> {
        let cursor = &mut self.parser.cursor;
        cursor.advance();
        let (token, name) = cursor.local()?;
        cursor.expect("size")?;
        let (size, align) = (cursor.number()?, cursor.number_after("align")?.unwrap_or(1));
        let address = self.func.add_slot(SlotData { size, align, name });
        self.define((token, None), address);
        Ok(())
    }

    fn block_header(&mut self) -> Parsed<()> {
        if self.started {
            self.block = self.func.add_block();
        }
        let (block, cursor) = (self.block, &mut self.parser.cursor);
        let label = cursor.advance();
        declare(cursor, &mut self.blocks, label, (label.text, block));
        self.parser.spans.insert(Place::Block(self.id, block), cursor.span(label));
        let param =
            |cursor: &mut Cursor<'t>| Ok((cursor.local()?, cursor.expect(":").and_then(|()| cursor.ty())?));
        for (local, ty) in if cursor.eat("(") { cursor.list(")", param)? } else { Vec::new() } {
            let value = self.func.add_param(block, ty);
            self.define(local, value);
        }
        if self.parser.cursor.eat("loop") {
            let span = self.parser.cursor.span(label);
            self.func.blocks[block].source_loop = Some(match self.parser.cursor.peek().kind {
                Kind::Name(_) => self.parser.loop_reference()?,
                _ => {
                    let function = self.func.name.clone();
                    self.parser.module.source_loops.push(SourceLoop {
                        function,
                        span,
                        vouched: false,
                        unroll: None,
                    })
                }
            });
        }
        if self.parser.cursor.eat("merge") {
            self.merges.push((block, self.parser.cursor.token(Kind::Word, "a block")?));
        }
        self.parser.cursor.expect(":")
    }

    fn inst(&mut self) -> Parsed<()> {
        let cursor = &mut self.parser.cursor;
        let first = cursor.peek();
        let (mut result, mut written) = (None, None);
        if first.kind == Kind::Name(b'%') {
            result = Some(cursor.local()?);
            written = cursor.eat(":").then(|| cursor.ty()).transpose()?;
            cursor.expect("=")?;
        }
        let (op, flags) = opcode(cursor)?;
        let parts = self.parts(op)?;
        let types = self.known_types(&parts);
        let unused = (result.is_none() && op == Opcode::CallIndirect).then_some(Type::VOID);
        let Some(ty) = written.or(unused).or_else(|| self.shape(op, &parts, &types).result()) else {
            let message = format!("the result of this `{}` needs a type, as in `%x: i32 =`", op.name());
            return Err(self.parser.cursor.error(codes::TYPE_NEEDED, first, message));
        };
        if result.is_some() && (ty == Type::VOID || op.is_terminator()) {
            return Err(self.parser.cursor.error(
                codes::TYPE_MISMATCH,
                first,
                format!("`{}` has no result", op.name()),
            ));
        }
        let inst = match op.immediate() {
            Immediate::Edges => self.func.make_branch(op, &[], parts.edges.iter().map(|_| self.block.into())),
            _ => self.func.make_inst(op, ty, parts.imm.unwrap_or(0), &[]),
        };
        self.func.insts[inst].flags = flags;
        self.func.spans[inst] = self.parser.cursor.span_from(first);
        self.func.blocks[self.block].insts.push(inst);
        if let Some((local, value)) = result.zip(self.func.result(inst)) {
            self.define(local, value);
        }
        self.pending.push((inst, parts));
        Ok(())
    }

    fn parts(&mut self, op: Opcode) -> Parsed<Parts<'t>> {
        let format = op.immediate();
        let imm = match format {
            Immediate::Edges => return branch_parts(&mut self.parser.cursor, op),
            Immediate::Function => Some(self.parser.function_reference()?.as_u32()),
            Immediate::Nest => Some(self.parser.nest_reference()?.as_u32()),
            Immediate::Site => Some(self.parser.module.sites.push(site(&mut self.parser.cursor)?).as_u32()),
            Immediate::Atomic => {
                Some(self.parser.cursor.take("an atomic operation", |word| AtomicOp::from_name(word.text))?
                    as u32)
            }
            Immediate::Scope => {
                Some(self.parser.cursor.take("a scope", |word| Scope::from_name(word.text))? as u32)
            }
            Immediate::None
            | Immediate::Alignment
            | Immediate::Lane
            | Immediate::Axis
            | Immediate::Structs => None,
        };
        let (cursor, mut parts) = (&mut self.parser.cursor, Parts { imm, ..Parts::default() });
        if matches!(format, Immediate::Function | Immediate::Nest) {
            cursor.expect("(")?;
            parts.operands = cursor.list(")", operand)?;
        } else if format != Immediate::Axis && !cursor.is_at_line_end() {
            while parts.operands.is_empty() || cursor.eat(",") {
                parts.operands.push(operand(cursor)?);
            }
        }
        match format {
            Immediate::Alignment => parts.imm = cursor.number_after("align")?,
            Immediate::Structs => parts.imm = Some(self.parser.module.add_call_structs(cursor.structs()?)),
            Immediate::Lane => parts.imm = Some(cursor.expect("lane").and_then(|()| cursor.number())?),
            Immediate::Axis => parts.imm = Some(cursor.expect("axis").and_then(|()| cursor.number())?),
            _ => {}
        }
        Ok(parts)
    }

    fn known_types(&self, parts: &Parts<'_>) -> SmallVec<[Option<Type>; 4]> {
        let known = |operand: &Operand<'_>| match operand.token.kind {
            Kind::Name(b'%') => self.values.get(operand.token.text).map(|&(value, _)| self.func.ty(value)),
            Kind::Name(_) => Some(Type::PTR),
            _ => operand.ty,
        };
        parts.operands.iter().map(known).collect()
    }

    fn shape<'a>(&'a self, op: Opcode, parts: &Parts<'_>, operands: &'a [Option<Type>]) -> Shape<'a> {
        Shape {
            module: &self.parser.module,
            returns: &self.func.returns,
            op,
            imm: parts.imm.unwrap_or(0),
            operands,
        }
    }

    fn resolve_all(&mut self) {
        for (block, label) in std::mem::take(&mut self.merges) {
            self.func.blocks[block].merge = look_up(&mut self.parser.cursor, &self.blocks, label).ok();
        }
        for (inst, parts) in std::mem::take(&mut self.pending) {
            let (data, types) = (self.func.insts[inst], self.known_types(&parts));
            let expected = self.shape(data.op, &parts, &types).expected(data.ty);
            let args = self.resolve_each(&parts.operands, |_, index| expected.get(index));
            self.func.set_args(inst, &args);
            if data.op.immediate() == Immediate::Alignment && parts.imm.is_none() {
                self.func.insts[inst].imm =
                    usual_alignment(data.op, data.ty, types.get(1).copied().flatten());
            }
            for (index, (label, operands)) in parts.edges.iter().enumerate() {
                let Ok(target) = look_up(&mut self.parser.cursor, &self.blocks, *label) else { continue };
                let param_type =
                    |func: &Function, at: usize| Some(func.ty(*func.blocks[target].params.get(at)?));
                let args = self.resolve_each(operands, param_type);
                self.func.edges_mut(inst)[index] = Edge { target, args };
            }
        }
    }

    /// The values of those operands that have no fault.
    fn resolve_each(
        &mut self,
        operands: &[Operand<'_>],
        implied: impl Fn(&Function, usize) -> Option<Type>,
    ) -> SmallVec<[Value; 4]> {
        let resolve = |(index, &operand)| self.resolve(operand, implied(&self.func, index)).ok();
        operands.iter().enumerate().filter_map(resolve).collect()
    }

    fn resolve(&mut self, Operand { token, ty }: Operand<'_>, implied: Option<Type>) -> Parsed<Value> {
        let (ty, def) = match (token.kind, ty.or(implied)) {
            (Kind::Name(b'%'), _) => return look_up(&mut self.parser.cursor, &self.values, token),
            (Kind::Name(_), _) => match self.parser.resolve_symbol(token)? {
                Symbol::Global(id) => (Type::PTR, ValueDef::Global(id)),
                Symbol::Function(id) => (Type::PTR, ValueDef::Function(id)),
            },
            (_, Some(ty)) if token.text == "undef" => (ty, ValueDef::Undef),
            (_, Some(ty)) => (ty, ValueDef::Const(self.parser.cursor.constant(ty, token)?)),
            (_, None) => {
                let message = format!("nothing gives `{0}` a type; write one, as in `i32 {0}`", token.text);
                return Err(self.parser.cursor.error(codes::TYPE_NEEDED, token, message));
            }
        };
        Ok(self.func.intern(ty, def))
    }
}

/// An opcode with its flags, such as `fadd.contract`.
fn opcode(cursor: &mut Cursor<'_>) -> Parsed<(Opcode, Flags)> {
    let token = cursor.token(Kind::Word, "an instruction or a block's label")?;
    let mut words = token.text.split('.');
    let name = words.next().unwrap_or_default();
    let Some(op) = Opcode::from_name(name) else {
        let similar = closest(name, Opcode::ALL.iter().map(|op| op.name()));
        let hint = similar.map(|similar| format!("; did you mean `{similar}`?")).unwrap_or_default();
        return Err(cursor.error(codes::SYNTAX, token, format!("`{name}` is no opcode{hint}")));
    };
    let flag = |word| {
        meaning_of(FLAGS, word)
            .ok_or_else(|| cursor.error(codes::SYNTAX, token, format!("`{word}` is no flag")))
    };
    Ok((op, words.map(flag).collect::<Parsed<Flags>>()?))
}

fn operand<'t>(cursor: &mut Cursor<'t>) -> Parsed<Operand<'t>> {
    let ty = cursor.accept(|word| Type::from_name(word.text));
    cursor.take(if ty.is_some() { "a literal" } else { "an operand" }, |token| {
        let fits = token.kind == Kind::Word || ty.is_none() && matches!(token.kind, Kind::Name(b'%' | b'@'));
        let obvious =
            || meaning_of(&[("true", Type::BOOL), ("false", Type::BOOL), ("null", Type::PTR)], token.text);
        fits.then(|| Operand { token, ty: ty.or_else(obvious) })
    })
}

fn edge<'t>(cursor: &mut Cursor<'t>) -> Parsed<(Token<'t>, Vec<Operand<'t>>)> {
    let label = cursor.token(Kind::Word, "a block")?;
    Ok((label, if cursor.eat("(") { cursor.list(")", operand)? } else { Vec::new() }))
}

/// `jump a`, `branch %c, a, b` or `switch %x, a [1: b, 2: c]`.
fn branch_parts<'t>(cursor: &mut Cursor<'t>, op: Opcode) -> Parsed<Parts<'t>> {
    let mut parts = Parts::default();
    if op != Opcode::Jump {
        parts.operands.push(operand(cursor)?);
        cursor.expect(",")?;
    }
    while parts.edges.is_empty() || cursor.eat(",") {
        parts.edges.push(edge(cursor)?);
    }
    if op == Opcode::Switch && cursor.eat("[") {
        cursor.list("]", |cursor| {
            parts.operands.push(operand(cursor)?);
            cursor.expect(":")?;
            edge(cursor).map(|edge| parts.edges.push(edge))
        })?;
    }
    Ok(parts)
}

fn site(cursor: &mut Cursor<'_>) -> Parsed<Site> {
    let span = cursor.span(cursor.peek());
    if cursor.peek().kind == Kind::String {
        Ok(Site::Print(cursor.text()?))
    } else if cursor.eat("division_by_zero") {
        Ok(Site::DivisionByZero(span))
    } else if cursor.eat("half_overflow") {
        Ok(Site::HalfOverflow(span))
    } else if cursor.eat("assertion") {
        cursor.expect("(")?;
        let condition = cursor.text()?;
        cursor.expect(")").map(|()| Site::Assertion(span, condition))
    } else if cursor.eat("bounds") {
        cursor.expect("(")?;
        let writes = cursor
            .take("`read` or `write`", |word| meaning_of(&[("read", false), ("write", true)], word.text))?;
        let element_bytes = cursor.number()?;
        let array = cursor.eat("of").then(|| cursor.text()).transpose()?;
        cursor.expect(")").map(|()| Site::Bounds { span, array, element_bytes, writes })
    } else {
        Err(cursor.expected("a site such as `division_by_zero`, or a format"))
    }
}
