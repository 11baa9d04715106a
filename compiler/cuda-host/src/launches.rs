//! Rewrites `k<<<grid, block>>>(a)` as `(configure(grid, block), k(a))`.

use std::ops::Range;

use crate::edits::Edits;
use crate::tokens::Tokens;

/// Words after which a `(` or a `::` starts an operand.
const BEFORE_OPERAND: [&str; 7] = ["if", "else", "while", "for", "do", "switch", "return"];

pub(crate) fn rewrite(tokens: &Tokens<'_>, edits: &mut Edits) {
    for open in 0..tokens.len() {
        let is_launch =
            tokens.text(open) == "<<" && tokens.text(open + 1) == "<" && tokens.before(open) != "operator";
        if is_launch
            && !edits.is_erased(open)
            && let Some(start) = start_of_callee(tokens, open)
            && let Some((close, spare)) = closing_chevrons(tokens, open + 2)
        {
            let (callee, last) = (tokens.spell(start..open), tokens.after(close.end) - 1);
            edits.replace(start..open + 2, "(::__kc::configure(");
            edits.replace(close, &format!("{}), {callee}", ">".repeat(spare)));
            edits.replace(last..last + 1, "))");
        }
    }
}

/// Walks back over a postfix expression, such as `ns::k<int>`, `(*pointer)` or `table[i].kernel`.
fn start_of_callee(tokens: &Tokens<'_>, end: usize) -> Option<usize> {
    let is_name = |at: usize| tokens.is_word(at) && !BEFORE_OPERAND.contains(&tokens.text(at));
    // Whether an operand ends just before this token. The condition of an `if` is none, nor is `(void)`.
    let follows_operand = |at: usize| match (tokens.before(at), tokens.previous(at)) {
        (")", Some(open)) => {
            !matches!(tokens.before(open), "if" | "constexpr" | "while" | "for" | "switch")
                && tokens.text(open + 1) != "void"
        }
        (text, _) => matches!(text, "]" | ">" | ">>") || is_name(at.wrapping_sub(1)),
    };
    let mut start = end;
    loop {
        start = match tokens.before(start) {
            ">" | ">>" => tokens.start_of_angles(start)?,
            _ => tokens.previous(start)?,
        };
        let goes_on = match tokens.text(start) {
            "." | "->" | "template" | "<" => true,
            "::" => tokens.before(start) != ")" && follows_operand(start),
            "(" | "[" => follows_operand(start),
            _ => matches!(tokens.before(start), "::" | "." | "->" | "template"),
        };
        if !goes_on {
            return Some(start);
        }
    }
}

/// The run of `>` before the arguments, and how many of them belong to the configuration.
fn closing_chevrons(tokens: &Tokens<'_>, from: usize) -> Option<(Range<usize>, usize)> {
    let mut run = (from, 0);
    for at in tokens.onward(from).take_while(|&at| tokens.text(at) != ";") {
        match tokens.text(at) {
            "(" if run.1 >= 3 => return Some((run.0..at, run.1 - 3)),
            text @ (">" | ">>") => run.1 += text.len(),
            _ => run = (tokens.after(at), 0),
        }
    }
    None
}
