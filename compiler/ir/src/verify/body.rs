//! The rules for a function's ids, blocks, edges and SSA form.
//!
//! An instruction's ids are checked first, and its types only if they are sound.

use kc_diagnostics::Code;

use super::declarations::{function_rules, is_usable, report};
use super::{Fault, Place, operation};
use crate::{
    Block, Edge, EntityRef, EntitySet, FuncId, Function, Graph, Immediate, Inst, Module, Ssa, SsaFault, Step,
    Symbol, Type, Value, ValueDef, check_ssa, codes,
};

pub(super) fn check(module: &Module, id: FuncId, func: &Function, faults: &mut Vec<Fault>) {
    report(faults, Place::Function(id), format_args!("function `{}`", func.name), function_rules(func));
    let mut body = Body { module, func, id, placed: EntitySet::with_capacity(func.blocks.len()) };
    let mut blocks = Vec::with_capacity(func.layout.len());
    for &block in &func.layout {
        if !func.blocks.is_valid(block) {
            let message = format!("the layout of `{}` lists a block that does not exist", func.name);
            faults.push(Fault::new(codes::DANGLING, Place::Function(id), message));
        } else if body.placed.insert(block) {
            blocks.push(block);
        } else {
            faults.push(Fault::new(
                codes::REDEFINED,
                Place::Block(id, block),
                "block is in the layout twice",
            ));
        }
    }
    let mut seen = EntitySet::with_capacity(func.insts.len());
    for &block in &blocks {
        body.check_block(block, faults);
        for &inst in func.blocks[block].insts.iter().filter(|&&inst| func.insts.is_valid(inst)) {
            // The check of SSA form finds the repeated instructions that give a value.
            if seen.insert(inst) {
                body.check_inst(inst, faults);
            } else if func.result(inst).is_none() {
                faults.push(Fault::new(
                    codes::REDEFINED,
                    Place::Inst(id, inst),
                    "instruction is placed twice",
                ));
            }
        }
    }
    if func.is_defined() {
        faults.extend(check_ssa(&body).into_iter().map(|(place, fault)| body.ssa_fault(place, fault)));
    }
}

/// A function that may be malformed, seen as a graph that is not.
struct Body<'m> {
    module: &'m Module,
    func: &'m Function,
    id: FuncId,
    /// The blocks of the layout.
    placed: EntitySet<Block>,
}

