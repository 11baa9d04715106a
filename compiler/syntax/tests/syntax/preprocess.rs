use std::path::{Path, PathBuf};

use kc_diagnostics::SourceMap;
use kc_syntax::{Language, Options, Origin, Unit, parse, parse_str};

use crate::{codes, mistakes, squeezed};

#[track_caller]
fn expands(text: &str, expected: &str) {
    let (unit, diagnostics) = parse_str(text, Language::C);
    assert_eq!(diagnostics, []);
    assert_eq!(squeezed(&unit.preprocessed()), expected);
}

#[test]
fn a_macro_does_not_expand_inside_itself() {
    expands("#define a b a\n#define b a b\na", "a b a");
    expands("#define f(x) x f\nf(1)(2)", "1 f ( 2 )");
    expands("#define self self\n#define id(x) x\nid(id(self))", "self");
    expands("#define f(x) x * g\n#define g(x) f(x)\nf(2)(9)", "2 * 9 * g");
}

#[test]
fn a_call_may_be_completed_by_what_follows_an_expansion() {
    expands("#define name twice\n#define twice(x) x x\nname\n(1) twice;", "1 1 twice ;");
    expands("#define open twice(1\n#define twice(x) x x\nopen 2)", "1 2 1 2");
    expands("#define id(x) x\nid(\n#if 0\n1\n#else\n2\n#endif\n)", "2");
}

