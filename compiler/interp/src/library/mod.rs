//! The common part of the C library, with every access checked like the program's own.

mod stdio;
mod stdlib;
mod string;

use kc_ir::Name;

use crate::access::Place;
use crate::memory::Kind;
use crate::stop::Outcome;
use crate::{Interpreter, Stop, Stream, codes};

/// What the library remembers between calls.
#[derive(Default)]
pub(crate) struct Library {
    random: Option<stdlib::Random>,
    errno: Option<u64>,
}

/// One call of a library function.
struct Call<'c, 'm> {
    machine: &'c mut Interpreter<'m>,
    place: Place,
}

/// What a function returns, or `None` if a header has none with this name and these arguments.
type Answer = Outcome<Option<u64>>;

impl Interpreter<'_> {
    pub(crate) fn call_library(&mut self, place: Place, name: &str, arguments: &[u64]) -> Outcome<u64> {
        // Host code that tracks its objects calls `kc_malloc` and its kin.
        let plain = name.strip_prefix("kc_").unwrap_or(name);
        let mut call = Call { machine: self, place };
        for header in [Call::stdlib, Call::string, Call::stdio] {
            if let Some(result) = header(&mut call, plain, arguments)? {
                return Ok(result);
            }
        }
        Err(Stop::fault(codes::UNKNOWN_IMPORT, format!("the interpreter cannot call `{name}`")))
    }

    /// The address of a variable that the module does not define.
    pub(crate) fn import_variable(&mut self, name: &Name) -> Outcome<u64> {
        let stream = match &**name {
            "stdout" => Stream::Out,
            "stderr" => Stream::Error,
            _ => return self.allocate(Kind::Missing, Some(name.clone()), 0),
        };
        let file = self.allocate(Kind::Stream(stream), Some(name.clone()), 0)?;
        self.add_buffer(name, file.to_le_bytes().into())
    }
}

impl Call<'_, '_> {
    fn read(&mut self, address: u64, length: u64) -> Outcome<Vec<u8>> {
        if length == 0 {
            Ok(Vec::new())
        } else {
            self.machine.read(self.place, address, length).map(Vec::from)
        }
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Outcome {
        if bytes.is_empty() { Ok(()) } else { self.machine.write(self.place, address, bytes) }
    }

    /// The bytes before the first `end`, but at most `limit`.
    fn read_until(&mut self, address: u64, end: u8, limit: u64) -> Outcome<Vec<u8>> {
        let available = self.machine.bytes(address).unwrap_or_default();
        let searched = available.iter().take(limit.try_into().unwrap_or(usize::MAX));
        let length = searched.take_while(|&&byte| byte != end).count();
        // Reading the end too makes a missing one a fault.
        let mut bytes = self.read(address, limit.min(length as u64 + 1))?;
        bytes.truncate(length);
        Ok(bytes)
    }

    fn text(&mut self, address: u64) -> Outcome<Vec<u8>> {
        self.read_until(address, 0, u64::MAX)
    }

    /// Writes a string with its terminator.
    fn write_text(&mut self, address: u64, text: &[u8]) -> Outcome {
        self.write(address, &[text, &[0]].concat())
    }
}
