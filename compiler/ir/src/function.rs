//! Functions: blocks, instructions and values, in dense tables.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityList, EntityRef, ListPool, PrimaryMap, SecondaryMap, entity_impl};
use kc_diagnostics::Span;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{ByValue, Effects, Flags, FuncId, GlobalId, Immediate, Name, Opcode, SourceLoopId, Type};

/// About as many instructions as a small kernel has.
const USUAL_INSTS: usize = 48;

/// An SSA value.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// An instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Inst(u32);
entity_impl!(Inst, "inst");

/// A basic block.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

/// Memory of fixed size that lasts for one call.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(u32);
entity_impl!(Slot, "slot");

/// A name of one or more values.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Spelling(u32);
entity_impl!(Spelling, "spelling");

/// Where a value comes from. All but the first three kinds are interned, and available everywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueDef {
    /// An instruction's result.
    Result(Inst),
    /// A block's parameter.
    Param(Block),
    /// Replaced by another value; see [`Function::replace`].
    Alias(Value),
    /// These bits, zero-extended, in every lane. The only constant pointer is null.
    Const(u64),
    /// Any value of the type.
    Undef,
    /// A slot's address.
    Slot(Slot),
    /// A global's address.
    Global(GlobalId),
    /// A function's address.
    Function(FuncId),
}

/// An instruction's fixed part.
#[derive(Clone, Copy, Debug)]
pub struct InstData {
    /// What it does.
    pub op: Opcode,
    /// Its liberties and duties.
    pub flags: Flags,
    /// Its result's type, or void.
    pub ty: Type,
    /// As [`Opcode::immediate`] says.
    pub imm: u32,
    args: EntityList<Value>,
    result: PackedOption<Value>,
}

const _: () = assert!(size_of::<InstData>() == 16);

impl InstData {
    /// The immediate as a function, nest or site.
    pub fn entity<E: EntityRef>(&self) -> E {
        E::new(self.imm as usize)
    }

    #[inline]
    fn has_edges(&self) -> bool {
        self.op.immediate() == Immediate::Edges
    }

    /// The opcode's effects, with those that the flags add.
    #[inline]
    pub fn effects(&self) -> Effects {
        let volatile = self.flags.contains(Flags::VOLATILE);
        self.op.effects() | if volatile { Effects::WRITES } else { Effects::empty() }
    }
}

/// A way from a terminator to a block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    /// Where it leads.
    pub target: Block,
    /// One value for each of the target's parameters.
    pub args: SmallVec<[Value; 4]>,
}

impl Edge {
    /// An edge that passes `args`.
    pub fn new(target: Block, args: &[Value]) -> Edge {
        Edge { target, args: SmallVec::from_slice(args) }
    }
}

impl From<Block> for Edge {
    fn from(target: Block) -> Edge {
        Edge::new(target, &[])
    }
}

/// A block's contents.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// What its edges pass in. The entry's are the function's parameters.
    pub params: SmallVec<[Value; 4]>,
    /// In order; the last is the terminator.
    pub insts: Vec<Inst>,
    /// For a loop or branch header: where the source says that threads meet again.
    pub merge: Option<Block>,
    /// For a loop header: the loop that the user wrote.
    pub source_loop: Option<SourceLoopId>,
}

/// A slot's shape.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SlotData {
    /// In bytes.
    pub size: u64,
    /// A power of two.
    pub align: u32,
    /// The variable that it holds.
    pub name: Option<Name>,
}

/// Who sees a function or a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// This module alone.
    Internal,
    /// Anyone: an entry.
    Export,
    /// It is defined elsewhere.
    Import,
}

/// How a function is started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    /// By a call.
    Plain,
    /// By the runtime, once for each iteration of a [`Nest`](crate::Nest), or to combine two results.
    NestPart,
    /// By a launch, once for each thread of a grid of groups.
    Grid,
}

