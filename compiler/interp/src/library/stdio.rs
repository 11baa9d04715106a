//! The output functions of `<stdio.h>`, on standard output and standard error.

use kc_interface::printf::{self, Source, expand};

use super::{Answer, Call};
use crate::access::Place;
use crate::memory::Kind;
use crate::stop::Outcome;
use crate::{Interpreter, Stop, Stream, codes};

/// In a `va_list` of the System V x86-64 ABI, the offsets that say that no register is left.
const NO_REGISTERS: [u32; 2] = [48, 176];

/// The arguments of a format that are still to come.
enum Arguments<'a> {
    Given(&'a [u64]),
    /// The address of the next one.
    InMemory(u64),
}

impl Interpreter<'_> {
    /// A kernel's `printf`.
    pub(crate) fn print_formatted(&mut self, place: Place, format: &[u8], arguments: &[u64]) -> Outcome {
        let text = Call { machine: self, place }.expand(format, Arguments::Given(arguments))?;
        self.print(Stream::Out, &text);
        Ok(())
    }

    /// Fills in a `va_list` whose arguments all lie in memory.
    pub(crate) fn start_va_list(&mut self, place: Place, list: u64, arguments: u64) -> Outcome {
        let [integers, floats] = NO_REGISTERS.map(u32::to_le_bytes);
        self.write(place, list, &[&integers[..], &floats, &arguments.to_le_bytes(), &[0; 8]].concat())
    }
}

impl Call<'_, '_> {
    pub(super) fn stdio(&mut self, name: &str, arguments: &[u64]) -> Answer {
        let (name, has_list) = name.strip_prefix('v').map_or((name, false), |name| (name, true));
        Ok(Some(match (name, arguments) {
            ("printf", &[format, ref rest @ ..]) => {
                let text = self.format(format, rest, has_list)?;
                self.put(Stream::Out, &text)
            }
            ("fprintf", &[file, format, ref rest @ ..]) => {
                let text = self.format(format, rest, has_list)?;
                self.put(self.stream(file)?, &text)
            }
            ("sprintf", &[to, format, ref rest @ ..]) => {
                let text = self.format(format, rest, has_list)?;
                self.write_text(to, &text).map(|()| text.len() as u64)?
            }
            ("snprintf", &[to, size, format, ref rest @ ..]) => {
                let text = self.format(format, rest, has_list)?;
                if let Some(room) = size.checked_sub(1) {
                    self.write_text(to, &text[..room.min(text.len() as u64) as usize])?;
                }
                text.len() as u64
            }
            _ if has_list => return Ok(None),
            ("puts", &[text]) => {
                let line = [self.text(text)?, vec![b'\n']].concat();
                self.put(Stream::Out, &line)
            }
            ("fputs", &[text, file]) => {
                let text = self.text(text)?;
                self.put(self.stream(file)?, &text)
            }
            ("putchar", &[letter]) => self.put_letter(Stream::Out, letter as u8),
            ("putc" | "fputc", &[letter, file]) => self.put_letter(self.stream(file)?, letter as u8),
            ("fwrite", &[from, size, count, file]) => {
                let bytes = self.read(from, size.saturating_mul(count))?;
                self.put(self.stream(file)?, &bytes).checked_div(size).unwrap_or(0)
            }
            ("fflush", &[_]) | ("setbuf", &[_, _]) | ("setvbuf", &[_, _, _, _]) => 0,
            _ => return Ok(None),
        }))
    }

    fn stream(&self, file: u64) -> Outcome<Stream> {
        match self.machine.memory.object(file).kind {
            Kind::Stream(stream) => Ok(stream),
            _ => Err(Stop::fault(codes::BAD_POINTER, "this file is neither `stdout` nor `stderr`")),
        }
    }

    fn put(&mut self, stream: Stream, bytes: &[u8]) -> u64 {
        self.machine.print(stream, bytes);
        bytes.len() as u64
    }

    fn put_letter(&mut self, stream: Stream, letter: u8) -> u64 {
        self.machine.print(stream, &[letter]);
        letter.into()
    }

    /// `rest` is the arguments themselves, or the address of a `va_list`.
    fn format(&mut self, format: u64, rest: &[u64], has_list: bool) -> Outcome<Vec<u8>> {
        let arguments = match rest {
            &[list] if has_list => {
                Arguments::InMemory(self.machine.load(self.place, list.wrapping_add(8), 8)?)
            }
            _ => Arguments::Given(rest),
        };
        let format = self.text(format)?;
        self.expand(&format, arguments)
    }

    fn expand(&mut self, format: &[u8], arguments: Arguments<'_>) -> Outcome<Vec<u8>> {
        expand(format, &mut Reader(self, arguments))
    }
}

impl From<printf::Error> for Stop {
    fn from(error: printf::Error) -> Stop {
        match error {
            printf::Error::MissingArgument => {
                Stop::fault(codes::BAD_CALL, "the format has more conversions than there are arguments")
            }
            printf::Error::NoMemory => {
                Stop::fault(codes::BAD_CALL, "`%s` cannot print a string that lies in a device's memory")
            }
            printf::Error::Conversion(text) => {
                Stop::fault(codes::UNKNOWN_IMPORT, format!("the interpreter cannot print `%{text}`"))
            }
        }
    }
}

/// A call, and what remains of its arguments.
struct Reader<'r, 'a, 'm>(&'r mut Call<'a, 'm>, Arguments<'r>);

impl Source for Reader<'_, '_, '_> {
    type Error = Stop;

    fn next_word(&mut self) -> Outcome<u64> {
        match self {
            Reader(_, Arguments::Given(words)) => Ok(words.next_word()?),
            Reader(call, Arguments::InMemory(address)) => {
                call.machine.load(call.place, *address, 8).inspect(|_| *address += 8)
            }
        }
    }

    fn text(&mut self, address: u64, limit: u64) -> Outcome<Vec<u8>> {
        self.0.read_until(address, 0, limit)
    }
}
