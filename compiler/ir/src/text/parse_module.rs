//! Reads declarations. A first pass learns every name and signature, and a second reads the parts that
//! may refer to any of them.

use kc_diagnostics::{Diagnostic, Span};
use kc_interface::host::{Parameter, PointerUse};
use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Parsed, symbol_name};
use super::keywords::{FUNCTION_KINDS, LINKAGES, SPACES, meaning_of, pointer_uses};
use super::lexer::{Kind, Token};
use super::{TEXT_VERSION, parse_body};
use crate::verify::Place;
use crate::{
    Accumulator, EntityRef, FuncId, Function, FunctionKind, Global, GlobalId, Linkage, Module, Name, Nest,
    NestId, Relocation, SourceLoop, SourceLoopId, Space, Symbol, Type, codes,
};

/// A value's label, and the variable that it stands for.
pub(super) type Local<'t> = (Token<'t>, Option<Name>);

/// What the second pass must read.
enum Deferred<'t> {
    Nest(NestId),
    Relocations(GlobalId),
    Body(FuncId, Vec<Local<'t>>),
}

pub(super) struct Parser<'t> {
    pub cursor: Cursor<'t>,
    pub module: Module,
    /// The positions that the IR does not keep itself.
    pub spans: FxHashMap<Place, Span>,
    symbols: FxHashMap<Name, (Symbol, Span)>,
    loops: FxHashMap<&'t str, (SourceLoopId, Span)>,
    nests: FxHashMap<&'t str, (NestId, Span)>,
    deferred: Vec<(usize, Deferred<'t>)>,
}

/// The module, which means something only if there are no diagnostics, and the spans of its parts.
pub(super) fn parse(text: &str, start: u32) -> (Module, FxHashMap<Place, Span>, Vec<Diagnostic>) {
    let mut parser = Parser {
        cursor: Cursor::new(text, start),
        module: Module::default(),
        spans: FxHashMap::default(),
        symbols: FxHashMap::default(),
        loops: FxHashMap::default(),
        nests: FxHashMap::default(),
        deferred: Vec::new(),
    };
    if parser.version().is_ok() {
        parser.declarations();
    }
    // A declaration that was lost would make each of its uses another error.
    if parser.cursor.diagnostics.iter().all(|error| error.code == Some(codes::DUPLICATE_NAME)) {
        parser.definitions();
    }
    (parser.module, parser.spans, parser.cursor.diagnostics)
}

/// Enters a name, unless it is there already.
pub(super) fn declare<K: Eq + std::hash::Hash, T>(
    cursor: &mut Cursor<'_>,
    table: &mut FxHashMap<K, (T, Span)>,
    token: Token<'_>,
    (key, meaning): (K, T),
) {
    let span = cursor.span(token);
    let &mut (_, first) = table.entry(key).or_insert((meaning, span));
    if first != span {
        cursor.redefined(token, first);
    }
}

/// What a label was declared as.
pub(super) fn look_up<T: Copy>(
    cursor: &mut Cursor<'_>,
    table: &FxHashMap<&str, (T, Span)>,
    token: Token<'_>,
) -> Parsed<T> {
    table.get(token.text).map(|&(meaning, _)| meaning).ok_or_else(|| cursor.undefined(token))
}

impl<'t> Parser<'t> {
    fn version(&mut self) -> Parsed<()> {
        self.cursor.skip_blank_lines();
        let (keyword, version) = (self.cursor.advance(), self.cursor.advance());
        if keyword.text != "kir" {
            let message = format!("the text must start with `kir {TEXT_VERSION}`");
            return Err(self.cursor.error(codes::UNKNOWN_VERSION, keyword, message));
        }
        if version.text.parse() != Ok(TEXT_VERSION) {
            let message = format!("only version {TEXT_VERSION} of the text form is known");
            return Err(self.cursor.error(codes::UNKNOWN_VERSION, version, message));
        }
        Ok(())
    }

    fn declarations(&mut self) {
        loop {
            self.cursor.skip_blank_lines();
            if self.cursor.peek().kind == Kind::End {
                return;
            }
            let mut outcome = self.declaration();
            if outcome.is_ok() && !matches!(self.cursor.peek().kind, Kind::LineEnd | Kind::End) {
                outcome = Err(self.cursor.expected("the end of the line"));
            }
            while outcome.is_err() && !matches!(self.cursor.peek().kind, Kind::LineEnd | Kind::End) {
                if self.cursor.advance().text == "{" {
                    self.skip_past("}");
                }
            }
        }
    }

    /// Whether the mark was found.
    fn skip_past(&mut self, close: &str) -> bool {
        while !self.cursor.is_at(close) && self.cursor.peek().kind != Kind::End {
            self.cursor.advance();
        }
        self.cursor.eat(close)
    }

