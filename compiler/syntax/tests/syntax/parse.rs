use kc_syntax::ast::{ExprKind, Primitive};
use kc_syntax::{Language, parse_number, parse_str};

use crate::{mistakes, squeezed};

const C_CONTEXT: &str = "typedef int T; int a, b, c;";
const CUDA_CONTEXT: &str = "struct T; int a, b, c; template <class> struct V; template <int> int f(int);";

/// Checks the tree of each piece of code, parsed as the body of a function.
#[track_caller]
fn bodies(language: Language, cases: &[(&str, &str)]) {
    let context = if language == Language::C { C_CONTEXT } else { CUDA_CONTEXT };
    for (code, expected) in cases {
        let text = format!("{context} void test(void) {{\n{code}\n}}");
        assert_eq!(mistakes(&text, language), [""; 0], "{code}");
        let tree = squeezed(&parse_str(&text, language).0.dump());
        assert_eq!(tree.split_once("test: (fn [] Void) block ").unwrap().1, *expected, "{code}");
    }
}

#[test]
fn precedence_and_association() {
    bodies(
        Language::C,
        &[
            ("a - b - c * -a << 1;", "(<< (- (- a b) (* c (- a))) 1)"),
            ("a = b += c ? a, b : c ? 1 : 2;", "(= a (+= b (? c (, a b) (? c 1 2))))"),
            ("a & b == c || !a && *b++;", "(|| (& a (== b c)) (&& (! a) (* (post++ b))))"),
            (
                "sizeof (T){1} + sizeof (T) * sizeof a[0];",
                "(+ (sizeof (literal T [1])) (* (sizeof type T) (sizeof (index a 0))))",
            ),
        ],
    );
}

#[test]
fn a_name_is_a_type_until_it_is_hidden() {
    bodies(
        Language::C,
        &[
            ("T * a; (T) - b; (c) - b;", "declare T a: (* T) (cast T (- b)) (- c b)"),
            ("{ int T; T * a; } T (b);", "block declare Int T: Int (* T a) declare T b: T"),
            (
                "struct { int T; } s; T: (T)a;",
                "declare (Struct _) declare Int T: Int s: (Struct _) labels [T] (cast T a)",
            ),
            ("enum { T }; (T) - a;", "declare (Enum _) T _ (- T a)"),
        ],
    );
}

#[test]
fn declarators_are_turned_inside_out() {
    bodies(
        Language::C,
        &[
            ("int *x[2][3], (*y)[2];", "declare Int x: (array 2 (array 3 (* Int))) y: (* (array 2 Int))"),
            (
                "char *const (*g(int (T), int (n)))(void);",
                "declare Char g: (fn [_: (fn [_: T] Int), n: Int] (* (fn [] const (* Char))))",
            ),
            (
                "long unsigned const int long z __attribute__((aligned(8), unused));",
                "declare const UnsignedLongLong z: const UnsignedLongLong [(aligned 8)]",
            ),
        ],
    );
}

#[test]
fn angles_are_arguments_or_comparisons() {
    bodies(
        Language::Cuda,
        &[
            ("V<V<int>> v;", "declare V[type V[type Int]] v: V[type V[type Int]]"),
            ("f<(a > b)>(c); a < b > (c);", "(call f[(> a b)] [c]) (> (< a b) c)"),
            (
                "a.g<2>(b); a.x < b && c > (a); a.x < b >> c;",
                "(call (. a g[2]) [b]) (&& (< (. a x) b) (> c a)) (< (. a x) (>> b c))",
            ),
            (
                "T::U<int> u; typename T::W w;",
                "declare T::U[type Int] u: T::U[type Int] declare T::W w: T::W",
            ),
            ("k<<<1, dim>>>(a); k << <1, 2 >> > (a);", "<KernelLaunch> <KernelLaunch>"),
        ],
    );
}

