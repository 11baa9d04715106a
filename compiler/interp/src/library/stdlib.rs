//! `<stdlib.h>`, with `assert`, `errno` and the clocks of `<time.h>`.

use std::collections::VecDeque;

use kc_diagnostics::Span;
use kc_ir::{FuncId, Site, Type};

use super::string::is_space;
use super::{Answer, Call};
use crate::memory::{Kind, zeros};
use crate::stop::Outcome;
use crate::thread::Thread;
use crate::{Stop, codes};

const ENOMEM: u64 = 12;

impl Call<'_, '_> {
    pub(super) fn stdlib(&mut self, name: &str, arguments: &[u64]) -> Answer {
        Ok(Some(match (name, arguments) {
            ("malloc", &[size]) | ("aligned_alloc" | "memalign", &[_, size]) => self.add_to_heap(zeros(size)),
            ("calloc", &[count, size]) => self.add_to_heap(count.checked_mul(size).and_then(zeros)),
            ("posix_memalign", &[out, _, size]) => match self.add_to_heap(zeros(size)) {
                0 => ENOMEM,
                address => self.write(out, &address.to_le_bytes()).map(|()| 0)?,
            },
            ("realloc", &[old, size]) => self.reallocate(old, size)?,
            ("free", &[address]) => self.free(address).map(|_| 0)?,

            ("exit" | "_exit" | "_Exit", &[status]) => return Err(Stop::Exit(status as i32)),
            ("abort", []) => return Err(Stop::fault(codes::ABORTED, "the program called `abort`")),
            ("__assert_fail", &[condition, ..]) => {
                let condition = String::from_utf8_lossy(&self.text(condition)?).into();
                return Err(Site::Assertion(Span::NONE, condition).diagnostic([0, 0]).into());
            }
            ("__errno_location", []) => match self.machine.library.errno {
                Some(address) => address,
                None => {
                    let address = self.machine.add_buffer("errno", vec![0; 4])?;
                    *self.machine.library.errno.insert(address)
                }
            },

            ("abs", &[value]) => (value as i32).unsigned_abs().into(),
            ("labs" | "llabs", &[value]) => (value as i64).unsigned_abs(),
            ("atoi" | "atol" | "atoll", &[text]) => self.parse(text, 0, |text| signed(text, 10))?,
            ("strtol" | "strtoll", &[text, end, base]) => {
                self.parse(text, end, |text| signed(text, base as u32))?
            }
            ("strtoul" | "strtoull", &[text, end, base]) => {
                self.parse(text, end, |text| unsigned(text, base as u32))?
            }
            ("atof", &[text]) => self.parse(text, 0, |text| decimal(text, f64::to_bits))?,
            ("strtod", &[text, end]) => self.parse(text, end, |text| decimal(text, f64::to_bits))?,
            ("strtof", &[text, end]) => {
                self.parse(text, end, |text| decimal(text, |x: f32| x.to_bits().into()))?
            }

            ("rand" | "random", []) => {
                self.machine.library.random.get_or_insert_with(|| Random::new(1)).next().into()
            }
            ("srand" | "srandom", &[seed]) => {
                self.machine.library.random = Some(Random::new(seed as u32));
                0
            }
            ("qsort", &[base, count, size, compare]) => self.sort(base, count, size, compare).map(|()| 0)?,
            _ => return self.clock(name, arguments),
        }))
    }

    /// So that runs repeat exactly, time starts at 0 and each step takes a nanosecond.
    fn clock(&mut self, name: &str, arguments: &[u64]) -> Answer {
        let now = self.machine.steps;
        let (seconds, rest) = (now / 1_000_000_000, now % 1_000_000_000);
        let pair = |fraction: u64| [seconds.to_le_bytes(), fraction.to_le_bytes()].concat();
        Ok(Some(match (name, arguments) {
            ("clock", []) => now / 1000,
            ("time", &[0]) => seconds,
            ("time", &[out]) => self.write(out, &seconds.to_le_bytes()).map(|()| seconds)?,
            ("clock_gettime", &[_, out]) => self.write(out, &pair(rest)).map(|()| 0)?,
            ("gettimeofday", &[out, _]) => self.write(out, &pair(rest / 1000)).map(|()| 0)?,
            _ => return Ok(None),
        }))
    }

    /// The new object's address, or null if there is no room.
    pub(super) fn add_to_heap(&mut self, bytes: Option<Vec<u8>>) -> u64 {
        bytes.and_then(|bytes| self.machine.memory.add(Kind::Heap, None, bytes)).unwrap_or(0)
    }

    /// Gives the object's last contents.
    fn free(&mut self, address: u64) -> Outcome<Vec<u8>> {
        let object = self.machine.memory.object(address);
        let problem = match object.kind {
            _ if address == 0 => return Ok(Vec::new()),
            Kind::Heap if object.address == address => return Ok(self.machine.memory.free(address)),
            Kind::Freed => "this memory was freed already",
            _ => "this pointer is not one that `malloc` gave, so it cannot be freed",
        };
        Err(Stop::fault(codes::BAD_POINTER, problem))
    }

