//! Acts on CUDA's keywords: keeps device code from the host, and gives it stand-ins for kernels and variables.

use std::fmt::Write;

use rustc_hash::FxHashSet;

use crate::declaration::{Declaration, Declarator, Function, Scope};
use crate::edits::Edits;
use crate::lambdas;
use crate::stubs::{self, Kernel};
use crate::tokens::Tokens;

pub(crate) fn is_space(word: &str) -> bool {
    matches!(word, "__global__" | "__device__" | "__host__" | "__shared__" | "__constant__" | "__managed__")
}

/// Returns the kernels that the file defines.
pub(crate) fn separate(tokens: &Tokens<'_>, edits: &mut Edits) -> Vec<Kernel> {
    let (mut kernels, mut device_functions, mut external) = (Vec::new(), Vec::new(), FxHashSet::default());
    let mut done = 0;
    for at in (0..tokens.len()).filter(|&at| is_space(tokens.text(at))) {
        if at < done || edits.is_erased(at) || lambdas::introducer_before(tokens, at).is_some() {
            continue;
        }
        let Some(declaration) = Declaration::around(tokens, at) else { continue };
        let (scope, has) = (Scope::of(tokens, at), |words| declaration.has(tokens, words));
        done = declaration.head.end;
        match &declaration.function {
            _ if has(&["__shared__"]) => {}
            Some(function) if has(&["__global__"]) => {
                kernels.extend(stubs::write(tokens, edits, &declaration, function, &scope, kernels.len()));
            }
            // A constant expression on the host may call any `constexpr` function.
            Some(_) if has(&["__host__", "constexpr"]) => {}
            Some(function) if !has(&["__constant__", "__managed__"]) => {
                function.body.iter().for_each(|body| edits.erase(body.clone()));
                device_functions.push((declaration, scope));
            }
            _ if scope.nested_in.is_none() && declaration.template.is_none() => {
                register_variables(tokens, edits, &declaration, &scope, &mut external)
            }
            _ => {}
        }
    }
    hide_device_functions(tokens, edits, &device_functions);
    (0..tokens.len()).filter(|&at| is_space(tokens.text(at))).for_each(|at| edits.erase(at..at + 1));
    kernels
}

/// Removes the functions that host code never names, since even their signatures may be beyond the host.
fn hide_device_functions(tokens: &Tokens<'_>, edits: &mut Edits, declarations: &[(Declaration, Scope)]) {
    let functions = || declarations.iter().filter_map(|(it, scope)| Some((it, it.function.as_ref()?, scope)));
    let mut is_mention: Vec<bool> =
        tokens.all.iter().enumerate().map(|(at, token)| !token.is_system && !edits.is_erased(at)).collect();
    for (declaration, function, _) in functions() {
        is_mention[declaration.all.clone()].fill(false);
        is_mention[function.identifier] =
            tokens.text(function.identifier) == "operator" || declaration.has(tokens, &["virtual"]);
    }
    let mentioned: FxHashSet<&str> =
        (0..tokens.len()).filter(|&at| is_mention[at]).map(|at| tokens.text(at)).collect();
    for (declaration, function, scope) in functions() {
        if mentioned.contains(tokens.text(function.identifier)) {
            disarm(tokens, edits, declaration, function, scope);
        } else {
            edits.erase(declaration.all.clone());
        }
    }
}

/// Leaves a function that host code can name, as a template argument say, but not call.
fn disarm(
    tokens: &Tokens<'_>,
    edits: &mut Edits,
    declaration: &Declaration,
    function: &Function,
    scope: &Scope,
) {
    let Some(body) = &function.body else { return };
    match (function.initializers, scope.nested_in) {
        (Some(colon), Some(_)) => edits.replace(colon..body.end, ";"),
        (Some(_), None) => edits.erase(declaration.all.clone()),
        (None, nested_in) => {
            // Each file has device code of its own, so several may define it.
            if nested_in.is_none() && !declaration.has(tokens, &["inline", "__inline", "__inline__"]) {
                edits.insert(declaration.head.start, "inline");
            }
            edits.insert(body.start, "{ __builtin_trap(); }");
        }
    }
}

/// Tells the runtime which of the host's variables stands for each of the device's. `external` has the names
/// that were declared `extern` earlier.
fn register_variables(
    tokens: &Tokens<'_>,
    edits: &mut Edits,
    declaration: &Declaration,
    scope: &Scope,
    external: &mut FxHashSet<String>,
) {
    let (is_extern, is_managed) =
        (declaration.has(tokens, &["extern"]), declaration.has(tokens, &["__managed__"]));
    let mut is_private = !is_extern && !declaration.has(tokens, &["static", "inline"]);
    let mut epilogue = String::new();
    for (index, item) in tokens.items(declaration.head.start..declaration.all.end - 1).into_iter().enumerate()
    {
        let Declarator { at, is_named: true, .. } = Declarator::find(tokens, item.clone(), index > 0) else {
            return;
        };
        let (name, qualified) = (tokens.text(at), scope.qualify(tokens.text(at)));
        if is_extern && !item.clone().any(|at| tokens.text(at) == "=") {
            external.insert(qualified);
            continue;
        }
        is_private &= !external.contains(&qualified);
        let (stand_in, reference) = (format!("__kc_variable_{at}"), format!("__kc_place_{at}"));
        let (stand_in, reference) = if is_managed { (&*stand_in, name) } else { (name, &*reference) };
        edits.replace(at..at + 1, stand_in);
        _ = write!(
            epilogue,
            "static auto &{reference} __attribute__((unused)) = ::__kc::variable({stand_in}, \"{}\", {is_managed});",
            &qualified[2..]
        );
    }
    if is_private {
        edits.insert(declaration.head.start, "static");
    }
    edits.replace(declaration.all.end - 1..declaration.all.end, &format!("; {epilogue}"));
}
