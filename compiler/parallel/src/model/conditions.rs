//! What the tests on the way to a block say about the atoms there.

use std::rc::Rc;

use kc_ir::{Block, Function, Opcode, Type, Value};
use smallvec::SmallVec;

use super::Model;
use crate::algebra::Poly;

/// The most constraints that conditions add to a domain.
const MAX_CONSTRAINTS: usize = 32;

/// Something true of a polynomial.
#[derive(Clone, Debug)]
pub enum Constraint {
    NotNegative(Poly),
    NotZero(Poly),
}

/// Constraints that all hold somewhere. There may be others that are not known.
#[derive(Clone, Debug, Default)]
pub struct Domain(Option<Rc<Link>>);

#[derive(Debug)]
struct Link {
    constraint: Constraint,
    rest: Domain,
}

impl Domain {
    pub fn iter(&self) -> impl Iterator<Item = &Constraint> {
        std::iter::successors(self.0.as_deref(), |link| link.rest.0.as_deref()).map(|link| &link.constraint)
    }

    /// The polynomials that are not negative.
    pub fn not_negative(&self) -> impl Iterator<Item = &Poly> {
        self.iter().filter_map(|it| if let Constraint::NotNegative(poly) = it { Some(poly) } else { None })
    }

    fn and(&self, constraint: Constraint) -> Domain {
        Domain(Some(Rc::new(Link { constraint, rest: self.clone() })))
    }

    /// This, where a polynomial is not negative.
    pub fn with(&self, poly: Poly) -> Domain {
        self.and(Constraint::NotNegative(poly))
    }
}

/// The conditions, each with its value, that are together equivalent to `condition` being `wanted`.
pub(super) fn literals(func: &Function, condition: Value, wanted: bool) -> SmallVec<[(Value, bool); 4]> {
    let (mut pending, mut found) = (SmallVec::<[_; 4]>::from_slice(&[(condition, wanted)]), SmallVec::new());
    for budget in (0..MAX_CONSTRAINTS).rev().chain(std::iter::repeat(0)) {
        let Some((condition, wanted)) = pending.pop() else { break };
        match (func.operation(condition).filter(|_| budget > 0), wanted) {
            (Some((Opcode::Not, &[inner])), _) => pending.push((inner, !wanted)),
            (Some((Opcode::And, &[a, b])), true) | (Some((Opcode::Or, &[a, b])), false) => {
                pending.extend([(b, wanted), (a, wanted)]);
            }
            _ => found.push((condition, wanted)),
        }
    }
    found
}

/// A comparison of integers or addresses that holds.
#[derive(Clone, Copy)]
pub(super) enum Comparison {
    /// `low + gap <= high`.
    Ordered {
        low: Value,
        high: Value,
        gap: i64,
        signed: bool,
    },
    Equal(Value, Value),
    Unequal(Value, Value),
}

impl Comparison {
    pub fn of(func: &Function, condition: Value, wanted: bool) -> Option<Comparison> {
        let (op, &[a, b]) = func.operation(condition)? else { return None };
        let ((low, high), signed) =
            (if wanted { (a, b) } else { (b, a) }, matches!(op, Opcode::SLt | Opcode::SLe));
        Some(match op {
            _ if func.ty(a) == Type::BOOL => return None,
            Opcode::SLt | Opcode::ULt => Comparison::Ordered { low, high, gap: wanted.into(), signed },
            Opcode::SLe | Opcode::ULe => Comparison::Ordered { low, high, gap: (!wanted).into(), signed },
            Opcode::Eq | Opcode::Ne if (op == Opcode::Eq) == wanted => Comparison::Equal(a, b),
            Opcode::Eq | Opcode::Ne => Comparison::Unequal(a, b),
            _ => return None,
        })
    }
}

