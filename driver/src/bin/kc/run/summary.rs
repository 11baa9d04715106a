//! What `kc run` says of a call, as JSON or as text.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use kc::{Array, Outcome, Report, Scalar};
use serde::Serialize;
use serde_json::{Value, json};

use super::call::Finished;

/// An array with no more numbers than this is shown whole.
const SHOWN_WHOLE: usize = 12;

#[derive(Serialize)]
pub struct Summary {
    #[serde(flatten)]
    report: Report,
    #[serde(rename = "return")]
    returned: Value,
    outputs: BTreeMap<String, String>,
    /// Under `--verify`, each output's largest error.
    #[serde(skip_serializing_if = "Option::is_none")]
    verify: Option<BTreeMap<String, Difference>>,
}

#[derive(Serialize)]
struct Difference {
    #[serde(serialize_with = "float")]
    absolute: f64,
    /// As a fraction of the largest finite value.
    #[serde(serialize_with = "float")]
    relative: f64,
}

/// JSON has no NaN or infinity, so they become strings.
fn json_number(value: Scalar) -> Value {
    match value.as_integer() {
        Some(integer) => json!(integer),
        None if value.as_f64().is_finite() => json!(value.as_f64()),
        None => json!(value.to_string()),
    }
}

fn float<S: serde::Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    json_number((*value).into()).serialize(serializer)
}

fn difference(pairs: impl Iterator<Item = (Scalar, Scalar)>) -> Difference {
    let (mut absolute, mut scale) = (0f64, 0f64);
    for (got, want) in pairs {
        let (a, b) = (got.as_f64(), want.as_f64());
        absolute = absolute.max(match got.as_integer().zip(want.as_integer()) {
            Some((got, want)) => got.abs_diff(want) as f64,
            None if a == b || (a.is_nan() && b.is_nan()) => 0.0,
            None if a.is_nan() || b.is_nan() => f64::INFINITY,
            None => (a - b).abs(),
        });
        scale = scale.max(if b.is_finite() { b.abs() } else { 0.0 });
    }
    Difference { absolute, relative: if absolute == 0.0 { 0.0 } else { absolute / scale } }
}

fn array_difference(got: &Array, want: &Array) -> Difference {
    if got.bytes() == want.bytes() {
        return Difference { absolute: 0.0, relative: 0.0 };
    }
    difference(got.iter().zip(want.iter()))
}

fn returned(finished: &Finished) -> Option<Scalar> {
    if let Outcome::Returned(value) = finished.outcome { value } else { None }
}

impl Summary {
    pub fn new(finished: &Finished, reference: Option<&Finished>) -> Summary {
        let verify = reference.map(|reference| {
            let pairs = finished
                .arrays
                .iter()
                .zip(&reference.arrays)
                .filter(|((name, _), _)| finished.is_output(name));
            let arrays = pairs
                .map(|((name, got), (_, want))| (name.clone(), array_difference(&got.array, &want.array)));
            let value = returned(finished).zip(returned(reference));
            arrays.chain(value.map(|pair| ("return".into(), difference([pair].into_iter())))).collect()
        });
        let returned = returned(finished).map_or(Value::Null, json_number);
        Summary { report: finished.report.clone(), returned, outputs: BTreeMap::new(), verify }
    }

    pub fn saved(&mut self, name: &str, path: &Path) {
        self.outputs.insert(name.into(), path.to_string_lossy().into());
    }

    pub fn text(&self, finished: &Finished) -> String {
        let outputs = finished
            .arrays
            .iter()
            .filter(|(name, _)| finished.is_output(name) || self.outputs.contains_key(name));
        let arrays = outputs.map(|(name, given)| (&**name, describe(&given.array, self.outputs.get(name))));
        let mut text = String::new();
        for (name, value) in arrays.chain(returned(finished).map(|value| ("return", value.to_string()))) {
            _ = writeln!(text, "{name} = {value}");
            if let Some(Difference { absolute, relative }) =
                self.verify.as_ref().and_then(|errors| errors.get(name))
            {
                _ = writeln!(
                    text,
                    "  largest error {absolute:.2e}, which is {relative:.2e} of the largest value"
                );
            }
        }
        let Report { device, launches, compile_ms, run_ms, .. } = &self.report;
        let plural = if *launches == 1 { "" } else { "es" };
        _ = writeln!(
            text,
            "ran on {} ({}) in {run_ms:.3} ms with {launches} launch{plural}; compiled in {compile_ms:.3} ms",
            device.kind, device.name
        );
        for nest in self.report.nests.iter().filter(|nest| nest.device != device.kind) {
            _ = writeln!(
                text,
                "  line {} of `{}` ran on {}: {}",
                nest.line, nest.function, nest.device, nest.reason
            );
        }
        text
    }
}

fn describe(array: &Array, saved_as: Option<&String>) -> String {
    let ty = format!(
        "{}{}",
        kc::c_name(array.number()),
        array.shape().iter().map(|extent| format!("[{extent}]")).collect::<String>()
    );
    if let Some(path) = saved_as {
        return format!("{ty}, saved as {path}");
    }
    let first =
        |count| array.iter().take(count).map(|value| value.to_string()).collect::<Vec<_>>().join(", ");
    if array.len() <= SHOWN_WHOLE {
        return format!("{ty} {{{}}}", first(SHOWN_WHOLE));
    }
    let (range, nans) = array.range();
    let range = range.map_or(String::new(), |[low, high]| format!(", from {low} to {high}"));
    let nans = (nans > 0).then_some(nans);
    format!(
        "{ty} {{{}, ...}}{range}{}",
        first(4),
        nans.map_or(String::new(), |count| format!(", {count} NaN"))
    )
}
