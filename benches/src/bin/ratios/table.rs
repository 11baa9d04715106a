//! The measured times, and their ratios as Markdown.

use std::fmt;
use std::str::FromStr;

use clap::ValueEnum;
use kc_benches::{Peer, Size};

/// One column of ratios.
#[derive(Clone, Copy)]
pub struct Pair {
    ours: Peer,
    theirs: Peer,
}

impl FromStr for Pair {
    type Err = String;

    fn from_str(text: &str) -> Result<Pair, String> {
        let names: Vec<String> = Peer::value_variants().iter().map(Peer::to_string).collect();
        let peer = |name| Peer::from_str(name, false).ok();
        let pair = text.split_once(':').and_then(|(ours, theirs)| peer(ours).zip(peer(theirs)));
        let (ours, theirs) =
            pair.ok_or_else(|| format!("expected OURS:THEIRS, from {}", names.join(", ")))?;
        Ok(Pair { ours, theirs })
    }
}

impl fmt::Display for Pair {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} over {}", self.ours, self.theirs)
    }
}

/// One kernel at one size.
pub struct Row {
    pub kernel: &'static str,
    pub size: Size,
    /// Milliseconds, for each peer that ran.
    pub times: Vec<(Peer, f64)>,
}

impl Row {
    fn time(&self, peer: Peer) -> Option<f64> {
        self.times.iter().find(|&&(known, _)| known == peer).map(|&(_, time)| time)
    }

    /// How many times faster ours is.
    pub fn ratio(&self, pair: Pair) -> Option<f64> {
        Some(self.time(pair.theirs)? / self.time(pair.ours)?)
    }
}

pub struct Table {
    pub pairs: Vec<Pair>,
    /// Each kernel's sizes are together.
    pub rows: Vec<Row>,
}

impl Table {
    /// Every peer once. Those that are not kc come first, since the first one's result judges the rest.
    pub fn peers(&self) -> Vec<Peer> {
        let mut peers = Vec::new();
        for peer in self.pairs.iter().map(|pair| pair.theirs).chain(self.pairs.iter().map(|pair| pair.ours)) {
            if !peers.contains(&peer) {
                peers.push(peer);
            }
        }
        peers
    }

    /// The rows of each kernel.
    pub fn kernels(&self) -> impl Iterator<Item = &[Row]> {
        self.rows.chunk_by(|a, b| a.kernel == b.kernel)
    }

    /// A line for each kernel, with its sizes side by side in each cell.
    pub fn ratios(&self) -> String {
        let mut text = heading("Kernel", &self.pairs);
        for rows in self.kernels() {
            let cell = |&pair: &Pair| {
                let ratios = rows.iter().filter_map(|row| row.ratio(pair));
                ratios.map(|ratio| format!("{ratio:.2}")).collect::<Vec<_>>().join(" / ")
            };
            text += &line(rows[0].kernel, self.pairs.iter().map(cell));
        }
        let mean = |all: &[f64]| (all.iter().map(|ratio| ratio.ln()).sum::<f64>() / all.len() as f64).exp();
        let least = |all: &[f64]| all.iter().copied().fold(f64::INFINITY, f64::min);
        for (title, summary) in [("**Geometric mean**", mean as fn(&[f64]) -> f64), ("**Least**", least)] {
            let cell = |&pair: &Pair| {
                let all: Vec<f64> = self.rows.iter().filter_map(|row| row.ratio(pair)).collect();
                if all.is_empty() { String::new() } else { format!("**{:.2}**", summary(&all)) }
            };
            text += &line(title, self.pairs.iter().map(cell));
        }
        text
    }

    pub fn times(&self) -> String {
        let peers = self.peers();
        let times = |row: &Row| {
            let cell = |&peer: &Peer| row.time(peer).map(|time| format!("{time:.4}")).unwrap_or_default();
            line(&format!("{}, {}", row.kernel, row.size), peers.iter().map(cell))
        };
        heading("Milliseconds", &peers) + &self.rows.iter().map(times).collect::<String>()
    }
}

fn heading(title: &str, columns: &[impl ToString]) -> String {
    line(title, columns.iter().map(ToString::to_string)) + "|---|" + &"--:|".repeat(columns.len()) + "\n"
}

fn line(title: &str, cells: impl Iterator<Item = String>) -> String {
    format!("| {title} |{}\n", cells.map(|cell| format!(" {cell} |")).collect::<String>())
}
