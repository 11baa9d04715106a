//! Reductions by one associative and commutative operation: sums, products, extremes, bits and truths.
//!
//! Everything computed from the variable must be another state of it: the operation applied to a
//! state and something else, a choice between states, or a change of width that loses nothing.

use kc_ir::{Block, Flags, Function, Inst, Opcode, Type, Value};

use crate::obstacle::Flaw;
use crate::region::Region;

/// A value that is only ever combined with others by one operation.
#[derive(Clone, Debug)]
pub struct Fold {
    /// The first state: a parameter of the root's header, or a load.
    pub start: Value,
    pub op: Opcode,
    /// Whether states pass through `!= 0`, as in `a = a || b`. It then folds only from 0 or 1.
    pub logical: bool,
    /// Every state, sorted.
    pub members: Vec<Value>,
    /// Where the operation is applied.
    pub sites: Vec<Block>,
}

impl Fold {
    /// The fold that takes a carried variable to its next value.
    pub(super) fn of_variable(region: &Region, variable: Value) -> Result<Fold, Flaw> {
        let (fold, others) = Fold::starting_at(region, variable)?;
        match (others.first(), region.carried(variable)) {
            (Some(&inst), _) => Err(Flaw::Observed(inst)),
            (_, Some((_, _, next))) if fold.members.binary_search(&next).is_ok() => Ok(fold),
            _ => Err(Flaw::Reassigned),
        }
    }

    /// The fold that starts from a value, and the instructions outside it that use its states.
    pub fn starting_at(region: &Region, start: Value) -> Result<(Fold, Vec<Inst>), Flaw> {
        use Opcode::*;
        let func = &region.func;
        let may_fold = |inst: Inst| match func.insts[inst].op {
            Eq | Ne => func.as_const(func.args(inst)[1]) == Some(0),
            op => matches!(op, Sub | FSub | Fma | Select | SExt | ZExt | Narrow | FConvert) || is_folding(op),
        };
        let (members, others) = region.users().closure(func, start, may_fold);
        let mut chain =
            Chain { region, start, members: &members, first: None, logical: false, sites: Vec::new() };
        let checked =
            members.iter().filter(|&&member| member != start).try_for_each(|&member| chain.check(member));
        let blame = |flaw| match (flaw, others.first()) {
            (Flaw::Reassigned | Flaw::Mixed(..), Some(&inst)) => Flaw::Observed(inst),
            _ => flaw,
        };
        let (op, _) = checked.and(chain.first.ok_or(Flaw::Reassigned)).map_err(blame)?;
        chain.check_widths(op)?;
        let Chain { logical, sites, .. } = chain;
        Ok((Fold { start, op, logical, members, sites }, others))
    }

    /// The bits of the state that changes nothing, for a variable of this type.
    pub fn identity(&self, ty: Type) -> u64 {
        if self.logical { u64::from(self.op == Opcode::And) } else { Fold::identity_of(self.op, ty) }
    }

    /// The bits of the value that an operation leaves its other operand alone with.
    pub fn identity_of(op: Opcode, ty: Type) -> u64 {
        let all = ty.truncate(u64::MAX);
        match op {
            Opcode::Mul => 1,
            Opcode::And | Opcode::UMin => all,
            Opcode::SMin => all >> 1,
            Opcode::SMax => all ^ all >> 1,
            // Adding +0 would turn a sum of negative zeros positive.
            Opcode::FAdd => ty.float_bits(-0.0),
            Opcode::FMul => ty.float_bits(1.0),
            Opcode::FMin | Opcode::FMax => ty.float_bits(f64::NAN),
            _ => 0,
        }
    }
}

fn is_folding(op: Opcode) -> bool {
    use Opcode::*;
    matches!(op, Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul | FMin | FMax)
}

/// The states of a would-be fold, as they are checked.
struct Chain<'a> {
    region: &'a Region,
    start: Value,
    members: &'a [Value],
    first: Option<(Opcode, Inst)>,
    logical: bool,
    sites: Vec<Block>,
}