    fn reallocate(&mut self, old: u64, size: u64) -> Outcome<u64> {
        let new = self.add_to_heap(zeros(size));
        if new != 0 {
            let contents = self.free(old)?;
            self.write(new, &contents[..contents.len().min(size as usize)])?;
        }
        Ok(new)
    }

    /// Reads a number after any white space, and says through `end` where it stopped.
    fn parse(&mut self, start: u64, end: u64, read: impl Fn(&[u8]) -> Number) -> Outcome<u64> {
        let text = self.text(start)?;
        let spaces = text.iter().take_while(|byte| is_space(byte)).count();
        let (bits, length) = read(&text[spaces..]).map_or((0, 0), |(bits, length)| (bits, spaces + length));
        if end != 0 {
            self.write(end, &(start + length as u64).to_le_bytes())?;
        }
        Ok(bits)
    }

    /// A stable merge sort, like glibc's. The slice's own sort may panic if `compare` is inconsistent.
    fn sort(&mut self, base: u64, count: u64, size: u64, compare: u64) -> Outcome {
        let compare = self.machine.function_at(compare, &[Type::PTR; 2], Type::I32)?;
        let bytes = self.read(base, count.saturating_mul(size))?;
        let mut order: Vec<u64> =
            (0..bytes.len() as u64).step_by(size.max(1) as usize).map(|at| base + at).collect();
        let mut width = 1;
        while width < order.len() {
            for run in order.chunks_mut(2 * width).filter(|run| run.len() > width) {
                let merged = self.merge(run.split_at(width), compare)?;
                run.copy_from_slice(&merged);
            }
            width *= 2;
        }
        let element = |address: &u64| &bytes[(address - base) as usize..][..size as usize];
        self.write(base, &order.iter().flat_map(element).copied().collect::<Vec<u8>>())
    }

    fn merge(&mut self, (mut left, mut right): (&[u64], &[u64]), compare: FuncId) -> Outcome<Vec<u64>> {
        let (mut merged, mut thread) = (Vec::new(), Thread::default());
        while let ([a, ..], [b, ..]) = (left, right) {
            self.machine.run_to_end(&mut thread, compare, &[*a, *b])?;
            let side = if thread.results[0] as i32 <= 0 { &mut left } else { &mut right };
            merged.extend(side.split_off_first());
        }
        Ok([&merged, left, right].concat())
    }
}

/// The bits of the number that starts a text, and its length there.
type Number = Option<(u64, usize)>;

fn signed(text: &[u8], base: u32) -> Number {
    integer(text, base).map(|(value, length)| (value.clamp(i64::MIN.into(), i64::MAX.into()) as u64, length))
}

fn unsigned(text: &[u8], base: u32) -> Number {
    let fit = |value: i128| if value.unsigned_abs() > u64::MAX.into() { u64::MAX } else { value as u64 };
    integer(text, base).map(|(value, length)| (fit(value), length))
}

fn integer(text: &[u8], base: u32) -> Option<(i128, usize)> {
    let sign = usize::from(matches!(text, [b'+' | b'-', ..]));
    let (base, start) = match (base, &text[sign..]) {
        (0 | 16, [b'0', b'x' | b'X', digit, ..]) if digit.is_ascii_hexdigit() => (16, sign + 2),
        (0, [b'0', ..]) => (8, sign),
        (0, _) => (10, sign),
        (2..=36, _) => (base, sign),
        _ => return None,
    };
    let digits: Vec<u32> = text[start..].iter().map_while(|&byte| char::from(byte).to_digit(base)).collect();
    let value = digits
        .iter()
        .fold(0i128, |value, &digit| value.saturating_mul(base.into()).saturating_add(digit.into()));
    (!digits.is_empty()).then(|| (if text[0] == b'-' { -value } else { value }, start + digits.len()))
}

/// The longest start of the text that is a decimal float.
fn decimal<F: std::str::FromStr>(text: &[u8], to_bits: impl Fn(F) -> u64) -> Number {
    let most = text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
    let prefix = |length| Some((to_bits(str::from_utf8(&text[..length]).ok()?.parse().ok()?), length));
    (1..=most).rev().find_map(prefix)
}

/// The additive generator of glibc's `rand`, so that a program sees the numbers that it would natively.
pub(super) struct Random(VecDeque<u32>);

impl Random {
    fn new(seed: u32) -> Random {
        let next = |&word: &i32| Some((i64::from(word) * 16807).rem_euclid(i32::MAX.into()) as i32);
        let words = std::iter::successors(Some(seed.max(1) as i32), next).take(31);
        let mut random = Random(words.map(|word| word as u32).collect());
        random.0.rotate_left(3);
        (0..310).for_each(|_| _ = random.next());
        random
    }

    fn next(&mut self) -> u32 {
        self.0[0] = self.0[0].wrapping_add(self.0[28]);
        self.0.rotate_left(1);
        self.0[30] >> 1
    }
}
