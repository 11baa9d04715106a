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
mod finite;
mod masks;
mod regions;
mod shapes;

use kc_ir::{Builder, Cfg, Effects, Flags, Function, Opcode};

pub use finite::is_finite;
pub use shapes::{Shape, Shapes};

/// Why several iterations or threads do not share one invocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    /// It would be no faster.
    #[error("the device would gain nothing")]
    NoGain,
    /// Each lane would need its own copy of a slot.
    #[error("it indexes a local array at run time")]
    LocalArray,
    /// It has an effect that other threads may wait for, or that cannot be repeated.
    #[error("it prints, or has volatile or atomic accesses")]
    Ordered,
    /// It meets other threads in a way that depends on which they are.
    #[error("it has warp operations")]
    Warp,
    /// Masks cannot express its control flow.
    #[error("its threads part ways around a barrier, or in a loop with several entries or no exit")]
    Control,
    /// Its last thread would have no partner.
    #[error("it has barriers, and the width of its block is odd")]
    OddBlock,
}

/// Which values that vary are held as one vector, and not as one scalar for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    None,
    Halves,
    All,
}

/// What may be left to a precondition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assumes {
    Nothing,
    /// That lanes stay in step. Checks are left alone, for a later widening to take all at once.
    Shapes,
    /// Also that checks pass, if the parameters alone decide them. The fallback reports those that fail.
    Checks,
}

/// How to widen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes {
    /// 2 to 16.
    pub count: u8,
    pub packing: Packing,
    pub assumes: Assumes,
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
    /// wrap, as a signed or as an unsigned number.
    pub fn new(source: &Function, params: &[Shape], lanes: Lanes) -> Result<Analysed, Obstacle> {
        if source.slots.values().any(|slot| slot.size > 0) {
            return Err(Obstacle::LocalArray);
        }
        source.all_insts().try_for_each(|(_, inst)| match source.insts[inst] {
            data if data.flags.contains(Flags::VOLATILE) => Err(Obstacle::Ordered),
            data if matches!(data.op, Opcode::Print | Opcode::CompareExchange | Opcode::Fence) => {
                Err(Obstacle::Ordered)
            }
            data if data.op != Opcode::Barrier && data.effects().contains(Effects::CONVERGENT) => {
                Err(Obstacle::Warp)
            }
            _ => Ok(()),
        })?;
        let func = with_one_exit(source);
        let shapes = Shapes::new(&func, params, lanes).ok_or(Obstacle::Control)?;
        let masked = shapes.regions().iter().flat_map(|region| &region.blocks);
        if masked
            .flat_map(|&block| &func.blocks[block].insts)
            .any(|&inst| func.insts[inst].op == Opcode::Barrier)
        {
            return Err(Obstacle::Control);
        }
        Ok(Analysed { func, shapes, params: params.to_vec(), lanes })
    }

    /// Widens the function.
    pub fn widen(self) -> Result<Wide, Obstacle> {
        let Analysed { mut func, mut shapes, params, lanes } = self;
        let guards = masks::straighten(&mut func, shapes.regions());
        if shapes.diverges() {
            shapes = Shapes::new(&func, &params, lanes).ok_or(Obstacle::Control)?;
        }
        let precondition = assume::precondition(&func, &shapes, lanes.count);
        Ok(Wide { body: expand::expand(&func, &shapes, &guards, lanes), precondition })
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
