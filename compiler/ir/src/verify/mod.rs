//! The verifier. It reports every fault, in a fixed order, and panics on none. It checks that:
//!
//! - every id names something, and every edge leads to a block in the layout;
//! - functions and globals have different names, and declarations agree with themselves;
//! - each block is in the layout once, and ends with its one terminator;
//! - the entry block has the function's parameters, and no edge leads to it;
//! - each value is defined once, and that definition dominates its uses (see [`crate::check_ssa`]);
//! - operands, results and immediates follow the opcode's rule;
//! - each edge passes one value of the right type for each parameter of its target.
//!
//! Arguments lie on edges, so none can come from a block that is no predecessor, and two edges
//! between the same blocks may pass different ones.

mod body;
mod declarations;
mod operation;

use kc_diagnostics::{Code, Diagnostic, Span};

use crate::text::Printer;
use crate::{Block, FuncId, Function, GlobalId, Inst, Module, NestId};

/// What a fault is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Global(GlobalId),
    Nest(NestId),
    Function(FuncId),
    Block(FuncId, Block),
    Inst(FuncId, Inst),
}

/// A broken rule, not yet tied to any text.
pub(crate) struct Fault {
    code: &'static Code,
    place: Place,
    message: String,
    related: Option<(Place, &'static str)>,
}

impl Fault {
    fn new(code: &'static Code, place: Place, message: impl Into<String>) -> Fault {
        Fault { code, place, message: message.into(), related: None }
    }

    fn with_related(self, place: Place, remark: &'static str) -> Fault {
        Fault { related: Some((place, remark)), ..self }
    }

    pub fn into_diagnostic(self, span_of: impl Fn(Place) -> Span) -> Diagnostic {
        let diagnostic = Diagnostic::error(self.code, span_of(self.place), self.message);
        match self.related.map(|(place, remark)| (span_of(place), remark)) {
            Some((span, remark)) if !span.is_none() => diagnostic.with_label(span, remark),
            _ => diagnostic,
        }
    }
}

/// Every fault of a module: those of globals, of nests, then of each function. None if it is sound.
///
/// A fault in a function has a note with the function's name and the instruction as it prints.
pub fn verify(module: &Module) -> Vec<Diagnostic> {
    describe(module, find_faults(module), |id| &module.functions[id])
}

/// Every fault of one function. `module` holds what it refers to, and need not hold it.
pub fn verify_body(module: &Module, func: &Function) -> Vec<Diagnostic> {
    let mut faults = Vec::new();
    body::check(module, module.functions.next_key(), func, &mut faults);
    describe(module, faults, |_| func)
}

pub(crate) fn find_faults(module: &Module) -> Vec<Fault> {
    let mut faults = Vec::new();
    declarations::check(module, &mut faults);
    for (id, func) in &module.functions {
        body::check(module, id, func, &mut faults);
    }
    faults
}

/// The source position that the IR itself keeps for a place.
pub(crate) fn span_of<'f>(place: Place, function: impl Fn(FuncId) -> &'f Function) -> Span {
    match place {
        Place::Global(_) | Place::Nest(_) => Span::NONE,
        Place::Function(id) | Place::Block(id, _) => function(id).span,
        Place::Inst(id, inst) => function(id).spans[inst],
    }
}

fn describe<'f>(
    module: &Module,
    faults: Vec<Fault>,
    function: impl Fn(FuncId) -> &'f Function,
) -> Vec<Diagnostic> {
    let mut current: Option<(FuncId, Printer<'_>)> = None;
    let describe_one = |fault: Fault| {
        let place = fault.place;
        let diagnostic = fault.into_diagnostic(|place| span_of(place, &function));
        let (Place::Block(id, _) | Place::Inst(id, _)) = place else { return diagnostic };
        let func = function(id);
        current.take_if(|(printed, _)| *printed != id);
        let (_, printer) = current.get_or_insert_with(|| (id, Printer::new(module, func)));
        let part = match place {
            Place::Inst(_, inst) => printer.inst(inst).to_string(),
            Place::Block(_, block) => printer.block_header(block).to_string(),
            _ => String::new(),
        };
        // Only a `switch` has more lines, and it may have thousands.
        diagnostic.with_note(format!("in `{}`, at `{}`", func.name, part.lines().next().unwrap_or_default()))
    };
    faults.into_iter().map(describe_one).collect()
}
