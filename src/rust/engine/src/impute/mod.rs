//! Multiple imputation, and the `analysis` of the completed data.
//!
//! With irregular times the draws come from the `joint` mixed model. On a schedule
//! the long data become a `table` with one variable per response and visit. A `chain` visits the
//! variables in turn, and each `step` regresses one on its `predictors` and draws what it misses.

mod analysis;
mod chain;
mod discrete;
mod donors;
mod draws;
mod joint;
mod linear;
mod predictors;
mod step;
mod table;

pub use analysis::{Analyses, Analysis, Completions};
pub use chain::Settings;
pub use joint::impute_jointly;
pub use step::{Remarks, Source};
pub use table::{Long, Series};

use chain::{Imputation, Plan};
use numeric::streams::stream;
use numeric::{Matrix, Result, Workers};
use std::ops::Range;
use table::Table;

/// The imputed values of one response: a row for each of its `rows`, a column for each imputation.
pub struct Cells {
    pub rows: Vec<usize>,
    pub values: Matrix,
}

pub struct Imputations {
    pub responses: Vec<Cells>,
    /// The response and visit of each variable.
    pub variables: Vec<(usize, Option<usize>)>,
    /// The variables that `trace` follows.
    pub traced: Vec<usize>,
    /// Mean imputed values: by traced variable, then round, then imputation.
    pub trace: Vec<f64>,
    pub remarks: Vec<Remarks>,
}

/// The imputations with the given `numbers`. Each depends on the seed and its number alone.
pub fn impute(
    long: &Long,
    settings: Settings,
    seed: u64,
    numbers: Range<usize>,
    workers: &Workers,
) -> Result<Imputations> {
    let table = Table::new(long, workers)?;
    let plan = Plan::new(&table, settings, workers)?;
    let (serial, cost) = (workers.serial(), plan.nanoseconds() * numbers.len() as f64);
    let mut drawn = workers.map(numbers.len(), cost, |k| {
        plan.impute(stream(seed, numbers.start + k), k == 0, &serial)
    })?;
    Ok(Imputations {
        responses: (0..long.responses.len()).map(|r| cells(&table, r, &drawn)).collect(),
        variables: table.variables.iter().map(|v| (v.response, v.visit)).collect(),
        traced: plan.traced().collect(),
        trace: drawn.iter().flat_map(|imputation| imputation.trace.iter().copied()).collect(),
        remarks: std::mem::take(&mut drawn[0].remarks),
    })
}

fn cells(table: &Table, response: usize, drawn: &[Imputation]) -> Cells {
    let own = table.variables.iter().enumerate().filter(|(_, v)| v.response == response);
    let mut places: Vec<(usize, usize, usize)> = own
        .flat_map(|(index, v)| {
            v.missing_rows.iter().enumerate().map(move |(k, &row)| (row, index, k))
        })
        .collect();
    places.sort_unstable();
    let value = |cell: usize, number: usize| drawn[number].values[places[cell].1][places[cell].2];
    let values = Matrix::from_fn(places.len(), drawn.len(), value);
    Cells { rows: places.into_iter().map(|(row, ..)| row).collect(), values }
}