#[test]
fn parentheses_construct_or_declare() {
    bodies(
        Language::Cuda,
        &[
            ("T x(a * b), y(T);", "declare T x: T from [(* a b)] y: (fn [_: T] T)"),
            (
                "T(a).g(); a = (float(b) * c);",
                "(call (. (construct T [a]) g) []) (= a (* (construct Float [b]) c))",
            ),
            (
                "float (*p)[2] = (float (*)[2])a;",
                "declare Float p: (* (array 2 Float)) = (cast (* (array 2 Float)) a)",
            ),
            ("if (int n = a) b;", "block declare Int n: Int = a if n b"),
            ("auto &[x, y] = a;", "declare auto [x, y]: (& auto) = a"),
            ("(a + ...), (... && b), (a, ..., 1);", "(, (, (...+ a _) (...&& _ b)) (..., a 1))"),
            ("for (auto &x : a) b;", "for each a declare auto x: (& auto) b"),
        ],
    );
}

#[test]
fn a_method_sees_members_that_follow_it() {
    let text = "template <class T> struct S { int g() { return (U) - T(1); } typedef T U; };";
    assert!(
        squeezed(&parse_str(text, Language::Cuda).0.dump()).contains("return (cast U (- (construct T [1])))")
    );
}

#[test]
fn pragmas_reach_their_loops() {
    bodies(
        Language::C,
        &[
            ("#pragma unroll a + 1\nwhile (a) ;\n#pragma unroll\n", "unrolled:(+ a 1) while a ; ;"),
            (
                "#pragma omp parallel for collapse(2)\nfor (;;) for (;;) for (;;) ;",
                "parallel for _ _ _ parallel for _ _ _ for _ _ _ ;",
            ),
            ("#pragma omp parallel for reduction(+ : a[:4])\nfor (;;) ;", "for _ _ _ ;"),
            ("#pragma omp parallel for\nfor (;;)\n#pragma omp atomic\na++;", "for _ _ _ (post++ a)"),
            ("#pragma omp parallel for\nfor (;;) g();\n#pragma omp critical\n;", "for _ _ _ (call g []) ;"),
            ("#pragma omp parallel for\nfor (;;) ;\n#pragma omp critical\n;", "parallel for _ _ _ ; ;"),
        ],
    );
}

#[test]
fn literals_have_their_types_and_values() {
    bodies(
        Language::C,
        &[
            (
                "2147483648, 0x80000000, 010u, 0b11LL;",
                "(, (, (, 2147483648:Long 2147483648:UnsignedInt) 8:UnsignedInt) 3:LongLong)",
            ),
            ("0x1.8p-1, 1e2f, 0x1p-1074;", "(, (, 0.75:Double 100.0:Float) 5e-324:Double)"),
            (
                "'\\377', L'é', 'ab', \"a\\x41\\101\" \"\\n\";",
                "(, (, (, -1:PlainChar 233:WideChar) 24930) \"aAA\\n\")",
            ),
        ],
    );
    // Rounding to `double` first would give the tie between 1 and the next `float`, and then 1.
    let above_a_tie = parse_number("1.00000005960464477539062500001f");
    assert!(matches!(above_a_tie, Some(ExprKind::Float { value, ty: Primitive::Float }) if value > 1.0));
    assert!(
        ["", "é", "1é", "-1", "1 2", "0x", "09", "1f", "1e", "0x1.8"]
            .iter()
            .all(|text| parse_number(text).is_none())
    );
}

#[test]
fn each_mistake_is_reported_once() {
    let cases: [(&str, &[&str]); 7] = [
        ("a = 1\nb = 2\nc = ;", &["E0100", "E0100", "E0100"]),
        ("int x = (1 + ;\nx = 2;", &["E0100"]),
        ("if (a > ) { b = 1; } else { c = 2; }", &["E0100"]),
        ("for (int i = 0; i < 3; i++ {\nb = 1;\n}", &["E0101"]),
        ("for (int i = 0, i < 3; i++) b = 1;", &["E0100"]),
        ("int x[2] = {1 2};\nb = 1;", &["E0101"]),
        ("g(a, b;\nreturn;", &["E0101"]),
    ];
    for (code, expected) in cases {
        assert_eq!(
            mistakes(&format!("{C_CONTEXT} void test(void) {{\n{code}\n}}"), Language::C),
            expected,
            "{code}"
        );
    }
}
