//! The C library. The expected text and numbers are glibc's.

use kc_interp::{Stop, Stream};

use crate::Program;

const IMPORTS: &str = "
    import global @stderr size 8
    import func @printf(ptr, ...) -> i32
    import func @fprintf(ptr, ptr, ...) -> i32
    import func @vprintf(ptr, ptr) -> i32
    import func @snprintf(ptr, i64, ptr, ...) -> i32
    import func @puts(ptr) -> i32
    import func @malloc(i64) -> ptr
    import func @realloc(ptr, i64) -> ptr
    import func @free(ptr)
    import func @strcpy(ptr, ptr) -> ptr
    import func @strcat(ptr, ptr) -> ptr
    import func @strlen(ptr) -> i64
    import func @strcmp(ptr, ptr) -> i32
    import func @strstr(ptr, ptr) -> ptr
    import func @strrchr(ptr, i32) -> ptr
    import func @strtol(ptr, ptr, i32) -> i64
    import func @atof(ptr) -> f64
    import func @qsort(ptr, i64, i64, ptr)
    import func @rand() -> i32
    import func @srand(i32)
    import func @exit(i32)
    import func @abort()";

/// A function in which `@0`, `@1` and so on are these strings.
fn program(strings: &[&str], body: &str) -> Program {
    let constants =
        strings.iter().enumerate().map(|(index, text)| format!("constant @{index} = [{text:?}, 0]\n"));
    Program::new(&format!("{IMPORTS}\n{}func @f() {{\n{body}\nreturn }}", constants.collect::<String>()))
}

fn printed(strings: &[&str], body: &str) -> String {
    let program = program(strings, body);
    let mut interpreter = program.interpreter();
    interpreter.call(program.entry, &[]).unwrap();
    String::from_utf8(interpreter.output().into()).unwrap()
}

#[test]
fn printf_formats_as_glibc_does() {
    for (format, ty, arguments, expected) in [
        (
            "%d|%5d|%-5d|%05d|%+d|% d|%.3d|%.0d|%hhd|%hu",
            "i32",
            "-7 42 42 -42 1 1 5 0 255 65537",
            "-7|   42|42   |-0042|+1| 1|005||-1|1",
        ),
        (
            "%x|%#X|%#o|%#x|%lu|%lld|%8.3x|%c|%%|%p",
            "i64",
            "255 255 8 0 -1 -1 10 65 0",
            "ff|0XFF|010|0|18446744073709551615|-1|     00a|A|%|(nil)",
        ),
        (
            "%f|%.0f|%#.0f|%08.2f|%e|%.0E|%+.1f|%5f|%F",
            "f64",
            "1.5 2.5 1 -3.14159 12345.678 5e-300 -0.0 inf nan",
            "1.500000|2|1.|-0003.14|1.234568e+04|5E-300|-0.0|  inf|NAN",
        ),
        (
            "%g|%g|%g|%g|%g|%.3g|%#g|%G|%.17g",
            "f64",
            "1e5 1e6 1e-4 1.234e-5 0 999.9 1 1e-10 0.1",
            "100000|1e+06|0.0001|1.234e-05|0|1e+03|1.00000|1E-10|0.10000000000000001",
        ),
        (
            "%a|%a|%.1a|%A|%a|%.0a",
            "f64",
            "1 0.1 1.97 -255.5 5e-324 1.5",
            "0x1p+0|0x1.999999999999ap-4|0x2.0p+0|-0X1.FFP+7|0x0.0000000000001p-1022|0x2p+0",
        ),
        ("%*d|%*d|%.*d", "i32", "4 1 -4 1 2 7", "   1|1   |07"),
    ] {
        let arguments: String = arguments.split(' ').map(|argument| format!(", {ty} {argument}")).collect();
        assert_eq!(printed(&[format], &format!("call @printf(@0{arguments})")), expected);
    }
    assert_eq!(printed(&["%.2s|%5s|%s", "abc"], "call @printf(@0, @1, @1, null)"), "ab|  abc|(null)");
    assert_eq!(kc_interface::printf::format_print("%d %g", &[7, 0.5f64.to_bits()]), Ok(b"7 0.5".into()));
}

