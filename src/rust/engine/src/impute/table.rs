//! The long data made wide: one variable per response and visit, one entry per subject.

use crate::family::Family;
use crate::subjects::Subjects;
use numeric::basis::Basis;
use numeric::{Result, Workers};
use std::ops::Range;

/// The outcome or an auxiliary, on all rows; NaN is missing.
pub struct Series<'a> {
    pub family: Family,
    pub values: &'a [f64],
    /// The visits at which it is a variable. `None`: it has one value, on each subject's first row.
    pub visits: Option<Vec<usize>>,
}

/// A row for each subject and planned visit inside follow-up. `responses[0]` is the outcome.
pub struct Long<'a> {
    pub subjects: Subjects,
    pub visit: Vec<usize>,
    pub visits: usize,
    pub responses: Vec<Series<'a>>,
    pub covariates: Vec<&'a [f64]>,
}

/// A centred predictor over the subjects.
pub struct Column {
    /// Columns of one series hold the same quantity at different visits, on one scale.
    pub series: usize,
    pub visit: Option<usize>,
    /// The variable that it codes; `None` for a covariate.
    pub variable: Option<usize>,
    pub values: Vec<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cell {
    Observed,
    Missing,
    /// The visit lies outside the subject's follow-up.
    Outside,
}

/// One response at one visit.
pub struct Variable {
    pub response: usize,
    pub visit: Option<usize>,
    pub family: Family,
    pub cells: Vec<Cell>,
    /// The subjects with a value, and those values.
    pub observed: Vec<usize>,
    pub seen: Vec<f64>,
    /// The subjects whose value is missing, and their rows in the long data.
    pub missing: Vec<usize>,
    pub missing_rows: Vec<usize>,
    pub columns: Range<usize>,
    centres: Vec<f64>,
    scale: f64,
}

impl Variable {
    /// A value as it stands in the variable's column number `k`.
    #[inline]
    pub fn code(&self, value: f64, k: usize) -> f64 {
        (raw_code(self.family, value, k) - self.centres[k]) / self.scale
    }

    /// The number whose code is zero, and the length of one unit of code.
    pub fn standard(&self) -> (f64, f64) {
        match self.family {
            Family::Gaussian => (self.centres[0], self.scale),
            _ => (0.0, 1.0),
        }
    }
}

/// Counts predict on the log scale, where a log link cannot make them explode. An ordinal value is
/// coded by the cuts that it passes, so that a category without data borrows from its neighbour.
#[inline]
fn raw_code(family: Family, value: f64, k: usize) -> f64 {
    match family {
        Family::Gaussian | Family::Logit | Family::Probit => value,
        Family::Poisson => value.ln_1p(),
        Family::Ordinal { .. } => f64::from(value > k as f64),
        Family::Multinomial { .. } => f64::from(value == (k + 1) as f64),
    }
}

fn code_width(family: Family) -> usize {
    match family {
        Family::Ordinal { levels } | Family::Multinomial { levels } => levels - 1,
        _ => 1,
    }
}

/// Who is present at a visit, and on which rows.
#[derive(Clone, Default)]
struct Attendance {
    subjects: Vec<usize>,
    rows: Vec<usize>,
}

pub struct Table {
    pub subjects: usize,
    pub visits: usize,
    /// In the order of imputation: by visit, and there the auxiliaries before the outcome.
    pub variables: Vec<Variable>,
    pub columns: Vec<Column>,
}

impl Table {
    pub fn new(long: &Long, workers: &Workers) -> Result<Self> {
        let subjects = long.subjects.count();
        let mut table = Self { subjects, visits: long.visits, variables: vec![], columns: vec![] };
        let mut by_visit = vec![Attendance::default(); long.visits];
        let mut first = Attendance::default();
        for (subject, rows) in long.subjects.iter().enumerate().filter(|(_, r)| !r.is_empty()) {
            first.subjects.push(subject);
            first.rows.push(rows.start);
            for row in rows {
                by_visit[long.visit[row]].subjects.push(subject);
                by_visit[long.visit[row]].rows.push(row);
            }
        }
        table.add_covariates(long, &first, &by_visit, workers)?;
        table.add_responses(long, &first, &by_visit, workers)?;
        Ok(table)
    }

