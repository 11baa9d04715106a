//! The module as a whole: which functions and globals are reached, and what they are called.

use kc_diagnostics::{Diagnostic, Span};
use kc_ir::{
    FuncId, Function, FunctionKind, Global, Linkage, Module, Name, Relocation, SecondaryMap, Space, Symbol,
    Type,
};
use kc_sema::{Address, ExprKind, FunctionId, GlobalId, LocalId, Program, Repr, Storage};
use kc_syntax::{Language, Unit};
use rustc_hash::FxHashMap;

use crate::body::{self, Home};
use crate::dispatch::Dispatch;
use crate::intrinsic::{self, Intrinsic};
use crate::{FloatMode, Interface, abi, codes, describe};

/// What remains to be done for something that has been declared.
enum Work {
    Body(FunctionId, FuncId),
    Relocations(GlobalId, kc_ir::GlobalId),
}

/// What all functions share while they are lowered.
pub(crate) struct Context<'a> {
    pub program: &'a Program,
    pub unit: &'a Unit,
    pub fp: FloatMode,
    /// Whether the entries are kernels.
    pub is_device: bool,
    pub module: Module,
    pub diagnostics: &'a mut Vec<Diagnostic>,
    pub dispatch: Dispatch,
    pub homes: SecondaryMap<LocalId, Home>,
    /// How many expressions assign each local, up to 255.
    pub assignments: SecondaryMap<LocalId, u8>,
    functions: SecondaryMap<FunctionId, Option<FuncId>>,
    globals: SecondaryMap<GlobalId, Option<kc_ir::GlobalId>>,
    imports: FxHashMap<Name, FuncId>,
    work: Vec<Work>,
}

pub(crate) fn lower(
    program: &Program,
    unit: &Unit,
    fp: FloatMode,
    diagnostics: &mut Vec<Diagnostic>,
) -> (Module, Interface) {
    let mut cx = Context {
        program,
        unit,
        fp,
        is_device: program.entries.iter().any(|&entry| program.functions[entry].is_kernel),
        module: Module::default(),
        diagnostics,
        dispatch: Dispatch::default(),
        homes: kc_ir::filled_map(program.locals.len()),
        assignments: count_assignments(program),
        functions: SecondaryMap::new(),
        globals: SecondaryMap::new(),
        imports: FxHashMap::default(),
        work: Vec::new(),
    };
    let entries =
        program.entries.iter().map(|&id| describe::entry(program, &unit.names, id, cx.export(id))).collect();
    for &global in &program.exported_globals {
        cx.global(global, Span::NONE);
    }
    let mut done = 0;
    while let Some(work) = cx.work.get(done) {
        match *work {
            Work::Body(source, id) => cx.module.functions[id] = body::lower(&mut cx, source, id),
            Work::Relocations(source, id) => cx.relocate(source, id),
        }
        done += 1;
    }
    let reached = cx.globals.iter().filter_map(|(source, &id)| Some((source, id?)));
    let variables = reached.filter_map(|(source, id)| describe::variable(program, source, id)).collect();
    cx.dispatch.finish(&mut cx.module, cx.diagnostics);
    make_names_unique(&mut cx.module);
    (cx.module, Interface { entries, variables })
}

fn count_assignments(program: &Program) -> SecondaryMap<LocalId, u8> {
    let mut counts = kc_ir::filled_map::<_, u8>(program.locals.len());
    for expr in program.exprs.values() {
        if let ExprKind::Assign { place, .. } | ExprKind::Update { place, .. } = expr.kind
            && let ExprKind::Local(local) = program.exprs[place].kind
        {
            counts[local] = counts[local].saturating_add(1);
        }
    }
    counts
}

/// Overloads and static locals share names. Those that the linker sees keep theirs, and the others get a number.
fn make_names_unique(module: &mut Module) {
    if module.functions.len() + module.globals.len() < 2 {
        return;
    }
    let functions = module.functions.values_mut().map(|function| (function.linkage, &mut function.name));
    let mut all: Vec<_> = functions
        .chain(module.globals.values_mut().map(|global| (global.linkage, &mut global.name)))
        .collect();
    all.sort_by_key(|(linkage, _)| *linkage == Linkage::Internal);
    let mut uses: FxHashMap<Name, u32> = FxHashMap::default();
    for (_, name) in all {
        let count = uses.entry(name.clone()).or_default();
        if *count > 0 {
            *name = format!("{name}.{count}").into();
        }
        *count += 1;
    }
}