impl Body<'_> {
    fn exists(&self, value: Value) -> bool {
        value.index() < self.func.value_count()
    }

    fn type_of(&self, value: Value) -> Option<Type> {
        self.exists(value).then(|| self.func.ty(value))
    }

    fn check_block(&self, block: Block, faults: &mut Vec<Fault>) {
        let (func, data) = (self.func, &self.func.blocks[block]);
        let mut require = |holds: bool, code, message| {
            if !holds {
                faults.push(Fault::new(code, Place::Block(self.id, block), message));
            }
        };
        let is_own = |&param: &Value| self.exists(param) && func.def(param) == ValueDef::Param(block);
        require(
            data.params.iter().all(is_own),
            codes::DANGLING,
            "block lists a parameter that is not its own",
        );
        let mut types = data.params.iter().filter_map(|&param| self.type_of(param));
        if block == func.entry() {
            let matches = types.eq(func.params.iter().copied());
            require(matches, codes::BAD_ENTRY, "entry block's parameters are not the function's");
        } else {
            require(types.all(Type::holds_values), codes::TYPE_MISMATCH, "parameter's type holds no value");
        }
        let ids_exist = data.insts.iter().all(|&inst| func.insts.is_valid(inst))
            && data.merge.is_none_or(|merge| func.blocks.is_valid(merge))
            && data.source_loop.is_none_or(|source| self.module.source_loops.is_valid(source));
        require(ids_exist, codes::DANGLING, "block names an instruction, block or loop that does not exist");
        let Some((&last, others)) = data.insts.split_last() else {
            return require(false, codes::UNTERMINATED_BLOCK, "block is empty");
        };
        let ends = |inst| func.insts.get(inst).map(|data| data.op.is_terminator());
        let mut misplaced = |inst, message| {
            faults.push(Fault::new(codes::UNTERMINATED_BLOCK, Place::Inst(self.id, inst), message));
        };
        for &inst in others.iter().filter(|&&inst| ends(inst) == Some(true)) {
            misplaced(inst, "terminator is not the last instruction of its block");
        }
        if ends(last) == Some(false) {
            misplaced(last, "block ends without a terminator");
        }
    }

    fn check_inst(&self, inst: Inst, faults: &mut Vec<Fault>) {
        let mut report = |code, message| faults.push(Fault::new(code, Place::Inst(self.id, inst), message));
        let mut sound = true;
        let operands = self.func.uses(inst).filter_map(|value| self.unusable(value));
        for problem in operands.chain(self.unusable_parts(inst)) {
            report(codes::DANGLING, format!("`{}` {problem}", self.func.insts[inst].op.name()));
            sound = false;
        }
        if sound {
            operation::check(self.module, self.func, inst, &mut report);
            for edge in self.func.edges(inst) {
                self.check_edge(edge, &mut report);
            }
        }
    }

    /// While a function is edited, the module holds only its declaration.
    fn is_callable(&self, id: crate::FuncId) -> bool {
        let is_itself = self.module.functions.get(id).is_some_and(|it| it.name == self.func.name);
        is_itself || is_usable(self.module, Symbol::Function(id))
    }

    /// Why a value cannot be an operand anywhere.
    fn unusable(&self, value: Value) -> Option<&'static str> {
        let Some(ty) = self.type_of(value) else { return Some("uses a value that does not exist") };
        let address = |exists: bool| (!exists || ty != Type::PTR).then_some("uses the address of nothing");
        match self.func.def(value) {
            ValueDef::Result(_) | ValueDef::Param(_) => None,
            ValueDef::Alias(_) => Some("uses a value that was replaced"),
            _ if !ty.holds_values() => Some("uses a constant whose type holds no value"),
            ValueDef::Const(1..) if ty.lane() == Type::PTR => {
                Some("uses a constant pointer that is not null")
            }
            ValueDef::Const(bits) => {
                (ty.truncate(bits) != bits).then_some("uses a constant with excess bits")
            }
            ValueDef::Undef => None,
            ValueDef::Slot(slot) => address(self.func.slots.is_valid(slot)),
            ValueDef::Global(id) => address(is_usable(self.module, Symbol::Global(id))),
            ValueDef::Function(id) => address(self.is_callable(id)),
        }
    }

    /// What is wrong with the ids in an instruction's result, immediate and edges.
    fn unusable_parts(&self, inst: Inst) -> impl Iterator<Item = &'static str> {
        let (module, func, data) = (self.module, self.func, &self.func.insts[inst]);
        let owns_result = match func.result(inst) {
            Some(result) => {
                self.type_of(result) == Some(data.ty) && func.def(result) == ValueDef::Result(inst)
            }
            None => data.ty == Type::VOID,
        };
        let (target_exists, no_target) = match data.op.immediate() {
            _ if data.imm == u32::MAX => (false, "has an immediate that names nothing"),
            Immediate::Function => (self.is_callable(data.entity()), "names a function that is not defined"),
            Immediate::Nest => (module.nests.is_valid(data.entity()), "names a nest that does not exist"),
            Immediate::Site => (module.sites.is_valid(data.entity()), "names a site that does not exist"),
            _ => (true, ""),
        };
        let edges_land = func.edges(inst).iter().all(|edge| self.placed.contains(edge.target));
        let rules = [
            (owns_result, "has a result that was replaced, or that has another type"),
            (target_exists, no_target),
            (edges_land, "leads to a block that is not in the layout"),
        ];
        rules.into_iter().filter(|&(holds, _)| !holds).map(|(_, problem)| problem)
    }

    fn check_edge(&self, edge: &Edge, report: &mut impl FnMut(&'static Code, String)) {
        if edge.target == self.func.entry() {
            return report(codes::BAD_ENTRY, "edge leads to the entry block".into());
        }
        let params = &self.func.blocks[edge.target].params;
        if params.len() != edge.args.len() {
            let (passed, taken) = (edge.args.len(), params.len());
            let message = format!("edge passes {passed} arguments to a block that takes {taken}");
            return report(codes::EDGE_ARGUMENTS, message);
        }
        for (number, (&arg, &param)) in (1..).zip(edge.args.iter().zip(params)) {
            let found = self.func.ty(arg);
            if let Some(wanted) = self.type_of(param).filter(|&wanted| wanted != found) {
                let message = format!("argument {number} of the edge is `{found}`, but must be `{wanted}`");
                report(codes::EDGE_ARGUMENTS, message);
            }
        }
    }

    fn ssa_fault(&self, place: Place, fault: SsaFault<Block, Value, Place>) -> Fault {
        let named = |value| self.func.name_of(value).map_or("a value".into(), |name| format!("`{name}`"));
        match fault {
            SsaFault::Redefined(value, first) => {
                Fault::new(codes::REDEFINED, place, format!("{} is defined twice", named(value)))
                    .with_related(first, "first defined here")
            }
            SsaFault::NotDominated(value, definition) => {
                let message = format!("{} is used where its definition does not dominate", named(value));
                Fault::new(codes::NOT_DOMINATED, place, message).with_related(definition, "defined here")
            }
            // The other faults are those of phis, which this IR lacks.
            _ => {
                Fault::new(codes::NOT_DOMINATED, place, "a value is used, but its definition is in no block")
            }
        }
    }
}

impl Graph for Body<'_> {
    type Node = Block;

    fn node_count(&self) -> usize {
        self.func.blocks.len()
    }

    fn entry(&self) -> Block {
        self.func.entry()
    }

    fn successor(&self, block: Block, edge: usize) -> Option<Block> {
        self.func.successor(block, edge).filter(|_| self.placed.contains(block))
    }
}

impl Ssa for Body<'_> {
    type Value = Value;
    type Place = Place;

    fn value_count(&self) -> usize {
        self.func.value_count()
    }

    fn walk(&self, block: Block, mut visit: impl FnMut(Place, Step<'_, Block, Value>)) {
        if !self.placed.contains(block) {
            return;
        }
        let (func, data) = (self.func, &self.func.blocks[block]);
        let is_local = |&value: &Value| {
            self.exists(value) && matches!(func.def(value), ValueDef::Result(_) | ValueDef::Param(_))
        };
        for param in data.params.iter().copied().filter(is_local) {
            visit(Place::Block(self.id, block), Step::Define(param));
        }
        for &inst in data.insts.iter().filter(|&&inst| func.insts.is_valid(inst)) {
            let place = Place::Inst(self.id, inst);
            func.uses(inst).filter(is_local).for_each(|value| visit(place, Step::Use(value)));
            func.result(inst)
                .into_iter()
                .filter(is_local)
                .for_each(|value| visit(place, Step::Define(value)));
        }
    }
}
