//! Tokens, and the table of keywords.

use bitflags::bitflags;
use kc_diagnostics::Span;

use crate::ast::Ident;
use crate::{Interner, Language, Symbol};

/// One token.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    pub flags: Flags,
    /// The spelling of a word or literal. Other kinds keep a [number](Self::number) here.
    pub symbol: Symbol,
    pub span: Span,
}

const _: () = assert!(size_of::<Token>() == 16);

bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Flags: u8 {
        /// White space or a comment comes before it.
        const SPACE = 1;
        /// It is the first of its line.
        const LINE_START = 2;
        /// It is in the first column.
        const MARGIN = 4;
        /// It named a macro that was being expanded, and so is never expanded (C11 6.10.3.4).
        const PAINTED = 8;
        /// It was read from a header of the machine's.
        const SYSTEM = 16;
    }
}

impl Token {
    pub fn new(kind: Kind, symbol: Symbol, span: Span) -> Token {
        Token { kind, flags: Flags::empty(), symbol, span }
    }

    /// A parameter's position, a macro's id, or the position of the `}` that closes a `{` (0 if none does).
    pub fn number(self) -> usize {
        self.symbol.index()
    }

    pub fn with_number(self, number: usize) -> Token {
        Token { symbol: Symbol(number as u32), ..self }
    }

    pub fn ident(self) -> Ident {
        Ident { name: self.symbol, span: self.span }
    }

    pub fn starts_line(self) -> bool {
        self.flags.contains(Flags::LINE_START)
    }

    pub fn spelling(self, names: &Interner) -> &str {
        match self.kind {
            Kind::Ident | Kind::Keyword(_) | Kind::Number | Kind::Char | Kind::String => {
                names.text(self.symbol)
            }
            Kind::Stray | Kind::OpenQuote => names.text(self.symbol),
            kind => kind.punctuation(),
        }
    }

    /// What to call it after "found".
    pub fn describe(self, names: &Interner) -> String {
        match self.kind {
            Kind::End => "the end of the input".to_owned(),
            Kind::Pragma => "a pragma".to_owned(),
            Kind::PragmaEnd => "the end of the pragma".to_owned(),
            Kind::String => "a string".to_owned(),
            Kind::Keyword(_) => format!("keyword `{}`", self.spelling(names)),
            _ => format!("`{}`", self.spelling(names)),
        }
    }
}

macro_rules! kinds {
    ($($punctuator:ident $text:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Kind {
            /// The end of a file, a directive's line or a macro's argument.
            End,
            /// To the preprocessor, keywords are identifiers too.
            Ident,
            Keyword(Keyword),
            Number,
            Char,
            String,
            /// A character that starts no token.
            Stray,
            /// A quote without a partner, and the rest of its line.
            OpenQuote,
            /// A comment that the file ends in.
            OpenComment,
            /// In a macro's body.
            Parameter,
            /// `__VA_OPT__(` in a macro's body; its number is the position of its `)`.
            OptionalStart,
            OptionalEnd,
            /// Follows a macro's expansion, and lets the macro expand again.
            MacroEnd,
            /// Starts a pragma that the parser reads.
            Pragma,
            PragmaEnd,
            $($punctuator),*
        }

        impl Kind {
            /// How a punctuator is written.
            pub fn punctuation(self) -> &'static str {
                match self {
                    $(Kind::$punctuator => $text,)*
                    _ => "",
                }
            }
        }
    };
}

kinds! {
    LParen "(" RParen ")" LBracket "[" RBracket "]" LBrace "{" RBrace "}"
    Dot "." Arrow "->" Ellipsis "..." Comma "," Semicolon ";" Colon ":" Scope "::" Question "?"
    Plus "+" Minus "-" Star "*" Slash "/" Percent "%" Increment "++" Decrement "--"
    Amp "&" Pipe "|" Caret "^" Tilde "~" Bang "!" AmpAmp "&&" PipePipe "||" Shl "<<" Shr ">>"
    Lt "<" Gt ">" Le "<=" Ge ">=" EqEq "==" Ne "!="
    Assign "=" PlusAssign "+=" MinusAssign "-=" StarAssign "*=" SlashAssign "/=" PercentAssign "%="
    AmpAssign "&=" PipeAssign "|=" CaretAssign "^=" ShlAssign "<<=" ShrAssign ">>="
    Hash "#" HashHash "##"
}