impl<'a> Context<'a> {
    pub fn text(&self, name: kc_syntax::Symbol) -> &'a str {
        self.unit.names.text(name)
    }

    pub fn signature(&self, function: FunctionId) -> &'a kc_sema::Signature {
        self.program
            .types
            .signature(self.program.functions[function].ty)
            .expect("a function has a function's type")
    }

    /// What a call of this function becomes, if not a call.
    pub fn intrinsic(&self, id: FunctionId) -> Option<Intrinsic> {
        let function = &self.program.functions[id];
        if function.body.is_some() {
            return None;
        }
        let (params, returns) = abi::call_types(&self.program.types, self.signature(id));
        let found = intrinsic::recognize(self.text(function.link_name), &params, &returns)?;
        (self.is_device || !matches!(found, Intrinsic::Print)).then_some(found)
    }

    fn export(&mut self, source: FunctionId) -> FuncId {
        let id = self.function(source, self.program.functions[source].span);
        if self.program.functions[source].body.is_some() {
            self.module.functions[id].linkage = Linkage::Export;
        }
        id
    }

    /// A function's id in the module. The first use, at `span`, declares it.
    pub fn function(&mut self, source: FunctionId, span: Span) -> FuncId {
        if let Some(id) = self.functions[source] {
            return id;
        }
        let declaration = self.declaration(source);
        let function = &self.program.functions[source];
        let id = if function.body.is_some() {
            let id = self.module.functions.push(declaration);
            self.work.push(Work::Body(source, id));
            id
        } else {
            self.require_host(span, &format!("call `{}`", function.name), function.span);
            *self
                .imports
                .entry(declaration.name.clone())
                .or_insert_with(|| self.module.functions.push(declaration))
        };
        self.functions[source] = Some(id);
        id
    }

    /// Reports, in device code, a use of something that another file would have to define.
    fn require_host(&mut self, span: Span, action: &str, declared: Span) {
        if self.is_device {
            let message = format!("a kernel cannot {action}, which is not defined in this file");
            let error = Diagnostic::error(codes::UNDEFINED_ON_DEVICE, span, message);
            self.diagnostics.push(error.with_label(declared, "it is only declared"));
        }
    }

    fn declaration(&mut self, source: FunctionId) -> Function {
        let (function, types) = (&self.program.functions[source], &self.program.types);
        let signature = self.signature(source);
        let (mut params, returns) = abi::call_types(types, signature);
        let is_linked = function.body.is_none() || (function.is_public && self.unit.language == Language::C);
        let name = match (is_linked, function.body.is_some()) {
            (true, false) => intrinsic::plain_name(self.text(function.link_name)),
            (true, true) => self.text(function.link_name),
            (false, _) => &function.name,
        };
        if function.is_kernel {
            params = self.kernel_params(source);
        } else if function.body.is_none() {
            // Other compilers' code expects narrow integers to have been extended.
            params
                .iter_mut()
                .filter(|ty| matches!(**ty, Type::I8 | Type::I16))
                .for_each(|ty| *ty = Type::I32);
        }
        let mut declaration = Function::new(name, params, returns);
        declaration.span = function.span;
        if !self.is_device {
            declaration.structs = abi::structs(types, signature.result, signature.parameters.iter().copied());
        }
        declaration.variadic =
            signature.is_variadic && (function.body.is_none() || !signature.parameters.is_empty());
        declaration.kind = if function.is_kernel { FunctionKind::Grid } else { FunctionKind::Plain };
        declaration.linkage = if function.body.is_some() { Linkage::Internal } else { Linkage::Import };
        declaration
    }

    fn kernel_params(&mut self, source: FunctionId) -> Vec<Type> {
        let types = &self.program.types;
        let mut params = Vec::new();
        for &ty in &self.signature(source).parameters {
            if let Some(size) = types.size(ty).filter(|&size| size > abi::MAX_KERNEL_PARAMETER_BYTES) {
                let message = format!(
                    "this kernel takes {size} bytes by value, and the limit is {}",
                    abi::MAX_KERNEL_PARAMETER_BYTES
                );
                self.diagnostics.push(Diagnostic::error(
                    codes::PARAMETER_TOO_LARGE,
                    self.program.functions[source].span,
                    message,
                ));
            }
            let stored = |ty| abi::stored_type(types.repr(ty));
            match types.repr(ty) {
                Repr::Aggregate => {
                    params.extend(abi::leaves(types, &self.unit.names, ty).iter().map(|leaf| stored(leaf.ty)))
                }
                _ => params.push(stored(ty)),
            }
        }
        params
    }

    /// A global's id in the module. The first use, at `span`, declares it.
    pub fn global(&mut self, source: GlobalId, span: Span) -> kc_ir::GlobalId {
        if let Some(id) = self.globals[source] {
            return id;
        }
        let global = &self.program.globals[source];
        let visible = if global.is_public { Linkage::Export } else { Linkage::Internal };
        let (linkage, space) = match global.storage {
            Storage::External => {
                self.require_host(span, &format!("use `{}`", global.name), global.span);
                (Linkage::Import, Space::Mutable)
            }
            Storage::Shared => (Linkage::Internal, Space::Shared),
            Storage::DynamicShared => (Linkage::Internal, Space::DynamicShared),
            _ if describe::is_immutable(global) => (visible, Space::Constant),
            _ => (visible, Space::Mutable),
        };
        let size = self.program.types.size(global.ty).filter(|_| space != Space::DynamicShared).unwrap_or(0);
        let id = self.module.globals.push(Global {
            name: global.name.as_str().into(),
            linkage,
            space,
            size: size.max(global.bytes.len() as u64),
            align: global.align,
            init: global.bytes.clone(),
            relocations: Vec::new(),
        });
        self.globals[source] = Some(id);
        if !global.relocations.is_empty() {
            self.work.push(Work::Relocations(source, id));
        }
        id
    }

    /// Fills in the addresses in a global's initial value.
    fn relocate(&mut self, source: GlobalId, id: kc_ir::GlobalId) {
        let global = &self.program.globals[source];
        for &kc_sema::Relocation { offset, target, addend } in &global.relocations {
            let target = match target {
                Address::Global(target) => Symbol::Global(self.global(target, global.span)),
                Address::Function(target) => Symbol::Function(self.function(target, global.span)),
            };
            let lowered = &mut self.module.globals[id];
            match target {
                Symbol::Function(function) if self.is_device => {
                    let bytes = self.dispatch.address(function).to_le_bytes();
                    lowered.init.resize(lowered.init.len().max(offset as usize + bytes.len()), 0);
                    lowered.init[offset as usize..][..bytes.len()].copy_from_slice(&bytes);
                }
                _ => lowered.relocations.push(Relocation { offset, target, addend }),
            }
        }
    }
}
