//! The tree as text: a declaration or statement to a line, with expressions and types in prefix form.

use std::fmt::{self, Display, Formatter, Write};

use crate::ast::*;
use crate::{Symbol, Unit};

impl Unit {
    /// Parses all of the program's own declarations and prints them. Syntax errors are in the text, as `<error>`.
    pub fn dump(&mut self) -> String {
        let decls = self.parse_program(&mut Vec::new());
        let shown = decls.into_iter().filter(|&decl| !matches!(self.ast[decl].kind, DeclKind::Empty));
        shown.map(|decl| format!("{}\n", Printer { unit: self, depth: 0 }.show(decl))).collect()
    }
}

#[derive(Clone, Copy)]
struct Printer<'a> {
    unit: &'a Unit,
    depth: usize,
}

/// Something in the tree that can be printed.
trait Print: Copy {
    fn print(self, p: Printer, f: &mut Formatter) -> fmt::Result;
}

impl<'a> Printer<'a> {
    fn show(self, node: impl Print + 'a) -> impl Display + 'a {
        fmt::from_fn(move |f| stacker::maybe_grow(64 << 10, 4 << 20, || node.print(self, f)))
    }

    /// A node on a line of its own, one level further in.
    fn line(self, node: impl Print + 'a) -> impl Display + 'a {
        // Keeps the text of a long `else if` chain linear in its length.
        const DEEPEST: usize = 40;
        let inner = Printer { depth: DEEPEST.min(self.depth + 1), ..self };
        fmt::from_fn(move |f| write!(f, "\n{:1$}{2}", "", 2 * inner.depth, inner.show(node)))
    }

    fn lines<T: Print + 'a>(self, nodes: &'a [T]) -> impl Display + 'a {
        fmt::from_fn(move |f| nodes.iter().try_for_each(|&node| self.line(node).fmt(f)))
    }

    /// `(head part part …)`.
    fn form(self, f: &mut Formatter, head: impl Display, parts: impl Print) -> fmt::Result {
        write!(f, "({head} {})", self.show(parts))
    }
}

/// The names of a set of flags, in lower case, each followed by a space.
fn words<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.map(|name| name.to_lowercase() + " ").collect()
}

macro_rules! printable {
    ($($ty:ty => |$node:pat_param, $p:pat_param, $f:ident| $body:expr;)*) => {$(
        impl Print for $ty {
            fn print(self, $p: Printer, $f: &mut Formatter) -> fmt::Result {
                let $node = self;
                $body
            }
        }
    )*};
}

impl<T: Print> Print for Option<T> {
    fn print(self, p: Printer, f: &mut Formatter) -> fmt::Result {
        match self {
            Some(node) => p.show(node).fmt(f),
            None => f.write_char('_'),
        }
    }
}

impl<A: Print, B: Print> Print for (A, B) {
    fn print(self, p: Printer, f: &mut Formatter) -> fmt::Result {
        write!(f, "{} {}", p.show(self.0), p.show(self.1))
    }
}

impl<T: Print> Print for List<T>
where
    Ast: std::ops::Index<List<T>, Output = [T]>,
{
    fn print(self, p: Printer, f: &mut Formatter) -> fmt::Result {
        f.write_char('[')?;
        for (at, &node) in p.unit.ast[self].iter().enumerate() {
            write!(f, "{}{}", if at == 0 { "" } else { ", " }, p.show(node))?;
        }
        f.write_char(']')
    }
}