macro_rules! keywords {
    ($($keyword:ident: $($both:literal)* $(; $language:ident $($only:literal)*)?,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Keyword { $($keyword),* }

        impl Kind {
            /// What a word is once preprocessing is over.
            pub fn of_word(word: &str, language: Language) -> Kind {
                match (word, language) {
                    $(
                        $(($both, _) => Kind::Keyword(Keyword::$keyword),)*
                        $($(($only, Language::$language) => Kind::Keyword(Keyword::$keyword),)*)?
                    )*
                    ("and", Language::Cuda) => Kind::AmpAmp,
                    ("or", Language::Cuda) => Kind::PipePipe,
                    ("not", Language::Cuda) => Kind::Bang,
                    ("xor", Language::Cuda) => Kind::Caret,
                    ("bitand", Language::Cuda) => Kind::Amp,
                    ("bitor", Language::Cuda) => Kind::Pipe,
                    ("compl", Language::Cuda) => Kind::Tilde,
                    ("not_eq", Language::Cuda) => Kind::Ne,
                    _ => Kind::Ident,
                }
            }
        }
    };
}

keywords! {
    Void: "void",
    Bool: "_Bool"; Cuda "bool",
    Char: "char",
    Short: "short",
    Int: "int",
    Long: "long",
    Signed: "signed" "__signed" "__signed__",
    Unsigned: "unsigned",
    Float16: "_Float16",
    Float: "float",
    Double: "double",
    Complex: "_Complex" "__complex__",
    Wide: "__int128" "__int128_t" "__uint128_t" "__float128",
    AutoType: "__auto_type"; Cuda "auto",
    Typeof: "typeof" "__typeof" "__typeof__",
    Decltype:; Cuda "decltype",
    Struct: "struct"; Cuda "class",
    Union: "union",
    Enum: "enum",
    Typename:; Cuda "typename",

    Const: "const" "__const" "__const__",
    Volatile: "volatile" "__volatile" "__volatile__",
    Restrict: "__restrict" "__restrict__"; C "restrict",
    Atomic: "_Atomic",

    Typedef: "typedef",
    Extern: "extern",
    Static: "static",
    Auto:; C "auto",
    Register: "register",
    ThreadLocal: "_Thread_local" "__thread"; Cuda "thread_local",
    Inline: "inline" "__inline" "__inline__"; Cuda "__forceinline__",
    Noreturn: "_Noreturn",
    Constexpr:; Cuda "constexpr" "consteval",
    Explicit:; Cuda "explicit",
    Friend:; Cuda "friend",
    Virtual:; Cuda "virtual",
    Mutable:; Cuda "mutable",
    Global:; Cuda "__global__",
    Device:; Cuda "__device__" "__managed__",
    Host:; Cuda "__host__",
    Shared:; Cuda "__shared__",
    Constant:; Cuda "__constant__",

    Attribute: "__attribute__" "__attribute",
    Alignas: "_Alignas"; Cuda "alignas" "__align__" "__builtin_align__",
    LaunchBounds:; Cuda "__launch_bounds__",
    IgnoredAttribute: "__declspec"; Cuda "__maxnreg__",
    Ignored: "__extension__"; Cuda "__noinline__" "__grid_constant__",

    If: "if",
    Else: "else",
    Switch: "switch",
    Case: "case",
    Default: "default",
    While: "while",
    Do: "do",
    For: "for",
    Goto: "goto",
    Break: "break",
    Continue: "continue",
    Return: "return",
    Asm: "asm" "__asm" "__asm__",
    Try:; Cuda "try",

    Sizeof: "sizeof",
    Alignof: "_Alignof" "__alignof" "__alignof__"; Cuda "alignof",
    Generic: "_Generic",
    Offsetof: "__builtin_offsetof",
    TypesCompatible: "__builtin_types_compatible_p",
    True:; Cuda "true",
    False:; Cuda "false",
    Nullptr:; Cuda "nullptr",
    This:; Cuda "this",
    StaticCast:; Cuda "static_cast",
    ReinterpretCast:; Cuda "reinterpret_cast",
    ConstCast:; Cuda "const_cast",
    New:; Cuda "new",
    Delete:; Cuda "delete",
    Throw:; Cuda "throw",
    Noexcept:; Cuda "noexcept",

    StaticAssert: "_Static_assert"; Cuda "static_assert",
    Namespace:; Cuda "namespace",
    Using:; Cuda "using",
    Template:; Cuda "template",
    Operator:; Cuda "operator",
    Access:; Cuda "public" "protected" "private",
}

// These rely on the order of the table's groups.
impl Keyword {
    fn is_between(self, first: Keyword, last: Keyword) -> bool {
        (first as u8..=last as u8).contains(&(self as u8))
    }

    /// Whether it is a type, or part of one, by itself.
    pub fn is_simple_type(self) -> bool {
        self.is_between(Keyword::Void, Keyword::AutoType)
    }

    pub fn is_type_specifier(self) -> bool {
        self.is_between(Keyword::Void, Keyword::Typename)
    }

    pub fn is_qualifier(self) -> bool {
        self.is_between(Keyword::Const, Keyword::Atomic)
    }

    /// Whether it is a storage class, a function specifier or one of CUDA's spaces.
    pub fn is_storage(self) -> bool {
        self.is_between(Keyword::Typedef, Keyword::Constant)
    }

    /// Whether it starts an attribute, whose arguments follow in parentheses.
    pub fn is_attribute(self) -> bool {
        self.is_between(Keyword::Attribute, Keyword::IgnoredAttribute)
    }

    /// Whether it can be among the specifiers of a declaration.
    pub fn is_specifier(self) -> bool {
        self.is_between(Keyword::Void, Keyword::IgnoredAttribute)
    }
}
