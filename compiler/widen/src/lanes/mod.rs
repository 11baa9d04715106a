//! Widening: turns a function into one that does the work of several calls, its *lanes*, in lockstep.
//!
//! [`shapes`] finds how each value differs between lanes. [`regions`] bounds the code in which lanes
//! may take different paths, and [`masks`] straightens that code, so that every branch left is taken
//! by all lanes alike. [`expand`] then writes each instruction once, as a vector, or once for each lane.
//!
//! A value that depends on the parameters alone may be *assumed* to have a better shape than it always
//! has: `x > 0` is the same in all lanes, but for one group of them. [`assume`] makes the test that
//! tells the caller when it must fall back on other code.
//!
//! The lanes must be free to run in any order. Widening twice gives a tile of two axes.
//! After Karrenberg and Hack, "Whole-Function Vectorization".

mod access;
mod assume;
mod expand;
mod masks;
mod regions;
mod shapes;

use kc_ir::{Builder, Cfg, Effects, Flags, Function, Opcode};

pub use shapes::{Shape, Shapes};

/// How the lanes are held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes {
    /// 2 to 16.
    pub count: u8,
    /// Whether a value that varies is one vector, where it can be, or one scalar for each lane.
    pub vectors: bool,
}

/// A widened function.
pub struct Wide {
    /// Takes lane 0 of each strided parameter and every lane of each varying one, and returns every
    /// lane of each result.
    pub body: Function,
    /// Given lane 0 of each parameter, tells whether `body` may run. `None` if it always may.
    pub precondition: Option<Function>,
}

/// A function whose lanes have been analysed.
pub struct Analysed {
    /// The function, with one return and closed loops.
    pub func: Function,
    /// The shape of each of its values.
    pub shapes: Shapes,
    params: Vec<Shape>,
    lanes: Lanes,
}

impl Analysed {
    /// Analyses `source`, given how its parameters differ between lanes. A strided parameter must not
    /// wrap, as a signed or as an unsigned number. `None` if the lanes cannot run in lockstep.
    pub fn new(source: &Function, params: &[Shape], lanes: Lanes) -> Option<Analysed> {
        let ordered = |inst| {
            let data = source.insts[inst];
            data.effects().contains(Effects::CONVERGENT)
                || data.flags.contains(Flags::VOLATILE)
                || matches!(data.op, Opcode::Print | Opcode::CompareExchange | Opcode::Fence)
        };
        if source.slots.values().any(|slot| slot.size > 0)
            || source.all_insts().any(|(_, inst)| ordered(inst))
        {
            return None;
        }
        let func = with_one_exit(source);
        let shapes = Shapes::new(&func, params, lanes.count)?;
        Some(Analysed { func, shapes, params: params.to_vec(), lanes })
    }

    /// Widens the function.
    pub fn widen(self) -> Option<Wide> {
        let Analysed { mut func, mut shapes, params, lanes } = self;
        let guards = masks::straighten(&mut func, shapes.regions());
        if shapes.diverges() {
            shapes = Shapes::new(&func, &params, lanes.count)?;
        }
        let precondition = assume::precondition(&func, &shapes, lanes.count);
        Some(Wide { body: expand::expand(&func, &shapes, &guards, lanes), precondition })
    }
}

/// A copy in which every path ends at the one return, and values leave loops as block parameters.
fn with_one_exit(source: &Function) -> Function {
    let mut func = source.declaration();
    let mut b = Builder::define(&mut func);
    let params = b.func.param_values().to_vec();
    let results = crate::flow::call(&mut b, source, &params);
    let exit = b.block;
    b.ret(&results);
    if source.layout.len() == 1 && exit == b.func.entry() {
        return func;
    }
    let nothing: Vec<_> = source.returns.iter().map(|&ty| b.undef(ty)).collect();
    for &block in Cfg::new(&*b.func).order() {
        if b.func.terminator(block).is_some_and(|last| b.func.insts[last].op == Opcode::Unreachable) {
            b.func.blocks[block].insts.pop();
            b.block = block;
            b.jump(exit, &nothing);
        }
    }
    kc_opt::canonicalize_loops(&mut func);
    kc_opt::close_loops(&mut func);
    func
}
