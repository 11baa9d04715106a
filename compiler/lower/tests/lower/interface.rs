use kc_lower::{Array, Extent, Number, Parameter, ParameterKind};

use crate::{compile_with, lower};

fn array(parameter: &Parameter) -> &Array {
    let ParameterKind::Pointer(array) = &parameter.kind else { panic!("`{}` is a scalar", parameter.name) };
    array
}

#[test]
fn extents_follow_the_parameters() {
    let interface = lower(
        "a.c",
        "_Bool f(short h, unsigned w, const float a[h][2 * w + 1], char *b, int c[][3]) { return 0; }",
    )
    .interface;
    let entry = &interface.entries[0];
    let extents = |at: usize| {
        array(&entry.parameters[at])
            .extents
            .iter()
            .map(|extent| extent.evaluate(&|at| Some([4, 5][at])))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        [extents(2), extents(3), extents(4)],
        [vec![Some(4), Some(11)], vec![None], vec![None, Some(3)]]
    );
    assert_eq!(
        (entry.result, &entry.parameters[1].kind),
        (Some(Number::Bool), &ParameterKind::Scalar(Number::U32))
    );
    assert!(array(&entry.parameters[2]).is_const && !array(&entry.parameters[3]).is_const);
}

#[test]
fn a_struct_is_plain_numbers_only_if_nothing_else_is_in_it() {
    let text = "struct V { float x, y[2]; }; struct M { float x; int y; }; struct P { _Alignas(8) float x; };\n\
                void f(struct V *v, struct M *m, struct P *p) {}";
    let interface = lower("a.c", text).interface;
    let elements: Vec<_> =
        interface.entries[0].parameters.iter().map(|p| (array(p).number, array(p).element_bytes)).collect();
    assert_eq!(elements, [(Some(Number::F32), 12), (None, 8), (None, 8)]);
}

#[test]
fn a_kernels_struct_is_spread() {
    let interface = lower(
        "a.cu",
        "struct M { int size[2]; float *data; }; __global__ void k(char c, M m) { *m.data = c; }",
    )
    .interface;
    let parts: Vec<_> =
        interface.entries[0].parameters.iter().map(|p| (&*p.name, p.position, p.offset)).collect();
    assert_eq!(parts, [("c", 0, 0), ("m.size[0]", 1, 0), ("m.size[1]", 1, 4), ("m.data", 1, 8)]);
}

#[test]
fn variables_are_those_that_a_caller_can_set() {
    let interface = lower(
        "a.c",
        "float gain[3]; static int own; const int fixed = 1; float f(void) { return gain[own] + *&fixed; }",
    )
    .interface;
    let variables: Vec<_> =
        interface.variables.iter().map(|variable| (&*variable.name, &variable.shape.extents[..])).collect();
    assert_eq!(variables, [("gain", &[Extent::Constant(3)][..])]);
}

#[test]
fn declarations_are_c() {
    let text = "typedef struct { float v[2]; } V; struct B { int low : 2; };\n\
                const char *f(int n, V a[n][n + 1], struct B *const b, void (*g)(int)) { return 0; }";
    let expected = "typedef struct V V;\ntypedef struct B B;\nstruct V {\n    float v[2];\n};\n\
                    #ifdef __cplusplus\nconst char *f(int n, struct V *a, struct B *const b, void (*g)(int));\n#else\n\
                    const char *f(int n, struct V a[n][n + 1], struct B *const b, void (*g)(int));\n#endif\n";
    assert_eq!(compile_with("a.c", text, Default::default()).c_declarations(), expected);
}
