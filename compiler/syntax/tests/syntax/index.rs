use kc_syntax::{EntryKind, Language, NamespaceId, Origin, parse_str};

/// What the program declares at file scope, as `name:Kind`, sorted.
fn declared(text: &str, language: Language) -> String {
    let (unit, _) = parse_str(text, language);
    let mut found = Vec::new();
    for (namespace, name) in unit.index.names().filter(|&(namespace, _)| namespace == NamespaceId::GLOBAL) {
        for entry in unit.index.entries(namespace, name) {
            if unit.index.item(entry.item).origin == Origin::Program
                && !matches!(entry.kind, EntryKind::Namespace(_))
            {
                found.push(format!("{}:{:?}", unit.names.text(name), entry.kind));
            }
        }
    }
    found.sort();
    found.join(" ")
}

#[test]
fn names_are_found_inside_declarators() {
    let text = "typedef int T, (*F)(int x); T (*a)[3], b = (1, 2), c[] = {1, 2}; void (*d(int y))(T z) { int w; } e(p) int p; {}";
    assert_eq!(declared(text, Language::C), "F:Typedef T:Typedef a:Value b:Value c:Value d:Value e:Value");
}

#[test]
fn what_a_struct_defines_belongs_to_the_file_only_in_c() {
    let text = "struct A { struct B { int m; } b; enum { X = 1, Y } e; };";
    assert_eq!(declared(text, Language::C), "A:TagDefinition B:TagDefinition X:Enumerator Y:Enumerator");
    assert_eq!(declared(text, Language::Cuda), "A:TagDefinition");
}

#[test]
fn host_code_does_not_hide_a_kernel() {
    let text = "UNKNOWN(a, b)\nstd::map<int, std::pair<int, int>> m{{1, {2, 3}}};\n\
                C::C() : a{1}, b(2) {}\nvoid f() try { g<<<1, 2>>>(); } catch (...) {}\n\
                extern \"C\" { API __global__ void __launch_bounds__(64) k() {} }";
    assert_eq!(declared(text, Language::Cuda), "C:MemberDefinition UNKNOWN:Value f:Value k:Value m:Value");
}

#[test]
fn an_item_survives_a_mistake_in_the_one_before() {
    for broken in [
        "void a(void) {\n    if (1) {\n}",
        "void a(int x {\n}",
        "int a = 3",
        "void a(void)",
        "void a(void) {}\n}",
    ] {
        assert_eq!(
            declared(&format!("{broken}\nvoid b(void) {{\n}}"), Language::C),
            "a:Value b:Value",
            "{broken}"
        );
    }
}

#[test]
fn lookup_follows_aliases_and_directives() {
    let text = "namespace a::b { int x; inline namespace v { int y; } } namespace c = a::b; namespace d { using namespace c; } using d::y;";
    let (unit, _) = parse_str(text, Language::Cuda);
    let lookup = |namespace, name| unit.index.lookup(namespace, unit.names.get(name).unwrap());
    let EntryKind::Namespace(d) = lookup(NamespaceId::GLOBAL, "d")[0].kind else {
        panic!("`d` is a namespace")
    };
    assert_eq!(
        [
            lookup(d, "x").len(),
            lookup(NamespaceId::GLOBAL, "x").len(),
            lookup(NamespaceId::GLOBAL, "y").len()
        ],
        [1, 0, 1]
    );
}

#[test]
fn only_what_is_named_comes_from_the_library() {
    let origins =
        |text| parse_str(text, Language::C).0.index.items().map(|(_, item)| item.origin).collect::<Vec<_>>();
    assert_eq!(origins("#include <stdio.h>\n#include <math.h>\nint x;"), [Origin::Program]);
    assert_eq!(origins("size_t x;"), [Origin::BuiltIn, Origin::Program]);
    let (unit, _) = parse_str("int sin;", Language::C);
    assert_eq!(unit.index.entries(NamespaceId::GLOBAL, unit.names.get("sin").unwrap()).len(), 1);
}
