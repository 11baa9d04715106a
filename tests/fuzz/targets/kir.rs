#![no_main]

use kc_diagnostics::SourceMap;

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    let mut sources = SourceMap::default();
    let file = sources.add_file("input", source).expect("the input is small");
    match kc_ir::parse(file.text(), file.start()).map(|module| (kc_ir::verify(&module), module)) {
        Ok((faults, module)) if faults.is_empty() => {
            let text = module.to_string();
            let again = kc_ir::parse(&text, 1).unwrap_or_else(|errors| panic!("{errors:?} in\n{text}"));
            assert_eq!(kc_ir::verify(&again), [], "in\n{text}");
        }
        Ok((errors, _)) | Err(errors) => kc_fuzz::show(&sources, &errors),
    }
});
