//! Classes a body by how it walks memory, and estimates what code costs.

use kc_ir::{Cfg, Dominators, Effects, Function, Inst, Loops, Opcode, Root, Roots, Type};

use crate::lanes::{Analysed, Assumes, Lanes, Packing, Shape};
use crate::memory::Access;
use crate::tile::Tiler;
use crate::tuning::{TileSize, Tuning, has_atomics};

/// The instructions that a function of the math library takes, roughly.
const LIBRARY_MATH_SIZE: u32 = 40;
/// How often a loop is taken to go round.
const TRIPS: u64 = 16;
/// The bytes in one of the CPU's vector registers.
const REGISTER_BYTES: u32 = 16;
/// The bytes in a line of a cache.
const LINE_BYTES: u64 = 64;

/// The ways of walking memory that call for different tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    Stream,
    Stencil,
    Crossing,
    Contraction,
    Looping,
}

/// What matters of a body in choosing its tile.
pub struct Profile {
    pub pattern: Pattern,
    /// Whether it has a loop.
    pub loops: bool,
    /// Its instructions, once the math library is expanded.
    size: u32,
    /// Whether it is so short, and its accesses so plain, that more lanes would still fit the registers.
    is_light: bool,
}

impl Profile {
    /// Studies a body.
    pub fn new(&Tiler { body, axes, accumulators, tuning, .. }: &Tiler<'_>) -> Profile {
        let cfg = Cfg::new(body);
        let goes_back =
            |&at| body.out_edges(at).iter().any(|edge| cfg.position(edge.target) <= cfg.position(at));
        let (loops, size) = (cfg.order().iter().any(goes_back), size(body));
        let tiles = axes > 1 && accumulators == 0 && 2 * size <= tuning.tile_budget;
        let pattern = match loops {
            true if tiles && contracts(body) => Pattern::Contraction,
            true => Pattern::Looping,
            false if tiles && rereads(body, &cfg) => Pattern::Stencil,
            false if tiles && crosses(body) => Pattern::Crossing,
            false => Pattern::Stream,
        };
        Profile {
            pattern,
            loops,
            size,
            is_light: size < tuning.light_body && !has_atomics(body) && walks_in_order(body),
        }
    }

    /// The tile to try first.
    pub fn tile(&self, tuning: &Tuning) -> TileSize {
        let mut tile = match self.pattern {
            Pattern::Stream => tuning.stream,
            Pattern::Stencil => tuning.stencil,
            Pattern::Crossing => tuning.crossing,
            Pattern::Contraction => tuning.contraction,
            Pattern::Looping => tuning.looping,
        };
        if self.is_light && tile[1] == 1 {
            tile[0] = Type::MAX_LANES.into();
        }
        while tile != [1, 1] && self.size.saturating_mul(tile[0] * tile[1]) > tuning.tile_budget {
            tile[usize::from(2 * tile[1] > tile[0] && tile[1] > 1)] /= 2;
        }
        [tile[0].max(tuning.least_width()), tile[1]]
    }
}

fn size(func: &Function) -> u32 {
    func.all_insts()
        .map(|(_, inst)| if func.insts[inst].op.is_library_math() { LIBRARY_MATH_SIZE } else { 1 })
        .sum()
}

/// Analyses `body` with its lanes along one axis.
pub fn along(body: &Function, axis: usize) -> Option<Analysed> {
    let mut params = vec![Shape::UNIFORM; body.params.len()];
    params[axis] = Shape::Strided(1);
    Analysed::new(body, &params, Lanes { count: 2, packing: Packing::None, assumes: Assumes::Shapes }).ok()
}