/// A function's signature and, unless it is only declared, its body.
#[derive(Clone, Debug)]
pub struct Function {
    /// Unique in the module.
    pub name: Name,
    /// How it is started.
    pub kind: FunctionKind,
    /// Who sees it.
    pub linkage: Linkage,
    /// Its name in the source.
    pub span: Span,
    /// The types of the entry block's parameters.
    pub params: Vec<Type>,
    /// What it returns. Only a function that is inlined or started by the runtime may return several.
    pub returns: Vec<Type>,
    /// Whether calls may pass more arguments, as to `printf`.
    pub variadic: bool,
    /// The indices of the pointer parameters that are `restrict`, as in C: a byte that is accessed
    /// through one, and written by anyone during the call, is accessed through no other root.
    pub restricted: Vec<u32>,
    /// The pointer parameters that stand for structs.
    pub structs: Vec<ByValue>,
    /// The blocks that are in use; the first is the entry. Empty for a declaration.
    pub layout: Vec<Block>,
    /// Every block that was ever made.
    pub blocks: PrimaryMap<Block, BlockData>,
    /// Every instruction that was ever made.
    pub insts: PrimaryMap<Inst, InstData>,
    /// Each instruction's source.
    pub spans: SecondaryMap<Inst, Span>,
    /// Its local memory.
    pub slots: PrimaryMap<Slot, SlotData>,
    values: PrimaryMap<Value, (Type, ValueDef)>,
    /// Several values may share one of the `spellings`.
    names: SecondaryMap<Value, PackedOption<Spelling>>,
    spellings: PrimaryMap<Spelling, Name>,
    interned: FxHashMap<(Type, ValueDef), Value>,
    operands: ListPool<Value>,
    edges: Vec<SmallVec<[Edge; 2]>>,
    has_aliases: bool,
}

impl Function {
    /// An internal function with no body yet.
    pub fn new(name: impl Into<Name>, params: Vec<Type>, returns: Vec<Type>) -> Function {
        Function {
            name: name.into(),
            kind: FunctionKind::Plain,
            linkage: Linkage::Internal,
            span: Span::NONE,
            params,
            returns,
            variadic: false,
            restricted: Vec::new(),
            structs: Vec::new(),
            layout: Vec::new(),
            blocks: PrimaryMap::new(),
            insts: PrimaryMap::new(),
            spans: SecondaryMap::new(),
            slots: PrimaryMap::new(),
            values: PrimaryMap::new(),
            names: SecondaryMap::new(),
            spellings: PrimaryMap::new(),
            interned: FxHashMap::default(),
            operands: ListPool::new(),
            edges: Vec::new(),
            has_aliases: false,
        }
    }

    /// The same function without its body.
    pub fn declaration(&self) -> Function {
        let bare = Function::new(self.name.clone(), self.params.clone(), self.returns.clone());
        let Function { kind, linkage, span, variadic, .. } = *self;
        Function {
            kind,
            linkage,
            span,
            variadic,
            restricted: self.restricted.clone(),
            structs: self.structs.clone(),
            ..bare
        }
    }

    /// Whether it has a body.
    pub fn is_defined(&self) -> bool {
        !self.layout.is_empty()
    }

    /// The block where a call starts.
    #[inline]
    pub fn entry(&self) -> Block {
        self.layout[0]
    }

    /// The values of the function's parameters.
    #[inline]
    pub fn param_values(&self) -> &[Value] {
        &self.blocks[self.entry()].params
    }

    /// Makes room for so many more instructions, and at first for the rest of what goes with them.
    pub fn reserve(&mut self, insts: usize) {
        if self.insts.is_empty() && self.operands.capacity() == 0 {
            // A list of up to three operands takes four places.
            self.operands = ListPool::with_capacity(4 * insts);
            self.values.reserve(insts + insts / 4 + self.params.len());
            self.interned.reserve((insts / 4).min(USUAL_INSTS));
            self.blocks.reserve(insts / 8);
            self.layout.reserve(insts / 8);
            self.edges.reserve(insts / 8);
            self.spellings.reserve(insts / 4);
        }
        self.insts.reserve(insts);
        self.values.reserve(insts);
        self.spans.resize(self.spans.keys().len().max(self.insts.len() + insts));
    }

    /// Adds an empty block at the end of the layout.
    pub fn add_block(&mut self) -> Block {
        let block = self.blocks.push(BlockData::default());
        self.layout.push(block);
        block
    }

