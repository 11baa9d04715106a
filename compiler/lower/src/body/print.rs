//! A kernel's `printf`. Strings go into the format, so that only numbers are left to send.

use kc_diagnostics::Diagnostic;
use kc_ir::{EntityRef, Opcode, Site, Type, Value};
use kc_sema::{ExprId, ExprKind, Repr};

use super::BodyLowering;
use crate::codes;

/// Each `?:` between two strings doubles the formats.
const MOST_CHOICES: usize = 6;

/// One of two strings, and the rest of the format up to the next.
struct Choice {
    condition: Value,
    strings: [String; 2],
    after: String,
}

impl BodyLowering<'_, '_> {
    pub(super) fn print(&mut self, call: ExprId, format: ExprId, args: &[ExprId]) {
        let format = self.required_literal(format, "the format of `printf`");
        let (mut rest, mut args) = (&format[..], args.iter().copied());
        let (mut head, mut choices, mut numbers) = (String::new(), Vec::<Choice>::new(), Vec::new());
        while let Some(start) = rest.find('%') {
            let len = rest[start + 1..]
                .find(|c: char| c == '%' || (c.is_ascii_alphabetic() && !"hlLjzt".contains(c)));
            let Some(end) = len.map(|len| start + len + 2) else { break };
            let (conversion, has_room) = (&rest[start..end], choices.len() < MOST_CHOICES);
            let text = choices.last_mut().map_or(&mut head, |choice| &mut choice.after);
            text.push_str(&rest[..start]);
            rest = &rest[end..];
            if !conversion.ends_with('s') || conversion.contains('*') {
                text.push_str(conversion);
                let count = conversion.matches('*').count() + usize::from(!conversion.ends_with('%'));
                numbers.extend(args.by_ref().take(count));
                continue;
            }
            let Some(arg) = args.next() else { continue };
            let shown =
                |string: String| padded(&string, &conversion[1..conversion.len() - 1]).replace('%', "%%");
            match self.choice_of_literals(arg).filter(|_| has_room) {
                Some((condition, strings)) => {
                    let condition = self.value(condition);
                    choices.push(Choice { condition, strings: strings.map(shown), after: String::new() });
                }
                None => text.push_str(&shown(self.required_literal(arg, "the argument of `%s`"))),
            }
        }
        choices.last_mut().map_or(&mut head, |choice| &mut choice.after).push_str(rest);
        numbers.retain(|&arg| self.repr_of(arg) != Repr::Aggregate);
        let mut values = self.arguments(call, &numbers);
        args.for_each(|unused| self.discard(unused));
        for value in &mut values {
            if self.func.ty(*value) == Type::PTR {
                *value = self.build().op(Opcode::PtrToInt, &[*value]);
            }
        }
        self.print_chosen(&head, &choices, &values);
    }

    fn print_chosen(&mut self, head: &str, choices: &[Choice], values: &[Value]) {
        let Some((Choice { condition, strings, after }, rest)) = choices.split_first() else {
            let site = self.cx.module.sites.push(Site::Print(head.into()));
            self.build().effect(Opcode::Print, site.index() as u32, values);
            return;
        };
        self.diamond(*condition, |this, holds| {
            this.print_chosen(&[head, &strings[usize::from(!holds)], after].concat(), rest, values)
        });
    }

    /// The parts of `condition ? "one" : "another"`.
    fn choice_of_literals(&self, expr: ExprId) -> Option<(ExprId, [String; 2])> {
        let expr = self.without_conversions(expr);
        let expr = if let ExprKind::AddressOf(place) = self.node(expr).kind { place } else { expr };
        let ExprKind::Conditional(condition, then, otherwise) = self.node(expr).kind else { return None };
        Some((condition, [self.literal(then)?, self.literal(otherwise)?]))
    }

    fn required_literal(&mut self, expr: ExprId, role: &str) -> String {
        self.literal(expr).unwrap_or_else(|| {
            let message = format!("in a kernel, {role} must be a string literal");
            self.cx.diagnostics.push(Diagnostic::error(codes::DEVICE_FORMAT, self.node(expr).span, message));
            String::new()
        })
    }
}

/// A string as `%s` prints it, given what lies between the `%` and the `s`.
fn padded(string: &str, options: &str) -> String {
    let (width, precision) = options
        .split_once('.')
        .map_or((options, u16::MAX), |(width, precision)| (width, precision.parse().unwrap_or(0)));
    let (columns, precision) =
        (usize::from(width.trim_start_matches('-').parse::<u16>().unwrap_or(0)), usize::from(precision));
    if width.starts_with('-') {
        format!("{string:<columns$.precision$}")
    } else {
        format!("{string:>columns$.precision$}")
    }
}