printable! {
    Symbol => |name, p, f| f.write_str(p.unit.names.text(name));
    Ident => |ident, p, f| ident.name.print(p, f);
    Path => |path, p, f| p.unit.ast[path.segments].iter().enumerate().try_for_each(|(at, segment)| {
        write!(f, "{}{}", if at == 0 { "" } else { "::" }, p.show(segment.ident))?;
        segment.args.map_or(Ok(()), |args| args.print(p, f))
    });
    TemplateArg => |arg, p, f| match arg {
        TemplateArg::Type(ty) => write!(f, "type {}", p.show(ty)),
        TemplateArg::Expr(value) => value.print(p, f),
    };
    TemplateParam => |param, p, f| {
        match param.kind {
            TemplateParamKind::Type => f.write_str("type"),
            TemplateParamKind::Template => f.write_str("template"),
            TemplateParamKind::Value(ty) => ty.print(p, f),
        }?;
        write!(f, "{} {}", if param.is_pack { "..." } else { "" }, p.show(param.ident))?;
        param.default.map_or(Ok(()), |default| write!(f, " = {}", p.show(default)))
    };
    Designator => |designator, p, f| match designator {
        Designator::Field(field) => write!(f, ".{}", p.show(field)),
        Designator::Index(index) => index.print(p, f),
        Designator::Range(first, last) => p.form(f, "...", (first, last)),
    };
    InitItem => |item, p, f| match item.designators.is_empty() {
        true => item.value.print(p, f),
        false => write!(f, "{} = {}", p.show(item.designators), p.show(item.value)),
    };
    Association => |arm, p, f| write!(f, "{}: {}", p.show(arm.ty), p.show(arm.value));
    Capture => |capture, p, f| p.form(f, format_args!("{:?}", capture.mode), (capture.ident, capture.init));
    Enumerator => |constant, p, f| (constant.ident, constant.value).print(p, f);
    MemberInit => |member, p, f| write!(f, "init {}{}", p.show(member.name), p.show(member.init));
    Param => |param, p, f| {
        write!(f, "{}: {}", p.show(param.ident), p.show(param.ty))?;
        param.default.map_or(Ok(()), |default| write!(f, " = {}", p.show(default)))
    };
    Attribute => |attribute, p, f| match attribute {
        Attribute::Aligned(align) => p.form(f, "aligned", align),
        Attribute::Packed => f.write_str("packed"),
        Attribute::MaxFieldAlign(align) => write!(f, "(pack {align})"),
        Attribute::LaunchBounds(threads) => p.form(f, "launch_bounds", threads),
        Attribute::LinkName(name) => p.form(f, "asm", name),
        Attribute::Unsupported(name) => name.print(p, f),
    };
    Label => |label, p, f| match label {
        Label::Named(name) => name.print(p, f),
        Label::Case(first, None) => p.form(f, "case", first),
        Label::Case(first, Some(last)) => p.form(f, "case", (first, last)),
        Label::Default(_) => f.write_str("default"),
    };
    Initializer => |init, p, f| match init {
        Initializer::None => Ok(()),
        Initializer::Value(value) => write!(f, " = {}", p.show(value)),
        Initializer::Arguments(args) => write!(f, " from {}", p.show(args)),
        Initializer::Defaulted => f.write_str(" = default"),
        Initializer::Deleted => f.write_str(" = delete"),
        Initializer::Body(body) => p.unit.ast[body].parsed.map_or(Ok(()), |body| {
            write!(f, "{}{}", p.lines(&p.unit.ast[body.member_inits]), p.line(body.block))
        }),
    };
    Declarator => |declarator, p, f| {
        if declarator.bindings.is_empty() { declarator.name.print(p, f) } else { declarator.bindings.print(p, f) }?;
        write!(f, ": {}", p.show(declarator.ty))?;
        declarator.bit_width.map_or(Ok(()), |width| write!(f, " bits {}", p.show(width)))?;
        print_attributes(declarator.attributes, p, f)?;
        declarator.init.print(p, f)
    };
    ExprId => |id, p, f| print_expr(p.unit.ast[id].kind, p, f);
    TypeId => |id, p, f| print_type(p.unit.ast[id], p, f);
    StmtId => |id, p, f| print_stmt(p.unit.ast[id].kind, p, f);
    DeclId => |id, p, f| print_decl(p.unit.ast[id].kind, p, f);
}

fn print_attributes(attributes: List<Attribute>, p: Printer, f: &mut Formatter) -> fmt::Result {
    if attributes.is_empty() { Ok(()) } else { write!(f, " {}", p.show(attributes)) }
}

