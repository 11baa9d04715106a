//! Makes the tiles of a body, and chooses which of them a kernel gets.

use kc_ir::{Effects, Function, Module, Opcode};

use super::{Precondition, Tile, Tiling};
use crate::lanes::{Analysed, Assumes, Lanes, Obstacle, Packing, Shape, Wide};
use crate::memory;
use crate::profile::{self, Profile};
use crate::tuning::{TileSize, Tuning};

/// The lanes of 32 bits in one of a CPU's vector registers.
const REGISTER_LANES: u32 = 4;

/// What the tiles of one body are made from.
pub struct Tiler<'a> {
    /// Takes an index for each axis, then the accumulators, then its own parameters.
    pub body: &'a Function,
    pub axes: usize,
    pub accumulators: usize,
    pub tuning: &'a Tuning,
    pub options: kc_opt::Options<'a>,
    /// The distance between a tile's lanes along axis 0.
    pub step: u32,
}

/// Which iterations a tile can take.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// Neighbours that meet its preconditions.
    Interior,
    /// Any neighbours.
    Whole,
    /// Any at all; see [`Tile::clamps`].
    Clamping,
}

pub fn has_barriers(func: &Function) -> bool {
    func.all_insts().any(|(_, inst)| func.insts[inst].op == Opcode::Barrier)
}

