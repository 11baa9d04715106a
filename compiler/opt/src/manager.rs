//! Runs named passes, and lets the caller watch.

use kc_ir::{Function, Module};

use crate::analysis::flow::Flow;
use crate::edit::blocks::{normalize, prune};

/// Sees each pass run, to time it or print its result.
pub trait Observer {
    /// A pass is about to run on one function.
    fn before(&self, pass: &'static str);
    /// It has run. If `func` belongs to `module`, a declaration stands in for it there.
    fn after(&self, pass: &'static str, func: &Function, module: &Module);
}

/// How hard to work, and who watches.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// 0 only inlines and builds SSA, 1 also simplifies, 2 also hoists and unrolls, 3 unrolls more.
    pub level: u8,
    /// Whether to verify the function after each pass, as debug builds always do. A fault is a panic.
    pub verify_each: bool,
    /// Told of each pass.
    pub observer: Option<&'a dyn Observer>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Options { level: 2, verify_each: false, observer: None }
    }
}

impl Options<'_> {
    pub(crate) fn before(&self, pass: &'static str) {
        if let Some(observer) = self.observer {
            observer.before(pass);
        }
    }

    pub(crate) fn after(&self, pass: &'static str, func: &Function, module: &Module) {
        if let Some(observer) = self.observer {
            observer.after(pass, func, module);
        }
        if (self.verify_each || cfg!(debug_assertions))
            && let Some(fault) = kc_ir::verify_body(module, func).first()
        {
            let (message, notes) = (&fault.message, fault.notes.join("\n"));
            panic!("`{pass}` left invalid IR: {message}\n{notes}\n{}", func.display(module));
        }
    }
}

/// A rewrite of one function. It is given, and leaves, no unreachable block and no pending replacement.
pub(crate) struct Pass {
    pub name: &'static str,
    /// Says whether it changed something that is worth another look by the other passes.
    pub run: fn(&mut Unit<'_>) -> bool,
}

/// A function under optimisation.
pub(crate) struct Unit<'a> {
    pub func: &'a mut Function,
    pub module: &'a Module,
    pub flow: Flow,
    pub options: Options<'a>,
}

impl<'a> Unit<'a> {
    pub fn new(func: &'a mut Function, module: &'a Module, options: Options<'a>) -> Self {
        let flow = normalize(func);
        Unit { func, module, flow, options }
    }

    pub fn run(&mut self, pass: &Pass) -> bool {
        self.options.before(pass.name);
        let changed = (pass.run)(self);
        self.options.after(pass.name, self.func, self.module);
        changed
    }

    /// To be called once edges have changed.
    pub fn graph_changed(&mut self) {
        self.flow.invalidate();
        prune(self.func, &self.flow);
    }
}
