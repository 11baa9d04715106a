//! Makes each `__device__` lambda in host code an object of a class template that both sides are given.
//!
//! The device's compiler never reads host functions, so it cannot know the types of their variables. As
//! template arguments they reach it with the rest of the kernel's:
//!
//! ```text
//! [=] __device__ (int i) { y[i] *= a; }    =>    L<decltype(y), decltype(a)>{y, a}
//! template <class T0, class T1> struct L { T0 y; T1 a; auto operator()(int i) const { y[i] *= a; } };
//! ```

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::declaration::{Declaration, Scope, start_of_statement, template_parameter};
use crate::edits::Edits;
use crate::spaces::is_space;
use crate::tokens::Tokens;

/// Words that a name may follow without being declared.
const NOT_TYPES: [&str; 11] =
    ["return", "else", "do", "case", "goto", "new", "delete", "throw", "sizeof", "struct", "namespace"];

/// The `[` of the lambda that this space keyword marks.
pub(crate) fn introducer_before(tokens: &Tokens<'_>, at: usize) -> Option<usize> {
    let open = tokens.backward(at).find(|&at| !is_space(tokens.text(at)))?;
    (tokens.text(open) == "[" && tokens.text(open + 1) != "[").then_some(open)
}

struct Lambda {
    captures: Range<usize>,
    /// From its parameters up to its body.
    signature: Range<usize>,
    body: Range<usize>,
    is_for_host_too: bool,
}

/// A class template in the making.
#[derive(Default)]
struct Closure {
    parameters: Vec<String>,
    arguments: Vec<String>,
    fields: String,
    values: Vec<String>,
}

/// Returns the classes for the device.
pub(crate) fn rewrite(tokens: &Tokens<'_>, edits: &mut Edits, tag: &str) -> String {
    let mut for_device = String::new();
    for at in (0..tokens.len()).filter(|&at| tokens.text(at) == "__device__") {
        let Some(open) = introducer_before(tokens, at).filter(|&open| !edits.is_erased(open)) else {
            continue;
        };
        let (Some(lambda), scope) = (Lambda::read(tokens, open), Scope::of(tokens, open)) else { continue };
        let Some(outer) = scope.nested_in.and_then(|brace| Declaration::around(tokens, brace)) else {
            continue;
        };
        let is_in_method = outer.function.as_ref().is_none_or(|it| it.name.start != it.identifier);
        let by_reference = lambda.captures.clone().any(|at| tokens.text(at) == "&");
        // The host could not call a class that lacks what these lambdas use, so they stay as they are.
        if lambda.is_for_host_too && (is_in_method || by_reference) {
            continue;
        }
        let (name, closure) = (format!("__kc_lambda_{tag}_{open}"), Closure::of(tokens, &lambda, &outer));
        let class = |operator: &str| {
            format!(
                "template <{}> struct {name} {{ {}{operator} }};",
                closure.parameters.join(", "),
                closure.fields
            )
        };
        let operator = lambda.call_operator(tokens);
        edits.insert(outer.all.start, &class(if lambda.is_for_host_too { &operator } else { "" }));
        let object = format!("({name}<{}>{{{}}})", closure.arguments.join(", "), closure.values.join(", "));
        edits.replace(open..lambda.body.end, &object);
        let within = |inner, namespace| format!("namespace {namespace} {{ {inner} }}");
        for_device += &scope.namespaces.iter().rev().fold(class(&operator), within);
        for_device.push('\n');
    }
    for_device
}

impl Lambda {
    fn read(tokens: &Tokens<'_>, open: usize) -> Option<Lambda> {
        let start = tokens.onward(tokens.after(open)).find(|&at| !is_space(tokens.text(at)))?;
        let brace = tokens.onward(start).find(|&at| tokens.text(at) == "{")?;
        Some(Lambda {
            captures: tokens.inside(open),
            signature: start..brace,
            body: brace..tokens.after(brace),
            is_for_host_too: (tokens.after(open)..start).any(|at| tokens.text(at) == "__host__"),
        })
    }

    fn call_operator(&self, tokens: &Tokens<'_>) -> String {
        let Range { start, end } = self.signature;
        let rest = if tokens.text(start) == "(" { tokens.after(start) } else { start };
        let parameters = if rest == start { "()".to_owned() } else { tokens.spell(start..rest) };
        let (constness, rest) = if tokens.text(rest) == "mutable" { ("", rest + 1) } else { ("const", rest) };
        format!("auto operator(){parameters} {constness} {}", tokens.spell(rest.min(end)..self.body.end))
    }
}

