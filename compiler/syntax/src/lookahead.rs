//! Questions about runs of tokens that need no parsing, for the index and the parser alike.

use smallvec::SmallVec;

use crate::token::{Flags, Keyword, Kind, Token};
use crate::{Interner, Symbol};

/// Gives each `{` the position of its `}` as its number, so that a body is stepped over at once.
pub(crate) fn match_braces(tokens: &mut [Token]) {
    let mut open: SmallVec<[usize; 32]> = SmallVec::new();
    for at in 0..tokens.len() {
        match tokens[at].kind {
            Kind::LBrace => {
                tokens[at] = tokens[at].with_number(0);
                open.push(at);
            }
            Kind::RBrace => {
                if let Some(opener) = open.pop() {
                    tokens[opener] = tokens[opener].with_number(at);
                }
            }
            _ => {}
        }
    }
}

/// The unit's tokens up to some end, past which all are [`Kind::End`].
#[derive(Clone, Copy)]
pub(crate) struct Tokens<'a>(pub &'a [Token]);

impl Tokens<'_> {
    pub fn kind(self, at: usize) -> Kind {
        self.0.get(at).map_or(Kind::End, |token| token.kind)
    }

    pub fn keyword(self, at: usize) -> Option<Keyword> {
        if let Kind::Keyword(keyword) = self.kind(at) { Some(keyword) } else { None }
    }

    pub fn is_keyword(self, at: usize, keyword: Keyword) -> bool {
        self.kind(at) == Kind::Keyword(keyword)
    }

    /// The position after the `}` of a `{`. One that is never closed ends at the next `}` in the margin.
    pub fn after_braces(self, open: usize) -> usize {
        match self.0[open].number() {
            0 => {
                let closes =
                    |token: &Token| token.kind == Kind::RBrace && token.flags.contains(Flags::MARGIN);
                self.0[open..].iter().position(closes).map_or(self.0.len(), |len| open + len + 1)
            }
            close => self.0.len().min(close + 1),
        }
    }

    /// The position after a function's body, given that of its `{` or of the `:` before a constructor's initialisers.
    pub fn after_body(self, start: usize) -> usize {
        let mut at = start;
        loop {
            at = match self.kind(at) {
                Kind::LBrace
                    if at > start && matches!(self.kind(at - 1), Kind::Ident | Kind::Gt | Kind::Shr) =>
                {
                    self.after_braces(at)
                }
                Kind::LBrace => return self.after_braces(at),
                Kind::LParen => self.after_group(at).unwrap_or(at + 1),
                Kind::Semicolon | Kind::RBrace | Kind::End => return at,
                _ => at + 1,
            };
        }
    }

    /// The position after the partner of a `(` or `[`, unless the statement ends first.
    pub fn after_group(self, open: usize) -> Option<usize> {
        let (mut at, mut depth) = (open, 0usize);
        loop {
            match self.kind(at) {
                Kind::LParen | Kind::LBracket => depth += 1,
                Kind::RParen | Kind::RBracket if depth <= 1 => return Some(at + 1),
                Kind::RParen | Kind::RBracket => depth -= 1,
                Kind::LBrace => {
                    at = self.after_braces(at);
                    if self.keyword(at).is_some_and(Keyword::is_specifier)
                        && self.0[at].flags.contains(Flags::MARGIN)
                    {
                        return None;
                    }
                    continue;
                }
                Kind::Semicolon | Kind::RBrace | Kind::End => return None,
                _ => {}
            }
            at += 1;
        }
    }

    /// The position after the attributes that start here, if any do.
    pub fn after_attributes(self, mut at: usize) -> usize {
        loop {
            let group = match (self.kind(at), self.kind(at + 1)) {
                (Kind::Keyword(keyword), Kind::LParen) if keyword.is_attribute() => at + 1,
                (Kind::LBracket, Kind::LBracket) => at,
                _ => return at,
            };
            at = self.after_group(group).unwrap_or(group + 1);
        }
    }

    /// The position after the `>` of a `<`, or that of a `>>` whose first half closes it.
    ///
    /// An inner `<` opens a list if it follows a name that is not known to be a value.
    pub fn after_angles(self, open: usize, is_value: impl Fn(Symbol) -> bool) -> Option<usize> {
        // Keeps a long list of comparisons from costing quadratic time.
        const LONGEST_LIST: usize = 1024;
        let mut parameters: SmallVec<[Symbol; 8]> = SmallVec::new();
        let (mut at, mut depth) = (open + 1, 1usize);
        while at < open + LONGEST_LIST {
            let previous = self.0.get(at - 1)?;
            match (previous.kind, self.kind(at)) {
                (Kind::Keyword(keyword), Kind::Ident) if keyword.is_simple_type() => {
                    parameters.push(self.0[at].symbol)
                }
                (Kind::Ident, Kind::Ident) => parameters.push(self.0[at].symbol),
                (Kind::Ident, Kind::Lt)
                    if parameters.contains(&previous.symbol) || is_value(previous.symbol) => {}
                (Kind::Ident | Kind::Keyword(_), Kind::Lt) => depth += 1,
                (_, Kind::Shr) if depth == 1 => return Some(at),
                (_, closer @ (Kind::Gt | Kind::Shr)) => {
                    depth -= if closer == Kind::Shr { 2 } else { 1 };
                    if depth == 0 {
                        return Some(at + 1);
                    }
                }
                (_, Kind::LParen | Kind::LBracket) => at = self.after_group(at)? - 1,
                (_, Kind::LBrace) => at = self.after_braces(at) - 1,
                (_, Kind::Semicolon | Kind::RParen | Kind::RBracket | Kind::RBrace | Kind::End) => {
                    return None;
                }
                _ => {}
            }
            at += 1;
        }
        None
    }

    /// The name that starts with the keyword `operator`, and the position after it. For a conversion that is
    /// where its type starts.
    pub fn operator_name(self, keyword: usize, names: &mut Interner) -> (Symbol, usize) {
        let first = keyword + 1;
        let len = match (self.kind(first), self.kind(first + 1), self.kind(first + 2)) {
            (Kind::Keyword(Keyword::New | Keyword::Delete), Kind::LBracket, Kind::RBracket) => 3,
            (Kind::LParen, Kind::RParen, _)
            | (Kind::LBracket, Kind::RBracket, _)
            | (Kind::String, Kind::Ident, _) => 2,
            (Kind::Keyword(Keyword::New | Keyword::Delete), ..) => 1,
            (Kind::Ident | Kind::Keyword(_) | Kind::Scope | Kind::End, ..) => {
                return (Symbol::CONVERSION, first);
            }
            _ => 1,
        };
        let spelling: String =
            self.0[keyword..first + len].iter().map(|token| token.spelling(names)).collect();
        (names.intern(&spelling), first + len)
    }
}
