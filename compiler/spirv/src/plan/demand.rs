//! Finds the forms in which each value is needed.
//!
//! Addresses in the IR are 64-bit sums of products. An access needs only the offset within its object,
//! which fits 32 bits, while a bounds check needs the true sum. So each value is asked for *whole*, as an
//! *offset*, in both forms or in neither, and only what is asked for is written.

use kc_ir::{
    Block, Cfg, Effects, Flags, Function, Inst, Opcode, Rule, Scalar, SecondaryMap, Type, Value, ValueDef,
};

use super::{Access, Pointers};

const MAX_ALIGNMENT: u8 = Access::MAX_ALIGN.ilog2() as u8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    Whole,
    /// Of a pointer: its place in its memory. Of an `i64`: what it adds to such a place.
    Offset,
}

/// How an `i64` comes to be an offset.
#[derive(Clone, Copy)]
pub(crate) enum Term {
    Constant(i64),
    /// A narrower integer, signed or not, plus a constant.
    Extended {
        word: Value,
        is_signed: bool,
        addend: i64,
    },
    /// A sum, difference or product of offsets, or a shift of one.
    Linear(Inst),
    /// The low word of the whole value.
    Opaque,
}

impl Term {
    pub fn of(func: &Function, value: Value) -> Term {
        let Some(inst) = func.def_inst(value) else {
            return func.as_signed(value).map_or(Term::Opaque, Term::Constant);
        };
        match (func.insts[inst].op, func.args(inst)) {
            (Opcode::Add | Opcode::Sub | Opcode::Mul, _) => Term::Linear(inst),
            (Opcode::Shl, &[_, count]) if func.as_const(count).is_some() => Term::Linear(inst),
            (op @ (Opcode::SExt | Opcode::ZExt), &[word]) => {
                // Only the low 32 bits matter, so `a[i + 1]` is one step from `a[i]` even if the sum wraps.
                let peeled = match func.operation(word).filter(|_| func.ty(word) == Type::I32) {
                    Some((Opcode::Add, &[inner, addend])) => {
                        func.as_signed(addend).map(|addend| (inner, addend))
                    }
                    Some((Opcode::Sub, &[inner, less])) => func.as_signed(less).map(|less| (inner, -less)),
                    _ => None,
                };
                let (word, addend) = peeled.unwrap_or((word, 0));
                Term::Extended { word, is_signed: op == Opcode::SExt, addend }
            }
            _ => Term::Opaque,
        }
    }
}

pub(crate) struct Demands {
    /// By [`Form`].
    needed: SecondaryMap<Value, [bool; 2]>,
    /// For a sum that fuses with a product: which operand that is.
    fused: SecondaryMap<Inst, Option<u8>>,
    /// How many low bits of each offset may be set, counted down from [`MAX_ALIGNMENT`].
    misalignment: SecondaryMap<Value, u8>,
}

impl Demands {
    pub fn new(func: &Function, cfg: &Cfg, pointers: &Pointers) -> Demands {
        let demands = Demands {
            needed: kc_ir::filled_map(func.value_count()),
            fused: kc_ir::filled_map(func.insts.len()),
            misalignment: SecondaryMap::new(),
        };
        let positions = kc_ir::filled_map(func.value_count());
        let pending = Vec::with_capacity(32);
        let mut tracer = Tracer { func, cfg, pointers, demands, pending, positions, carries_offsets: false };
        cfg.order().iter().for_each(|&block| tracer.seed(block));
        while let Some((value, form)) = tracer.pending.pop() {
            tracer.trace(value, form);
        }
        while tracer.carries_offsets && tracer.lower_alignments() {}
        tracer.demands
    }

    pub fn needs(&self, value: Value, form: Form) -> bool {
        self.needed[value][form as usize]
    }

    /// Whether an instruction runs even if its result is not needed.
    pub fn has_effect(func: &Function, inst: Inst) -> bool {
        func.insts[inst].effects().intersects(Effects::WRITES | Effects::CONVERGENT | Effects::TERMINATOR)
    }

    /// For a float sum or difference: the index of an operand that is a product, and its factors.
    #[inline(always)]
    pub fn fusion<'f>(&self, func: &'f Function, inst: Inst) -> Option<(usize, &'f [Value])> {
        let operand = usize::from(self.fused[inst]?);
        func.operation(func.args(inst)[operand]).map(|(_, factors)| (operand, factors))
    }

    /// How many low bits are clear in every offset that a block parameter gets.
    pub fn alignment(&self, param: Value) -> u32 {
        (MAX_ALIGNMENT - self.misalignment[param]).into()
    }

    /// Whether a comparison is of two pointers into one memory, which their offsets decide.
    #[inline(always)]
    pub fn compares_offsets(func: &Function, pointers: &Pointers, inst: Inst) -> bool {
        let is_in_one_memory = |args: &[Value]| {
            let memory = |operand: usize| pointers.memory_of(func, args[operand]);
            func.ty(args[0]) == Type::PTR && memory(0).is_some() && memory(0) == memory(1)
        };
        func.insts[inst].op.rule() == Rule::IntCompare && is_in_one_memory(func.args(inst))
    }
}

struct Tracer<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    pointers: &'a Pointers,
    demands: Demands,
    pending: Vec<(Value, Form)>,
    /// A parameter's index in its block; for a product that may fuse, its block's position plus one.
    positions: SecondaryMap<Value, u32>,
    /// Whether some block parameter is needed as an offset.
    carries_offsets: bool,
}

