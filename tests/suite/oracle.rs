//! The right answer, from gcc.

use std::path::Path;
use std::process::Command;

use kc::{Array, Scalar};
use regex::Regex;

use crate::cases::{Case, Value};

/// Every array after the call, and the return value if the case compares it.
pub fn run(case: &Case, values: &[(String, Value)], scratch: &Path) -> (Vec<Array>, Option<Scalar>) {
    let is_cuda = case.path.extension().unwrap() == "cu";
    let mut arrays = Vec::new();
    let mut argument = |(_, value): &(String, Value)| match value {
        Value::Literal(text) => text.clone(),
        Value::Array(array) => {
            arrays.push(array.clone());
            let pointer = format!("p[{}]", arrays.len() - 1);
            if is_cuda { format!("oracle::Pointer{{{pointer}}}") } else { pointer }
        }
    };
    let call = format!("{}({})", case.entry, values.iter().map(&mut argument).collect::<Vec<_>>().join(", "));
    let text = std::fs::read_to_string(&case.path).unwrap();
    let text = text.split("// host code").next().unwrap();
    let returns = case.expectation("returns");
    let (source, mut compiler) = if is_cuda { cuda(case, text, &call) } else { c(text, &call, returns) };

    let (file, library) = (scratch.join("oracle"), scratch.join("oracle.so"));
    std::fs::write(&file, source).unwrap();
    compiler.args([
        "-O1",
        "-w",
        "-ffp-contract=off",
        "-fwrapv",
        "-fno-strict-aliasing",
        "-shared",
        "-fPIC",
        "-Wl,-Bsymbolic",
    ]);
    compiler
        .arg("-I")
        .arg(case.path.parent().unwrap())
        .args(case.flags.iter().filter(|flag| flag.starts_with("-D")));
    crate::succeeded(&compiler.arg(&file).arg("-o").arg(&library).arg("-lm").output().unwrap());

    let mut result = 0;
    let pointers: Vec<*mut u8> = arrays.iter_mut().map(|array| array.bytes_mut().as_mut_ptr()).collect();
    // SAFETY: the library was just built with this function, from a case that stays within its arrays.
    unsafe {
        let library = libloading::Library::new(&library).unwrap();
        library.get::<extern "C" fn(*const *mut u8, *mut u64)>(b"call_").unwrap()(
            pointers.as_ptr(),
            &mut result,
        );
    }
    (
        arrays,
        returns
            .map(|kind| if kind == "int" { (result as i64).into() } else { f64::from_bits(result).into() }),
    )
}

fn c(text: &str, call: &str, returns: Option<&str>) -> (String, Command) {
    let store =
        returns.map_or("", |kind| if kind == "int" { "*(long *)result =" } else { "*(double *)result =" });
    let mut compiler = Command::new("gcc");
    compiler.args(["-std=gnu11", "-xc"]);
    (format!("{text}\nvoid call_(void **p, void *result) {{ {store} {call}; }}"), compiler)
}

fn cuda(case: &Case, text: &str, call: &str) -> (String, Command) {
    let text = Regex::new(r"#include <(cuda|cooperative)\w*\.h>").unwrap().replace_all(text, "");
    let text = text.replace("static __shared__", "__shared__");
    let dynamic = Regex::new(r"extern __shared__ ([\w ]+?) (\w+)\[\];").unwrap();
    let text = dynamic.replace_all(&text, "$1 *$2 = ($1 *)oracle::dynamic_shared;");
    let [grid, block] =
        ["--grid", "--block"].map(|name| case.flags.iter().skip_while(|flag| *flag != name).nth(1).unwrap());
    let launch = format!("oracle::launch(dim3({grid}), dim3({block}), [=] {{ {call}; }});");
    let mut compiler = Command::new("g++");
    compiler.args(["-std=c++17", "-include", "suite/cuda_on_cpu.h", "-xc++"]);
    (format!("{text}\nextern \"C\" void call_(void **p, void *) {{ {launch} }}"), compiler)
}
