//! Prints a function's blocks and instructions. An id that dangles prints with a `?`, so that broken
//! IR can be shown.

use std::fmt::{self, Display, Formatter};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::keywords::{FLAGS, usual_alignment};
use super::literal;
use super::print_module::{separated, symbol};
use crate::typing::Shape;
use crate::{
    AtomicOp, Block, Edge, EntityRef, FuncId, Function, Immediate, Inst, Module, Opcode, Scope, SecondaryMap,
    Site, SiteId, Slot, Symbol, Type, Value, ValueDef,
};

pub(crate) struct Printer<'m> {
    module: &'m Module,
    func: &'m Function,
    /// For each value that is defined: how many of its name, or without a name, come before it.
    ordinals: SecondaryMap<Value, Option<u32>>,
    /// Each block's place in the layout.
    positions: SecondaryMap<Block, Option<usize>>,
    /// The slots in use, in the order of their first uses.
    slots: Vec<(Value, Slot)>,
}

impl<'m> Printer<'m> {
    pub fn new(module: &'m Module, func: &'m Function) -> Self {
        let (ordinals, positions, slots) = (SecondaryMap::new(), SecondaryMap::new(), Vec::new());
        let mut printer = Printer { module, func, ordinals, positions, slots };
        let mut counts = FxHashMap::default();
        let mut number = |printer: &mut Self, value: Value| {
            let is_new = value.index() < func.value_count() && printer.ordinals[value].is_none();
            if is_new {
                let count = counts.entry(func.name_of(value)).or_insert(0);
                printer.ordinals[value] = Some(std::mem::replace(count, *count + 1));
            }
            is_new
        };
        for (position, &block) in func.layout.iter().enumerate() {
            let Some(data) = func.blocks.get(block) else { continue };
            printer.positions[block] = Some(position);
            for &param in &data.params {
                number(&mut printer, param);
            }
            for &inst in data.insts.iter().filter(|&&inst| func.insts.is_valid(inst)) {
                for value in func.uses(inst) {
                    if let Some((value, ValueDef::Slot(slot))) = printer.resolve(value)
                        && func.slots.is_valid(slot)
                        && number(&mut printer, value)
                    {
                        printer.slots.push((value, slot));
                    }
                }
                func.result(inst).map(|result| number(&mut printer, result));
            }
        }
        printer
    }

    fn resolve(&self, value: Value) -> Option<(Value, ValueDef)> {
        let value = (value.index() < self.func.value_count()).then(|| self.func.resolve(value))?;
        Some((value, self.func.def(value)))
    }

    fn type_of(&self, value: Value) -> Option<Type> {
        self.resolve(value).map(|(value, _)| self.func.ty(value))
    }

    /// A block's merge hint, unless that has left the layout.
    pub fn merge(&self, block: Block) -> Option<Block> {
        self.func.blocks[block].merge.filter(|&merge| self.positions[merge].is_some())
    }

    pub fn label(&self, block: Block) -> impl Display {
        fmt::from_fn(move |out| match self.positions[block] {
            Some(position) => write!(out, "b{position}"),
            None => write!(out, "?{block}"),
        })
    }

    pub fn local(&self, value: Value) -> impl Display {
        fmt::from_fn(move |out| {
            let Some(ordinal) = self.ordinals[value] else { return write!(out, "%?{value}") };
            match self.func.name_of(value).map(|name| literal::variable(name)) {
                Some(name) if ordinal == 0 => write!(out, "%{name}"),
                Some(name) => write!(out, "%{name}.{ordinal}"),
                None => write!(out, "%{ordinal}"),
            }
        })
    }

    /// What lies between the braces.
    pub fn body(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for &(address, slot) in &self.slots {
            let data = &self.func.slots[slot];
            writeln!(out, "    slot {} size {} align {}", self.local(address), data.size, data.align)?;
        }
        for &block in self.func.layout.iter().filter(|&&block| self.func.blocks.is_valid(block)) {
            writeln!(out, "{}:", self.block_header(block))?;
            for &inst in &self.func.blocks[block].insts {
                writeln!(out, "    {}", self.inst(inst))?;
            }
        }
        Ok(())
    }

    pub fn block_header(&self, block: Block) -> impl Display {
        fmt::from_fn(move |out| {
            let data = &self.func.blocks[block];
            write!(out, "{}", self.label(block))?;
            if block != self.func.entry() && !data.params.is_empty() {
                let params = separated(&data.params, |out, &param| {
                    write!(out, "{}: {}", self.local(param), self.type_of(param).unwrap_or(Type::VOID))
                });
                write!(out, "({params})")?;
            }
            if let Some(source) = data.source_loop {
                write!(out, " loop #{}", source.as_u32())?;
            }
            self.merge(block).map_or(Ok(()), |merge| write!(out, " merge {}", self.label(merge)))
        })
    }

    pub fn inst(&self, inst: Inst) -> impl Display {
        fmt::from_fn(move |out| {
            let Some(data) = self.func.insts.get(inst) else { return write!(out, "?{inst}") };
            if let Some(result) = self.func.result(inst) {
                write!(out, "{}: {} = ", self.local(result), data.ty)?;
            }
            out.write_str(data.op.name())?;
            for (word, _) in FLAGS.iter().filter(|(_, flag)| data.flags.contains(*flag)) {
                write!(out, ".{word}")?;
            }
            self.parts(out, inst)
        })
    }

