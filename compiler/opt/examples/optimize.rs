//! Optimises a function that keeps its variables in memory, and prints it after each pass.

use kc_ir::{Function, Module};
use kc_opt::{Observer, Options};

const SOURCE: &str = "kir 1
export func @triangle(%n: i32) -> i32 {
    slot %sum size 4 align 4
    store %sum, i32 0
    jump head(0)
head(%i: i32):
    %limit = mul %n, 2
    %more = slt %i, %limit
    branch %more, body, done
body:
    %old: i32 = load %sum
    %term = mul %i, 1
    %new = add %old, %term
    store %sum, %new
    %next = add %i, 1
    jump head(%next)
done:
    %result: i32 = load %sum
    return %result
}";

/// Prints the function whenever it has changed.
#[derive(Default)]
struct Printer(std::cell::RefCell<String>);

impl Observer for Printer {
    fn before(&self, _: &'static str) {}

    fn after(&self, pass: &'static str, func: &Function, module: &Module) {
        let text = func.display(module).to_string();
        if self.0.replace(text.clone()) != text {
            println!("// after {pass}\n{text}");
        }
    }
}

fn main() {
    let mut module = kc_ir::parse(SOURCE, 1).expect("the source is valid");
    let options = Options { observer: Some(&Printer::default()), ..Options::default() };
    kc_opt::canonicalize(&mut module, options).expect("there is nothing to inline");
}
