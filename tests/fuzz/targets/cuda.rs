#![no_main]

libfuzzer_sys::fuzz_target!(|source: &[u8]| kc_fuzz::compile(source, kc_syntax::Language::Cuda));
