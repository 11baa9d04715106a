//! Translates one prepared function into Cranelift's IR: its blocks, values and control flow.

mod arithmetic;
mod calls;
mod lanes;
mod memory;
mod order;
mod packed;
mod picking;
mod requests;
mod structs;
mod variadic;
mod widths;

use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, TrapCode};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Switch};
use kc_diagnostics::Span;
use kc_ir::{Block, Cfg, Dominators, Edge, Function, Inst, Loops, Module, Opcode, Rule};
use kc_ir::{Effects, SecondaryMap, Slot, Value, ValueDef};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub(crate) use self::lanes::part_types;
use self::lanes::{is_mask, part_type};
use crate::unit::{Result, Unit, unsupported};

/// The registers that hold one value.
type Parts = SmallVec<[clif::Value; 4]>;

const UNREACHABLE: TrapCode = TrapCode::unwrap_user(1);

struct Translator<'a, M> {
    unit: &'a mut Unit<M>,
    module: &'a Module,
    func: &'a Function,
    to: FunctionBuilder<'a>,
    dominators: Dominators,
    current: Block,
    values: SecondaryMap<Value, Parts>,
    blocks: SecondaryMap<Block, Option<clif::Block>>,
    /// How many loops surround each block.
    depths: SecondaryMap<Block, u32>,
    slots: SecondaryMap<Slot, Option<clif::StackSlot>>,
    /// The latest loads of this block, if nothing has been written since.
    unwritten_since: Vec<Value>,
    /// Likewise the registers that were loaded to pick lanes from.
    windows: Vec<picking::Window>,
    /// For each pointer, the block that last asked for its extent, and the answer.
    extents: FxHashMap<Value, (Block, Parts)>,
    /// For a variadic function: what its named parameters take, and the registers that they leave.
    named: structs::Usage,
    spare: Vec<clif::Value>,
    /// The source of the instruction at hand.
    span: Span,
}

pub(crate) fn translate<M: cranelift_module::Module>(
    unit: &mut Unit<M>,
    module: &Module,
    func: &Function,
    output: &mut clif::Function,
    scratch: &mut FunctionBuilderContext,
) -> Result<()> {
    output.signature = unit.signature(func.params.iter().copied(), &func.returns);
    let config = unit.output.target_config();
    let cfg = Cfg::new(func);
    let mut translator = Translator {
        unit,
        module,
        func,
        to: FunctionBuilder::new(output, scratch),
        dominators: Dominators::new(&cfg),
        current: func.entry(),
        values: SecondaryMap::with_capacity(func.value_count()),
        blocks: SecondaryMap::new(),
        depths: SecondaryMap::new(),
        slots: SecondaryMap::new(),
        unwritten_since: Vec::new(),
        windows: Vec::new(),
        extents: FxHashMap::default(),
        named: structs::Usage::default(),
        spare: Vec::new(),
        span: func.span,
    };
    translator.body(&cfg)?;
    translator.to.seal_all_blocks();
    translator.to.finalize(config);
    order::fit_registers(output);
    Ok(())
}

