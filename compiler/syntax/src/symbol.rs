//! Interned spellings.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// A spelling, as a small number. Equal spellings have equal symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(pub(crate) u32);

macro_rules! predefined {
    ($($(#[$doc:meta])* $visibility:vis $name:ident = $text:literal;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Predefined { $($name),* }

        impl Symbol {
            $($(#[$doc])* $visibility const $name: Symbol = Symbol(Predefined::$name as u32);)*
        }

        const PREDEFINED: &[&str] = &[$($text),*];
    };
}

predefined! {
    /// No name: file scope, in a path.
    pub EMPTY = "";
    /// The name that a constructor is declared with.
    pub CONSTRUCTOR = "<constructor>";
    /// The name that a destructor is declared with.
    pub DESTRUCTOR = "<destructor>";
    /// The name that `operator T()` is declared with.
    pub CONVERSION = "<conversion>";
    /// The name of the segment that stands for `decltype(x)` in a path. Its one argument is that type.
    pub DECLTYPE = "<decltype>";
    /// `this`.
    pub THIS = "this";
    pub(crate) DEFINED = "defined";
    pub(crate) PRAGMA = "_Pragma";
    pub(crate) VA_ARGS = "__VA_ARGS__";
    pub(crate) VA_OPT = "__VA_OPT__";
}

impl Symbol {
    /// A dense number, for side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// All spellings, end to end.
struct Spellings {
    text: String,
    /// Where each starts, and where the last ends.
    bounds: Vec<usize>,
}

impl Spellings {
    fn get(&self, symbol: Symbol) -> &str {
        &self.text[self.bounds[symbol.index()]..self.bounds[symbol.index() + 1]]
    }
}

/// The table of spellings.
pub struct Interner {
    spellings: Spellings,
    symbols: HashTable<Symbol>,
}

impl Default for Interner {
    fn default() -> Self {
        const USUAL_COUNT: usize = 100;
        let mut bounds = Vec::with_capacity(USUAL_COUNT);
        bounds.push(0);
        let spellings = Spellings { text: String::with_capacity(8 * USUAL_COUNT), bounds };
        let mut interner = Interner { spellings, symbols: HashTable::with_capacity(USUAL_COUNT) };
        for text in PREDEFINED {
            interner.intern(text);
        }
        interner
    }
}

impl Interner {
    /// The symbol of a spelling, which is added if it is new.
    pub fn intern(&mut self, text: &str) -> Symbol {
        let Interner { spellings, symbols } = self;
        let hash = FxBuildHasher.hash_one(text);
        if let Some(&symbol) = symbols.find(hash, |&symbol| spellings.get(symbol) == text) {
            return symbol;
        }
        let symbol = Symbol(symbols.len() as u32);
        spellings.text.push_str(text);
        spellings.bounds.push(spellings.text.len());
        symbols.insert_unique(hash, symbol, |&symbol| FxBuildHasher.hash_one(spellings.get(symbol)));
        symbol
    }

    /// The symbol of a spelling, if it has one.
    pub fn get(&self, text: &str) -> Option<Symbol> {
        self.symbols.find(FxBuildHasher.hash_one(text), |&symbol| self.text(symbol) == text).copied()
    }

    /// A symbol's spelling.
    pub fn text(&self, symbol: Symbol) -> &str {
        self.spellings.get(symbol)
    }
}
