//! Collects diagnostics, holding back those of work that may turn out not to matter.
//!
//! Declarations are checked once, on first demand, and that demand may be speculative: an overload that
//! loses, or a host-only member. So such work runs as an *attempt*. Its errors become a [`FailureId`] that
//! is kept with the result, and every later use replays it. Each error reaches the user at most once.

use cranelift_entity::PrimaryMap;
use kc_diagnostics::{Code, Diagnostic, SourceMap, Span};
use kc_syntax::limits::MAX_ERRORS;
use rustc_hash::FxHashSet;

use crate::checker::Checker;
use crate::tree::ids;

ids! {
    /// The errors of one attempt.
    FailureId;
}

enum Report {
    Diagnostic(Diagnostic),
    Replay(FailureId),
}

#[derive(Default)]
pub(crate) struct Reports {
    /// What the user will see.
    committed: Vec<Diagnostic>,
    /// What the attempts under way have reported.
    pending: Vec<Report>,
    attempts: u32,
    failures: PrimaryMap<FailureId, Vec<Report>>,
}

impl Reports {
    fn add(&mut self, report: Report) {
        if self.attempts > 0 {
            return self.pending.push(report);
        }
        let mut stack = vec![report];
        while let Some(report) = stack.pop() {
            match report {
                Report::Diagnostic(diagnostic) => self.committed.push(diagnostic),
                Report::Replay(failure) => stack.extend(self.failures[failure].drain(..).rev()),
            }
        }
    }

    /// Makes a failure of what an attempt has reported, unless that is only warnings, which are passed on.
    fn settle_since(&mut self, mark: usize) -> Option<FailureId> {
        let reports = self.pending.split_off(mark);
        if reports.iter().all(|report| matches!(report, Report::Diagnostic(warning) if !warning.is_error())) {
            reports.into_iter().for_each(|warning| self.add(warning));
            return None;
        }
        Some(self.failures.push(reports))
    }

    /// Whether so much has gone wrong that costly hints are no longer worth their time.
    pub fn is_flooded(&self) -> bool {
        self.committed.len() + self.pending.len() + self.failures.len() > 200
    }

    /// How many reports there are, for [`Self::amend_since`].
    pub fn mark(&self) -> usize {
        self.committed.len() + self.pending.len()
    }

    /// Changes the latest diagnostic, if it has this code and came after `mark`.
    pub fn amend_since(&mut self, mark: usize, code: &Code, amend: impl FnOnce(Diagnostic) -> Diagnostic) {
        let is_new = self.mark() > mark;
        let latest = match (self.attempts, self.pending.last_mut()) {
            (0, _) => self.committed.last_mut(),
            (_, Some(Report::Diagnostic(diagnostic))) => Some(diagnostic),
            _ => None,
        };
        if let Some(latest) = latest.filter(|latest| is_new && latest.code == Some(code)) {
            *latest = amend(latest.clone());
        }
    }

    /// The diagnostics in source order. One line says each thing once, however often a name or a template is used.
    pub fn finish(mut self, sources: &SourceMap) -> Vec<Diagnostic> {
        let mut seen = FxHashSet::default();
        self.committed
            .retain(|diagnostic| seen.insert((sources.line(diagnostic.span()), diagnostic.message.clone())));
        self.committed.sort_by_key(|diagnostic| (!diagnostic.is_error(), diagnostic.span().start));
        if self.committed.len() > MAX_ERRORS {
            let hidden = self.committed.drain(MAX_ERRORS..).count();
            let last =
                self.committed.pop().map(|last| last.with_note(format!("{hidden} more are not shown")));
            self.committed.extend(last);
        }
        self.committed.sort_by_key(|diagnostic| diagnostic.span().start);
        self.committed
    }
}

impl Checker<'_> {
    pub fn report(&mut self, diagnostic: Diagnostic) {
        if !self.templates.is_exhausted {
            self.reports.add(Report::Diagnostic(diagnostic));
        }
    }

    pub fn error(&mut self, code: &'static Code, span: Span, message: impl Into<String>) {
        self.report(Diagnostic::error(code, span, message));
    }

    /// Reports the errors of an earlier attempt, if it had any.
    pub fn replay(&mut self, failure: Option<FailureId>) {
        if let Some(failure) = failure {
            self.reports.add(Report::Replay(failure));
        }
    }

    /// Runs `work`, and returns its errors instead of reporting them.
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Option<FailureId>) {
        let mark = self.reports.pending.len();
        self.reports.attempts += 1;
        let result = work(self);
        self.reports.attempts -= 1;
        (result, if self.reports.pending.len() == mark { None } else { self.reports.settle_since(mark) })
    }

    /// The result of `work`, unless it has errors, which are dropped: C++'s "substitution failure".
    pub fn quietly<T>(&mut self, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        match self.attempt(work) {
            (result, None) => result,
            _ => None,
        }
    }

    /// Runs `work`, whose errors count even inside an attempt, and returns those for annotation.
    pub fn definitely(&mut self, work: impl FnOnce(&mut Self)) -> &mut [Diagnostic] {
        let (attempts, mark) = (std::mem::take(&mut self.reports.attempts), self.reports.committed.len());
        work(self);
        self.reports.attempts = attempts;
        &mut self.reports.committed[mark..]
    }

    /// Calls the parser, and reports what it finds.
    pub fn parse<T>(&mut self, parse: impl FnOnce(&mut kc_syntax::Unit, &mut Vec<Diagnostic>) -> T) -> T {
        let mut diagnostics = Vec::new();
        let result = parse(self.unit, &mut diagnostics);
        diagnostics.into_iter().for_each(|diagnostic| self.report(diagnostic));
        result
    }
}

/// `1 argument`, `2 arguments`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
