#![no_main]

use std::path::Path;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // What follows a zero byte is the file `header.h`.
    let mut parts = input.splitn(2, |&byte| byte == 0);
    let (source, header) = (parts.next().unwrap_or_default(), parts.next());
    let mut files = |path: &Path| header.filter(|_| path.ends_with("header.h")).map(<[u8]>::to_vec);
    let (options, mut diagnostics) = (kc_syntax::Options::default(), Vec::new());
    let unit = kc_syntax::parse(Default::default(), "input", source, &options, &mut files, &mut diagnostics);
    unit.preprocessed();
    kc_fuzz::show(&unit.sources, &diagnostics);
});
