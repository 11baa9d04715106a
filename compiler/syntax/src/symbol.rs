//! Interned spellings.

use std::hash::Hasher;
use std::ops::Range;

use hashbrown::HashTable;
use rustc_hash::FxHasher;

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
    /// CUDA's `threadIdx`.
    pub THREAD_INDEX = "threadIdx";
    /// CUDA's `blockIdx`.
    pub BLOCK_INDEX = "blockIdx";
    /// CUDA's `blockDim`.
    pub BLOCK_SIZE = "blockDim";
    /// CUDA's `gridDim`.
    pub GRID_SIZE = "gridDim";
    /// The type of those four.
    pub UINT3 = "uint3";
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
        &self.text[self.range(symbol)]
    }

    #[inline]
    fn range(&self, symbol: Symbol) -> Range<usize> {
        self.bounds[symbol.index()]..self.bounds[symbol.index() + 1]
    }

    /// Words are too short to be worth a call of `memcmp`.
    #[inline]
    fn matches(&self, symbol: Symbol, text: &str) -> bool {
        let known = &self.text.as_bytes()[self.range(symbol)];
        known.len() == text.len() && known.iter().zip(text.as_bytes()).all(|(a, b)| a == b)
    }
}

#[inline]
fn hash(text: &str) -> u64 {
    let mut hasher = FxHasher::default();
    hasher.write(text.as_bytes());
    hasher.finish()
}

/// The table of spellings.
pub struct Interner {
    spellings: Spellings,
    symbols: HashTable<Symbol>,
    /// The symbols of the spellings of one byte, which most names in a kernel are. [`Symbol::EMPTY`] for none.
    letters: [Symbol; 128],
}

impl Default for Interner {
    fn default() -> Self {
        const USUAL_COUNT: usize = 56;
        let mut bounds = Vec::with_capacity(2 * USUAL_COUNT);
        bounds.push(0);
        let spellings = Spellings { text: String::with_capacity(12 * USUAL_COUNT), bounds };
        let mut interner = Interner {
            spellings,
            symbols: HashTable::with_capacity(USUAL_COUNT),
            letters: [Symbol::EMPTY; 128],
        };
        for text in PREDEFINED {
            interner.add(text);
        }
        interner
    }
}

impl Interner {
    /// The symbol of a spelling, which is added if it is new.
    #[inline]
    pub fn intern(&mut self, text: &str) -> Symbol {
        self.get(text).unwrap_or_else(|| self.add(text))
    }

    #[inline(never)]
    fn add(&mut self, text: &str) -> Symbol {
        let symbol = Symbol(self.count() as u32);
        let Interner { spellings, symbols, letters } = self;
        spellings.text.push_str(text);
        spellings.bounds.push(spellings.text.len());
        match *text.as_bytes() {
            [letter] => letters[usize::from(letter)] = symbol,
            _ => _ = symbols.insert_unique(hash(text), symbol, |&symbol| hash(spellings.get(symbol))),
        }
        symbol
    }

    /// The symbol of a spelling, if it has one.
    #[inline(always)]
    pub fn get(&self, text: &str) -> Option<Symbol> {
        match *text.as_bytes() {
            [letter] => Some(self.letters[usize::from(letter)]).filter(|&symbol| symbol != Symbol::EMPTY),
            _ => self.symbols.find(hash(text), |&symbol| self.spellings.matches(symbol, text)).copied(),
        }
    }

    /// How many symbols there are.
    pub(crate) fn count(&self) -> usize {
        self.spellings.bounds.len() - 1
    }

    /// A symbol's spelling.
    pub fn text(&self, symbol: Symbol) -> &str {
        self.spellings.get(symbol)
    }
}