impl Tracer<'_> {
    #[inline]
    fn need(&mut self, value: Value, form: Form) {
        if !std::mem::replace(&mut self.demands.needed[value][form as usize], true) {
            self.pending.push((value, form));
        }
    }

    fn need_all(&mut self, values: &[Value], form: Form) {
        values.iter().for_each(|&value| self.need(value, form));
    }

    fn seed(&mut self, block: Block) {
        let func = self.func;
        let here = self.cfg.position(block).map_or(0, |position| position as u32 + 1);
        func.blocks[block]
            .params
            .iter()
            .enumerate()
            .for_each(|(index, &param)| self.positions[param] = index as u32);
        for &inst in &func.blocks[block].insts {
            let data = &func.insts[inst];
            // Fusing here, rather than leaving it to the driver, lets us forbid the driver everything else.
            let may_fuse = data.flags & (Flags::CONTRACT | Flags::FAST) == Flags::CONTRACT;
            match (data.op, func.result(inst)) {
                (Opcode::FMul, Some(product)) if may_fuse => self.positions[product] = here,
                (Opcode::FAdd | Opcode::FSub, _) if may_fuse => {
                    let is_product =
                        |&arg: &Value| func.def_inst(arg).is_some() && self.positions[arg] == here;
                    self.demands.fused[inst] =
                        func.args(inst).iter().rposition(is_product).map(|operand| operand as u8);
                }
                _ if Demands::has_effect(func, inst) => self.trace_whole(inst),
                _ => {}
            }
        }
    }

    fn trace(&mut self, value: Value, form: Form) {
        let func = self.func;
        match (func.def(value), form) {
            (ValueDef::Result(inst), Form::Whole) => self.trace_whole(inst),
            (_, Form::Offset) if func.ty(value).scalar != Scalar::Ptr => match Term::of(func, value) {
                Term::Constant(_) => {}
                Term::Extended { word, .. } => self.need(word, Form::Whole),
                Term::Linear(inst) => self.need_all(func.args(inst), Form::Offset),
                Term::Opaque => self.need(value, Form::Whole),
            },
            (ValueDef::Result(inst), Form::Offset) => match (func.insts[inst].op, func.args(inst)) {
                (Opcode::Select, [condition, choices @ ..]) => {
                    self.need(*condition, Form::Whole);
                    self.need_all(choices, Form::Offset);
                }
                (_, args) => self.need_all(args, Form::Offset),
            },
            (ValueDef::Param(block), _) => {
                self.carries_offsets |= form == Form::Offset && block != func.entry();
                for &(source, edge) in self.cfg.predecessors(block) {
                    self.need(
                        func.out_edges(source)[edge as usize].args[self.positions[value] as usize],
                        form,
                    );
                }
            }
            _ => {}
        }
    }

    fn trace_whole(&mut self, inst: Inst) {
        let (func, args) = (self.func, self.func.args(inst));
        if Access::of(func, inst).is_some() {
            let is_offset = self.pointers.memory_of(func, args[0]).is_some();
            self.need(args[0], if is_offset { Form::Offset } else { Form::Whole });
            self.need_all(&args[1..], Form::Whole);
        } else if let Some((operand, factors)) = self.demands.fusion(func, inst) {
            self.need_all(factors, Form::Whole);
            self.need(args[1 - operand], Form::Whole);
        } else if Demands::compares_offsets(func, self.pointers, inst) {
            self.need_all(args, Form::Offset);
        } else if !matches!(func.insts[inst].op, Opcode::Fresh | Opcode::ExtentBegin | Opcode::ExtentEnd) {
            self.need_all(args, Form::Whole);
        }
    }

    fn alignment(&self, value: Value) -> u8 {
        let constant = self.pointers.home(value).map(|(_, offset)| offset).or(self.func.as_const(value));
        match constant {
            Some(bits) => (bits.trailing_zeros() as u8).min(MAX_ALIGNMENT),
            None if self.func.ty(value) != Type::PTR
                && !matches!(Term::of(self.func, value), Term::Linear(_)) =>
            {
                0
            }
            None => MAX_ALIGNMENT - self.demands.misalignment[value],
        }
    }

    /// One optimistic sweep over the offsets. Returns whether a block parameter's alignment fell.
    fn lower_alignments(&mut self) -> bool {
        let (func, mut fell) = (self.func, false);
        for &inst in self.cfg.order().iter().flat_map(|&block| &func.blocks[block].insts) {
            if let Some(result) = func.result(inst).filter(|&result| self.demands.needs(result, Form::Offset))
            {
                let alignment = match (func.insts[inst].op, func.args(inst)) {
                    (Opcode::Mul, &[a, b]) => self.alignment(a) + self.alignment(b),
                    (Opcode::Shl, &[a, count]) => {
                        self.alignment(a) + func.as_const(count).map_or(0, |count| count % 64) as u8
                    }
                    (_, &[.., a, b]) => self.alignment(a).min(self.alignment(b)),
                    _ => 0,
                };
                self.demands.misalignment[result] = MAX_ALIGNMENT.saturating_sub(alignment);
            }
            for edge in func.edges(inst) {
                for (&param, &arg) in func.blocks[edge.target].params.iter().zip(&edge.args) {
                    if func.ty(param) == Type::PTR && self.alignment(arg) < self.alignment(param) {
                        self.demands.misalignment[param] = MAX_ALIGNMENT - self.alignment(arg);
                        fell = true;
                    }
                }
            }
        }
        fell
    }
}
