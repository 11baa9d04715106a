//! Chooses the workgroups for a nest's trip counts.

use kc_interface::{Limits, NestPlan};

use super::job::volume;

/// Each new workgroup size is another pipeline for the driver to compile, which a launch of fewer
/// workgroups than this cannot repay.
const MIN_GROUPS_TO_RESHAPE: u64 = 16;

/// A launch is split between workgroups, so none should be very long. Old lavapipe would also cut its loop short.
const MOST_STRIDES: u64 = 2048;
/// Bounds the memory for their partial results.
const MOST_STRIDING_GROUPS: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    pub groups: [u32; 3],
    pub group_size: [u32; 3],
}

/// The workgroup stays at least `min_width` wide along x, so that its subgroups stay full.
pub(super) fn shape(plan: &NestPlan, counts: [u32; 3], min_width: u32, limits: &Limits) -> Shape {
    let invocations: [u32; 3] = std::array::from_fn(|axis| counts[axis].div_ceil(plan.tile[axis]));
    let groups_of = |size| plan.groups(counts, size);
    let mut group_size = plan.group_size;
    if plan.reshapeable && volume(groups_of(group_size)) >= MIN_GROUPS_TO_RESHAPE {
        group_size = reshape(group_size, invocations, min_width, limits);
    }
    let mut groups: [u32; 3] = groups_of(group_size);
    if let Some(limit) = plan.group_limit {
        let preferred = volume(groups).div_ceil(plan.strides.max(1).into()).min(limit.into());
        let mut left = preferred.max((volume(groups) / MOST_STRIDES).min(MOST_STRIDING_GROUPS));
        for count in &mut groups {
            *count = left.clamp(1, (*count).into()) as u32;
            left /= u64::from(*count);
        }
    }
    Shape { groups, group_size }
}

/// Halves each axis that is at least twice as long as its work, for as long as another can use the room.
fn reshape(mut size: [u32; 3], invocations: [u32; 3], min_width: u32, limits: &Limits) -> [u32; 3] {
    let least = [min_width, 1, 1];
    loop {
        let idle = (0..3).find(|&axis| size[axis] / 2 >= invocations[axis].max(least[axis]));
        let busy =
            (0..3).find(|&axis| size[axis] < invocations[axis] && 2 * size[axis] <= limits.group_size[axis]);
        let (Some(idle), Some(busy)) = (idle, busy) else { return size };
        size[idle] /= 2;
        size[busy] *= 2;
    }
}

#[cfg(test)]
mod tests {
    use kc_interface::Target;

    use super::*;

    fn plan() -> NestPlan {
        NestPlan {
            tile: [1; 3],
            team: 1,
            group_size: [32, 8, 1],
            reshapeable: true,
            group_limit: None,
            strides: 1,
            finish: None,
        }
    }

    #[test]
    fn a_narrow_nest_gets_a_narrow_workgroup() {
        let limits = Target::portable().limits;
        let tall = [3, 70_000, 1];
        assert_eq!(shape(&plan(), tall, 1, &limits), Shape { groups: [1, 1094, 1], group_size: [4, 64, 1] });
        assert_eq!(shape(&plan(), tall, 16, &limits).group_size, [16, 16, 1]);
        assert_eq!(shape(&plan(), [3, 70, 1], 1, &limits).group_size, [32, 8, 1]);
    }

    #[test]
    fn a_striding_kernel_passes_its_limit_only_to_keep_workgroups_short() {
        let plan = NestPlan { group_limit: Some(100), ..plan() };
        assert_eq!(shape(&plan, [1000, 1000, 9], 1, &Target::portable().limits).groups, [32, 3, 1]);
        assert_eq!(shape(&plan, [1 << 30, 8, 1], 1, &Target::portable().limits).groups, [1 << 14, 1, 1]);
    }
}
