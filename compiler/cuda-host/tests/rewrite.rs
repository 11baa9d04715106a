//! The rewriter on shapes of C++ that are quicker to check as text. `tests/programs/cuda` has whole programs.

use kc_cuda_host::rewrite;

fn host(source: &str) -> String {
    String::from_utf8(rewrite(source.as_bytes(), "t").text).unwrap()
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

#[track_caller]
fn becomes(source: &str, expected: &str) {
    assert_eq!(squeezed(&host(source)).replace("::__kc::", ""), squeezed(expected));
}

#[test]
fn a_launch_takes_its_whole_callee() {
    for callee in
        ["k", "::a::k<b<int>>", "a<T>::template k<(1 > 2)>", "(*p)", "t[i].k", "s->pick(1)", "(k<1, 2>)"]
    {
        for before in ["", "if (x)", "else", "(void)", "for (;;)", "{ }", "case 1:"] {
            becomes(
                &format!("{before} {callee}<<<g, b>>>(x);"),
                &format!("{before} (configure(g, b), {callee}(x));"),
            );
        }
    }
    becomes("k<<<n >> 1, size<T>>>>();", "(configure(n >> 1, size<T>), k());");
}

#[test]
fn what_only_looks_like_cuda_is_left_alone() {
    for text in
        ["friend O &operator<<<T>(O &, V<V<V<T>>>(*)());", r#"f("k<<<1, 1>>>()", R"(__global__ {)");"#]
    {
        assert_eq!(host(text), text);
    }
}

#[test]
fn lines_stay_where_they_were() {
    let source = "# 1 \"a.cu\"\n__global__ void k(int\n) {\n#pragma omp simd\n# 9 \"a.cu\"\n}\nvoid f() { k<<<1,\n2>>>(\n0); }\nlast";
    let text = host(source);
    assert_eq!(text.lines().count(), source.lines().count());
    assert!(text.contains("\n# 9 \"a.cu\"\n") && !text.contains("pragma"), "{text}");
}

#[test]
fn device_functions_stay_only_if_the_host_names_them() {
    becomes(
        "__device__ Unknown f(); template <int N, I<N < 4> = 0> __device__ auto g() -> X<N> { f(); }",
        "",
    );
    becomes(
        "static __device__ int *f() { x; } auto p = f;",
        "inline static int *f() { __builtin_trap(); } auto p = f;",
    );
    becomes("struct S { __device__ S() : a{1}, b(2) { x; } int a, b; };", "struct S { S(); int a, b; };");
    becomes("__host__ __device__ int f() { return 1; }", "int f() { return 1; }");
}

#[test]
fn every_parameter_gets_a_name() {
    let text =
        squeezed(&host("__global__ void k(const Row, unsigned, a::B<1, 2> c, float (*)[3], T d[2] = 0) {}"));
    let arguments = text.rsplit_once('(').unwrap().1;
    assert_eq!(arguments, "__kc_unnamed_6,__kc_unnamed_8,c,__kc_unnamed_22,d);}");
}

#[test]
fn instances_are_read_as_gcc_and_clang_spell_them() {
    let source = rewrite(b"namespace n { template <class T, char C> __global__ void k(T) {} }", "t");
    let list =
        "__kc::Kernel<0, __kc::Arguments<{anonymous}::P<Q<int>>, __kc::Value<char, '>'> >, void(int)>]";
    for start in ["__kc_instance() [with K = ", "__kc_instance() [K = "] {
        let found = source.instances(format!("junk\0{start}{list}\0").as_bytes());
        assert_eq!(found.iter().map(|it| squeezed(&it.entry)).collect::<Vec<_>>(), ["::n::k<P<Q<int>>,'>'>"]);
    }
}

#[test]
fn no_damaged_source_causes_a_panic() {
    let programs = [
        include_str!("../../../tests/programs/cuda/launches.cu"),
        include_str!("../../../tests/programs/cuda/memory.cu"),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let mut bytes = programs[random.usize(..2)].as_bytes().to_vec();
        for _ in 0..random.usize(1..20) {
            let start = random.usize(..bytes.len().max(1));
            let end = (start + random.usize(..40)).min(bytes.len());
            bytes.splice(start..end, random.choice(*b"<>(){}[];:,=\xff"));
        }
        assert!(!rewrite(&bytes, "t").text.is_empty());
    }
}