fn print_expr(kind: ExprKind, p: Printer, f: &mut Formatter) -> fmt::Result {
    let ast = &p.unit.ast;
    match kind {
        ExprKind::Error => f.write_str("<error>"),
        ExprKind::Int { value, ty: Primitive::Int } => write!(f, "{}", value as i64),
        ExprKind::Int { value, ty } => write!(f, "{value}:{ty:?}"),
        ExprKind::Float { value, ty } => write!(f, "{value:?}:{ty:?}"),
        ExprKind::Char { value, encoding } => write!(f, "{value}:{encoding:?}Char"),
        ExprKind::String { units, .. } => {
            let text =
                ast[units].iter().map(|&unit| char::from_u32(unit).unwrap_or(char::REPLACEMENT_CHARACTER));
            write!(f, "{:?}", text.collect::<String>())
        }
        ExprKind::Bool(value) => value.fmt(f),
        ExprKind::Nullptr => f.write_str("nullptr"),
        ExprKind::This => f.write_str("this"),
        ExprKind::Name(name) => name.print(p, f),
        ExprKind::Path(path) => path.print(p, f),
        ExprKind::Unary { op: op @ (UnaryOp::PostIncrement | UnaryOp::PostDecrement), operand } => {
            p.form(f, format_args!("post{}", op.spelling()), operand)
        }
        ExprKind::Unary { op, operand } => p.form(f, op.spelling(), operand),
        ExprKind::Binary { op, lhs, rhs } => p.form(f, op.spelling(), (lhs, rhs)),
        ExprKind::Assign { op, lhs, rhs } => {
            p.form(f, format_args!("{}=", op.map_or("", BinaryOp::spelling)), (lhs, rhs))
        }
        ExprKind::Conditional { condition, then, otherwise } => {
            p.form(f, "?", (condition, (then, otherwise)))
        }
        ExprKind::Call { callee, args } => p.form(f, "call", (callee, args)),
        ExprKind::Index { base, index } => p.form(f, "index", (base, index)),
        ExprKind::Member { base, arrow, member } => p.form(f, if arrow { "->" } else { "." }, (base, member)),
        ExprKind::Cast { style: CastStyle::C, ty, operand } => p.form(f, "cast", (ty, operand)),
        ExprKind::Cast { style, ty, operand } => p.form(f, format_args!("cast:{style:?}"), (ty, operand)),
        ExprKind::Construct { ty, args } => p.form(f, "construct", (ty, args)),
        ExprKind::CompoundLiteral { ty, init } => p.form(f, "literal", (ty, init)),
        ExprKind::InitList(items) => items.print(p, f),
        ExprKind::SizeofExpr(operand) => p.form(f, "sizeof", operand),
        ExprKind::SizeofType(ty) => p.form(f, "sizeof type", ty),
        ExprKind::Fold { op, left, right } => p.form(f, format_args!("...{}", op.spelling()), (left, right)),
        ExprKind::SizeofPack(pack) => p.form(f, "sizeof...", pack),
        ExprKind::Alignof(ty) => p.form(f, "alignof", ty),
        ExprKind::Offsetof { ty, member } => p.form(f, "offsetof", (ty, member)),
        ExprKind::TypesCompatible(a, b) => p.form(f, "compatible", (a, b)),
        ExprKind::Generic { control, associations } => p.form(f, "generic", (control, associations)),
        ExprKind::Statements(statements) => write!(f, "(block{})", p.lines(&ast[statements])),
        ExprKind::Lambda(lambda) => {
            let Lambda { default_capture, captures, ty, body } = ast[lambda];
            let default = default_capture.map(|mode| format!(":{mode:?}")).unwrap_or_default();
            write!(f, "(lambda{default} {}{})", p.show((captures, ty)), p.line(body))
        }
        ExprKind::PackExpansion(operand) => p.form(f, "...", operand),
        ExprKind::Unsupported(what) => write!(f, "<{what:?}>"),
    }
}

fn print_type(ty: Type, p: Printer, f: &mut Formatter) -> fmt::Result {
    let ast = &p.unit.ast;
    f.write_str(&words(ty.qualifiers.iter_names().map(|(name, _)| name)))?;
    match ty.kind {
        TypeKind::Error => f.write_str("<error>"),
        TypeKind::Primitive(primitive) => write!(f, "{primitive:?}"),
        TypeKind::Named(path) => path.print(p, f),
        TypeKind::Record(record) => p.form(f, format_args!("{:?}", ast[record].kind), ast[record].name),
        TypeKind::Enum(enumeration) => p.form(f, "Enum", ast[enumeration].name),
        TypeKind::Typeof(operand) => p.form(f, "typeof", operand),
        TypeKind::Decltype(operand) => p.form(f, "decltype", operand),
        TypeKind::Auto => f.write_str("auto"),
        TypeKind::Pointer(to) => p.form(f, "*", to),
        TypeKind::Reference { to, rvalue } => p.form(f, if rvalue { "&&" } else { "&" }, to),
        TypeKind::Array { element, len } => p.form(f, "array", (len, element)),
        TypeKind::Function { result, params, variadic, .. } => {
            p.form(f, if variadic { "fn..." } else { "fn" }, (params, result))
        }
        TypeKind::PackExpansion(pattern) => p.form(f, "...", pattern),
        TypeKind::Unsupported(what) => write!(f, "<{what:?}>"),
    }
}

