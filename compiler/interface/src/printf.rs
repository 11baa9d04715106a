//! The formats of `printf` (C17 7.21.6.1), as glibc writes them.

/// The greatest width or precision. C promises only 4095.
const MAX_COUNT: usize = 60_000;

/// Why a format cannot be expanded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// It has more conversions than there are arguments.
    MissingArgument,
    /// A `%s` needs memory that is out of reach.
    NoMemory,
    /// What follows a `%` is unknown, or too wide.
    Conversion(String),
}

/// What a kernel's `print` prints. Floats are the bits of `f64`s.
///
/// It fails if an operand is missing, and on `%n` and `%s`, which need the kernel's memory.
pub fn format_print(format: &str, mut operands: &[u64]) -> Result<Vec<u8>, Error> {
    expand(format.as_bytes(), &mut operands)
}

/// Where a format's arguments come from.
pub trait Source {
    /// How it fails.
    type Error: From<Error>;
    /// The bits of the next argument.
    fn next_word(&mut self) -> Result<u64, Self::Error>;
    /// The string at an address, up to `limit` bytes.
    fn text(&mut self, address: u64, limit: u64) -> Result<Vec<u8>, Self::Error>;
}

impl Source for &[u64] {
    type Error = Error;

    fn next_word(&mut self) -> Result<u64, Error> {
        self.split_off_first().copied().ok_or(Error::MissingArgument)
    }

    fn text(&mut self, _: u64, _: u64) -> Result<Vec<u8>, Error> {
        Err(Error::NoMemory)
    }
}

/// What `printf` prints.
pub fn expand<S: Source>(mut format: &[u8], source: &mut S) -> Result<Vec<u8>, S::Error> {
    let mut text = Vec::new();
    while let Some(&byte) = format.split_off_first() {
        if byte != b'%' {
            text.push(byte);
            continue;
        }
        let conversion = Conversion::parse(&mut format, source)?;
        let word = if conversion.letter == b'%' { 0 } else { source.next_word()? };
        match conversion.letter {
            b's' if word == 0 => conversion.pad(&mut text, b"(null)"),
            b's' => {
                let limit = conversion.precision.map_or(u64::MAX, |precision| precision as u64);
                conversion.pad(&mut text, &source.text(word, limit)?);
            }
            _ => conversion.write(&mut text, word),
        }
    }
    Ok(text)
}

struct Conversion {
    letter: u8,
    precision: Option<usize>,
    flags: Vec<u8>,
    width: usize,
    /// The width of an integer argument.
    bits: u32,
}

