//! The text form.

use kc_ir::{Builder, Function, Module, Site, Span, Type, graphviz, parse};

use crate::{EVERYTHING, assert_marked_errors, module};

#[test]
fn printed_text_round_trips() {
    assert_eq!(module(EVERYTHING).to_string(), EVERYTHING);
}

#[test]
fn a_no_break_space_is_a_space() {
    let written = "kir 1\nfunc @first(%n: i32) -> i32 {\n    return %n\n}\n";
    assert_eq!(module(&written.replace(' ', "\u{a0}")).to_string(), module(written).to_string());
}

#[test]
fn handwritten_text_may_leave_out_what_is_implied() {
    let written = "kir 1
        constant @mixed = [i16 1, -1, f32 1, \"ab\"]  // sized and aligned by its contents
        func @count(%n: i32) -> i32 {
            jump head(0)
        head(%i: i32) loop:
            %next = add %i, 0x1
            %more = slt %next, %n
            branch %more, head(%next), done
        done:
            return %next
        }";
    let printed = r#"kir 1

constant @mixed size 10 align 4 = ["\x01\x00\xff\xff\x00\x00\x80?ab"]
loop #0 in "count"

func @count(%n: i32) -> i32 {
b0:
    jump b1(0)
b1(%i: i32) loop #0:
    %next: i32 = add %i, 1
    %more: bool = slt %next, %n
    branch %more, b1(%next), b2
b2:
    return %next
}
"#;
    assert_eq!(module(written).to_string(), printed);
}

#[test]
fn spans_point_into_the_text() {
    let text = "kir 1\nfunc @f(%x: i32) {\n  %y = udiv 1, %x // why\n  return\n}";
    let module = parse(text, 100).unwrap();
    let func = module.functions.values().next().unwrap();
    let excerpt = |span: Span| &text[span.start as usize - 100..span.end as usize - 100];
    assert_eq!(excerpt(func.span), "@f");
    assert_eq!(excerpt(func.spans[func.blocks[func.entry()].insts[0]]), "%y = udiv 1, %x");
}

#[test]
fn any_constant_and_any_name_survive() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let types = [Type::BOOL, Type::I8, Type::I64, Type::F16, Type::F32, Type::F64];
        let ty = random.choice(types).unwrap().with_lanes(random.u8(1..3));
        let bits = ty.truncate(random.u64(..).rotate_left(random.u32(..64)) >> random.u32(..8).pow(2));
        let name: String = (0..random.usize(..4))
            .map(|_| random.choice(['a', '1', '.', '"', '\\', 'é', '\n', 'e', '-']).unwrap())
            .collect();
        let mut func = Function::new(&*name, vec![ty, ty], vec![ty]);
        let mut builder = Builder::define(&mut func);
        let constant = builder.func.constant(ty, bits);
        builder.ret(&[constant]);
        func.param_values().to_vec().into_iter().for_each(|param| func.set_name(param, name.as_str().into()));
        let mut original = Module::default();
        let id = original.functions.push(func);

        let copy = &module(&original.to_string()).functions[id];
        let returned = copy.args(copy.terminator(copy.entry()).unwrap())[0];
        assert_eq!((copy.ty(returned), copy.as_const(returned)), (ty, Some(bits)));
        assert_eq!(*copy.name, name);
        assert!(copy.param_values().iter().all(|&param| **copy.name_of(param).unwrap() == name));
    }
}

#[test]
fn mistakes_are_reported_where_they_are() {
    assert_marked_errors(include_str!("files/names.kir"));
    assert_marked_errors("func @f() // error: E0500");
    assert_marked_errors("kir 2 // error: E0500");
    assert_marked_errors("kir 1\nfunction @f() { // error: E0501\n return\n}\nfunc @g() { // error: E0501");
    assert_marked_errors("kir 1\nnest #0 { // error: E0501\n}");
}

/// What a fuzzer should check of any text: there is no panic, and what parses prints stably.
fn check_any_text(text: &str) -> bool {
    let Ok(parsed) = parse(text, 1) else { return false };
    let printed = parsed.to_string();
    assert_eq!(module(&printed).to_string(), printed, "from:\n{text}");
    true
}

#[test]
fn damaged_text_never_panics() {
    let mut random = fastrand::Rng::with_seed(2);
    let sources = [EVERYTHING, include_str!("files/rules.kir")];
    let pieces =
        |text: &'static str| text.split_inclusive([' ', '\n', '(', ')', ',', '"']).collect::<Vec<_>>();
    let spare =
        [sources.map(pieces).concat(), vec!["é", "\\", "4294967295 ", "{", "}", "%", "@\"", "e-"]].concat();
    let mut accepted = 0;
    for round in 0..1200 {
        let mut text = pieces(sources[usize::from(round % 4 == 0)]);
        for _ in 0..random.usize(1..3) {
            let (at, piece) = (random.usize(..text.len()), spare[random.usize(..spare.len())]);
            match random.u8(..8) {
                0 => text.truncate(at + 1),
                1 | 2 => text.insert(at, piece),
                3 => text[at] = "",
                _ => text[at] = piece,
            }
        }
        accepted += usize::from(check_any_text(&text.concat()));
    }
    assert!(accepted > 50, "only {accepted} texts got past the parser");
}

#[test]
fn graphviz_escapes_the_users_text() {
    let text = r#"kir 1
        grid @"a\"&\\"(%c: bool) {
        top merge end:
            print "\"\n"
            branch %c, end, end
        end:
            return
        }"#;
    let drawn = graphviz(&module(text)).to_string();
    for line in [
        r#"label="a\"&amp;\\";"#,
        r#""  print \"\\\"\\n\"\l" +"#,
        r#"fn0_b0 -> fn0_b1 [label="false"];"#,
        "fn0_b0 -> fn0_b1 [style=dotted, constraint=false];",
    ] {
        assert!(drawn.contains(line), "no {line} in {drawn}");
    }
}

#[test]
fn a_failed_bounds_check_names_the_array_index_and_length() {
    let site = Site::Bounds { span: Span::NONE, array: Some("a".into()), element_bytes: 4, writes: true };
    let message = |operands| site.diagnostic(operands).message;
    assert_eq!(message([-4, 40]), "write out of bounds: index -1 of `a`, which has length 10");
    assert_eq!(message([8, 0]), "write out of bounds: index 2 of `a`, which is null or has length 0");
    assert_eq!(
        message([8, 10]),
        "write out of bounds: 4 bytes at byte index 8 of `a`, which has a length of 10 bytes"
    );
}
