//! Only what an entry reaches is checked, and a mistake there is never lost.

use kc_syntax::Language;

use crate::{c_errors, check, cuda_errors};

fn entry_names(text: &str, language: Language, entries: &[&str]) -> Vec<String> {
    let (program, errors) = check(text, language, entries);
    assert_eq!(errors, [""; 0]);
    program.entries.iter().map(|&entry| program.functions[entry].name.clone()).collect()
}

#[test]
fn default_entries_are_what_other_files_can_call() {
    let c =
        "static int a(void); int a(void) { return 0; } inline void b(void) {} void c(void) {} void d(void);
             extern void e(void); inline void e(void) {}";
    assert_eq!(entry_names(c, Language::C, &[]), ["c", "e"]);
    let cuda = "__global__ void a(); void host() {} template <int N> __global__ void b() {}
                namespace n { static __global__ void c() {} } __global__ void a() {}";
    assert_eq!(entry_names(cuda, Language::Cuda, &[]), ["c", "a"]);
}

#[test]
fn an_entry_may_be_qualified_or_take_template_arguments() {
    let text = "namespace n { struct S {}; template <class T, int N = 3> __global__ void k(T *); }
                namespace n { template <class T, int N> __global__ void k(T *) {} }
                void k(int) {}";
    let names = entry_names(text, Language::Cuda, &["n::k<unsigned, 1 + 1>", "k<n::S>"]);
    assert_eq!(names, ["k<unsigned,2>", "k<S,3>"]);
    for wrong in ["k<>", "k<1>", "kk", "", "1 +", "n"] {
        assert_eq!(check(text, Language::Cuda, &[wrong]).1, ["E0203"], "{wrong}");
    }
}

#[test]
fn what_is_not_reached_may_be_wrong() {
    assert_eq!(
        c_errors("missing_t m; static int f(void) { return nope; } int g(void) { return 0; }"),
        [""; 0]
    );
    let cuda = "struct V { float x; std::string name() const; using Map = std::map<int, int>; };
                std::ostream &operator<<(std::ostream &, V); __device__ V operator<<(V v, int) { return v; }
                __global__ void k(V *v) { *v = *v << 1; }";
    assert_eq!(cuda_errors(cuda), [""; 0]);
}

#[test]
fn a_mistake_first_met_by_a_losing_overload_is_reported_when_it_matters() {
    let start = "struct Broken { missing m; }; __device__ void f(Broken); __device__ void f(int);";
    assert_eq!(cuda_errors(&format!("{start} __global__ void k() {{ f(1); }}")), [""; 0]);
    assert_eq!(cuda_errors(&format!("{start} __global__ void k() {{ f(1); Broken a, b; }}")), ["E0200"]);
}

#[test]
fn pointing_to_a_struct_does_not_need_it_whole() {
    let text =
        "struct A { struct B *b; }; struct B { struct A a; }; int f(struct A *a) { return !a->b->a.b; }";
    assert_eq!(c_errors(text), [""; 0]);
}
