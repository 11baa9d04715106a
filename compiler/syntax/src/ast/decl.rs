//! Declarations, at file scope, in records and in blocks.

use bitflags::bitflags;
use kc_diagnostics::Span;

use super::*;

/// A declaration.
#[derive(Clone, Copy, Debug)]
pub struct Decl {
    /// What it declares.
    pub kind: DeclKind,
    /// Where, without a function's body.
    pub span: Span,
}

/// The forms of declaration.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each variant's comment names its fields")]
pub enum DeclKind {
    /// Something that did not parse and has been reported.
    Error,
    /// A lone `;`, an access specifier or a friend class.
    Empty,
    /// Variables, fields, functions or typedefs; `using A = T;` comes as a typedef.
    ///
    /// Each declarator's type is derived from `base`. There may be none, as in `struct S { … };` or an
    /// anonymous member. A function definition has exactly one, with [`Initializer::Body`].
    Simple { specifiers: Specifiers, base: TypeId, declarators: List<Declarator> },
    /// `template <params> decl`. An explicit specialisation has no parameters.
    Template { params: List<TemplateParam>, decl: DeclId },
    /// `template decl;`, an explicit instantiation.
    Instantiation(DeclId),
    /// `_Static_assert(condition, message)`.
    StaticAssert { condition: ExprId, message: Option<ExprId> },
    /// `using a::b;`.
    Using(Path),
    /// `using namespace a;`.
    UsingNamespace(Path),
    /// `namespace ident = target;`.
    NamespaceAlias { ident: Ident, target: Path },
}

bitflags! {
    /// Storage classes, function specifiers and CUDA's spaces.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Specifiers: u32 {
        /// `typedef`.
        const TYPEDEF = 1 << 0;
        /// `extern`.
        const EXTERN = 1 << 1;
        /// `static`.
        const STATIC = 1 << 2;
        /// `_Thread_local`.
        const THREAD_LOCAL = 1 << 3;
        /// `register`.
        const REGISTER = 1 << 4;
        /// `inline` or `__forceinline__`.
        const INLINE = 1 << 5;
        /// `_Noreturn`, or the attribute.
        const NORETURN = 1 << 6;
        /// `constexpr`.
        const CONSTEXPR = 1 << 7;
        /// `explicit`.
        const EXPLICIT = 1 << 8;
        /// `friend`.
        const FRIEND = 1 << 9;
        /// `virtual`.
        const VIRTUAL = 1 << 10;
        /// `__global__`.
        const GLOBAL = 1 << 11;
        /// `__device__` or `__managed__`.
        const DEVICE = 1 << 12;
        /// `__host__`.
        const HOST = 1 << 13;
        /// `__shared__`.
        const SHARED = 1 << 14;
        /// `__constant__`.
        const CONSTANT = 1 << 15;
        /// `mutable`.
        const MUTABLE = 1 << 16;
    }
}

/// One declared name.
#[derive(Clone, Copy, Debug)]
pub struct Declarator {
    /// `None` for an unnamed bit-field. Constructors and destructors return `void`; a conversion function
    /// returns its target type.
    pub name: Option<Path>,
    /// The names of C++'s `auto [a, b]`, whose own name is [`Symbol::EMPTY`](crate::Symbol::EMPTY).
    pub bindings: List<Ident>,
    /// The whole type.
    pub ty: TypeId,
    /// What follows the name.
    pub init: Initializer,
    /// A bit-field's width.
    pub bit_width: Option<ExprId>,
    /// Its own, and those among the declaration's specifiers.
    pub attributes: List<Attribute>,
    /// The name, or where it would be.
    pub span: Span,
}

/// What gives a declared name its value.
#[derive(Clone, Copy, Debug)]
pub enum Initializer {
    /// Nothing.
    None,
    /// `= value`, where the value may be an [`ExprKind::InitList`]; also C++'s `name{…}`.
    Value(ExprId),
    /// C++'s `name(args)`.
    Arguments(List<ExprId>),
    /// A function's body.
    Body(BodyId),
    /// `= default`.
    Defaulted,
    /// `= delete`.
    Deleted,
}

/// A parameter of a template.
#[derive(Clone, Copy, Debug)]
pub struct TemplateParam {
    /// Its name, if it has one.
    pub ident: Option<Ident>,
    /// What it stands for.
    pub kind: TemplateParamKind,
    /// `= default`.
    pub default: Option<TemplateArg>,
    /// `...`.
    pub is_pack: bool,
}

/// What a template parameter stands for.
#[derive(Clone, Copy, Debug)]
pub enum TemplateParamKind {
    /// `typename T`.
    Type,
    /// A constant of this type.
    Value(TypeId),
    /// `template <…> class T`.
    Template,
}

/// A function body that has only been stepped over.
#[derive(Clone, Copy, Debug)]
pub struct DeferredBody {
    /// The position of its first token.
    pub(crate) start: u32,
    /// One past its last token.
    pub(crate) end: u32,
    /// That of its parameters.
    pub(crate) scope: crate::parse::ScopeId,
    pub(crate) namespace: crate::NamespaceId,
    pub(crate) parsed: Option<Body>,
}

/// A function body.
#[derive(Clone, Copy, Debug)]
pub struct Body {
    /// A constructor's `: member(…), …`.
    pub member_inits: List<MemberInit>,
    /// A [`StmtKind::Block`].
    pub block: StmtId,
    /// Syntax errors were reported, so statements may be missing.
    pub has_errors: bool,
}

/// `name(args)` or `name{…}` before a constructor's body.
#[derive(Clone, Copy, Debug)]
pub struct MemberInit {
    /// A field, a base class or the class itself.
    pub name: Path,
    /// [`Initializer::Arguments`] or [`Initializer::Value`].
    pub init: Initializer,
}