impl Tiler<'_> {
    /// Makes the largest tile that pays, and those that it falls back on.
    pub fn tiling(&self, module: &Module, profile: &Profile) -> Tiling {
        self.chain(module, profile, profile.tile(self.tuning), Reach::Clamping)
            .unwrap_or_else(|obstacle| Tiling { obstacle: Some(obstacle), ..self.of(vec![self.single()]) })
    }

    /// The same for the threads of a block, if they can share invocations.
    pub fn block_tiling(
        &self,
        module: &Module,
        profile: &Profile,
        block: [u32; 3],
    ) -> Result<Tiling, Obstacle> {
        let mut size = profile.tile(self.tuning);
        let invocations = |size: TileSize| block[0].div_ceil(size[0]) * block[1].div_ceil(size[1]) * block[2];
        for axis in [1, 0] {
            while size[axis] > 1
                && (size[axis] > block[axis] || invocations(size) < self.tuning.least_invocations)
            {
                size[axis] /= 2;
            }
        }
        if !has_barriers(self.body) {
            let is_exact = block[0].is_multiple_of(size[0]) && block[1].is_multiple_of(size[1]);
            return self.chain(module, profile, size, if is_exact { Reach::Whole } else { Reach::Clamping });
        }
        // Every invocation must meet the same barriers, so there can be no second tile.
        match size[0].min(1 << block[0].trailing_zeros()) {
            1 => Err(if size[0] == 1 { Obstacle::NoGain } else { Obstacle::OddBlock }),
            width => Ok(self.of(vec![self.tile(module, [width, 1], Reach::Whole)?])),
        }
    }

    /// The body widened to `size`, taking the index of each lane, along axis 0 first.
    pub fn clamping(&self, module: &Module, size: TileSize) -> Option<Function> {
        let mut body = self.tile(module, size, Reach::Clamping).ok()?.body;
        kc_opt::clean_up(&mut body, module, self.options);
        Some(body)
    }

    /// One tile alone, which takes its indices as the result of [`clamping`](Self::clamping) does.
    pub fn of_clamping(&self, body: Function, size: TileSize) -> Tiling {
        self.of(vec![Tile { size, clamps: true, body, preconditions: Vec::new() }])
    }

    fn of(&self, tiles: Vec<Tile>) -> Tiling {
        Tiling { tiles, axes: self.axes, step: self.step, by_columns: false, obstacle: None }
    }

    fn single(&self) -> Tile {
        Tile { size: [1, 1], clamps: false, body: self.body.clone(), preconditions: Vec::new() }
    }

    /// `last_resort` is the reach of a tile that can take all that the kernel may meet.
    fn chain(
        &self,
        module: &Module,
        profile: &Profile,
        [width, height]: TileSize,
        last_resort: Reach,
    ) -> Result<Tiling, Obstacle> {
        let on_cpu = self.tuning.packing == Packing::All;
        // An invocation that ran a tile's loops one after another would hold up the whole launch.
        let lockstep = profile.loops && !on_cpu && self.accumulators == 0;
        let tiles_of = |size| {
            if size == [1, 1] {
                return Err(Obstacle::NoGain);
            }
            let interior = self.tile(module, size, Reach::Interior)?;
            let last = if lockstep { self.tile(module, size, last_resort)? } else { self.single() };
            let aligned =
                (self.tuning.aligns && !profile.loops).then(|| self.aligned(module, &interior)).flatten();
            Ok(aligned.into_iter().chain([interior, last]).collect::<Vec<_>>())
        };
        let tiles = match tiles_of([width, height]) {
            Err(_) if height > 1 => tiles_of([width, 1])?,
            // A CPU's box may have few rows, and a row of lanes takes those that are left.
            Ok(mut tiles) if height > 1 && on_cpu => {
                tiles.splice(1..1, self.tile(module, [width, 1], Reach::Interior));
                tiles
            }
            // One register at a time, it takes most of a row's tail.
            Ok(mut tiles) if on_cpu && width > 2 * REGISTER_LANES => {
                tiles.splice(1..1, self.tile(module, [REGISTER_LANES, 1], Reach::Interior));
                tiles
            }
            tiles => tiles?,
        };
        Ok(self.of(tiles))
    }

    /// The same tile for when its rows start on round addresses.
    fn aligned(&self, module: &Module, tile: &Tile) -> Option<Tile> {
        let mut aligned = tile.clone();
        let test = memory::assume_aligned(&mut aligned.body, module, tile.size[0], self.options)?;
        aligned.preconditions.push(Precondition { test, in_each_column: false });
        Some(aligned)
    }

    /// Whether two lanes may run the same iteration.
    fn may_repeat(&self) -> bool {
        let harmless = |op: Opcode| {
            !op.effects().contains(Effects::WRITES) || matches!(op, Opcode::Store | Opcode::Check)
        };
        self.accumulators == 0 && self.body.all_insts().all(|(_, inst)| harmless(self.body.insts[inst].op))
    }

    fn tile(&self, module: &Module, size: TileSize, reach: Reach) -> Result<Tile, Obstacle> {
        let mut tile = Tile { size, clamps: reach == Reach::Clamping, ..self.single() };
        if tile.clamps && !self.may_repeat() {
            return Err(Obstacle::Ordered);
        }
        for (axis, step, packing) in [(1, 1, Packing::None), (0, self.step, self.tuning.packing)] {
            if size[axis] == 1 {
                continue;
            }
            let mut params = vec![Shape::UNIFORM; tile.body.params.len()];
            params[axis] = if tile.clamps { Shape::Varying } else { Shape::Strided(step.into()) };
            params[self.axes..][..self.accumulators].fill(Shape::Varying);
            let assumes = match reach {
                Reach::Interior if axis == 1 && size[0] > 1 => Assumes::Shapes,
                Reach::Interior => Assumes::Checks,
                Reach::Whole | Reach::Clamping => Assumes::Nothing,
            };
            let lanes = Lanes { count: size[axis] as u8, packing, assumes };
            let analysed = Analysed::new(&tile.body, &params, lanes)?;
            // Without vectors, masks only add to each lane's work, which just a last resort can afford.
            if analysed.shapes.diverges() && packing == Packing::None && reach == Reach::Interior {
                return Err(Obstacle::NoGain);
            }
            let Wide { body, precondition } = analysed.widen()?;
            tile.body = body;
            tile.preconditions
                .extend(precondition.map(|test| Precondition { test, in_each_column: axis == 1 }));
        }
        if self.tuning.packing == Packing::All {
            kc_opt::clean_up(&mut tile.body, module, self.options);
            if profile::cost(&tile.body) >= profile::cost(self.body) * u64::from(size[0] * size[1]) {
                return Err(Obstacle::NoGain);
            }
        }
        Ok(tile)
    }
}