    /// Adds a parameter to a block. Its edges must then pass one more value.
    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let value = self.values.push((ty, ValueDef::Param(block)));
        self.blocks[block].params.push(value);
        value
    }

    /// The block's last instruction, if that is a terminator.
    #[inline]
    pub fn terminator(&self, block: Block) -> Option<Inst> {
        let last = *self.blocks[block].insts.last()?;
        self.insts.get(last)?.op.is_terminator().then_some(last)
    }

    /// The edges that leave a block.
    #[inline]
    pub fn out_edges(&self, block: Block) -> &[Edge] {
        self.terminator(block).map_or(&[], |inst| self.edges(inst))
    }

    /// The edges that leave a block, to change.
    pub fn out_edges_mut(&mut self, block: Block) -> &mut [Edge] {
        match self.terminator(block) {
            Some(inst) => self.edges_mut(inst),
            None => &mut [],
        }
    }

    /// Each instruction in use, with its block, in layout order.
    pub fn all_insts(&self) -> impl Iterator<Item = (Block, Inst)> + '_ {
        self.layout.iter().flat_map(|&block| self.blocks[block].insts.iter().map(move |&inst| (block, inst)))
    }

    /// Whether some instruction in use has an opcode that is `wanted`.
    #[inline]
    pub fn contains(&self, wanted: impl Fn(Opcode) -> bool) -> bool {
        self.layout
            .iter()
            .any(|&block| self.blocks[block].insts.iter().any(|&inst| wanted(self.insts[inst].op)))
    }

    /// The block of each instruction in use.
    pub fn inst_blocks(&self) -> SecondaryMap<Inst, Option<Block>> {
        let mut blocks = crate::filled_map(self.insts.len());
        for (block, inst) in self.all_insts() {
            blocks[inst] = Some(block);
        }
        blocks
    }

    /// Makes an instruction that is in no block yet.
    pub fn make_inst(&mut self, op: Opcode, ty: Type, imm: u32, args: &[Value]) -> Inst {
        let inst = self.insts.next_key();
        if inst.index() >= self.spans.keys().len() {
            self.reserve(USUAL_INSTS);
        }
        let result = (ty != Type::VOID).then(|| self.values.push((ty, ValueDef::Result(inst)))).into();
        let args = EntityList::from_slice(args, &mut self.operands);
        self.insts.push(InstData { op, flags: Flags::empty(), ty, imm, args, result })
    }

    /// Makes a terminator that has edges and is in no block yet.
    pub fn make_branch(&mut self, op: Opcode, args: &[Value], edges: impl IntoIterator<Item = Edge>) -> Inst {
        let mut list = SmallVec::new();
        edges.into_iter().for_each(|edge| list.push(edge));
        self.edges.push(list);
        self.make_inst(op, Type::VOID, self.edges.len() as u32 - 1, args)
    }

    /// An instruction's operands, without those on its edges.
    #[inline]
    pub fn args(&self, inst: Inst) -> &[Value] {
        self.insts[inst].args.as_slice(&self.operands)
    }

    /// An instruction's operands, to change.
    #[inline]
    pub fn args_mut(&mut self, inst: Inst) -> &mut [Value] {
        self.insts[inst].args.as_mut_slice(&mut self.operands)
    }

    /// Gives an instruction other operands.
    pub fn set_args(&mut self, inst: Inst, args: &[Value]) {
        self.insts[inst].args.clear(&mut self.operands);
        self.insts[inst].args = EntityList::from_slice(args, &mut self.operands);
    }

    /// An instruction's edges; none unless it branches.
    #[inline]
    pub fn edges(&self, inst: Inst) -> &[Edge] {
        self.edge_index(inst).and_then(|index| self.edges.get(index)).map_or(&[], |edges| edges)
    }

    /// An instruction's edges, to change.
    #[inline]
    pub fn edges_mut(&mut self, inst: Inst) -> &mut [Edge] {
        self.edge_index(inst).and_then(|index| self.edges.get_mut(index)).map_or(&mut [], |edges| edges)
    }

    #[inline]
    fn edge_index(&self, inst: Inst) -> Option<usize> {
        let data = &self.insts[inst];
        data.has_edges().then_some(data.imm as usize)
    }

    /// Every value that an instruction uses, on its edges too.
    #[inline]
    pub fn uses(&self, inst: Inst) -> impl Iterator<Item = Value> + '_ {
        self.args(inst).iter().chain(self.edges(inst).iter().flat_map(|edge| &edge.args)).copied()
    }

    /// Replaces every value that an instruction uses, on its edges too.
    pub fn map_uses(&mut self, inst: Inst, mut map: impl FnMut(Value) -> Value) {
        self.args_mut(inst).iter_mut().for_each(|arg| *arg = map(*arg));
        self.edges_mut(inst).iter_mut().flat_map(|edge| &mut edge.args).for_each(|arg| *arg = map(*arg));
    }

    /// The value that an instruction gives.
    #[inline]
    pub fn result(&self, inst: Inst) -> Option<Value> {
        self.insts[inst].result.expand()
    }

    /// How many values were ever made.
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// A value's type.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.values[value].0
    }

    /// Where a value comes from.
    #[inline]
    pub fn def(&self, value: Value) -> ValueDef {
        self.values[value].1
    }

    /// The instruction that gives a value.
    #[inline]
    pub fn def_inst(&self, value: Value) -> Option<Inst> {
        if let ValueDef::Result(inst) = self.def(value) { Some(inst) } else { None }
    }

    /// The opcode and operands of the instruction that gives a value, for pattern matching.
    #[inline]
    pub fn operation(&self, value: Value) -> Option<(Opcode, &[Value])> {
        self.def_inst(value).map(|inst| (self.insts[inst].op, self.args(inst)))
    }

    /// The bits in each lane of a constant.
    #[inline]
    pub fn as_const(&self, value: Value) -> Option<u64> {
        if let ValueDef::Const(bits) = self.def(value) { Some(bits) } else { None }
    }

    /// An integer constant, read as signed.
    #[inline]
    pub fn as_signed(&self, value: Value) -> Option<i64> {
        self.as_const(value).map(|bits| self.ty(value).sign_extend(bits))
    }

    /// The one value of this type with this definition, which must be of a kind that is in no block.
    pub fn intern(&mut self, ty: Type, def: ValueDef) -> Value {
        *self.interned.entry((ty, def)).or_insert_with(|| self.values.push((ty, def)))
    }

    /// The constant with the low bits of `bits` in each lane.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.intern(ty, ValueDef::Const(ty.truncate(bits)))
    }

    /// Adds a slot, and gives its address.
    pub fn add_slot(&mut self, data: SlotData) -> Value {
        let slot = self.slots.push(data);
        self.intern(Type::PTR, ValueDef::Slot(slot))
    }

    /// The variable in the source that holds a value, or that it is the address of.
    #[inline]
    pub fn name_of(&self, value: Value) -> Option<&Name> {
        match self.def(value) {
            ValueDef::Slot(slot) => self.slots.get(slot)?.name.as_ref(),
            _ => self.names[value].map(|spelling| &self.spellings[spelling]),
        }
    }

    /// Names a result or a parameter, unless it has a name.
    pub fn set_name(&mut self, value: Value, name: Name) {
        if self.lacks_name(value) {
            let spelling = self.spellings.push(name);
            self.set_spelling(value, spelling);
        }
    }

    /// Whether a value is a result or a parameter that has no name yet.
    #[inline]
    pub fn lacks_name(&self, value: Value) -> bool {
        matches!(self.def(value), ValueDef::Result(_) | ValueDef::Param(_)) && self.names[value].is_none()
    }

    fn set_spelling(&mut self, value: Value, spelling: Spelling) {
        if value.index() >= self.names.keys().len() {
            self.names.resize(self.values.len().max(2 * value.index()).max(USUAL_INSTS));
        }
        self.names[value] = spelling.into();
    }

    /// Makes `old`, a result or a parameter, stand for `new`. The caller takes its definition out of
    /// its block, and calls [`apply_replacements`](Self::apply_replacements) before it is done.
    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        debug_assert!(old != new && self.ty(old) == self.ty(new), "cannot replace {old} by {new}");
        if let Some(spelling) = self.names[old].expand().filter(|_| self.lacks_name(new)) {
            self.set_spelling(new, spelling);
        }
        self.values[old].1 = ValueDef::Alias(new);
        self.has_aliases = true;
    }

    /// The value that this one now stands for.
    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while let ValueDef::Alias(next) = self.def(value) {
            value = next;
        }
        value
    }

    /// Rewrites every use of a replaced value in the blocks of the layout.
    pub fn apply_replacements(&mut self) {
        if !std::mem::take(&mut self.has_aliases) {
            return;
        }
        let Function { layout, blocks, insts, values, operands, edges, .. } = self;
        let mut resolve = |used: &mut Value| {
            let mut at = *used;
            if !matches!(values[at].1, ValueDef::Alias(_)) {
                return;
            }
            while let ValueDef::Alias(next) = values[*used].1 {
                *used = next;
            }
            // Shortening each chain as it is walked keeps the whole linear.
            while let ValueDef::Alias(next) = &mut values[at].1 {
                at = std::mem::replace(next, *used);
            }
        };
        for &block in layout.iter() {
            for &inst in &blocks[block].insts {
                let data = &mut insts[inst];
                data.args.as_mut_slice(operands).iter_mut().for_each(&mut resolve);
                if data.has_edges() {
                    edges[data.imm as usize]
                        .iter_mut()
                        .flat_map(|edge| &mut edge.args)
                        .for_each(&mut resolve);
                }
            }
        }
    }
}