#[test]
fn stringizing_keeps_spelling() {
    expands("#define s(x) #x\ns(  a  +b /**/ \"q\\n\" '\"' ) s()", r#""a +b \"q\\n\" '\"'" """#);
    expands("#define s(x) #x\n#define xs(x) s(x)\n#define n 4\ns(n) xs(n) xs(-n)", r#""n" "4" "-4""#);
}

#[test]
fn pasting_handles_empty_operands() {
    expands(
        "#define p(a, b, c) [a ## b ## c]\np(1,2,3) p(,x,y) p(x,,y) p(x,y,) p(,,)",
        "[ 123 ] [ xy ] [ xy ] [ xy ] [ ]",
    );
    expands(
        "#define p(a, b) a ## b\n#define xy 7\n#define x no\np(x, y) p(<, <=) p(1 2, e 3)",
        "7 <<= 1 2e 3",
    );
    expands("#define hashes # ## #\nhashes", "##");
}

#[test]
fn variadic_macros() {
    expands("#define f(a, ...) a(__VA_ARGS__)\nf(g) f(g, 1, (2, 3))", "g ( ) g ( 1 , ( 2 , 3 ) )");
    expands("#define f(a, rest...) g(a, ## rest)\nf(1) f(1, 2)", "g ( 1 ) g ( 1 , 2 )");
    expands(
        "#define none\n#define f(...) (0 __VA_OPT__(, (__VA_ARGS__)))\nf() f(none) f(1)",
        "( 0 ) ( 0 ) ( 0 , ( 1 ) )",
    );
}

#[test]
fn conditions_use_the_widest_integers() {
    let holding = [
        "-1 < 0 && !(-1 < 0u)",
        "0xffffffff + 1 == 0x100000000 && -1 < 0xffffffff",
        "(1 ? -1 : 0u) > 0",
        "-7 / 2 == -3 && -7 % 2 == -1 && -8 >> 1 == -4",
        "1 || 1 / 0",
        "'a' == 97 && '\\377' < 0",
        "defined __STDC__ && !defined(nothing) && nothing == 0",
        "__has_include(<stdint.h>) && !__has_include(\"absent.h\")",
    ];
    for condition in holding {
        expands(&format!("#if 0\n#error no\n#elif {condition}\nyes\n#elif 1/0\n#else\nno\n#endif"), "yes");
    }
}

#[test]
fn skipped_groups_may_hold_anything() {
    expands("#if 0\ndon't @ #bad\n#bad\n#if (\n#else\n#endif\n/*\n#endif\n*/\n#endif\nok", "ok");
}

#[test]
fn lines_are_spliced_anywhere() {
    expands("#def\\\nine a\\\r\nb 1 +\\\n+ \"x\\\ny\" // c \\\n hidden\nab", "1 ++ \"xy\"");
}

#[test]
fn computed_macros() {
    expands(
        "#define here __LINE__\n\nhere __FILE__\n#line 40 \"b.c\"\nhere __FILE__ __COUNTER__ __COUNTER__",
        r#"3 "input" 40 "b.c" 0 1"#,
    );
    expands("#define a 1\n#pragma push_macro(\"a\")\n#undef a\na\n#pragma pop_macro(\"a\")\na", "a 1");
    expands("#define n 4\n_Pragma(\"unroll n\") _Pragma(\"other\") x", "#pragma unroll 4 x");
}

#[test]
fn library_macros_need_their_header() {
    expands("CHAR_BIT\n#include <limits.h>\nCHAR_BIT\n#undef CHAR_BIT\nCHAR_BIT", "CHAR_BIT 8 CHAR_BIT");
}

#[test]
fn raw_strings_and_separators_are_cuda_only() {
    assert_eq!(parse_str("R\"x()\" })x\" 1'000", Language::Cuda).0.preprocessed(), "R\"x()\" })x\" 1'000");
    expands("R\"(\" 1'0'", "R \"(\" 1 '0'");
}

const TREE: [(&str, &str); 6] = [
    ("src/near.h", "#pragma once\nnear"),
    ("inc/guarded.h", "#ifndef G\n#define G\nguarded\n#endif\n"),
    ("inc/stdio.h", "wrapped\n#include_next <stdio.h>\nEOF"),
    ("sys/sys/deep.h", "#include <stdlib.h>\n#include <stddef.h>\nint deep;"),
    ("sys/stdlib.h", "int whole;"),
    ("sys/stddef.h", "#error the built-in one is complete"),
];

fn with_tree(text: &str) -> Unit {
    let (include_dirs, system_dirs) = (vec!["inc".into()], vec!["sys".into()]);
    let (defines, undefines) = (vec!["A".into(), "F(x)=x+1".into(), "B=2".into()], vec!["B".into()]);
    let options = Options { include_dirs, system_dirs, defines, undefines, ..Options::default() };
    let mut files = |path: &Path| {
        TREE.iter().find(|(name, _)| path == Path::new(name)).map(|(_, text)| text.as_bytes().to_vec())
    };
    let mut diagnostics = Vec::new();
    let unit =
        parse(SourceMap::default(), "src/main.c", text.as_bytes(), &options, &mut files, &mut diagnostics);
    assert_eq!(codes(&diagnostics), [""; 0]);
    unit
}

#[test]
fn headers_are_searched_in_order_and_read_once() {
    let includes = "#include \"near.h\"\n#include \"../src/near.h\"\n#define H <guarded.h>\n#include H\n#include H\n#include H\n";
    let unit = with_tree(&format!(
        "{includes}#undef G\n#include H\n#include <stdio.h>\n#include <absent.h>\nF(A) B"
    ));
    assert_eq!(squeezed(&unit.preprocessed()), "near guarded guarded wrapped ( - 1 ) 1 + 1 B");
    assert_eq!(
        unit.files_read,
        ["src/main.c", "src/near.h", "inc/guarded.h", "inc/stdio.h"].map(PathBuf::from)
    );
    assert_eq!(unit.missing_headers[0].name, "absent.h");
}

#[test]
fn the_machines_headers_get_the_machines_stdlib() {
    assert_eq!(with_tree("#include <stdlib.h>").preprocessed(), "");
    let unit = with_tree("#include <sys/deep.h>\nint own;");
    assert_eq!(squeezed(&unit.preprocessed()), "int whole ; int deep ; int own ;");
    let origins: Vec<_> = unit.index.items().map(|(_, item)| item.origin).collect();
    assert_eq!(origins, [Origin::System, Origin::System, Origin::Program]);
}

#[test]
fn a_missing_quoted_header_is_an_error_only_in_c() {
    assert_eq!(mistakes("#include \"absent.h\"\nint x = ;", Language::C), ["E0006"]);
    assert_eq!(mistakes("#include \"absent.h\"\nint x;", Language::Cuda), [""; 0]);
}
