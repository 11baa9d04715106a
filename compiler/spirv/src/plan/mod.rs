//! All that is decided about a kernel before any of it is written.

mod classes;
mod demand;
mod expand;
mod leaks;
mod memory;
mod pointers;
mod sharing;

use std::borrow::Cow;

use kc_diagnostics::Diagnostic;
use kc_interface::Target;
use kc_ir::{Block, Cfg, Effects, EntityRef, Function, FunctionKind, Module, Scalar, Type};
use kc_structurize::{Exits, RegionId, RegionTree};

pub(crate) use self::demand::{Demands, Form, Term};
pub(crate) use self::memory::{
    Access, Memory, MemoryId, Storage, Supplier, adds_atomically, atomic_add_feature, buffer_holds,
    narrow_features,
};
pub(crate) use self::pointers::{Pointee, Pointers};
use self::sharing::Sharing;
use crate::{Options, codes};

pub(crate) struct Plan<'m> {
    pub module: &'m Module,
    /// The kernel, with no calls, copies, fills or library math left.
    pub func: Cow<'m, Function>,
    pub tree: RegionTree,
    pub pointers: Pointers,
    pub demands: Demands,
    pub sharing: Sharing,
    /// By region; empty unless the driver needs it.
    leaking_loops: Vec<bool>,
}

impl<'m> Plan<'m> {
    pub fn new(
        module: &'m Module,
        func: &'m Function,
        target: &Target,
        options: &Options,
    ) -> Result<Self, Diagnostic> {
        check_signature(func)?;
        let func = expand::expand(module, func, target)?;
        let cfg = Cfg::new(&*func);
        let pointers = Pointers::new(module, &func, &cfg, target, options)?;
        let demands = Demands::new(&func, &cfg, &pointers);
        let sharing = Sharing::new(&func, &cfg, &pointers);
        let tree = structurize(&func);
        let leaking_loops = if target.cuts_loops { leaks::leaking_loops(&func, &tree) } else { Vec::new() };
        Ok(Plan { module, func, tree, pointers, demands, sharing, leaking_loops })
    }

    /// Whether a region is a loop that needs a second exit; see [`leaks`].
    pub fn leaks(&self, id: RegionId) -> bool {
        self.leaking_loops.get(id.index()) == Some(&true)
    }

    pub fn has_leaks(&self) -> bool {
        self.leaking_loops.contains(&true)
    }
}

fn check_signature(func: &Function) -> Result<(), Diagnostic> {
    let is_passable = |ty: &Type| ty.bytes() <= 8 && !(ty.is_vector() && ty.scalar == Scalar::Bool);
    let problem = match func.params.iter().find(|ty| !is_passable(ty)) {
        _ if func.kind != FunctionKind::Grid || !func.is_defined() => {
            "is not a grid function with a body".to_owned()
        }
        Some(ty) => format!("takes a parameter of type `{ty}`, which must be spread into scalars"),
        None => return Ok(()),
    };
    Err(Diagnostic::error(codes::NOT_IN_KERNEL, func.span, format!("the kernel `{}` {problem}", func.name)))
}

pub(crate) fn structurize(func: &Function) -> RegionTree {
    kc_structurize::structurize(&Blocks(func), Exits::Selectors)
}

struct Blocks<'f>(&'f Function);

impl kc_structurize::Graph for Blocks<'_> {
    fn node_count(&self) -> usize {
        self.0.blocks.len()
    }

    fn entry(&self) -> usize {
        self.0.entry().index()
    }

    fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
        self.0.out_edges(Block::new(node)).iter().map(|edge| edge.target.index())
    }

    fn merge_hint(&self, node: usize) -> Option<usize> {
        self.0.blocks[Block::new(node)].merge.map(Block::index)
    }

    fn is_convergent(&self, node: usize) -> bool {
        let insts = &self.0.blocks[Block::new(node)].insts;
        insts.iter().any(|&inst| self.0.insts[inst].op.effects().contains(Effects::CONVERGENT))
    }

    fn interchangeable(&self, node: usize, edge: usize, other: usize) -> bool {
        let edges = self.0.out_edges(Block::new(node));
        edges[edge] == edges[other]
    }
}
