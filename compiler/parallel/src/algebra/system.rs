//! Systems of linear inequalities over the integers, solved by Fourier-Motzkin elimination.
//!
//! Each row is divided by the GCD of its coefficients with its constant rounded down, which
//! includes the GCD test (Pugh, "The Omega Test", without the dark shadow). Rows that overflow or
//! pass the work limit are dropped. Both only admit more solutions, so "none" is always a proof.

use smallvec::SmallVec;

use super::gcd;

/// The most rows that a system keeps.
const MAX_ROWS: usize = 200;
/// The most rows that are looked at while one system is solved.
const MAX_EFFORT: usize = 200_000;

/// `constant + coefficients · variables >= 0`. The last coefficient is not zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Row {
    pub constant: i64,
    pub coefficients: SmallVec<[i64; 10]>,
}

impl Row {
    fn get(&self, variable: usize) -> i64 {
        self.coefficients.get(variable).copied().unwrap_or(0)
    }

    /// Adds a term, unless it overflows.
    pub fn add_term(&mut self, variable: usize, coefficient: i64) -> Option<()> {
        let sum = self.get(variable).checked_add(coefficient)?;
        self.coefficients.resize(self.coefficients.len().max(variable + 1), 0);
        self.coefficients[variable] = sum;
        Some(())
    }

    /// The sum of multiples of a lower and an upper bound in which their variable cancels.
    fn cancel(lower: &Row, upper: &Row, variable: usize) -> Option<Row> {
        let (a, b) = (upper.get(variable).checked_neg()?, lower.get(variable));
        let common = gcd(a, b);
        let mix = |x: i64, y: i64| x.checked_mul(a / common)?.checked_add(y.checked_mul(b / common)?);
        let width = lower.coefficients.len().max(upper.coefficients.len());
        let coefficients = (0..width).map(|at| mix(lower.get(at), upper.get(at))).collect::<Option<_>>()?;
        Some(Row { constant: mix(lower.constant, upper.constant)?, coefficients })
    }

    fn opposes(&self, other: &Row) -> bool {
        let negated = other.coefficients.iter().map(|coefficient| coefficient.wrapping_neg());
        self.coefficients.iter().copied().eq(negated)
    }
}

/// Rows that must all hold.
#[derive(Clone, Debug, Default)]
pub struct System {
    rows: Vec<Row>,
    contradicted: bool,
    effort: usize,
}

impl System {
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// How many rows have been looked at so far.
    pub fn effort(&self) -> usize {
        self.effort
    }

    /// Whether two rows, or one, already show that there is no solution.
    pub fn is_contradicted(&self) -> bool {
        self.contradicted
    }

    pub fn add(&mut self, mut row: Row) {
        while row.coefficients.last() == Some(&0) {
            row.coefficients.pop();
        }
        let common = row.coefficients.iter().fold(0, |common, &coefficient| gcd(common, coefficient));
        if common == 0 {
            self.contradicted |= row.constant < 0;
            return;
        } else if row.coefficients.contains(&i64::MIN) {
            return;
        } else if common > 1 {
            row.coefficients.iter_mut().for_each(|coefficient| *coefficient /= common);
            row.constant = row.constant.div_euclid(common);
        }
        self.effort += self.rows.len();
        let clashes = |held: &Row| held.opposes(&row) && held.constant.saturating_add(row.constant) < 0;
        self.contradicted |= self.rows.iter().any(clashes);
        if let Some(held) = self.rows.iter_mut().find(|held| held.coefficients == row.coefficients) {
            held.constant = held.constant.min(row.constant);
        } else if self.rows.len() < MAX_ROWS {
            self.rows.push(row);
        }
    }

    /// Removes the chosen variables, keeping what they imply of the others. False if there is no solution.
    pub fn project_out(&mut self, chosen: impl Fn(usize) -> bool) -> bool {
        while !self.contradicted
            && let Some(variable) = self.cheapest(&chosen)
        {
            self.eliminate(variable);
        }
        !self.contradicted
    }

    /// Whether there may be a solution.
    pub fn may_be_solved(&mut self) -> bool {
        self.project_out(|_| true)
    }

