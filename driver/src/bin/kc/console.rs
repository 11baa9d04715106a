//! Standard output and standard error.

use std::io::{self, Write};
use std::path::Path;

use kc::Error;
use kc::diagnostics::Format;

use crate::args::ErrorFormat;

/// A reader that has gone away is no error: it has what it wanted.
pub fn print(text: impl AsRef<[u8]>) -> Result<(), Error> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_ref()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(crate::files::failure("write", Path::new("standard output"), error))
        }
        _ => Ok(()),
    }
}

pub fn print_json(value: &impl serde::Serialize) -> Result<(), Error> {
    print(json_line(value))
}

pub fn json_line(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("every key is a string") + "\n"
}

/// There is nowhere to report a failure to write to standard error.
pub fn complain(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

/// In colour if the stream is a terminal and the environment allows it.
pub fn human(stream: &impl anstream::stream::RawStream) -> Format {
    Format::Human { color: anstream::AutoStream::choice(stream) != anstream::ColorChoice::Never }
}

impl ErrorFormat {
    pub fn format(self) -> Format {
        match self {
            ErrorFormat::Human => human(&io::stderr()),
            ErrorFormat::Short => Format::Short,
            ErrorFormat::Json => Format::Json,
        }
    }
}
