//! The shape of one declaration, found from its tokens without knowing what any name means.

use std::ops::Range;

use crate::tokens::Tokens;

const TYPE_WORDS: [&str; 12] = [
    "void", "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double", "auto",
    "__int128",
];
const TYPE_OPERATORS: [&str; 4] = ["decltype", "typeof", "__typeof__", "__typeof"];

/// Words of a declaration that are neither its type nor its name.
const OTHER_WORDS: [&str; 20] = [
    "const",
    "volatile",
    "__restrict",
    "__restrict__",
    "struct",
    "class",
    "enum",
    "union",
    "typename",
    "template",
    "static",
    "extern",
    "inline",
    "constexpr",
    "register",
    "__device__",
    "__constant__",
    "__managed__",
    "__shared__",
    "__extension__",
];

pub(crate) struct Declaration {
    pub all: Range<usize>,
    /// What lies between the angle brackets after its last `template`.
    pub template: Option<Range<usize>>,
    /// Its specifiers, and its name too. Another specifier may be put first.
    pub head: Range<usize>,
    pub function: Option<Function>,
}

pub(crate) struct Function {
    /// With any qualifiers and template arguments.
    pub name: Range<usize>,
    /// The name's last identifier, or `operator`.
    pub identifier: usize,
    pub parameters: Range<usize>,
    /// The `:` of its member initialisers.
    pub initializers: Option<usize>,
    /// With its braces.
    pub body: Option<Range<usize>>,
}

impl Declaration {
    /// The declaration that has a token among its specifiers, or as the brace of its body.
    pub fn around(tokens: &Tokens<'_>, at: usize) -> Option<Declaration> {
        let start = start_of_statement(tokens, at);
        let (mut first, mut template) = (start, None);
        loop {
            first = match (tokens.text(first), tokens.text(first + 1)) {
                ("template", "<") => template.insert(first + 2..tokens.after_angles(first + 1)? - 1).end + 1,
                ("extern", "\"C\"" | "\"C++\"") => first + 2,
                ("[", "[") => tokens.after(first),
                _ => break,
            };
        }
        // The parameters may end in a `>>` that also closes the last one's default.
        template.iter_mut().filter(|it| tokens.text(it.end) == ">>").for_each(|it| it.end += 1);
        let (head_end, function) = read_head(tokens, first)?;
        let end = match function.as_ref().and_then(|function| function.body.as_ref()) {
            Some(body) => body.end,
            None => tokens.onward(head_end).find(|&at| tokens.text(at) == ";")? + 1,
        };
        Some(Declaration { all: start..end, template, head: first..head_end, function })
    }

    pub fn has(&self, tokens: &Tokens<'_>, words: &[&str]) -> bool {
        (self.all.start..self.head.end).any(|at| words.contains(&tokens.text(at)))
    }
}

pub(crate) fn start_of_statement(tokens: &Tokens<'_>, at: usize) -> usize {
    let ends_another = |at: usize| match tokens.text(at) {
        ";" => true,
        // A member's initialiser is followed by the next, or by the body.
        "{" => !matches!(tokens.text(tokens.after(at)), "," | "{"),
        ":" => matches!(tokens.before(at), "public" | "protected" | "private"),
        _ => false,
    };
    tokens.backward(at).take_while(|&at| !ends_another(at)).last().unwrap_or(at)
}

/// Finds where the specifiers and the name end, and reads on if they are a function's.
fn read_head(tokens: &Tokens<'_>, first: usize) -> Option<(usize, Option<Function>)> {
    let (mut at, mut name, mut identifier) = (first, first, first);
    loop {
        let text = tokens.text(at);
        if let Some(next) = tokens.after_attribute(at) {
            at = next;
            continue;
        }
        match text {
            "" | ")" | "]" | "}" => return None,
            ";" | "=" | "[" | "{" | "," => return Some((at, None)),
            "(" if TYPE_OPERATORS.contains(&tokens.before(at)) => {}
            "(" => {
                let is_variable =
                    tokens.text(at + 1).starts_with(|it: char| "*&-".contains(it) || it.is_ascii_digit());
                let function =
                    if is_variable { None } else { Some(read_function(tokens, name..at, identifier)?) };
                return Some((at, function));
            }
            _ if tokens.is_word(at) => {
                identifier = at;
                if !matches!(tokens.before(at), "::" | "~") {
                    name = at;
                }
            }
            _ => {}
        }
        at = match text {
            "operator" => tokens.onward(tokens.after(at + 1)).find(|&at| tokens.text(at) == "(")?,
            _ => tokens.step(at),
        };
    }
}

