//! Turns `NAME=VALUE` words into an entry's arguments, inferring what they leave out.

use kc::diagnostics::{Code, Diagnostic, Span, closest};
use kc::interface::{self, Entry, ParameterKind, Variable};
use kc::{Array, Error, Number, Program, Scalar, codes};

use super::source::{self, Given, Source};
use super::{literal, mistake, shape};

/// What one parameter gets.
#[derive(Clone)]
pub enum Value {
    Scalar(Scalar),
    Array(Given),
}

/// One value for each parameter, and the global variables that were given one.
#[derive(Clone)]
pub struct Bound {
    pub parameters: Vec<Value>,
    pub variables: Vec<(String, Given)>,
}

impl Bound {
    pub fn arrays(&self) -> impl Iterator<Item = &Given> {
        let parameters = self
            .parameters
            .iter()
            .filter_map(|value| if let Value::Array(given) = value { Some(given) } else { None });
        parameters.chain(self.variables.iter().map(|(_, given)| given))
    }
}

struct Binder<'a> {
    program: &'a Program,
    entry: &'a Entry,
    /// For each parameter, the text after its `=`.
    texts: Vec<Option<&'a str>>,
    scalars: Vec<Option<Scalar>>,
    sources: Vec<Option<Source>>,
}

/// Without `has_parameters`, the words can only name global variables.
pub fn bind(
    program: &Program,
    entry: &Entry,
    has_parameters: bool,
    words: &[(String, String)],
) -> Result<Bound, Error> {
    let entry = if has_parameters { entry } else { &Entry { parameters: Vec::new(), ..entry.clone() } };
    let count = entry.parameters.len();
    let sources = entry.parameters.iter().map(|_| None).collect();
    let mut binder = Binder { program, entry, texts: vec![None; count], scalars: vec![None; count], sources };
    let mut variables = Vec::new();
    for (at, (name, text)) in words.iter().enumerate() {
        if words[..at].iter().any(|(earlier, _)| earlier == name) {
            return Err(mistake(codes::UNKNOWN_ARGUMENT, format!("`{name}` is given twice")));
        }
        if let Some(index) = entry.parameters.iter().position(|parameter| parameter.name == *name) {
            binder.read(index, text)?;
        } else if let Some(variable) = program.variables().iter().find(|variable| variable.name == *name) {
            variables.push((name.clone(), bind_variable(variable, text)?));
        } else {
            return Err(binder.unknown(name));
        }
    }
    while binder.infer_one()? {}
    Ok(Bound { parameters: binder.finish()?, variables })
}

impl<'a> Binder<'a> {
    /// An error that shows the entry's signature.
    fn error(&self, code: &'static Code, span: Span, message: String, help: Option<String>) -> Error {
        let span = if span.is_none() { self.entry.span } else { span };
        let names: Vec<String> = self.entry.parameters.iter().map(describe).collect();
        let takes = if names.is_empty() { "nothing".into() } else { names.join(", ") };
        let diagnostic =
            Diagnostic::error(code, span, message).with_note(format!("`{}` takes {takes}", self.entry.name));
        self.program.error(help.into_iter().fold(diagnostic, Diagnostic::with_help))
    }

    fn unknown(&self, name: &str) -> Error {
        let parameters = self.entry.parameters.iter().map(|parameter| &*parameter.name);
        let names = parameters.chain(self.program.variables().iter().map(|variable| &*variable.name));
        let help = closest(name, names).map(|near| format!("did you mean `{near}`?"));
        self.error(
            codes::UNKNOWN_ARGUMENT,
            Span::NONE,
            format!("`{}` has no parameter `{name}`", self.entry.name),
            help,
        )
    }

    fn read(&mut self, index: usize, text: &'a str) -> Result<(), Error> {
        let parameter = &self.entry.parameters[index];
        self.texts[index] = Some(text);
        match &parameter.kind {
            ParameterKind::Scalar(number) => {
                self.scalars[index] = Some(scalar(&parameter.name, text, *number)?)
            }
            ParameterKind::Pointer(declared) => {
                self.sources[index] =
                    Some(source::read(&parameter.name, text, declared.number, &shape::axes(declared))?);
            }
        }
        Ok(())
    }

    fn known(&self) -> Vec<Option<i64>> {
        self.scalars
            .iter()
            .map(|scalar| scalar.and_then(Scalar::as_integer).and_then(|value| value.try_into().ok()))
            .collect()
    }

    /// Each array parameter whose shape was given, with that shape.
    fn shaped(&self) -> impl Iterator<Item = (usize, &'a interface::Array, &[usize])> {
        self.entry.parameters.iter().zip(&self.sources).enumerate().filter_map(
            |(index, (parameter, source))| {
                let ParameterKind::Pointer(declared) = &parameter.kind else { return None };
                Some((
                    index,
                    declared,
                    match source.as_ref()? {
                        Source::Given(given) => given.array.shape(),
                        Source::Generated { shape, .. } => shape.as_deref()?,
                    },
                ))
            },
        )
    }

    /// Gives one more integer parameter its value from an array's shape, if it can.
    fn infer_one(&mut self) -> Result<bool, Error> {
        let known = self.known();
        let found = self.shaped().find_map(|(_, declared, lengths)| {
            let axes = Some(shape::axes(declared)).filter(|axes| axes.len() == lengths.len())?;
            axes.iter().zip(lengths).find_map(|(axis, &length)| shape::solve(axis, length, &known))
        });
        let Some((index, value)) = found else { return Ok(false) };
        let parameter = &self.entry.parameters[index];
        let ParameterKind::Scalar(number) = parameter.kind else { return Ok(false) };
        self.scalars[index] = Some(scalar(&parameter.name, &value.to_string(), number)?);
        Ok(self.known() != known)
    }