impl Model<'_> {
    /// What holds where a value is defined.
    pub fn domain_of(&mut self, value: Value) -> Domain {
        self.region.home(value).map_or_else(Domain::default, |block| self.domain(block))
    }

    /// What holds whenever a block runs.
    pub fn domain(&mut self, block: Block) -> Domain {
        if let Some(domain) = &self.domains[block] {
            return domain.clone();
        }
        let flow = &self.region.flow;
        // A loop's own test is read with what is known before the loop.
        let block = flow
            .around(block)
            .filter(|&id| self.is_being_counted(id))
            .last()
            .map_or(block, |id| flow.preheader(id));
        let dominators = std::iter::successors(Some(block), |&block| flow.dominators.parent(block));
        let path: SmallVec<[Block; 8]> =
            dominators.take_while(|&block| self.domains[block].is_none()).collect();
        for &block in path.iter().rev() {
            let above = flow.dominators.parent(block).and_then(|parent| self.domains[parent].clone());
            let domain = match (flow.headed_by(block), flow.cfg.predecessors(block)) {
                _ if self.domains[block].is_some() => continue,
                _ if flow.loops.innermost(block).is_none() => Domain::default(),
                (Some(id), _) => self.header_domain(id, above.unwrap_or_default()),
                (None, &[(from, edge)]) => self.edge_domain(from, edge),
                (None, _) => above.unwrap_or_default(),
            };
            // What held in an inner loop's last iteration is of no use after it.
            let left = flow.dominators.parent(block).into_iter().flat_map(|parent| flow.around(parent));
            let left = left.take_while(|&id| !flow.loops.contains(id, block)).last();
            self.domains[block] = left.map_or(Some(domain), |id| self.domains[flow.preheader(id)].clone());
        }
        self.domains[block].clone().unwrap_or_default()
    }

    /// What holds whenever an edge is taken.
    pub(super) fn edge_domain(&mut self, from: Block, edge: u32) -> Domain {
        let (func, loops, mut domain) = (&self.region.func, &self.region.flow.loops, self.domain(from));
        let Some(branch) = func.terminator(from).filter(|&last| func.insts[last].op == Opcode::Branch) else {
            return domain;
        };
        let Some(id) =
            loops.innermost(from).filter(|&id| loops.contains(id, func.edges(branch)[edge as usize].target))
        else {
            return domain;
        };
        let counting = self.counting(id);
        for (condition, wanted) in literals(func, func.args(branch)[0], edge == 0) {
            let counted =
                counting.tests.iter().find(|test| (test.block, test.condition) == (from, condition));
            domain = match counted {
                Some(test) => test.constrain(self.counter(id), domain),
                None => self.constrain(domain, condition, wanted),
            };
        }
        domain
    }

    /// A domain, where also a condition has the wanted value.
    pub fn restrict(&mut self, domain: &Domain, condition: Value, wanted: bool) -> Domain {
        let literals = literals(&self.region.func, condition, wanted).into_iter();
        literals.fold(domain.clone(), |domain, (condition, wanted)| self.constrain(domain, condition, wanted))
    }

    fn constrain(&mut self, domain: Domain, condition: Value, wanted: bool) -> Domain {
        // A guard on an invariant condition would only ask that the dependent code never runs.
        let is_useful = !self.region.is_invariant(condition) && domain.iter().count() < MAX_CONSTRAINTS;
        let comparison = Comparison::of(&self.region.func, condition, wanted).filter(|_| is_useful);
        comparison.and_then(|it| self.nested(|model| model.compare(&domain, it))).unwrap_or(domain)
    }

    fn compare(&mut self, domain: &Domain, comparison: Comparison) -> Option<Domain> {
        let is_number = |value| self.region.func.ty(value).is_int();
        Some(match comparison {
            Comparison::Ordered { low, high, gap, signed: true } => {
                domain.with(self.exact(high, true, domain)? - self.exact(low, true, domain)? - gap)
            }
            // Whatever is below a small number as unsigned is small and not negative as signed.
            Comparison::Ordered { low, high, gap, signed: false } if is_number(low) => {
                let modular = self.modular(high);
                let least = self.lower(&modular, domain);
                self.holds(&least).then_some(())?;
                let (high, low) = (self.exact(high, true, domain)?, self.exact(low, true, domain)?);
                domain.with(high - &low - gap).with(low)
            }
            Comparison::Equal(a, b) if is_number(a) => {
                let difference = self.exact(a, true, domain)? - self.exact(b, true, domain)?;
                domain.with(-&difference).with(difference)
            }
            Comparison::Unequal(a, b) if is_number(a) => {
                let difference = self.modular(a) - self.modular(b);
                let one_sided = [difference.clone(), -&difference].into_iter().find(|side| {
                    let least = self.lower(side, domain);
                    self.holds(&least)
                });
                one_sided
                    .map_or_else(|| domain.and(Constraint::NotZero(difference)), |side| domain.with(side - 1))
            }
            _ => return None,
        })
    }

    /// What the loops around the region imply of its symbols, if nothing there wraps.
    pub fn context(&mut self) -> Vec<Poly> {
        let (region, mut facts) = (self.region, Vec::new());
        for (condition, wanted) in
            region.context.iter().flat_map(|&(value, wanted)| literals(&region.func, value, wanted))
        {
            if let Some(Comparison::Ordered { low, high, gap, .. }) =
                Comparison::of(&region.func, condition, wanted)
            {
                facts.push(self.modular(high) - self.modular(low) - gap);
            }
        }
        facts
    }
}