fn read_function(tokens: &Tokens<'_>, name: Range<usize>, identifier: usize) -> Option<Function> {
    let parameters = tokens.inside(name.end);
    let mut function = Function { name, identifier, parameters, initializers: None, body: None };
    for at in tokens.onward(function.parameters.end + 1) {
        match tokens.text(at) {
            ";" => return Some(function),
            ":" => function.initializers = Some(at),
            "{" if function.initializers.is_none() || matches!(tokens.before(at), ")" | "}" | "...") => {
                return Some(Function { body: Some(at..tokens.after(at)), ..function });
            }
            _ => {}
        }
    }
    None
}

/// Where a parameter or a variable has its name, or would have.
pub(crate) struct Declarator {
    pub at: usize,
    pub is_named: bool,
    pub is_pack: bool,
}

impl Declarator {
    /// `has_type` says that the type came before these tokens.
    pub fn find(tokens: &Tokens<'_>, range: Range<usize>, mut has_type: bool) -> Declarator {
        let (mut at, mut is_pack) = (range.start, false);
        while at < range.end {
            if let Some(next) = tokens.after_attribute(at) {
                at = next;
                continue;
            }
            match tokens.text(at) {
                "(" if TYPE_OPERATORS.contains(&tokens.before(at)) => {}
                "(" if matches!(tokens.text(at + 1), "*" | "&") => {
                    return Declarator::find(tokens, tokens.inside(at), true);
                }
                "(" | "[" | "=" => break,
                "..." => is_pack = true,
                "{" => has_type = true,
                word if !tokens.is_word(at) || OTHER_WORDS.contains(&word) || tokens.text(at + 1) == "::" => {
                }
                word if has_type && !TYPE_WORDS.contains(&word) => {
                    return Declarator { at, is_named: true, is_pack };
                }
                _ => has_type = true,
            }
            at = tokens.step(at);
        }
        Declarator { at: at.min(range.end), is_named: false, is_pack }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ParameterKind {
    Type,
    Value,
    Template,
}

pub(crate) fn template_parameter(tokens: &Tokens<'_>, range: Range<usize>) -> (ParameterKind, Declarator) {
    let is_template = tokens.text(range.start) == "template";
    let keyword = if is_template { tokens.step(range.start + 1) } else { range.start };
    let declarator = Declarator::find(tokens, keyword + 1..range.end, true);
    // `typename T::size N` is a value.
    let is_plain = (keyword + 1..declarator.at).all(|at| tokens.text(at) == "...")
        && (declarator.at + 1 >= range.end || !declarator.is_named || tokens.text(declarator.at + 1) == "=");
    match tokens.text(keyword) {
        _ if is_template => (ParameterKind::Template, declarator),
        "class" | "typename" if is_plain => (ParameterKind::Type, declarator),
        _ => (ParameterKind::Value, Declarator::find(tokens, range, false)),
    }
}

/// Where a token stands among the namespaces.
#[derive(Default)]
pub(crate) struct Scope {
    /// Outermost first. One without a name is empty, and an inline one is left out, as the device's compiler has it.
    pub namespaces: Vec<String>,
    /// The outermost bracket around it that is not a namespace's: a class's or a function's, say.
    pub nested_in: Option<usize>,
}

impl Scope {
    pub fn of(tokens: &Tokens<'_>, at: usize) -> Scope {
        let mut scope = Scope::default();
        for open in tokens.ancestors(at).collect::<Vec<_>>().into_iter().rev() {
            let is_name = |&at: &usize| tokens.is_word(at) || tokens.text(at) == "::";
            match tokens.backward(open).take_while(is_name).find(|&at| tokens.text(at) == "namespace") {
                Some(keyword) if tokens.before(keyword) == "inline" => {}
                Some(keyword) => scope.namespaces.push(tokens.spell(keyword + 1..open)),
                None if tokens.text(open) == "{" && tokens.before(open).starts_with('"') => {}
                None => return Scope { nested_in: Some(open), ..scope },
            }
        }
        scope
    }

    /// A name in this scope, as it is written from anywhere.
    pub fn qualify(&self, name: &str) -> String {
        let named = self.namespaces.iter().filter(|namespace| !namespace.is_empty());
        named.map(String::as_str).chain([name]).flat_map(|part| ["::", part]).collect()
    }
}