    /// For a plain pointer with no shape: that of the other arrays if they agree, else the one integer.
    fn likely_shape(&self, known: &[Option<i64>]) -> Option<Vec<usize>> {
        let mut shapes: Vec<&[usize]> = self.shaped().map(|(_, _, shape)| shape).collect();
        shapes.dedup();
        match (&shapes[..], &known.iter().flatten().collect::<Vec<_>>()[..]) {
            ([shape], _) => Some(shape.to_vec()),
            ([], [length]) => Some(vec![(**length).max(0) as usize]),
            _ => None,
        }
    }

    fn finish(mut self) -> Result<Vec<Value>, Error> {
        let known = self.known();
        for (index, declared, lengths) in self.shaped().filter(|(_, declared, _)| declared.number.is_some()) {
            if let Err(cause) =
                shape::check(declared, &shape::lengths(&shape::axes(declared), &known), lengths)
            {
                let (parameter, text) =
                    (&self.entry.parameters[index], self.texts[index].unwrap_or_default());
                let message = format!("cannot pass `{text}` as `{}`: {cause}", parameter.name);
                return Err(self.error(codes::BAD_SHAPE, parameter.span, message, None));
            }
        }
        let is_output = |index| self.program.may_write(self.entry, index);
        let missing = (0..known.len())
            .filter(|&at| self.texts[at].is_none() && self.scalars[at].is_none() && !is_output(at));
        let missing: Vec<&interface::Parameter> =
            missing.map(|index| &self.entry.parameters[index]).collect();
        if let Some(first) = missing.first() {
            let names: Vec<String> =
                missing.iter().map(|parameter| format!("`{}`", parameter.name)).collect();
            let message = format!("no value for {}", names.join(", "));
            return Err(self.error(
                codes::MISSING_ARGUMENT,
                first.span,
                message,
                Some(format!("add `{}=VALUE`", first.name)),
            ));
        }
        let likely = self.likely_shape(&known);
        (0..known.len()).map(|index| self.value(index, &known, likely.as_deref())).collect()
    }

    fn value(
        &mut self,
        index: usize,
        known: &[Option<i64>],
        likely: Option<&[usize]>,
    ) -> Result<Value, Error> {
        let parameter = &self.entry.parameters[index];
        let ParameterKind::Pointer(declared) = &parameter.kind else {
            return Ok(Value::Scalar(self.scalars[index].expect("a missing number was reported")));
        };
        let (random, stated) = match self.sources[index].take() {
            Some(Source::Given(given)) => return Ok(Value::Array(given)),
            Some(Source::Generated { random, shape }) => (random, shape),
            None => (false, None),
        };
        let mut lengths = shape::lengths(&shape::axes(declared), known);
        let likely = likely.filter(|shape| shape.len() == 1 || lengths.len() == 1);
        if let (None, Some(shape)) = (lengths[0], likely) {
            lengths.splice(..1, shape.iter().copied().map(Some));
        }
        let Some(lengths) = stated.or_else(|| lengths.into_iter().collect()) else {
            let (message, name) = (format!("the size of `{}` is not known", parameter.name), &parameter.name);
            let help = format!("give a file, or a shape as in `{name}=zeros[1000]`");
            return Err(self.error(codes::MISSING_ARGUMENT, parameter.span, message, Some(help)));
        };
        Ok(Value::Array(generate(&parameter.name, declared, lengths, random)?))
    }
}

fn scalar(name: &str, text: &str, number: Number) -> Result<Scalar, Error> {
    literal::number_for(text, number)
        .map_err(|cause| mistake(codes::BAD_VALUE, format!("cannot set `{name}`: {cause}")))
}

/// Elements of mixed types are made as bytes.
fn generate(
    name: &str,
    declared: &interface::Array,
    mut lengths: Vec<usize>,
    random: bool,
) -> Result<Given, Error> {
    if declared.number.is_none() && declared.element_bytes > 1 {
        lengths.push(declared.element_bytes as usize);
    }
    let mut array = Array::zeros(declared.number.unwrap_or(Number::U8), &lengths)?;
    if random {
        source::randomize(&mut array, name)?;
    }
    Ok(array.into())
}

pub fn bind_variable(variable: &Variable, text: &str) -> Result<Given, Error> {
    let (name, declared, axes) = (&variable.name, &variable.shape, shape::axes(&variable.shape));
    if let (Some(number), [], false) = (declared.number, &axes[..], text == "zeros") {
        let mut array = Array::zeros(number, &[])?;
        array.fill([scalar(name, text, number)?]).expect("it has the array's type");
        return Ok(array.into());
    }
    let lengths = shape::lengths(&axes, &[]);
    match source::read(name, text, declared.number, &axes)? {
        Source::Generated { random, .. } => {
            generate(name, declared, lengths.into_iter().flatten().collect(), random)
        }
        Source::Given(given) => match shape::check(declared, &lengths, given.array.shape()) {
            Err(cause) if declared.number.is_some() => {
                Err(mistake(codes::BAD_SHAPE, format!("cannot set `{name}` to `{text}`: {cause}")))
            }
            _ => Ok(given),
        },
    }
}

fn describe(parameter: &interface::Parameter) -> String {
    let kind = match &parameter.kind {
        ParameterKind::Scalar(number) => kc::c_name(*number).into(),
        ParameterKind::Pointer(array) => format!("array of {}", array.number.map_or("bytes", kc::c_name)),
    };
    format!("{} ({kind})", parameter.name)
}
