//! The verdict on a loop as it was written, and the words that explain it.

mod names;
mod parallel;
mod sequential;

use kc_diagnostics::Diagnostic;
use kc_ir::{Function, Loop, Module, SourceLoop, Span};

use crate::dependence::Remedies;
use crate::obstacle::Obstacle;
use crate::outline::Role;
use crate::study::{Finding, Survey};
use crate::{LoopReport, Verdict, codes};

/// A verdict and its grounds.
pub struct Explanation {
    pub verdict: Verdict,
    /// Whether iterations surely depend on each other.
    pub races: bool,
    reason: String,
    labels: Vec<(Span, String)>,
    notes: Vec<String>,
    help: Option<String>,
}

impl Explanation {
    /// Judges one loop of a host function.
    pub fn of(func: &mut Function, module: &Module, survey: &Survey, id: Loop) -> Explanation {
        let vouched = survey.is_vouched(func, module, id);
        survey.study(func, module, &[id], |_, finding| {
            let analysis = match finding {
                Finding::Ready(analysis) => analysis,
                Finding::Stopped(region, obstacle) => return sequential::explain(region, module, &obstacle),
            };
            let explanation = match analysis.prove_root() {
                Ok(proof) => return parallel::explain(analysis, &proof, false),
                Err(Obstacle::Conflict(conflict)) => sequential::conflict(analysis, &conflict),
                Err(obstacle) => sequential::explain(Some(analysis.model.region), module, &obstacle),
            };
            let (root, mut proof) = (analysis.model.region.last_root(), analysis.hoisting.clone());
            let trusts = vouched
                && !explanation.races
                && analysis.prove_axis(&[root], &|_| true, Remedies::Vouched, &mut proof).is_ok();
            if trusts { parallel::explain(analysis, &proof, true) } else { explanation }
        })
    }

    /// For a loop of the source of which no loop is left.
    pub fn vanished() -> Explanation {
        Explanation::new(
            "it never repeats: it is not reached, ends in its first iteration, or is entered in the middle",
        )
    }

    pub fn in_kernel() -> Explanation {
        Explanation::new("it is in a kernel, where each thread runs it in order")
    }

    /// A sequential verdict.
    fn new(reason: impl Into<String>) -> Explanation {
        let (labels, notes) = (Vec::new(), Vec::new());
        Explanation {
            verdict: Verdict::Sequential,
            races: false,
            reason: reason.into(),
            labels,
            notes,
            help: None,
        }
    }

    fn label(mut self, span: Span, text: impl Into<String>) -> Explanation {
        self.labels.extend((!span.is_none()).then(|| (span, text.into())));
        self
    }

    fn help(self, text: impl Into<String>) -> Explanation {
        Explanation { help: Some(text.into()), ..self }
    }

    fn racing(self, races: bool) -> Explanation {
        Explanation { races, ..self }
    }

    fn annotate(&self, diagnostic: Diagnostic) -> Diagnostic {
        let labelled = self.labels.iter().fold(diagnostic, |it, (span, text)| it.with_label(*span, text));
        let noted = self.notes.iter().fold(labelled, Diagnostic::with_note);
        self.help.iter().fold(noted, Diagnostic::with_help)
    }

    pub fn report(mut self, source: &SourceLoop, role: Option<Role>) -> LoopReport {
        let schedule = match (self.verdict, role) {
            (Verdict::Sequential, Some(Role::Axis)) => {
                Some("kc still runs it in parallel, in several launches that keep this order")
            }
            (Verdict::Sequential, Some(Role::Whole)) => Some("each thread of its nest runs it in order"),
            (_, Some(Role::Whole)) => Some("kc takes its threads from other loops of the nest"),
            _ => None,
        };
        self.notes.extend(schedule.map(String::from));
        let remark = self
            .annotate(Diagnostic::remark(source.span, format!("{}: {}", self.verdict.name(), self.reason)));
        LoopReport {
            function: source.function.clone(),
            span: source.span,
            verdict: self.verdict,
            reason: self.reason.clone(),
            remark,
        }
    }

    /// The error for a loop that is vouched for and races.
    pub fn error(&self, source: &SourceLoop) -> Diagnostic {
        let message = format!("this loop is declared parallel, but {}", self.reason);
        self.annotate(Diagnostic::error(codes::RACING_LOOP, source.span, message))
    }
}
