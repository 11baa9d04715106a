//! Random graphs of gotos, irreducible ones included. The result is a hash of the path that was taken.

use super::{Dice, Text};

pub(super) fn generate(mut dice: Dice) -> String {
    let count = 2 + dice.below(22);
    // Few backward edges give nested loops with many exits; many give one tangle.
    let backward = dice.pick(&[0, 10, 25, 50]);
    let mut text = Text::default();
    text.open_rows();
    text.line("unsigned a = in[0], b = in[1], c = in[2], fuel = 10 + in[3] % 40;");
    for node in 0..count {
        let target = |dice: &mut Dice| match dice.chance(backward) {
            true => format!("{{ if (fuel && fuel--) goto l{}; }}", dice.below(node + 1)),
            false => {
                let reach = dice.pick(&[2, 4, count]);
                format!("goto l{};", count.min(node + 1 + dice.below(reach)))
            }
        };
        let (to, from, shift) = (dice.pick(&["a", "b", "c"]), dice.pick(&["a", "b", "c"]), dice.below(24));
        text.line(match dice.below(6) {
            0 => format!("l{node}:;"),
            1 => format!("l{node}: {{ unsigned old = a; a = b; b = c; c = old + {node}; }}"),
            2 => format!("l{node}: out[{}] += {from};", 4 + node),
            _ => format!("l{node}: {to} = {to} * 2654435761u + {from} + {node};"),
        });
        match dice.below(8) {
            0 => {}
            1 => text.line(target(&mut dice)),
            2 | 3 => {
                text.line(format!("switch ({to} >> {shift} & 7) {{"));
                for label in ["case 0", "case 1", "default", "case 3", "case 4", "case 7"] {
                    match dice.below(6) {
                        0 => text.line(format!("{label}: {from} ^= {shift};")),
                        1 => text.line(format!("{label}: break;")),
                        2 | 3 => text.line(format!("{label}: {}", target(&mut dice))),
                        _ => {}
                    }
                }
                text.line("}");
            }
            // The test of `m` is the same in every iteration.
            4 => text.line(format!("if (m >> {} & 1) {}", shift % 4, target(&mut dice))),
            _ => text.line(format!("if ({to} >> {shift} & {}) {}", dice.pick(&[1, 1, 3]), target(&mut dice))),
        }
    }
    text.line(format!("l{count}: out[0] = a, out[1] = b, out[2] = c, out[3] = fuel;"));
    text.close_rows()
}
