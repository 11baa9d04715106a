//! Source positions, coded diagnostics and their rendering.
//!
//! A stage describes a mistake as a [`Diagnostic`] over [`Span`]s. The [`SourceMap`] knows which file or macro
//! expansion a span lies in, and [`render`] turns both into text.

mod diagnostic;
mod render;
mod source_map;
mod span;
mod suggest;

pub use diagnostic::{Code, Diagnostic, Label, Severity};
pub use render::{Format, render};
pub use source_map::{Expansion, Location, SourceFile, SourceMap, raw_byte};
pub use span::Span;
pub use suggest::closest;
