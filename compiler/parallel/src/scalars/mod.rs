//! Recognises the reductions among the variables that a loop carries.

mod fold;
mod selection;

use kc_ir::{Block, Value};

pub use fold::Fold;
pub use selection::{SAW_NAN, Selection};

use crate::obstacle::{Flaw, Recurrence};
use crate::region::Region;

/// What becomes of the variables that a region's last root carries.
#[derive(Default)]
pub struct Scalars {
    pub folds: Vec<Fold>,
    pub selections: Vec<Selection>,
    /// The others, but for plain counters. They stop the loop unless they turn out to be counters.
    pub unexplained: Vec<Recurrence>,
    /// Every value that holds a reduction's running state, sorted.
    members: Vec<Value>,
}

impl Scalars {
    /// Classifies the variables, and adds to the region the flags that selections need.
    pub fn new(region: &mut Region) -> Scalars {
        let mut scalars = Scalars::default();
        let mut carried = region.func.blocks[region.header(region.last_root())].params.clone();
        carried.retain(|&mut param| !region.is_plain_counter(param));
        let mut matches = Vec::new();
        for variable in carried {
            match Fold::of_variable(region, variable) {
                Ok(fold) => scalars.folds.push(fold),
                Err(flaw) => match selection::Match::new(region, variable) {
                    Some(found) => matches.push(found),
                    None => scalars.unexplained.push(Recurrence { variable, flaw }),
                },
            }
            // One failure decides, and each search may cover the whole body.
            if scalars.unexplained.len() > 16 {
                return scalars;
            }
        }
        // Taken alone, the position of a minimum looks like any conditional assignment.
        let followers: Vec<Value> = matches.iter().flat_map(|found| found.followers()).copied().collect();
        matches.retain(|found| !followers.contains(&found.leader()));
        for found in matches {
            match found.as_fold(region) {
                Some(fold) => scalars.folds.push(fold),
                None => scalars.selections.push(found.add_flags(region)),
            }
        }
        if !scalars.selections.is_empty() {
            region.refresh();
        }
        let folded = scalars.folds.iter().flat_map(|fold| &fold.members);
        scalars.members =
            folded.chain(scalars.selections.iter().flat_map(|it| &it.members)).copied().collect();
        scalars.members.sort_unstable();
        scalars
    }

    /// Whether a value is part of the running state of a reduction.
    pub fn is_member(&self, value: Value) -> bool {
        self.members.binary_search(&value).is_ok()
    }

    /// The header parameters that carry reductions: those of the folds, then each selection's and its flags.
    pub fn variables(&self) -> impl Iterator<Item = Value> + '_ {
        let selected = self.selections.iter().flat_map(|it| it.variables.iter().copied().chain([it.flags]));
        self.folds.iter().map(|fold| fold.start).chain(selected)
    }

    /// The blocks in which reductions are updated.
    pub fn sites(&self) -> impl Iterator<Item = Block> + '_ {
        let folded = self.folds.iter().flat_map(|fold| &fold.sites);
        folded.chain(self.selections.iter().flat_map(|selection| &selection.sites)).copied()
    }

    /// A selection that a NaN would spoil, as a failure.
    pub fn nan_hazard(&self) -> Option<Recurrence> {
        self.selections.iter().find_map(|selection| {
            let flaw = Flaw::TakesNan(selection.order?.takes_nan?);
            Some(Recurrence { variable: selection.variables[0], flaw })
        })
    }
}