impl<M: cranelift_module::Module> Translator<'_, M> {
    fn body(&mut self, cfg: &Cfg) -> Result<()> {
        let func = self.func;
        let (loops, common) = (Loops::new(cfg, &self.dominators), requests::common_blocks(func));
        for &block in loops.order() {
            self.depths[block] = loops.innermost(block).map_or(0, |id| loops[id].depth);
            let made = *self.blocks[block].insert(self.to.create_block());
            if !common.contains(block) {
                self.to.set_cold_block(made);
            }
            for &param in &func.blocks[block].params {
                self.values[param] =
                    part_types(func.ty(param)).map(|ty| self.to.append_block_param(made, ty)).collect();
            }
        }
        if func.variadic || !func.structs.is_empty() {
            self.prologue()?;
        }
        for &block in loops.order() {
            self.to.switch_to_block(self.block(block));
            self.current = block;
            for &inst in &func.blocks[block].insts {
                self.span = func.spans[inst];
                let parts = self.inst(inst)?;
                if let Some(result) = func.result(inst) {
                    self.values[result] = parts;
                }
                match func.insts[inst] {
                    data if data.effects().intersects(Effects::WRITES | Effects::TERMINATOR) => {
                        self.unwritten_since.clear();
                        self.windows.clear();
                    }
                    data if data.op == Opcode::Load => self.unwritten_since.extend(func.result(inst)),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn block(&self, block: Block) -> clif::Block {
        self.blocks[block].expect("an edge from a reachable block leads to one")
    }

    /// A value's registers. Constants and addresses are made anew at each use, where Cranelift can
    /// turn them into immediates and addressing modes.
    fn parts(&mut self, value: Value) -> Result<Parts> {
        let ty = self.func.ty(value);
        Ok(match self.func.def(value) {
            _ if is_mask(ty) => self.mask(value, part_type(ty).lane_bits()),
            ValueDef::Result(_) | ValueDef::Param(_) => self.values[value].clone(),
            ValueDef::Alias(other) => self.parts(other)?,
            ValueDef::Const(bits) => self.constant(ty, bits),
            ValueDef::Undef => self.constant(ty, 0),
            ValueDef::Slot(slot) => smallvec![self.slot_address(slot)?],
            ValueDef::Global(id) => smallvec![self.global_address(id)?],
            ValueDef::Function(id) => smallvec![self.function_address(id)?],
        })
    }

    fn scalar(&mut self, value: Value) -> Result<clif::Value> {
        Ok(self.parts(value)?[0])
    }

    fn flatten(&mut self, values: &[Value]) -> Result<SmallVec<[clif::Value; 8]>> {
        let mut all = SmallVec::new();
        for &value in values {
            all.extend(self.parts(value)?);
        }
        Ok(all)
    }

    fn inst(&mut self, inst: Inst) -> Result<Parts> {
        use Opcode::*;
        let (data, args) = (self.func.insts[inst], self.func.args(inst));
        match data.op {
            op if !matches!(op.rule(), Rule::Fixed(..) | Rule::Special) => self.lane_wise(inst),
            Select => self.lane_wise(inst),
            PtrToInt | IntToPtr => self.parts(args[0]),
            PtrAdd => {
                let operands = self.flatten(args)?;
                Ok(smallvec![self.to.ins().iadd(operands[0], operands[1])])
            }
            Bitcast | Splat | Vector | Extract | Insert | Swizzle | AnyLane => self.rearrange(inst),
            Load | Store | Copy | Fill | Fresh | Fence | Atomic | CompareExchange => self.memory(inst),
            Call | CallIndirect => self.call(inst),
            Check => self.check(inst),
            VaStart => self.start_list(args[0]).map(|()| Parts::new()),
            Launch | Print => self.call_with_words(inst),
            Acquire | Synchronize | Leave | Wait => self.request(inst),
            Resident => self.resident(),
            ExtentBegin | ExtentEnd => self.extent(inst),
            StackMark | StackAlloc | StackRelease | FavoursGpu | Track | Untrack => self.call_runtime(inst),
            Jump | Branch | Switch | Return | Unreachable => self.terminator(inst).map(|()| Parts::new()),
            op => {
                Err(unsupported(self.span, format_args!("`{}` has no meaning outside a launch", op.name())))
            }
        }
    }

    fn edge(&mut self, edge: &Edge) -> Result<(clif::Block, SmallVec<[BlockArg; 8]>)> {
        Ok((self.block(edge.target), self.flatten(&edge.args)?.into_iter().map(BlockArg::Value).collect()))
    }

    fn jump(&mut self, edge: &Edge) -> Result<()> {
        let (target, args) = self.edge(edge)?;
        self.to.ins().jump(target, &args);
        Ok(())
    }

    fn terminator(&mut self, inst: Inst) -> Result<()> {
        let (args, edges) = (self.func.args(inst), self.func.edges(inst));
        match self.func.insts[inst].op {
            Opcode::Jump => self.jump(&edges[0])?,
            Opcode::Branch => {
                let (condition, then, otherwise) =
                    (self.scalar(args[0])?, self.edge(&edges[0])?, self.edge(&edges[1])?);
                // Cranelift lays out the second arm first, so that should be the one that stays in a loop.
                if self.depths[edges[0].target] > self.depths[edges[1].target] {
                    let negated = self.negated(condition);
                    self.to.ins().brif(negated, otherwise.0, &otherwise.1, then.0, &then.1);
                } else {
                    self.to.ins().brif(condition, then.0, &then.1, otherwise.0, &otherwise.1);
                }
            }
            Opcode::Switch => self.switch(args, edges)?,
            Opcode::Return => {
                let mut values = self.flatten(args)?;
                values.extend(self.returned_struct()?.into_iter().flatten());
                self.to.ins().return_(&values);
            }
            _ => _ = self.to.ins().trap(UNREACHABLE),
        }
        Ok(())
    }

    /// Cranelift's switch passes no arguments, so each edge that has some gets a block of its own.
    fn switch(&mut self, args: &[Value], edges: &[Edge]) -> Result<()> {
        let selector = self.scalar(args[0])?;
        let landing =
            |edge: &Edge| if edge.args.is_empty() { self.block(edge.target) } else { self.to.create_block() };
        let landings: Vec<clif::Block> = edges.iter().map(landing).collect();
        let mut switch = Switch::new();
        for (&case, &landing) in args.iter().zip(&landings).skip(1) {
            switch.set_entry(self.func.as_const(case).expect("a case is a constant").into(), landing);
        }
        switch.emit(&mut self.to, selector, landings[0]);
        for (edge, &landing) in edges.iter().zip(&landings).filter(|(edge, _)| !edge.args.is_empty()) {
            self.to.switch_to_block(landing);
            self.jump(edge)?;
        }
        Ok(())
    }

    fn check(&mut self, inst: Inst) -> Result<Parts> {
        let args = self.func.args(inst);
        let (passed, failed) = (self.to.create_block(), self.to.create_block());
        let condition = self.scalar(args[0])?;
        self.to.ins().brif(condition, passed, &[], failed, &[]);
        self.to.set_cold_block(failed);
        self.to.switch_to_block(failed);
        let operands = [self.number(inst), self.scalar(args[1])?, self.scalar(args[2])?];
        self.call_named("kc_fail", &operands, None)?;
        self.to.ins().trap(UNREACHABLE);
        self.to.switch_to_block(passed);
        Ok(Parts::new())
    }
}