/// The members of the record or enumeration that a declaration defines, if it defines one.
fn print_definition(base: TypeId, p: Printer, f: &mut Formatter) -> fmt::Result {
    let ast = &p.unit.ast;
    match ast[base].kind {
        TypeKind::Record(record) => {
            let Record { bases, members, attributes, .. } = ast[record];
            ast[bases].iter().try_for_each(|&base| write!(f, " : {}", p.show(base)))?;
            print_attributes(attributes, p, f)?;
            p.lines(&ast[members.unwrap_or_default()]).fmt(f)
        }
        TypeKind::Enum(enumeration) => p.lines(&ast[ast[enumeration].enumerators.unwrap_or_default()]).fmt(f),
        _ => Ok(()),
    }
}

fn print_decl(kind: DeclKind, p: Printer, f: &mut Formatter) -> fmt::Result {
    match kind {
        DeclKind::Error => f.write_str("<error>"),
        DeclKind::Empty => f.write_char(';'),
        DeclKind::Simple { specifiers, base, declarators } => {
            write!(f, "declare {}{}", words(specifiers.iter_names().map(|(name, _)| name)), p.show(base))?;
            print_definition(base, p, f)?;
            p.lines(&p.unit.ast[declarators]).fmt(f)
        }
        DeclKind::Template { params, decl } => write!(f, "template {} {}", p.show(params), p.show(decl)),
        DeclKind::Instantiation(decl) => write!(f, "instantiate {}", p.show(decl)),
        DeclKind::StaticAssert { condition, message } => {
            write!(f, "static_assert {}", p.show((condition, message)))
        }
        DeclKind::Using(path) => write!(f, "using {}", p.show(path)),
        DeclKind::UsingNamespace(path) => write!(f, "using namespace {}", p.show(path)),
        DeclKind::NamespaceAlias { ident, target } => write!(f, "namespace {}", p.show((ident, target))),
    }
}

fn print_stmt(kind: StmtKind, p: Printer, f: &mut Formatter) -> fmt::Result {
    let ast = &p.unit.ast;
    let hinted = |keyword: &str, hints: Option<Id<LoopHints>>| {
        let LoopHints { parallel, unroll, .. } = hints.map(|hints| ast[hints]).unwrap_or_default();
        let unroll = match unroll {
            None => String::new(),
            Some(Unroll::Full) => "unrolled ".to_owned(),
            Some(Unroll::Count(count)) => format!("unrolled:{} ", p.show(count)),
        };
        format!("{}{unroll}{keyword}", if parallel.is_some() { "parallel " } else { "" })
    };
    match kind {
        StmtKind::Error => f.write_str("<error>"),
        StmtKind::Empty => f.write_char(';'),
        StmtKind::Expr(value) => value.print(p, f),
        StmtKind::Decl(decl) => decl.print(p, f),
        StmtKind::Block(statements) => write!(f, "block{}", p.lines(&ast[statements])),
        StmtKind::If { condition, then, otherwise, is_constexpr } => {
            write!(
                f,
                "if{} {}{}",
                if is_constexpr { " constexpr" } else { "" },
                p.show(condition),
                p.line(then)
            )?;
            otherwise.map_or(Ok(()), |otherwise| p.line(otherwise).fmt(f))
        }
        StmtKind::Switch { value, body } => write!(f, "switch {}{}", p.show(value), p.line(body)),
        StmtKind::While { condition, body, hints } => {
            write!(f, "{} {}{}", hinted("while", hints), p.show(condition), p.line(body))
        }
        StmtKind::DoWhile { body, condition, hints } => {
            write!(f, "{} {}{}", hinted("do", hints), p.show(condition), p.line(body))
        }
        StmtKind::For { init, condition, step, body, hints } => {
            write!(
                f,
                "{} {}{}{}",
                hinted("for", hints),
                p.show((condition, step)),
                p.line(init),
                p.line(body)
            )
        }
        StmtKind::RangeFor { variable, range, body, hints } => {
            write!(f, "{} {}{}{}", hinted("for each", hints), p.show(range), p.line(variable), p.line(body))
        }
        StmtKind::Labeled { labels, body } => write!(f, "labels {}{}", p.show(labels), p.line(body)),
        StmtKind::Goto(label) => write!(f, "goto {}", p.show(label)),
        StmtKind::Break => f.write_str("break"),
        StmtKind::Continue => f.write_str("continue"),
        StmtKind::Return(value) => write!(f, "return {}", p.show(value)),
    }
}
