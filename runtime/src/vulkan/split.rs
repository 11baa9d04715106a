//! Divides a launch into dispatches that the device takes, and that no watchdog mistakes for a hang.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use kc_interface::Role;

use super::context::Context;
use super::{DeviceKind, Launch};

/// Desktop drivers reset a dispatch after about two seconds.
const DISPATCH_TIME: Duration = Duration::from_millis(250);

/// What a slow GPU of some kind can be given at once.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    /// The operations that it does in [`DISPATCH_TIME`].
    work: u64,
    /// Enough invocations to fill it several times, so that their time tells that of the rest.
    sample_invocations: u64,
}

impl Allowance {
    /// `None` if the device has no watchdog.
    pub fn of(context: &Context) -> Option<Allowance> {
        let usual = match context.info.kind {
            DeviceKind::Discrete => Some(Allowance { work: 1 << 39, sample_invocations: 1 << 20 }),
            DeviceKind::Integrated | DeviceKind::Virtual => {
                Some(Allowance { work: 1 << 35, sample_invocations: 1 << 16 })
            }
            DeviceKind::Software | DeviceKind::CompileOnly => None,
        };
        let restricted = |work: u64| Allowance { work: work.max(1), sample_invocations: 1 };
        context.restrictions.dispatch_work.map(restricted).or(usual)
    }

    /// The work of each of so many workgroups, which took this long together.
    pub fn pace(self, groups: u64, time: Duration) -> u64 {
        (time.div_duration_f64(DISPATCH_TIME) * self.work as f64 / groups as f64).ceil() as u64
    }
}

/// What timing has shown of a kernel whose launches bring no estimate. Only the queue's owner changes it.
#[derive(Default)]
pub(super) struct Pace {
    pub group_work: AtomicU64,
    /// The workgroups in the largest launch that this is trusted for.
    pub good_for_groups: AtomicU64,
}

/// A box of a launch's workgroups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Region {
    pub first: [u32; 3],
    pub groups: [u32; 3],
}

impl Region {
    pub fn volume(self) -> u64 {
        self.groups.into_iter().fold(1, |volume: u64, count| volume.saturating_mul(count.into()))
    }

    /// Parts the first few workgroups from the rest, which may be none.
    pub fn sample(self, launch: &Launch<'_>, allowance: Allowance) -> (Region, Region) {
        let invocations: u64 = launch.group_size.map(u64::from).iter().product();
        let parts = self.volume() / allowance.sample_invocations.div_ceil(invocations);
        let axis = (0..3).filter(|&axis| can_split(launch, axis)).max_by_key(|&axis| self.groups[axis]);
        let (axis, parts) = axis.map_or((0, 1), |axis| (axis, parts.max(1)));
        let (mut sample, mut rest) = (self, self);
        sample.groups[axis] = u64::from(self.groups[axis]).div_ceil(parts) as u32;
        rest.first[axis] += sample.groups[axis];
        rest.groups[axis] -= sample.groups[axis];
        (sample, rest)
    }

    /// Its dispatches, in the order of their workgroups.
    pub fn pieces(self, context: &Context, launch: &Launch<'_>) -> impl Iterator<Item = Region> + use<> {
        let limit = context.info.target.limits.group_count;
        let mut piece = Region { groups: [0, 1, 2].map(|axis| self.groups[axis].min(limit[axis])), ..self };
        let most_work = Allowance::of(context).map_or(u64::MAX, |allowance| allowance.work);
        for axis in (0..3).rev() {
            let parts = piece.volume().saturating_mul(launch.group_work).div_ceil(most_work);
            if parts > 1 && can_split(launch, axis) {
                piece.groups[axis] = (u64::from(piece.groups[axis]) / parts) as u32;
            }
            piece.groups[axis] = piece.groups[axis].max(1);
        }
        let starts = move |axis: usize| (0..self.groups[axis]).step_by(piece.groups[axis] as usize);
        let starts =
            starts(2).flat_map(move |z| starts(1).flat_map(move |y| starts(0).map(move |x| [x, y, z])));
        starts.map(move |start| Region {
            first: [0, 1, 2].map(|axis| self.first[axis] + start[axis]),
            groups: [0, 1, 2].map(|axis| piece.groups[axis].min(self.groups[axis] - start[axis])),
        })
    }
}

fn can_split(launch: &Launch<'_>, axis: usize) -> bool {
    launch.has_role(&Role::FirstGroup(axis as u32))
}