    /// A solution in small numbers, if one is found without search.
    pub fn solve(mut self, variables: usize) -> Option<Vec<i64>> {
        let (given, mut steps) = (self.rows.clone(), Vec::new());
        while let Some(variable) = self.cheapest(&|_| true) {
            steps.push((variable, self.eliminate(variable)));
        }
        let mut values = vec![0; variables];
        let at = |row: &Row, values: &[i64]| {
            let mut terms = row.coefficients.iter().zip(values);
            terms.try_fold(row.constant, |sum, (&a, &x)| sum.checked_add(a.checked_mul(x)?))
        };
        for (variable, bounds) in steps.iter().rev() {
            let (mut low, mut high) = (i64::MIN, i64::MAX);
            for row in bounds {
                let (scale, rest) = (row.get(*variable), at(row, &values)?);
                if scale > 0 {
                    low = low.max(rest.div_euclid(scale).checked_neg()?);
                } else {
                    high = high.min(rest.div_euclid(-scale));
                }
            }
            values[*variable] = low.max(high.min(0));
        }
        let holds = given.iter().all(|row| at(row, &values).is_some_and(|value| value >= 0));
        (holds && !self.contradicted).then_some(values)
    }

    /// The rows that fix a variable exactly, with coefficients of 1 and -1.
    fn definition(&self, variable: usize) -> Option<(&Row, &Row)> {
        self.rows.iter().filter(|row| row.get(variable) == 1).find_map(|lower| {
            let closes =
                |upper: &&Row| lower.constant.checked_neg() == Some(upper.constant) && upper.opposes(lower);
            Some((lower, self.rows.iter().find(closes)?))
        })
    }

    /// The variable whose elimination loses nothing, or else makes the fewest rows.
    fn cheapest(&self, chosen: &impl Fn(usize) -> bool) -> Option<usize> {
        let width = self.rows.iter().map(|row| row.coefficients.len()).max()?;
        let cost = |variable| {
            let (mut counts, mut scaled) = ([0usize; 2], [false; 2]);
            for scale in self.rows.iter().map(|row| row.get(variable)).filter(|&scale| scale != 0) {
                counts[usize::from(scale > 0)] += 1;
                scaled[usize::from(scale > 0)] |= scale.abs() > 1;
            }
            let made = counts[0] * counts[1];
            let free = made == 0 || self.definition(variable).is_some();
            let cost = if free { (false, 0) } else { (scaled == [true; 2], made) };
            (counts != [0; 2]).then_some((cost, variable))
        };
        (0..width).filter(|&variable| chosen(variable)).filter_map(cost).min().map(|(_, variable)| variable)
    }

    /// Removes a variable, and gives the rows that held it.
    fn eliminate(&mut self, variable: usize) -> Vec<Row> {
        let definition = self.definition(variable).map(|(lower, upper)| (lower.clone(), upper.clone()));
        self.effort += self.rows.iter().map(|row| row.coefficients.len()).sum::<usize>();
        let bounds: Vec<Row> = self.rows.extract_if(.., |row| row.get(variable) != 0).collect();
        for lower in bounds.iter().filter(|row| row.get(variable) > 0) {
            for upper in bounds.iter().filter(|row| row.get(variable) < 0) {
                if self.effort < MAX_EFFORT
                    && definition.as_ref().is_none_or(|(low, high)| low == lower || high == upper)
                    && let Some(row) = Row::cancel(lower, upper, variable)
                {
                    self.add(row);
                }
            }
        }
        bounds
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_enumeration() {
        const SIDE: i64 = 4;
        let mut random = fastrand::Rng::with_seed(1);
        let (mut refuted, mut solved) = (0, 0);
        for _ in 0..2000 {
            let mut rows = Vec::new();
            for variable in 0..3 {
                for (sign, constant) in [(1, 0), (-1, SIDE - 1)] {
                    let coefficients = (0..3).map(|at| if at == variable { sign } else { 0 }).collect();
                    rows.push(Row { constant, coefficients });
                }
            }
            for _ in 0..4 {
                let coefficients = (0..3).map(|_| random.i64(-4..=4)).collect();
                rows.push(Row { constant: random.i64(-6..=6), coefficients });
            }
            let holds = |point: &[i64]| {
                rows.iter()
                    .all(|row| row.constant + (0..3).map(|at| row.get(at) * point[at]).sum::<i64>() >= 0)
            };
            let exists = (0..SIDE.pow(3)).any(|n| holds(&[n % SIDE, n / SIDE % SIDE, n / SIDE / SIDE]));
            let mut system = System::default();
            rows.iter().for_each(|row| system.add(row.clone()));
            if let Some(point) = system.clone().solve(3) {
                assert!(holds(&point), "{rows:?}");
                solved += 1;
            }
            if !system.may_be_solved() {
                assert!(!exists, "{rows:?}");
                refuted += 1;
            }
        }
        assert!(refuted + solved > 1900, "only {refuted} refuted and {solved} solved");
    }
}