#[test]
fn strings_live_on_the_heap() {
    let body = "%small = call @malloc(4)
        call @strcpy(%small, @0)
        %large = call @realloc(%small, 7)
        call @strcat(%large, @0)
        call @puts(%large)
        %length = call @strlen(%large)
        %order = call @strcmp(@0, %large)
        %found = call @strstr(%large, @1)
        %last = call @strrchr(%large, 98)
        call @printf(@2, %length, %order, %found, %last)
        %wanted = call @snprintf(%large, 3, @3, i32 12345)
        call @printf(@3, %wanted)
        call @puts(%large)
        call @free(%large)";
    assert_eq!(printed(&["abc", "ca", "%zu %d %s %s\n", "%d "], body), "abcabc\n6 -97 cabc bc\n6 12\n");
}

#[test]
fn numbers_are_read_sorted_and_drawn() {
    let body = "slot %end size 8 align 8
        %whole = call @strtol(@0, %end, 0)
        %rest: ptr = load %end
        %real = call @atof(%rest)
        %a = call @rand()
        %b = call @rand()
        call @srand(4000000000)
        %c = call @rand()
        call @printf(@1, %whole, %real, %a, %b, %c)
        call @strcpy(%end, @2)
        call @qsort(%end, 7, 1, @compare)
        call @puts(%end)
        return
    }
    func @compare(%p: ptr, %q: ptr) -> i32 {
        %order = call @strcmp(%p, %q)
        return %order
    }
    func @unused() {";
    let text = printed(&[" -0x1f 2.5e1x", "%ld %g %d %d %d ", "gcafbed"], body);
    assert_eq!(text, "-31 25 1804289383 846930886 1111130805 abcdefg\n");
}

#[test]
fn variadic_functions_hand_on_their_arguments() {
    let body = "call @log(@0, i32 -1, f64 0.5, @1)
        return
    }
    func @log(%format: ptr, ...) {
        slot %list size 24 align 8
        va_start %list
        call @vprintf(%format, %list)";
    assert_eq!(printed(&["%d %g %s", "x"], body), "-1 0.5 x");
}

#[test]
fn misuse_is_a_fault() {
    for (body, code) in [
        ("%p = call @malloc(3)\n call @strcpy(%p, @0)", "E0800"),
        ("%p = call @malloc(1)\n store %p, i8 1\n call @strlen(%p)", "E0800"),
        ("%p = call @malloc(-1)\n store %p, i8 1", "E0800"),
        ("%p = call @malloc(1)\n call @free(%p)\n call @free(%p)", "E0820"),
        ("%p = call @malloc(1)\n call @free(%p)\n %q = call @malloc(1)\n store %p, i8 1", "E0820"),
        ("call @free(@0)", "E0820"),
        ("call @printf(@1, null)", "E0824"),
        ("call @abort()", "E0828"),
        ("call @printf(@0)", "E0829"),
    ] {
        assert_eq!(program(&["%d!", "%n"], body).call(&[]).unwrap_err().code, code, "{body}");
    }
}

#[test]
fn output_and_exit_go_to_the_caller() {
    let program = program(
        &["oh"],
        "%file: ptr = load @stderr\n call @fprintf(%file, @0)\n call @puts(@0)\n call @exit(3)",
    );
    let mut seen = Vec::new();
    let mut interpreter = program.interpreter();
    interpreter.on_output(|stream, bytes| seen.push((stream, bytes.to_vec())));
    assert_eq!(interpreter.call(program.entry, &[]), Err(Stop::Exit(3)));
    drop(interpreter);
    assert_eq!(seen, [(Stream::Error, b"oh".to_vec()), (Stream::Out, b"oh\n".to_vec())]);
}
