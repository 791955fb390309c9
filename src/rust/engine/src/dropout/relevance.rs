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
    let model = Regression::new(Family::Gaussian, columns, rows, values);
    let fit = model.fit(&Options::default(), workers)?;
    let (count, explained) = fit.wald(columns.len() - tested);
    let (df, left) = ([count, rows.len().saturating_sub(fit.kept.len())], fit.residual_sum);
    let total: f64 = rows.iter().map(|&row| values[row] * values[row]).sum();
    Ok((!df.contains(&0) && explained + left > 1e-24 * total).then(|| Relevance {
        statistic: (explained / df[0] as f64) / (left / df[1] as f64),
        df,
        partial_r_squared: explained / (explained + left),
    }))
}
