//! Large programs are checked, and runaway ones refused, without overflowing a test thread's stack.

use crate::{c_errors, cuda_errors};

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

#[test]
fn long_bodies() {
    for body in [
        lines(50_000, |i| format!("int v{i} = x + {i};")),
        format!("x = x {};", lines(50_000, |_| "+ x".into())),
        format!("const int c = x {};", lines(50_000, |_| "|| x".into())),
        format!("x {};", lines(50_000, |_| ", x".into())),
        format!("{} ;", lines(10_000, |i| format!("if (x == {i}) x++; else"))),
        format!("switch (x) {{ {} }}", lines(10_000, |i| format!("case {i}: x++;"))),
        format!("static const short t[] = {{ {} }};", lines(65_536, |i| format!("{i},"))),
    ] {
        assert_eq!(c_errors(&format!("void f(int x) {{ {body} }}")), [""; 0]);
    }
}

#[test]
fn long_chains_of_declarations() {
    let count = 5_000;
    for (first, next, last) in [
        ("typedef int T0;", "typedef T@ *T#;", "T@ f(T@ p) { return p; }"),
        ("typedef int T0;", "typedef T@ T#[1];", "int f(void) { T@ a = {1}; return sizeof a; }"),
        ("struct S0 { int v; };", "struct S# { struct S@ s; };", "void f(void) { struct S@ s = {1}; }"),
        ("enum { E0 };", "enum { E# = E@ + 1 };", "int f(void) { return E@; }"),
        ("void *p0;", "void *p# = &p@;", "void *f(void) { return p@; }"),
        ("static void g0(void) {}", "static void g#(void) { g@(); }", "void f(void) { g@(); }"),
    ] {
        let chain = lines(count, |i| next.replace('@', &i.to_string()).replace('#', &(i + 1).to_string()));
        assert_eq!(c_errors(&format!("{first}\n{chain}{}", last.replace('@', &count.to_string()))), [""; 0]);
    }
}

#[test]
fn runaway_templates_and_constants() {
    for (declarations, statement) in [
        ("template <int N> struct S { S<N + 1> s; };", "S<0> s;"),
        ("template <class T> struct S : S<S<T>> {};", "S<int> s;"),
        ("template <int N> constexpr int v = v<N + 1>;", "v<0>;"),
        ("template <int N> __device__ void f() { f<N + 1>(); }", "f<0>();"),
        (
            "template <long N> __device__ void f() { f<2 * N % 1000003>(), f<2 * N % 1000003 + 1>(); }",
            "f<1>();",
        ),
        ("template <class T> __device__ auto f(T t) -> decltype(f(&t));", "f(1);"),
        ("constexpr int f(int n) { return f(n + 1); }", "static_assert(f(0));"),
        ("constexpr int f() { for (;;) {} }", "static_assert(f());"),
        ("__device__ int f(int n = f());", "f();"),
        ("__device__ char a[1l << 40] = {[1l << 39] = 1};", "a[0];"),
    ] {
        let errors = cuda_errors(&format!("{declarations} __global__ void k() {{ {statement} }}"));
        assert_eq!(errors, ["E0262"], "{declarations}");
    }
}