impl Closure {
    fn of(tokens: &Tokens<'_>, lambda: &Lambda, outer: &Declaration) -> Closure {
        // A template needs at least one parameter.
        let mut closure = Closure {
            parameters: vec!["class".into()],
            arguments: vec!["void".into()],
            ..Closure::default()
        };
        let (mut locals, mut has_default) = (visible_locals(tokens, lambda.captures.start - 1, outer), false);
        for item in tokens.items(outer.template.clone().unwrap_or_default()) {
            let (_, declarator) = template_parameter(tokens, item.clone());
            if declarator.is_named && !declarator.is_pack {
                let default = item.clone().find(|&at| at > declarator.at && tokens.text(at) == "=");
                closure.parameters.push(tokens.spell(item.start..default.unwrap_or(item.end)));
                closure.arguments.push(tokens.text(declarator.at).to_owned());
                locals.remove(tokens.text(declarator.at));
            }
        }
        for item in tokens.items(lambda.captures.clone()) {
            let name = tokens.text(item.start);
            has_default |= name == "=";
            if tokens.is_word(item.start) && name != "this" {
                let value =
                    if item.len() > 2 { tokens.spell(item.start + 2..item.end) } else { name.to_owned() };
                locals.remove(name);
                closure.capture(name, &value);
            }
        }
        for at in lambda.signature.start..lambda.body.end {
            let name = tokens.text(at);
            let is_free = !matches!(tokens.before(at), "." | "->" | "::");
            match is_free.then(|| locals.remove(name)).flatten() {
                Some(Local::Type) => {
                    closure.parameters.push(format!("class {name}"));
                    closure.arguments.push(name.to_owned());
                }
                Some(Local::Variable { is_constant })
                    if at > lambda.body.start && (has_default || is_constant) =>
                {
                    closure.capture(name, name)
                }
                _ => {}
            }
        }
        closure
    }

    fn capture(&mut self, name: &str, value: &str) {
        let ty = format!("__kc_type_of_{name}");
        self.parameters.push(format!("class {ty}"));
        self.arguments.push(format!("::__kc::Captured<decltype({value})>"));
        self.fields += &format!("{ty} {name}; ");
        self.values.push(value.to_owned());
    }
}

enum Local {
    Type,
    /// A lambda may use a constant without capturing it.
    Variable {
        is_constant: bool,
    },
}

/// The names that the enclosing function declares in scopes that reach `from`.
fn visible_locals<'a>(tokens: &Tokens<'a>, from: usize, outer: &Declaration) -> FxHashMap<&'a str, Local> {
    let mut locals = FxHashMap::default();
    let mut note = |at: usize| {
        if let Some(local) = declared_at(tokens, at) {
            locals.entry(tokens.text(at)).or_insert(local);
        }
    };
    for inner in [from].into_iter().chain(tokens.ancestors(from)).take_while(|&at| at > outer.head.start) {
        let statement = start_of_statement(tokens, inner);
        let is_in_function = |&at: &usize| at >= outer.head.end;
        for at in tokens.backward(inner).take_while(is_in_function) {
            // Parameters, and the head of a `for`, reach only the statement that they start.
            if tokens.text(at) == "(" && at >= statement {
                tokens.onward(at + 1).for_each(&mut note);
            }
            note(at);
        }
    }
    locals
}

/// What the word here declares, judging by its neighbours and the start of its statement.
fn declared_at(tokens: &Tokens<'_>, at: usize) -> Option<Local> {
    let (before, after) = (tokens.before(at), tokens.text(at + 1));
    let follows_type = tokens.is_word(at - 1) && !NOT_TYPES.contains(&before)
        || matches!(before, "*" | "&" | "&&" | ">" | ">>" | ",");
    if !tokens.is_word(at) || !follows_type || !matches!(after, "=" | ";" | "," | ")" | "(" | "{" | "[" | ":")
    {
        return None;
    }
    let start = start_of_statement(tokens, at);
    // Since the last comma, as in `int a = 1, *b`, there has been nothing but a type.
    let own: Vec<_> = tokens.backward(at).take_while(|&at| at >= start && tokens.text(at) != ",").collect();
    let is_expression = |&at: &usize| {
        tokens.text(at).ends_with('=') || matches!(tokens.text(at), "<<" | "." | "->" | "?" | "return")
    };
    match tokens.text(start) {
        _ if own.iter().any(is_expression) => None,
        "using" | "typedef" => (before != "::").then_some(Local::Type),
        first => Some(Local::Variable { is_constant: matches!(first, "const" | "constexpr") }),
    }
}
