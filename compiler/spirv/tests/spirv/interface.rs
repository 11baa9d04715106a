//! What a module declares and what is refused; none of this needs a device.

use kc_interface::{Features, Reflection, Target};
use kc_spirv::{Bindings, Options, codes};

use crate::harness::{emit, kernels, parse, validate};

const SAXPY: &str = include_str!("../../examples/saxpy.kir");

fn assembly(text: &str, options: &Options) -> String {
    kc_spirv::disassemble(&emit(text, &Target::portable(), options).unwrap().words).unwrap()
}

#[test]
fn saxpy_by_address() {
    insta::assert_snapshot!(assembly(SAXPY, &Options { small_objects: true, ..Options::default() }));
}

#[test]
fn saxpy_by_descriptor() {
    insta::assert_snapshot!(assembly(
        SAXPY,
        &Options { bindings: Bindings::Descriptors, ..Options::default() }
    ));
}

#[test]
fn a_plain_kernel_needs_no_feature_of_a_bare_device() {
    let bare = Target { features: Features::empty(), ..Target::portable() };
    assert_eq!(emit(SAXPY, &bare, &Options::default()).unwrap().kernels[0].features, Features::empty());
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn kernels_share_a_module_that_is_the_same_every_time() {
    let texts = [
        include_str!("kernels/pointers.kir"),
        include_str!("kernels/together.kir"),
        include_str!("kernels/reports.kir"),
    ];
    for text in texts {
        let target = Target { features: Features::all(), ..Target::portable() };
        let shader = emit(text, &target, &Options::default()).unwrap();
        validate(&shader);
        assert_eq!(shader.kernels.len(), text.matches("grid @").count());
        assert_eq!(Ok(shader), emit(text, &target, &Options::default()));
    }
}

#[test]
fn the_reflection_stands_alone() {
    let module = parse(
        "kir 1
        global @gain size 8 align 4 = [i32 7]
        global @unused size 4 align 4
        grid @show(%ignored: f64, %out: ptr) {
            %gain: i32 = load @gain
            print \"%d\" %gain
            store %out, %gain
            return
        }",
    );
    let options = Options { bindings: Bindings::Descriptors, ..Options::default() };
    let mut shader = kc_spirv::emit(&module, &kernels(&module), &Target::portable(), &options).unwrap();
    let kernel = kc_spirv::reflect(
        &module.functions[kernels(&module)[0]],
        shader.kernels.remove(0),
        options.group_size,
    );
    let reflection = kc_spirv::reflect_module(&module, vec![kernel]);
    let json = serde_json::to_string_pretty(&reflection).unwrap();
    assert_eq!(serde_json::from_str::<Reflection>(&json).unwrap(), reflection);
    insta::assert_snapshot!(json);
}

#[test]
fn what_cannot_be_done_has_a_code() {
    let cases = [
        (codes::MISSING_FEATURE, "", "%x: f64 = load %p\n %y = fadd %x, %x\n store %p, %y"),
        (codes::NOT_IN_KERNEL, "func @f() {\n call @f()\n return\n}", "call @f()"),
        (codes::NOT_IN_KERNEL, "import func @f()", "call @f()"),
        (codes::TOO_MUCH_MEMORY, "shared @s size 40000 align 4", "store @s, i32 1"),
        (codes::TOO_MUCH_MEMORY, "", "slot %s size 9000000000 align 4\n store %s, i32 1"),
        (codes::NEEDS_ADDRESSES, "", "%q: ptr = load %p\n store %q, i32 1"),
        (codes::UNPLACED_ADDRESS, "import func @f()", "store %p, @f"),
        (
            codes::UNPLACED_ADDRESS,
            "global @g size 4 align 4\nconstant @c size 8 align 8 addresses [0: @g]",
            "copy %p, @c, 8",
        ),
    ];
    let target = Target { features: Features::INT64, ..Target::portable() };
    for (code, declarations, body) in cases {
        let text = format!("kir 1\n{declarations}\ngrid @k(%p: ptr) {{\n {body}\n return\n}}");
        assert_eq!(emit(&text, &target, &Options::default()).unwrap_err().code, Some(code), "{text}");
    }
}