impl Conversion {
    /// Takes what follows a `%`.
    fn parse<S: Source>(format: &mut &[u8], source: &mut S) -> Result<Conversion, S::Error> {
        let whole = *format;
        let mut count = |format: &mut &[u8]| match take(format, b"*") {
            [] => Ok(take(format, b"0123456789")
                .iter()
                .fold(0, |count: i32, digit| count.saturating_mul(10).saturating_add((digit - b'0').into()))),
            _ => source.next_word().map(|word| word as i32),
        };
        let mut flags = take(format, b"-+ #0'").to_vec();
        let width = count(format)?;
        flags.extend((width < 0).then_some(b'-'));
        let precision = if take(format, b".").is_empty() { None } else { count(format)?.try_into().ok() };
        let bits = match take(format, b"hlLjztq") {
            b"hh" => 8,
            b"h" => 16,
            b"" => 32,
            _ => 64,
        };
        let (letter, width) = (format.split_off_first().copied().unwrap_or(0), width.unsigned_abs() as usize);
        if !b"diouxXcspfFeEgGaA%".contains(&letter) || width.max(precision.unwrap_or(0)) > MAX_COUNT {
            let text = whole[..whole.len() - format.len()].escape_ascii();
            return Err(Error::Conversion(text.to_string()).into());
        }
        Ok(Conversion { letter, precision, flags, width, bits })
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    /// Writes text, with spaces up to the width.
    fn pad(&self, out: &mut Vec<u8>, text: &[u8]) {
        let spaces = vec![b' '; self.width.saturating_sub(text.len())];
        out.extend(if self.has(b'-') { [text, &spaces] } else { [&spaces, text] }.concat());
    }

    /// Writes any argument but a string.
    fn write(&self, out: &mut Vec<u8>, word: u64) {
        let (prefix, digits, may_fill) = match self.letter {
            b'%' => return out.push(b'%'),
            b'c' => return self.pad(out, &[word as u8]),
            b'p' if word == 0 => return self.pad(out, b"(nil)"),
            b'p' => ("0x".into(), format!("{word:x}"), true),
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => {
                let (prefix, digits) = self.integer(word);
                (prefix.into(), digits, self.precision.is_none())
            }
            _ => {
                let value = f64::from_bits(word);
                let base =
                    if value.is_finite() && self.letter.eq_ignore_ascii_case(&b'a') { "0x" } else { "" };
                (
                    [self.sign(value.is_sign_negative()), base].concat(),
                    self.float(value.abs()),
                    value.is_finite(),
                )
            }
        };
        let fills = may_fill && self.has(b'0') && !self.has(b'-');
        let width = if fills { self.width.saturating_sub(prefix.len()) } else { 0 };
        let mut text = format!("{prefix}{digits:0>width$}");
        if self.letter.is_ascii_uppercase() {
            text.make_ascii_uppercase();
        }
        self.pad(out, text.as_bytes());
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        let signs = [(is_negative, "-"), (self.has(b'+'), "+"), (self.has(b' '), " ")];
        signs.into_iter().find(|&(applies, _)| applies).map_or("", |(_, sign)| sign)
    }

    /// The sign or base, and the digits.
    fn integer(&self, word: u64) -> (&'static str, String) {
        let spare = 64 - self.bits;
        let (signed, unsigned) = ((word << spare) as i64 >> spare, word << spare >> spare);
        let (prefix, digits) = match self.letter {
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'u' => ("", unsigned.to_string()),
            b'o' => ("", format!("{unsigned:o}")),
            _ => (if self.has(b'#') && unsigned != 0 { "0x" } else { "" }, format!("{unsigned:x}")),
        };
        let digits = digits.trim_start_matches('0');
        let least = if self.letter == b'o' && self.has(b'#') { digits.len() + 1 } else { 0 };
        let width = self.precision.unwrap_or(1).max(least);
        (prefix, format!("{digits:0>width$}"))
    }

    /// A float without its sign.
    fn float(&self, value: f64) -> String {
        if !value.is_finite() {
            return if value.is_nan() { "nan" } else { "inf" }.into();
        }
        let (style, precision) = (self.letter.to_ascii_lowercase(), self.precision.unwrap_or(6));
        let (mut digits, exponent) = match style {
            b'f' => (format!("{value:.precision$}"), String::new()),
            b'a' => hexadecimal(value, self.precision),
            _ => {
                let decimals = if style == b'g' { precision.max(1) - 1 } else { precision };
                let text = format!("{value:.decimals$e}");
                let (digits, power) = text.split_once('e').unwrap_or_default();
                match power.parse::<isize>().unwrap_or(0) {
                    power if style == b'g' && (-4..=decimals as isize).contains(&power) => {
                        (format!("{value:.*}", (decimals as isize - power) as usize), String::new())
                    }
                    power => (digits.into(), format!("e{power:+03}")),
                }
            }
        };
        if !digits.contains('.') {
            digits.push('.');
        }
        let drops_zeros = style == b'g' && !self.has(b'#') || style == b'a' && self.precision.is_none();
        let digits = if drops_zeros { digits.trim_end_matches('0') } else { &digits };
        [if self.has(b'#') { digits } else { digits.trim_end_matches('.') }, &exponent].concat()
    }
}

/// The digits and the exponent of `%a`, rounded to nearest even.
fn hexadecimal(value: f64, precision: Option<usize>) -> (String, String) {
    let (biased, fraction) = ((value.to_bits() >> 52) as i64, value.to_bits() & ((1 << 52) - 1));
    let power = if value == 0.0 { 0 } else { biased.max(1) - 1023 };
    let (wanted, significand) = (precision.unwrap_or(13), u64::from(biased != 0) << 52 | fraction);
    let kept = wanted.min(13);
    let rounded = (significand as f64 / (1u64 << (52 - 4 * kept)) as f64).round_ties_even() as u64;
    let digits = format!("{rounded:0width$x}", width = kept + 1);
    (format!("{}.{:0<wanted$}", &digits[..1], &digits[1..]), format!("p{power:+}"))
}

/// Takes the bytes of a set from the start of a format.
fn take<'f>(format: &mut &'f [u8], set: &[u8]) -> &'f [u8] {
    let length = format.iter().take_while(|byte| set.contains(byte)).count();
    format.split_off(..length).unwrap_or_default()
}
