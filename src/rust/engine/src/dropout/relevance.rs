//! Whether the auxiliary predicts the outcome, given the history.

use crate::family::Family;
use crate::regression::{Options, Regression};
use numeric::{Result, Workers};

/// An F test.
pub struct Relevance {
    pub statistic: f64,
    pub df: [usize; 2],
    /// The share of the variance left by the other columns that the tested ones explain.
    pub partial_r_squared: f64,
}

/// Tests the last `tested` columns in the linear regression of `values`. `None` if nothing is left
/// to test or to explain.
pub fn relevance(
    columns: &[&[f64]],
    tested: usize,
    values: &[f64],
    rows: &[usize],
    workers: &Workers,
) -> Result<Option<Relevance>> {
    let fit = |columns| {
        Regression::new(Family::Gaussian, columns, rows, values).fit(&Options::default(), workers)
    };
    let (full, null) = (fit(columns)?, fit(&columns[..columns.len() - tested])?);
    let df = [
        full.kept.len().saturating_sub(null.kept.len()),
        rows.len().saturating_sub(full.kept.len()),
    ];
    let total: f64 = rows.iter().map(|&row| values[row] * values[row]).sum();
    let explained = (null.residual_sum - full.residual_sum).max(0.0);
    Ok((!df.contains(&0) && null.residual_sum > 1e-24 * total).then(|| Relevance {
        statistic: (explained / df[0] as f64) / (full.residual_sum / df[1] as f64),
        df,
        partial_r_squared: explained / null.residual_sum,
    }))
}
