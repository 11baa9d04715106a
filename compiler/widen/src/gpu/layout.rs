//! Chooses a nest's workgroup, and what each invocation of it takes.

use kc_interface::{Features, Target};
use kc_ir::Module;

use super::stage;
use crate::profile::{Pattern, Profile};
use crate::tile::{Tiler, Tiling};
use crate::{histogram, rows};

/// How iterations lie on invocations.
pub struct Layout {
    pub tiling: Tiling,
    pub group_size: [u32; 3],
    /// The adjacent invocations that share each iteration.
    pub sharers: u32,
    /// Whether the workgroup passes operands through shared memory, so that all of it must run the tile.
    pub is_staged: bool,
    /// Whether each invocation has its own histograms.
    pub copies_histograms: bool,
    /// Whether the body has loops.
    pub loops: bool,
}

impl Layout {
    pub fn new(module: &mut Module, tiler: Tiler<'_>, target: &Target) -> Layout {
        let (tuning, profile) = (tiler.tuning, Profile::new(&tiler));
        let copies_histograms =
            tuning.own_histograms && tuning.histogram_bytes > 0 && !histogram::bins(tiler.body).is_empty();
        let may_stage = tuning.stages && profile.pattern == Pattern::Contraction;
        let volume = match (copies_histograms, profile.loops && !may_stage) {
            (true, _) => target.subgroup_size.unwrap_or(tuning.least_invocations),
            (false, true) => tuning.busy_group_invocations.max(target.subgroup_size.unwrap_or(1)),
            (false, false) => tuning.group_invocations,
        };
        let volume: u32 = 1 << volume.min(target.limits.group_invocations).ilog2();
        let width = match tiler.axes {
            1 => volume,
            _ if profile.pattern == Pattern::Contraction => 1 << volume.ilog2().div_ceil(2),
            _ => volume.min(tuning.group_width),
        };
        let group_size = [width, volume / width, 1];

        let sharers = tuning.row_sharers.min(width).min(target.subgroup_size.unwrap_or(1));
        let may_share = profile.pattern == Pattern::Looping
            && sharers > 1
            && target.features.contains(Features::SUBGROUP_EXCHANGE);
        let accumulators = tiler.axes..tiler.axes + tiler.accumulators;
        let shared = may_share
            .then(|| rows::rewrite(tiler.body, |rows| rows::team::share_out(rows, sharers, accumulators)))
            .flatten();
        let tiler = Tiler {
            body: shared.as_ref().unwrap_or(tiler.body),
            step: if tuning.spread { width } else { 1 },
            ..tiler
        };
        let staged = stage::tiling(module, &tiler, &profile, group_size, target.limits.shared_bytes);
        Layout {
            is_staged: staged.is_some(),
            tiling: staged.unwrap_or_else(|| tiler.tiling(module, &profile)),
            group_size,
            sharers: if shared.is_some() { sharers } else { 1 },
            copies_histograms,
            loops: profile.loops,
        }
    }
}
