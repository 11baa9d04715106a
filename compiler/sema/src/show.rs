//! Spells types as a person would write them.

use crate::checker::Checker;
use crate::{ExprId, FloatKind, IntKind, Length, Type, TypeId, Types};

/// Names are cut here, since those of nested templates can double with each level.
pub(crate) const LONGEST_NAME: usize = 400;

impl Types {
    /// The type in C's syntax, such as `const float (*)[3]`.
    pub fn show(&self, ty: TypeId) -> String {
        self.show_within(ty, 4)
    }

    /// Builds the declarator from the inside out. Parameter lists nest at most `depth` deep.
    fn show_within(&self, mut ty: TypeId, depth: u32) -> String {
        let mut declarator = String::new();
        let bracket =
            |inner: String| if inner.starts_with(['*', '&']) { format!("({inner})") } else { inner };
        let base = loop {
            (ty, declarator) = match self[ty] {
                _ if declarator.len() > LONGEST_NAME => break "…",
                Type::Pointer(to) => (to, format!("*{}{declarator}", qualifiers(ty))),
                Type::Reference(to) => (to, format!("&{declarator}")),
                Type::RvalueReference(to) => (to, format!("&&{declarator}")),
                Type::Array(element, length) => {
                    let length = match length {
                        Length::Fixed(length) => length.to_string(),
                        Length::Variable(_) => "*".to_owned(),
                        Length::Unknown => String::new(),
                    };
                    (element.with(ty.qualifiers()), format!("{}[{length}]", bracket(declarator)))
                }
                Type::Function(_) if depth == 0 => break "…",
                Type::Function(signature) => {
                    let signature = &self[signature];
                    let shown = signature.parameters.iter().map(|&ty| self.show_within(ty, depth - 1));
                    let dots =
                        (signature.is_variadic && !signature.is_unspecified()).then(|| "...".to_owned());
                    let parameters: Vec<_> = shown.chain(dots).collect();
                    (signature.result, format!("{}({})", bracket(declarator), parameters.join(", ")))
                }
                Type::Error => break "?",
                Type::Void => break "void",
                Type::Bool => break "bool",
                Type::Null => break "nullptr_t",
                Type::Int(kind) => break kind.name(),
                Type::Float(kind) => break kind.name(),
                Type::Enum(id, _) => break &self.enum_names[id],
                Type::Record(record) => break &self[record].name,
            };
        };
        let gap = if declarator.is_empty() || declarator.starts_with('[') { "" } else { " " };
        format!("{}{base}{gap}{}", qualifiers(ty), declarator.trim_end())
    }
}

fn qualifiers(ty: TypeId) -> &'static str {
    ["", "const ", "volatile ", "const volatile "]
        [usize::from(ty.is_const()) + 2 * usize::from(ty.is_volatile())]
}

impl IntKind {
    fn name(self) -> &'static str {
        match self {
            Self::Char => "char",
            Self::SignedChar => "signed char",
            Self::UnsignedChar => "unsigned char",
            Self::Short => "short",
            Self::UnsignedShort => "unsigned short",
            Self::Int => "int",
            Self::UnsignedInt => "unsigned",
            Self::Long => "long",
            Self::UnsignedLong => "unsigned long",
            Self::LongLong => "long long",
            Self::UnsignedLongLong => "unsigned long long",
        }
    }
}

impl FloatKind {
    fn name(self) -> &'static str {
        match self {
            Self::Half => "_Float16",
            Self::Float => "float",
            Self::Double => "double",
            Self::LongDouble => "long double",
        }
    }
}

impl Checker<'_> {
    pub fn show(&self, ty: TypeId) -> String {
        self.types().show(ty)
    }

    /// An expression as it is written, if that suits a message.
    pub fn quote(&self, expr: ExprId) -> String {
        const LONGEST_QUOTE: usize = 40;
        match self.unit.sources.snippet(self.span_of(expr)) {
            text if (1..=LONGEST_QUOTE).contains(&text.len()) && !text.contains('\n') => format!("`{text}`"),
            _ => "this".to_owned(),
        }
    }
}
