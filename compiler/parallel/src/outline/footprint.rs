//! The bytes that some accesses with one base stay within.

use kc_interface::host::UNBOUNDED;
use kc_ir::{Opcode, Value};

use super::host::Host;
use crate::algebra::Poly;
use crate::dependence::Analysis;

/// The hull of the predictable ones among some accesses.
#[derive(Default)]
pub struct Footprint {
    parts: Vec<Part>,
    /// Whether some are not predictable.
    pub is_partial: bool,
}

/// The accesses in loops that are empty under the same conditions.
struct Part {
    /// Polynomials that are not negative if they run.
    runs: Vec<Poly>,
    /// The negated starts and the ends that may be the outermost, each with whether it is surely reached.
    reaches: [Vec<(Poly, bool)>; 2],
}

impl Footprint {
    pub fn new(analysis: &mut Analysis<'_>, accesses: impl IntoIterator<Item = usize>) -> Footprint {
        let (model, mut footprint) = (&mut analysis.model, Footprint::default());
        let region = model.region;
        for access in accesses.into_iter().map(|index| &analysis.accesses[index]) {
            let Some([start, end]) = &access.span else {
                footprint.is_partial = true;
                continue;
            };
            let is_counter = |atom| model.atoms.counted(atom).is_some();
            let mut is_sure = access.is_sole
                && access.offset.variants().chain(access.size.variants()).all(is_counter)
                && !region.speculated.contains(&access.inst)
                && region
                    .flow
                    .around(access.block)
                    .last()
                    .is_none_or(|root| model.is_certain(access.block, root));
            let mut runs = Vec::new();
            for id in region.flow.around(access.block) {
                let counting = model.counting(id);
                let limit = counting.limit.as_ref().filter(|limit| limit.is_invariant());
                is_sure &= limit.is_some();
                let is_inside = counting.top_tested && region.header(id) != access.block;
                runs.extend(
                    limit.filter(|_| is_inside).map(|limit| limit - 1).filter(|runs| !model.holds(runs)),
                );
            }
            let at = footprint.parts.iter().position(|part| part.runs == runs).unwrap_or_else(|| {
                footprint.parts.push(Part { runs, reaches: Default::default() });
                footprint.parts.len() - 1
            });
            for (held, reach) in footprint.parts[at].reaches.iter_mut().zip([-start, end.clone()]) {
                let covers = |far: &Poly, near: &Poly| {
                    far.exceeds(near).map_or_else(|| model.holds(&(far - near)), |by| by >= 0)
                };
                if !held
                    .iter()
                    .any(|(other, sure)| covers(other, &reach) && (*sure || !is_sure || *other != reach))
                {
                    held.retain(|(other, _)| !covers(&reach, other));
                    held.push((reach, is_sure));
                }
            }
        }
        footprint
    }

    /// Whether there is no other access, and both ends are surely reached.
    pub fn is_exact(&self) -> bool {
        !self.is_partial
            && self.parts.iter().flat_map(|part| part.reaches.iter().flatten()).all(|reach| reach.1)
    }

    /// Its start and end.
    pub fn emit(&self, host: &mut Host<'_>) -> [Value; 2] {
        let mut hull: Option<[Value; 2]> = None;
        for part in &self.parts {
            let runs: Vec<Value> = part.runs.iter().map(|poly| host.holds(poly)).collect();
            let runs = runs.into_iter().reduce(|a, b| host.builder.op(Opcode::And, &[a, b]));
            let mut range = [(0, Opcode::SMin, -1), (1, Opcode::SMax, 1)].map(|(side, outermost, sign)| {
                let ends: Vec<Value> =
                    part.reaches[side].iter().map(|reach| host.number(&(&reach.0 * sign))).collect();
                let nowhere = host.int(-sign * UNBOUNDED);
                let end =
                    ends.into_iter().reduce(|a, b| host.builder.op(outermost, &[a, b])).unwrap_or(nowhere);
                runs.map_or(end, |runs| host.builder.select(runs, end, nowhere))
            });
            if let Some([start, end]) = hull {
                range = [
                    host.builder.op(Opcode::SMin, &[start, range[0]]),
                    host.builder.op(Opcode::SMax, &[end, range[1]]),
                ];
            }
            hull = Some(range);
        }
        hull.unwrap_or_else(|| [host.int(0); 2])
    }

    /// The offsets from `base` between which every access lies that does not fail.
    pub fn emit_bounds(&self, host: &mut Host<'_>, base: Value) -> [Value; 2] {
        if self.is_partial {
            return host.extent(base);
        }
        let [start, end] = self.emit(host);
        if self.is_exact() {
            return [start, end];
        }
        let [begin, limit] = host.extent(base);
        [host.builder.op(Opcode::SMax, &[start, begin]), host.builder.op(Opcode::SMin, &[end, limit])]
    }
}
