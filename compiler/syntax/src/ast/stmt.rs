//! Statements.

use kc_diagnostics::Span;

use super::*;

/// A statement.
#[derive(Clone, Copy, Debug)]
pub struct Stmt {
    /// What it is.
    pub kind: StmtKind,
    /// Where. For a loop, `if` or `switch`, just the keyword and its parentheses; for `do`, the keyword.
    pub span: Span,
}

/// The forms of statement.
///
/// C++'s declarations in conditions are rewritten: `if (init; c)` comes as `{ init; if (c) }`, and
/// `if (T x = v)` as `{ T x = v; if (x) }`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each variant's comment names its fields")]
pub enum StmtKind {
    /// Something that did not parse and has been reported.
    Error,
    /// `;`.
    Empty,
    /// An expression, or `asm` or `try` as an [`ExprKind::Unsupported`].
    Expr(ExprId),
    /// A declaration.
    Decl(DeclId),
    /// `{ … }`.
    Block(List<StmtId>),
    /// `if (condition) then else otherwise`.
    If { condition: ExprId, then: StmtId, otherwise: Option<StmtId>, is_constexpr: bool },
    /// `switch (value) body`.
    Switch { value: ExprId, body: StmtId },
    /// `while (condition) body`.
    While { condition: ExprId, body: StmtId, hints: Option<Id<LoopHints>> },
    /// `do body while (condition);`.
    DoWhile { body: StmtId, condition: ExprId, hints: Option<Id<LoopHints>> },
    /// `for (init; condition; step) body`.
    For {
        init: Option<StmtId>,
        condition: Option<ExprId>,
        step: Option<ExprId>,
        body: StmtId,
        hints: Option<Id<LoopHints>>,
    },
    /// `for (variable : range) body`; the declaration has one declarator and no initialiser.
    RangeFor { variable: DeclId, range: ExprId, body: StmtId, hints: Option<Id<LoopHints>> },
    /// A run of labels and the statement after them.
    Labeled { labels: List<Label>, body: StmtId },
    /// `goto label;`.
    Goto(Ident),
    /// `break;`.
    Break,
    /// `continue;`.
    Continue,
    /// `return value;`.
    Return(Option<ExprId>),
}

/// A place to jump to.
#[derive(Clone, Copy, Debug)]
pub enum Label {
    /// `name:`.
    Named(Ident),
    /// `case first:`, or GNU's `case first ... last:`.
    Case(ExprId, Option<ExprId>),
    /// `default:`.
    Default(Span),
}

/// What the pragmas before a loop ask for.
#[derive(Clone, Copy, Debug, Default)]
pub struct LoopHints {
    /// The position of `#pragma omp parallel for`. Under `collapse(N)` the inner loops have it too.
    pub parallel: Option<Span>,
    /// The variables in its `private` and `reduction` clauses. It says nothing of iterations that share them.
    pub privatized: List<Ident>,
    /// `#pragma unroll`.
    pub unroll: Option<Unroll>,
}

/// The argument of `#pragma unroll`.
#[derive(Clone, Copy, Debug)]
pub enum Unroll {
    /// None: unroll it all.
    Full,
    /// A constant expression; `#pragma nounroll` is a count of 1.
    Count(ExprId),
}
