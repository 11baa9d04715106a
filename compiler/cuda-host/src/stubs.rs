//! Replaces a kernel's body by one that hands its arguments to the runtime.
//!
//! ```text
//! template <class T, int N> __global__ void k(T *x) { … }
//! template <class T, int N> void k(T *x) { launch<Kernel<0, Arguments<T, Value<int, N>>, void(T *)>, ::k<T, N>>(x); }
//! ```

use crate::declaration::{Declaration, Declarator, Function, ParameterKind, Scope, template_parameter};
use crate::edits::Edits;
use crate::tokens::Tokens;

/// A definition of a kernel, or of a template of kernels.
pub(crate) struct Kernel {
    /// Qualified, and with the arguments of an explicit specialisation.
    pub name: String,
    pub is_template: bool,
}

/// Returns the kernel, if this declaration defines it. It is the file's kernel with this number.
pub(crate) fn write(
    tokens: &Tokens<'_>,
    edits: &mut Edits,
    declaration: &Declaration,
    function: &Function,
    scope: &Scope,
    number: usize,
) -> Option<Kernel> {
    let body = function.body.clone()?;
    // Returns a parameter's name, giving it one if need be, and what must follow each use.
    let mut name_of = |Declarator { at, is_named, is_pack }| {
        let name = if is_named { tokens.text(at).to_owned() } else { format!("__kc_unnamed_{at}") };
        if !is_named {
            edits.insert(at, &name);
        }
        (name, if is_pack { "..." } else { "" })
    };

    let (mut template_arguments, mut spelled) = (Vec::new(), Vec::new());
    for item in tokens.items(declaration.template.clone().unwrap_or_default()) {
        let (kind, declarator) = template_parameter(tokens, item);
        let (name, dots) = name_of(declarator);
        template_arguments.push(format!("{name}{dots}"));
        spelled.push(match kind {
            ParameterKind::Type => format!("{name}{dots}"),
            ParameterKind::Value => format!("::__kc::Value<decltype({name}), {name}>{dots}"),
            ParameterKind::Template => format!("::__kc::Family<{name}>{dots}"),
        });
    }
    let (mut arguments, mut types) = (Vec::new(), Vec::new());
    for item in tokens.items(function.parameters.clone()) {
        if tokens.spell(item.clone()) != "void" {
            let (name, dots) = name_of(Declarator::find(tokens, item, false));
            arguments.push(format!("{name}{dots}"));
            types.push(format!("decltype({name}){dots}"));
        }
    }

    let kernel = Kernel {
        name: scope.qualify(&tokens.spell(function.name.clone())),
        is_template: !spelled.is_empty(),
    };
    let instance =
        if kernel.is_template { format!("<{}>", template_arguments.join(", ")) } else { String::new() };
    let stub = format!(
        "{{ ::__kc::launch< ::__kc::Kernel<{number}, ::__kc::Arguments<{}>, void({})>, {}{instance} >({}); }}",
        spelled.join(", "),
        types.join(", "),
        kernel.name,
        arguments.join(", ")
    );
    edits.replace(body, &stub);
    Some(kernel)
}