    /// What follows the opcode.
    fn parts(&self, out: &mut Formatter<'_>, inst: Inst) -> fmt::Result {
        let (data, args) = (&self.func.insts[inst], self.func.args(inst));
        let (op, imm) = (data.op, data.imm);
        let is_literal =
            |&arg: &Value| matches!(self.resolve(arg), Some((_, ValueDef::Const(_) | ValueDef::Undef)));
        let known: SmallVec<[_; 4]> =
            args.iter().map(|arg| self.type_of(*arg).filter(|_| !is_literal(arg))).collect();
        let expected = Shape { module: self.module, returns: &self.func.returns, op, imm, operands: &known }
            .expected(data.ty);
        let operand = |index: usize| self.operand(args[index], expected.get(index));
        let operands = separated(0..args.len(), |out, index| operand(index).fmt(out));
        match op.immediate() {
            Immediate::Function => {
                return write!(
                    out,
                    " {}({operands})",
                    symbol(self.module, Symbol::Function(FuncId::from_bits(imm)))
                );
            }
            Immediate::Nest => return write!(out, " #{imm}({operands})"),
            Immediate::Edges => return self.branch_parts(out, inst, operand),
            Immediate::Site => self.site(out, SiteId::from_bits(imm))?,
            Immediate::Atomic => {
                write!(out, " {}", AtomicOp::ALL.get(imm as usize).map_or("?", |op| op.name()))?
            }
            Immediate::Scope => {
                write!(out, " {}", Scope::ALL.get(imm as usize).map_or("?", |scope| scope.name()))?
            }
            Immediate::None
            | Immediate::Alignment
            | Immediate::Lane
            | Immediate::Axis
            | Immediate::Structs => {}
        }
        if !args.is_empty() {
            write!(out, " {operands}")?;
        }
        let usual = || usual_alignment(op, data.ty, args.get(1).and_then(|&value| self.type_of(value)));
        match op.immediate() {
            Immediate::Alignment if imm != usual() => write!(out, " align {imm}"),
            Immediate::Structs => {
                self.module.structs_of(&self.func.insts[inst]).iter().try_for_each(|it| it.fmt(out))
            }
            Immediate::Lane => write!(out, " lane {imm}"),
            Immediate::Axis => write!(out, " axis {imm}"),
            _ => Ok(()),
        }
    }

    fn branch_parts<D: Display>(
        &self,
        out: &mut Formatter<'_>,
        inst: Inst,
        operand: impl Fn(usize) -> D,
    ) -> fmt::Result {
        let (count, edges) = (self.func.args(inst).len(), self.func.edges(inst));
        if count > 0 {
            write!(out, " {},", operand(0))?;
        }
        let cases = count.min(edges.len()).saturating_sub(1);
        let (plain, labelled) = edges.split_at(edges.len() - cases);
        write!(out, " {}", separated(plain, |out, edge| self.edge(out, edge)))?;
        if self.func.insts[inst].op == Opcode::Switch {
            out.write_str(" [")?;
            for (index, edge) in labelled.iter().enumerate() {
                write!(out, "\n        {}: ", operand(index + 1))?;
                self.edge(out, edge)?;
                out.write_str(",")?;
            }
            out.write_str(if labelled.is_empty() { "]" } else { "\n    ]" })?;
        }
        Ok(())
    }

    fn edge(&self, out: &mut Formatter<'_>, edge: &Edge) -> fmt::Result {
        write!(out, "{}", self.label(edge.target))?;
        let param_type = |index: usize| self.type_of(*self.func.blocks.get(edge.target)?.params.get(index)?);
        let args =
            separated(0..edge.args.len(), |out, at| self.operand(edge.args[at], param_type(at)).fmt(out));
        if edge.args.is_empty() { Ok(()) } else { write!(out, "({args})") }
    }

    /// A literal shows its type unless that is `implied`, or goes with the word.
    fn operand(&self, value: Value, implied: Option<Type>) -> impl Display {
        fmt::from_fn(move |out| {
            let Some((value, def)) = self.resolve(value) else { return self.local(value).fmt(out) };
            let ty = self.func.ty(value);
            let has_own_type =
                matches!(def, ValueDef::Const(_)) && matches!(ty.lane(), Type::BOOL | Type::PTR);
            let is_clear = if has_own_type { !ty.is_vector() } else { implied == Some(ty) };
            if matches!(def, ValueDef::Const(_) | ValueDef::Undef) && !is_clear {
                write!(out, "{ty} ")?;
            }
            match def {
                ValueDef::Const(bits) => literal::constant(ty, bits).fmt(out),
                ValueDef::Undef => out.write_str("undef"),
                ValueDef::Global(id) => symbol(self.module, Symbol::Global(id)).fmt(out),
                ValueDef::Function(id) => symbol(self.module, Symbol::Function(id)).fmt(out),
                _ => self.local(value).fmt(out),
            }
        })
    }

    fn site(&self, out: &mut Formatter<'_>, id: SiteId) -> fmt::Result {
        match self.module.sites.get(id) {
            Some(Site::Bounds { array, element_bytes, writes, .. }) => {
                write!(out, " bounds({} {element_bytes}", if *writes { "write" } else { "read" })?;
                if let Some(array) = array {
                    write!(out, " of {}", literal::string(array.as_bytes()))?;
                }
                out.write_str(")")
            }
            Some(Site::DivisionByZero(_)) => out.write_str(" division_by_zero"),
            Some(Site::Assertion(_, text)) => write!(out, " assertion({})", literal::string(text.as_bytes())),
            Some(Site::HalfOverflow(_)) => out.write_str(" half_overflow"),
            Some(Site::Print(format)) => write!(out, " {}", literal::string(format.as_bytes())),
            None => write!(out, " ?{id}"),
        }
    }
}
