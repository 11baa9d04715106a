//! Finds what a tile's loop computes alike in a whole row of tiles, or in a whole column.

use kc_ir::{Cfg, Dominators, Effects, Function, Inst, Loops, SecondaryMap, Value};

use crate::counted::Straight;
use crate::tuning::TileSize;

/// Bit 0 or 1 is set if a value depends on the tile's place along that axis.
type Dependence = u8;
/// It depends on the path taken or on earlier trips, so it cannot be computed out of turn.
const CARRIED: Dependence = 0b111;

/// A tile's first loop, which writes nothing and makes the same trips in every tile.
pub struct SharedLoop<'a> {
    pub found: Straight<'a>,
    dependences: SecondaryMap<Value, Dependence>,
}

impl<'a> SharedLoop<'a> {
    /// `tile` takes so many indices along axes 0 and 1, and then nothing that changes between tiles.
    pub fn find(tile: &'a Function, indices: TileSize) -> Option<Self> {
        let cfg = Cfg::new(tile);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        let found = Straight::of(tile, &cfg, &loops, loops.outermost().next()?)?;
        let mut dependences = SecondaryMap::new();
        let axes = (0..2).flat_map(|axis| (0..indices[axis]).map(move |_| 1 << axis));
        tile.param_values().iter().zip(axes).for_each(|(&index, axis)| dependences[index] = axis);
        for &block in cfg.order() {
            let carried = tile.blocks[block]
                .params
                .iter()
                .filter(|&&param| block != tile.entry() && param != found.counter.value);
            carried.for_each(|&param| dependences[param] = CARRIED);
            for &inst in &tile.blocks[block].insts {
                let own = if writes(tile, inst) { CARRIED } else { 0 };
                let all = tile.args(inst).iter().fold(own, |all, &arg| all | dependences[arg]);
                tile.result(inst).into_iter().for_each(|result| dependences[result] = all);
            }
        }
        let is_alike = dependences[found.counter.first] | dependences[found.bound] == 0;
        (is_alike && !found.insts().any(|inst| writes(tile, inst)))
            .then_some(SharedLoop { found, dependences })
    }

    /// Whether a value depends on the tile's place along this axis, and on nothing else but the trip.
    pub fn follows(&self, value: Value, axis: u32) -> bool {
        self.dependences[value] == 1 << axis
    }
}

/// Whether an instruction changes memory or may stop the run.
pub fn writes(func: &Function, inst: Inst) -> bool {
    func.insts[inst].effects().contains(Effects::WRITES)
}