    /// Covariates that are constant within subjects enter once. The others enter at each visit
    /// where they say something new: time does not, nor does time by arm, but a changing dose does.
    fn add_covariates(
        &mut self,
        long: &Long,
        first: &Attendance,
        by_visit: &[Attendance],
        workers: &Workers,
    ) -> Result<()> {
        let constant = |x: &&[f64]| {
            long.subjects.iter().all(|rows| x[rows].windows(2).all(|pair| pair[0] == pair[1]))
        };
        let (stable, varying): (Vec<&[f64]>, Vec<_>) =
            long.covariates.iter().copied().partition(constant);
        let ones = vec![1.0; long.visit.len()];
        let all: Vec<&[f64]> = [&[&ones[..]], &stable[..], &varying[..]].concat();
        for &j in &Basis::of(&all[..=stable.len()], &first.rows, workers)?.kept[1..] {
            self.add_covariate(all[j], j, None, first, spread(all[j], [first], |x| x));
        }
        let mut scales = vec![None; all.len()];
        for (visit, present) in by_visit.iter().enumerate() {
            let kept = Basis::of(&all, &present.rows, workers)?.kept;
            for j in kept.into_iter().filter(|&j| j > stable.len()) {
                let scale = *scales[j].get_or_insert_with(|| spread(all[j], by_visit, |x| x));
                self.add_covariate(all[j], j, Some(visit), present, scale);
            }
        }
        Ok(())
    }

    fn add_covariate(
        &mut self,
        x: &[f64],
        series: usize,
        visit: Option<usize>,
        present: &Attendance,
        scale: f64,
    ) {
        let centre = mean(present.rows.iter().map(|&row| x[row]));
        let mut values = vec![0.0; self.subjects];
        for (&subject, &row) in present.subjects.iter().zip(&present.rows) {
            values[subject] = (x[row] - centre) / scale;
        }
        self.columns.push(Column { series, visit, variable: None, values });
    }

    fn add_responses(
        &mut self,
        long: &Long,
        first: &Attendance,
        by_visit: &[Attendance],
        workers: &Workers,
    ) -> Result<()> {
        let mut next_series = long.covariates.len() + 1;
        let mut wanted = Vec::new();
        for (response, series) in long.responses.iter().enumerate().rev() {
            let scale = match series.family {
                Family::Gaussian => spread(series.values, by_visit, |x| x),
                Family::Poisson => spread(series.values, by_visit, f64::ln_1p),
                _ => 1.0,
            };
            let visits = series.visits.as_ref().map(|v| v.iter().copied().map(Some).collect());
            let visits: Vec<Option<usize>> = visits.unwrap_or(vec![None]);
            wanted.extend(visits.into_iter().map(|visit| (visit, response, next_series, scale)));
            next_series += code_width(series.family);
        }
        wanted.sort_unstable_by_key(|&(visit, _, series, _)| (visit, series));
        for (visit, response, series, scale) in wanted {
            workers.check()?;
            let present = visit.map_or(first, |visit| &by_visit[visit]);
            let variable = self.variable(&long.responses[response], response, visit, present);
            self.add_variable(Variable { scale, ..variable }, series);
        }
        Ok(())
    }

    fn variable(
        &self,
        Series { family, values, .. }: &Series,
        response: usize,
        visit: Option<usize>,
        present: &Attendance,
    ) -> Variable {
        let mut cells = vec![Cell::Outside; self.subjects];
        let (mut observed, mut seen, mut missing, mut missing_rows) =
            (vec![], vec![], vec![], vec![]);
        for (&subject, &row) in present.subjects.iter().zip(&present.rows) {
            if values[row].is_nan() {
                cells[subject] = Cell::Missing;
                missing.push(subject);
                missing_rows.push(row);
            } else {
                cells[subject] = Cell::Observed;
                observed.push(subject);
                seen.push(values[row]);
            }
        }
        let (family, width) = (*family, code_width(*family));
        let centres = (0..width).map(|k| mean(seen.iter().map(|&y| raw_code(family, y, k))));
        let (centres, columns) =
            (centres.collect(), self.columns.len()..self.columns.len() + width);
        let scale = 1.0;
        Variable {
            response,
            visit,
            family,
            cells,
            observed,
            seen,
            missing,
            missing_rows,
            columns,
            centres,
            scale,
        }
    }

    fn add_variable(&mut self, variable: Variable, first_series: usize) {
        for k in 0..variable.columns.len() {
            let mut values = vec![0.0; self.subjects];
            for (&subject, &value) in variable.observed.iter().zip(&variable.seen) {
                values[subject] = variable.code(value, k);
            }
            let (series, visit) = (first_series + k, variable.visit);
            self.columns.push(Column {
                series,
                visit,
                variable: Some(self.variables.len()),
                values,
            });
        }
        self.variables.push(variable);
    }
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (count, sum) = values.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / f64::max(count, 1.0)
}

/// The standard deviation of `code(x)` within visits, over the values that are there; one if zero.
fn spread<'a>(
    x: &[f64],
    visits: impl IntoIterator<Item = &'a Attendance>,
    code: fn(f64) -> f64,
) -> f64 {
    let squares = visits.into_iter().flat_map(|present| {
        let codes = present.rows.iter().map(|&row| code(x[row])).filter(|value| !value.is_nan());
        let centre = mean(codes.clone());
        codes.map(move |value| (value - centre).powi(2))
    });
    let variance = mean(squares);
    if variance > 0.0 { variance.sqrt() } else { 1.0 }
}