impl Chain<'_> {
    fn holds(&self, value: Value) -> bool {
        self.members.binary_search(&value).is_ok()
    }

    fn check(&mut self, member: Value) -> Result<(), Flaw> {
        use Opcode::*;
        let (region, func) = (self.region, &self.region.func);
        let Some(inst) = func.def_inst(member) else {
            let is_root = region.carried(member).is_some_and(|(id, ..)| id == region.last_root());
            let joins_states = !is_root && region.incoming(member).all(|(.., value)| self.holds(value));
            return if joins_states { Ok(()) } else { Err(Flaw::Reassigned) };
        };
        let (data, args) = (func.insts[inst], func.args(inst));
        let held = [0, 1, 2].map(|at| args.get(at).is_some_and(|&arg| self.holds(arg)));
        let op = match (data.op, held) {
            (SExt | ZExt | Narrow | FConvert, _) | (Select, [false, true, true]) => return Ok(()),
            (Ne | Eq, _) => {
                self.logical = true;
                let is_choice = |inst| func.insts[inst].op == Select && func.args(inst)[0] == member;
                let fits = data.op == Ne || region.users().of(member).all(|it| is_choice(it.inst));
                return if fits { Ok(()) } else { Err(Flaw::Observed(inst)) };
            }
            (Select, [true, ..]) => self.short_circuit(args).ok_or(Flaw::Observed(inst))?,
            (Select, _) => return Err(Flaw::Reassigned),
            (Sub, [true, false, _]) => Add,
            (FSub, [true, false, _]) | (Fma, [false, false, true]) => FAdd,
            (op, [a, b, _]) if is_folding(op) && a != b => op,
            _ => return Err(Flaw::Observed(inst)),
        };
        if matches!(op, FAdd | FMul) && !data.flags.contains(Flags::REORDER) {
            return Err(Flaw::Strict(inst));
        }
        self.sites.push(region.block_of(inst));
        match *self.first.get_or_insert((op, inst)) {
            (first, _) if first == op => Ok(()),
            (_, first) => Err(Flaw::Mixed(first, inst)),
        }
    }

    /// The operation that `state ? true : b` or `state ? b : false` stands for.
    fn short_circuit(&mut self, args: &[Value]) -> Option<Opcode> {
        let func = &self.region.func;
        let negated = matches!(func.operation(args[0]), Some((Opcode::Eq, _)));
        let [on_true, on_false] = if negated { [args[2], args[1]] } else { [args[1], args[2]] };
        let is_new_truth = |value| !self.holds(value) && is_truth(func, value);
        let tested = func.operation(args[0]).map(|(_, args)| args[0]).filter(|&value| self.holds(value));
        let keeps = |value, bits| {
            func.as_const(value) == Some(bits) || Some(value) == tested && self.is_test(args[0])
        };
        let op = if keeps(on_true, 1) && is_new_truth(on_false) {
            Opcode::Or
        } else if keeps(on_false, 0) && is_new_truth(on_true) {
            Opcode::And
        } else {
            return None;
        };
        self.logical = true;
        Some(op)
    }

    fn is_test(&self, value: Value) -> bool {
        matches!(self.region.func.operation(value), Some((Opcode::Eq | Opcode::Ne, _)))
    }

    /// Checks that no change of width, or test against zero, alters what the operation gives.
    fn check_widths(&self, op: Opcode) -> Result<(), Flaw> {
        use Opcode::*;
        let (func, users) = (&self.region.func, self.region.users());
        let width = func.ty(self.start).bits();
        for inst in self.members.iter().filter_map(|&member| func.def_inst(member)) {
            let (data, result) = (func.insts[inst], func.result(inst).unwrap_or(self.start));
            let is_tested =
                || users.of(result).all(|it| func.result(it.inst).is_some_and(|by| self.is_test(by)));
            let fits = match data.op {
                Eq | Ne => matches!(op, And | Or | Xor),
                // States must stay 0 or 1.
                Or if self.logical => data.ty == Type::BOOL || is_tested(),
                // An extreme would round the value that the variable starts with.
                FConvert => matches!(op, FAdd | FMul) || data.ty.bits() >= width,
                Xor if self.logical => {
                    func.args(inst).iter().all(|&arg| self.holds(arg) || is_truth(func, arg))
                }
                SExt if self.logical => func.ty(func.args(inst)[0]) != Type::BOOL,
                SExt | ZExt | Narrow => {
                    self.logical || matches!(op, Add | Mul | And | Or | Xor) && data.ty.bits() >= width
                }
                _ => true,
            };
            if !fits {
                return Err(Flaw::Observed(inst));
            }
        }
        Ok(())
    }
}

/// Whether a value is plainly 0 or 1.
fn is_truth(func: &Function, value: Value) -> bool {
    let widens_bool =
        matches!(func.operation(value), Some((Opcode::ZExt, &[from])) if func.ty(from) == Type::BOOL);
    func.ty(value) == Type::BOOL || widens_bool || func.as_const(value).is_some_and(|bits| bits <= 1)
}