    /// Leaves what lies between two marks to the second pass.
    fn defer(&mut self, [open, close]: [&str; 2], what: Deferred<'t>) -> Parsed<()> {
        let token = self.cursor.peek();
        self.cursor.expect(open)?;
        self.deferred.push((self.cursor.position, what));
        if self.skip_past(close) {
            return Ok(());
        }
        Err(self.cursor.error(codes::SYNTAX, token, format!("this `{open}` is never closed")))
    }

    fn declaration(&mut self) -> Parsed<()> {
        if self.cursor.eat("loop") {
            return self.source_loop();
        }
        if self.cursor.eat("nest") {
            let token = self.label()?;
            let id = self.module.nests.push(Nest {
                source: None,
                body: FuncId::new(0),
                axes: 1,
                accumulators: Vec::new(),
                combine: None,
                parameters: Vec::new(),
                cpu_only: None,
            });
            declare(&mut self.cursor, &mut self.nests, token, (token.text, id));
            self.spans.insert(Place::Nest(id), self.cursor.span(token));
            return self.defer(["{", "}"], Deferred::Nest(id));
        }
        let linkage = self.cursor.accept(|word| meaning_of(LINKAGES, word.text)).unwrap_or(Linkage::Internal);
        match self.cursor.accept(|word| meaning_of(SPACES, word.text)) {
            Some(space) => self.global(linkage, space),
            None => {
                let what = "a declaration such as `func` or `global`";
                let kind = self.cursor.take(what, |word| meaning_of(FUNCTION_KINDS, word.text))?;
                self.function(linkage, kind)
            }
        }
    }