/// Whether some loop has a load that a row of iterations shares, and one that a column does.
fn contracts(body: &Function) -> bool {
    let Some((x, y)) = along(body, 0).zip(along(body, 1)) else {
        return false;
    };
    let func = &x.func;
    let cfg = Cfg::new(func);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let shared_along_only = |this: &Analysed, other: &Analysed| {
        func.all_insts().any(|(block, inst)| {
            let uniform = |axis: &Analysed| axis.shapes.of(func, func.args(inst)[0]).is_uniform();
            func.insts[inst].op == Opcode::Load
                && loops.innermost(block).is_some()
                && uniform(this)
                && !uniform(other)
        })
    };
    !y.shapes.diverges() && shared_along_only(&x, &y) && shared_along_only(&y, &x)
}

/// Whether some access that jumps about along axis 0 walks in order along axis 1.
fn crosses(body: &Function) -> bool {
    let Some((x, y)) = along(body, 0).zip(along(body, 1)) else {
        return false;
    };
    x.func.all_insts().any(|(_, inst)| {
        let Some(ty) = Access::moved(&x.func, inst) else { return false };
        let stride = |axis: &Analysed| axis.shapes.of(&x.func, x.func.args(inst)[0]).stride();
        is_far(stride(&x)) && stride(&y) == Some(ty.bytes().into())
    })
}

/// Whether neighbours along axis 0 take the same path, and access memory, at one element or at adjacent ones.
fn walks_in_order(body: &Function) -> bool {
    let Some(Analysed { func, shapes, .. }) = along(body, 0) else { return false };
    let is_in_order = |(_, inst)| {
        let stride = shapes.of(&func, *func.args(inst).first()?).stride();
        Access::moved(&func, inst).map(|ty| stride == Some(0) || stride == Some(ty.bytes().into()))
    };
    let mut accesses = func.all_insts().filter_map(is_in_order).peekable();
    !shapes.diverges() && accesses.peek().is_some() && accesses.all(|is_in_order| is_in_order)
}

/// Whether addresses with this stride, or with none, each lie in a line of their own.
pub fn is_far(stride: Option<i64>) -> bool {
    stride.is_none_or(|stride| stride.unsigned_abs() >= LINE_BYTES)
}

/// Whether it reads one array several times.
fn rereads(body: &Function, cfg: &Cfg) -> bool {
    let roots = Roots::new(body, cfg);
    let loads = body.all_insts().filter(|&(_, inst)| body.insts[inst].op == Opcode::Load);
    let read: Vec<Root> = loads.map(|(_, inst)| roots.of(body, body.args(inst)[0])).collect();
    read.iter().any(|root| read.iter().filter(|&other| other == root).count() > 2)
}

/// The time that a call takes on a CPU, in arbitrary units.
pub fn cost(func: &Function) -> u64 {
    let cfg = Cfg::new(func);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let weight = |block| loops.innermost(block).map_or(1, |id| TRIPS.pow(loops[id].depth.min(4)));
    func.all_insts().map(|(block, inst)| weight(block) * u64::from(inst_cost(func, inst))).sum()
}

fn inst_cost(func: &Function, inst: Inst) -> u32 {
    let data = func.insts[inst];
    let widest = func.args(inst).iter().map(|&arg| func.ty(arg)).chain([data.ty]).max_by_key(|ty| ty.bytes());
    let registers = widest.map_or(1, |ty| ty.bytes().div_ceil(REGISTER_BYTES));
    match data.op {
        // These mostly fold into a neighbouring instruction.
        Opcode::PtrAdd | Opcode::Jump | Opcode::Return => 0,
        Opcode::Splat | Opcode::Extract => 1,
        // Each thread saves its values, and is found again by a switch.
        Opcode::Barrier => 64,
        Opcode::Vector => data.ty.lanes.into(),
        Opcode::FDiv | Opcode::Sqrt => 8 * registers,
        Opcode::Branch | Opcode::Switch | Opcode::Load | Opcode::Store => 2 * registers,
        op if op.is_library_math() => LIBRARY_MATH_SIZE * registers,
        op if op.effects().contains(Effects::MAY_FAIL) => 8 * u32::from(data.ty.lanes),
        _ => registers,
    }
}
