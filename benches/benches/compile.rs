//! Source text to finished SPIR-V, in process: kc on C and on CUDA, beside naga on the same kernel in GLSL.

use criterion::{Criterion, criterion_group, criterion_main};
use kc::{Language, Options, Spirv, Target};
use kc_benches::SUITE;
use naga::valid::{Capabilities, ValidationFlags, Validator};

fn with_kc(source: &str, options: &Options) -> Spirv {
    let program = kc::compile(source, options).expect("the suite compiles");
    program.spirv(&Target::portable()).expect("the suite suits a desktop GPU")
}

/// `None` for the GLSL that naga does not take, such as arrays of bytes.
fn with_naga(glsl: &str) -> Option<Vec<u32>> {
    let module =
        naga::front::glsl::Frontend::default().parse(&naga::ShaderStage::Compute.into(), glsl).ok()?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).ok()?;
    naga::back::spv::write_vec(&module, &info, &naga::back::spv::Options::default(), None).ok()
}

fn compile(criterion: &mut Criterion) {
    let forms = [
        ("c", Options::default()),
        ("c-level-0", Options { opt_level: 0, ..Options::default() }),
        ("cuda", Options { language: Some(Language::Cuda), ..Options::default() }),
    ];
    for kernel in SUITE {
        let mut group = criterion.benchmark_group(format!("compile/{}", kernel.name));
        for (name, options) in &forms {
            let source = if options.language.is_some() { kernel.cuda } else { kernel.c };
            group.bench_function(*name, |bencher| bencher.iter(|| with_kc(source, options)));
        }
        if with_naga(kernel.glsl).is_some() {
            group.bench_function("naga", |bencher| bencher.iter(|| with_naga(kernel.glsl)));
        }
    }
}

criterion_group!(benches, compile);
criterion_main!(benches);