    fn label(&mut self) -> Parsed<Token<'t>> {
        self.cursor.token(Kind::Name(b'#'), "a label such as `#0`")
    }

    fn source_loop(&mut self) -> Parsed<()> {
        let token = self.label()?;
        self.cursor.expect("in")?;
        let (function, vouched) = (self.cursor.text()?, self.cursor.eat("vouched"));
        let unroll = match self.cursor.eat("unroll") {
            true if self.cursor.is_at_line_end() => Some(u32::MAX),
            true => Some(self.cursor.number()?),
            false => None,
        };
        let span = self.cursor.span(token);
        let id = self.module.source_loops.push(SourceLoop { function, span, vouched, unroll });
        declare(&mut self.cursor, &mut self.loops, token, (token.text, id));
        Ok(())
    }

    fn global(&mut self, linkage: Linkage, space: Space) -> Parsed<()> {
        let (token, name) = self.cursor.symbol()?;
        let (size, align) = (self.cursor.number_after("size")?, self.cursor.number_after("align")?);
        let (init, widest) = if self.cursor.eat("=") { self.data()? } else { (Vec::new(), 1) };
        let (size, align) = (size.unwrap_or(init.len() as u64), align.unwrap_or(widest));
        let global =
            Global { name: name.clone(), linkage, space, size, align, init, relocations: Vec::new() };
        let id = self.module.globals.push(global);
        declare(&mut self.cursor, &mut self.symbols, token, (name, Symbol::Global(id)));
        self.spans.insert(Place::Global(id), self.cursor.span(token));
        if self.cursor.eat("addresses") { self.defer(["[", "]"], Deferred::Relocations(id)) } else { Ok(()) }
    }

    /// Initial bytes, and the size of the widest number among them.
    fn data(&mut self) -> Parsed<(Vec<u8>, u32)> {
        if !self.cursor.eat("[") {
            return Ok((self.cursor.bytes()?, 1));
        }
        let (mut bytes, mut ty, mut widest) = (Vec::new(), Type::I8, 1);
        self.cursor.list("]", |cursor| {
            if cursor.peek().kind == Kind::String {
                return cursor.bytes().map(|string| bytes.extend(string));
            }
            ty = cursor.accept(|word| Type::from_name(word.text).filter(|ty| !ty.is_vector())).unwrap_or(ty);
            let word = cursor.token(Kind::Word, "a number or a string")?;
            bytes.extend(&cursor.constant(ty, word)?.to_le_bytes()[..ty.bytes() as usize]);
            widest = widest.max(ty.bytes());
            Ok(())
        })?;
        Ok((bytes, widest))
    }

    fn function(&mut self, linkage: Linkage, kind: FunctionKind) -> Parsed<()> {
        let (token, name) = self.cursor.symbol()?;
        let mut func = Function::new(name.clone(), Vec::new(), Vec::new());
        (func.linkage, func.kind, func.span) = (linkage, kind, self.cursor.span(token));
        let mut locals = Vec::new();
        self.cursor.expect("(")?;
        self.cursor.list(")", |cursor| {
            func.variadic = cursor.eat("...");
            if func.variadic {
                return if cursor.is_at(")") { Ok(()) } else { Err(cursor.expected("`)`")) };
            }
            if cursor.peek().kind != Kind::Word {
                locals.push(cursor.local()?);
                cursor.expect(":")?;
            }
            func.params.push(cursor.ty()?);
            func.restricted.extend(cursor.eat("restrict").then_some(func.params.len() as u32 - 1));
            Ok(())
        })?;
        let mut separator = "->";
        while self.cursor.eat(std::mem::replace(&mut separator, ",")) {
            func.returns.push(self.cursor.ty()?);
        }
        func.structs = self.cursor.structs()?;
        let all_named = locals.len() == func.params.len();
        let id = self.module.functions.push(func);
        declare(&mut self.cursor, &mut self.symbols, token, (name, Symbol::Function(id)));
        match self.cursor.is_at("{") {
            true if all_named => self.defer(["{", "}"], Deferred::Body(id, locals)),
            true => Err(self.cursor.error(
                codes::SYNTAX,
                token,
                "each parameter needs a name, as in `%x: i32`".into(),
            )),
            false => Ok(()),
        }
    }

    fn definitions(&mut self) {
        let mut deferred = std::mem::take(&mut self.deferred);
        // A launch takes the types of its literals from its nest.
        deferred.sort_by_key(|(_, what)| matches!(what, Deferred::Body(..)));
        for (position, what) in deferred {
            self.cursor.position = position;
            match what {
                Deferred::Nest(id) => self.nest(id),
                Deferred::Relocations(id) => self.relocations(id),
                Deferred::Body(id, params) => parse_body::parse(self, id, params),
            }
        }
    }

    pub fn resolve_symbol(&mut self, token: Token<'_>) -> Parsed<Symbol> {
        let known = symbol_name(token).and_then(|name| self.symbols.get(&name));
        known.map(|&(symbol, _)| symbol).ok_or_else(|| self.cursor.undefined(token))
    }

    pub fn function_reference(&mut self) -> Parsed<FuncId> {
        let (token, _) = self.cursor.symbol()?;
        match self.resolve_symbol(token)? {
            Symbol::Function(id) => Ok(id),
            Symbol::Global(_) => Err(self.cursor.error(
                codes::UNDEFINED_NAME,
                token,
                format!("`{}` is no function", token.text),
            )),
        }
    }

    pub fn loop_reference(&mut self) -> Parsed<SourceLoopId> {
        let token = self.label()?;
        look_up(&mut self.cursor, &self.loops, token)
    }

    pub fn nest_reference(&mut self) -> Parsed<NestId> {
        let token = self.label()?;
        look_up(&mut self.cursor, &self.nests, token)
    }

    fn relocations(&mut self, id: GlobalId) {
        let entries = self.cursor.list("]", |cursor| {
            let offset = cursor.number()?;
            cursor.expect(":")?;
            Ok((offset, cursor.symbol()?.0, cursor.number_after("+")?.unwrap_or(0)))
        });
        for (offset, token, addend) in entries.unwrap_or_default() {
            if let Ok(target) = self.resolve_symbol(token) {
                self.module.globals[id].relocations.push(Relocation { offset, target, addend });
            }
        }
    }

    fn nest(&mut self, id: NestId) {
        let mut has_body = false;
        while self.cursor.next_line_in_braces() {
            has_body |= self.cursor.is_at("body");
            let outcome = self.nest_line(id);
            self.cursor.finish_line(outcome);
        }
        if !has_body {
            let span = self.spans[&Place::Nest(id)];
            self.cursor.diagnostics.push(Diagnostic::error(codes::SYNTAX, span, "a nest needs a `body`"));
        }
    }

    fn nest_line(&mut self, id: NestId) -> Parsed<()> {
        let keyword = self.cursor.advance();
        match keyword.text {
            "body" => self.module.nests[id].body = self.function_reference()?,
            "combine" => self.module.nests[id].combine = Some(self.function_reference()?),
            "axes" => self.module.nests[id].axes = self.cursor.number()?,
            "loop" => self.module.nests[id].source = Some(self.loop_reference()?),
            "cpu_only" => self.module.nests[id].cpu_only = Some(self.cursor.text()?.to_string()),
            "scalar" => self.module.nests[id].parameters.push(Parameter::Scalar),
            "pointer" => {
                let mut usage = PointerUse::default();
                while !self.cursor.is_at_line_end() {
                    let uses = pointer_uses(&mut usage);
                    let named = |token: Token<'_>| uses.into_iter().find(|(word, _)| *word == token.text);
                    *self.cursor.take("a property such as `exact`", named)?.1 = true;
                }
                self.module.nests[id].parameters.push(Parameter::Pointer(usage));
            }
            "accumulator" => {
                let (ty, word) = (self.cursor.ty()?, self.cursor.token(Kind::Word, "its identity")?);
                let identity = self.cursor.constant(ty, word)?;
                self.module.nests[id].accumulators.push(Accumulator { ty, identity });
            }
            _ => {
                self.cursor.position -= 1;
                return Err(self.cursor.expected("a part of a nest, such as `body` or `pointer`"));
            }
        }
        Ok(())
    }
}
