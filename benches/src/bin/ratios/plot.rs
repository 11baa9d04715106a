//! The table as a dot plot: a panel for each column, a line for each kernel, and a dot for each size.

use std::path::Path;

use anyhow::Result;
use kc_benches::Size;
use plotters::coord::Shift;
use plotters::prelude::*;

use crate::table::{Pair, Row, Table};

const PANEL_WIDTH: u32 = 250;
const NAME_WIDTH: u32 = 90;
const LINE_HEIGHT: u32 = 20;
const MARGINS: u32 = 80;
/// The axis holds the ratio's logarithm to base 2, between these.
const LEAST: f64 = -5.0;
const MOST: f64 = 6.0;
const FONT: (&str, u32) = ("sans-serif", 14);

pub fn draw(table: &Table, path: &Path) -> Result<()> {
    let kernels: Vec<&[Row]> = table.kernels().collect();
    // A column that only one kernel has is no picture.
    let is_full = |&pair: &Pair| kernels.iter().filter(|rows| rows[0].ratio(pair).is_some()).count() > 1;
    let pairs: Vec<Pair> = table.pairs.iter().copied().filter(is_full).collect();
    let size = (NAME_WIDTH + PANEL_WIDTH * pairs.len() as u32, MARGINS + LINE_HEIGHT * kernels.len() as u32);
    let page = SVGBackend::new(path, size).into_drawing_area();
    page.fill(&WHITE)?;
    let edges: Vec<u32> = (1..pairs.len() as u32).map(|index| NAME_WIDTH + PANEL_WIDTH * index).collect();
    for (index, (area, &pair)) in page.split_by_breakpoints(edges, [0u32; 0]).iter().zip(&pairs).enumerate() {
        panel(area, &kernels, pair, index == 0)?;
    }
    Ok(page.present()?)
}

fn panel(
    area: &DrawingArea<SVGBackend<'_>, Shift>,
    kernels: &[&[Row]],
    pair: Pair,
    is_first: bool,
) -> Result<()> {
    let lines = kernels.len() as i32;
    let mut chart = ChartBuilder::on(area)
        .caption(pair.to_string(), FONT)
        .margin(10)
        .x_label_area_size(35)
        .y_label_area_size(if is_first { NAME_WIDTH } else { 0 })
        .build_cartesian_2d(LEAST..MOST, -lines..1)?;
    let name = |line: &i32| kernels.get(-line as usize).map_or("", |rows| rows[0].kernel).to_owned();
    let ratio = |&log: &f64| if log < 0.0 { format!("1/{}", (-log).exp2()) } else { log.exp2().to_string() };
    let mut mesh = chart.configure_mesh();
    mesh.light_line_style(TRANSPARENT)
        .bold_line_style(BLACK.mix(0.1))
        .label_style(FONT)
        .x_desc("times faster");
    mesh.x_labels(6).x_label_formatter(&ratio).y_labels(kernels.len() + 2).y_label_formatter(&name).draw()?;
    chart.draw_series([PathElement::new([(0.0, -lines), (0.0, 1)], BLACK)])?;
    for size in kernels[0].iter().map(|row| row.size) {
        let style = colour(size).filled();
        let dot = |(line, rows): (i32, &&[Row])| {
            let ratio = rows.iter().find(|row| row.size == size)?.ratio(pair)?;
            Some(Circle::new((ratio.log2().clamp(LEAST, MOST), -line), 4, style))
        };
        let dots = chart.draw_series((0..).zip(kernels).filter_map(dot))?;
        dots.label(size.to_string()).legend(move |(x, y)| Circle::new((x + 12, y), 4, style));
    }
    if is_first {
        let mut legend = chart.configure_series_labels();
        legend.position(SeriesLabelPosition::LowerRight).background_style(WHITE).label_font(FONT).draw()?;
    }
    Ok(())
}

/// These stay apart for colour-blind readers.
fn colour(size: Size) -> RGBAColor {
    match size {
        Size::Small => RGBAColor(230, 159, 0, 0.8),
        Size::Large | Size::Huge => RGBAColor(0, 114, 178, 0.8),
        Size::Awkward => RGBAColor(0, 158, 115, 0.8),
    }
}
