//! Whether the auxiliary predicts the outcome, given the history.

use super::gather;
use numeric::basis::{Basis, combine};
use numeric::lanes::{add_scaled, dot};
use numeric::{Matrix, Result, Workers};

pub struct Relevance {
    /// The score statistic, with a variance that allows for any dependence within a subject.
    pub statistic: f64,
    pub df: usize,
    /// The share of the variance left by the other columns that the tested ones explain.
    pub partial_r_squared: f64,
}

/// Tests the last `tested` columns in the linear regression of `values`. `subject` numbers each
/// row's subject. `None` if nothing is left to test or to explain.
pub fn relevance(
    columns: &[&[f64]],
    tested: usize,
    values: &[f64],
    rows: &[usize],
    subject: &[usize],
    workers: &Workers,
) -> Result<Option<Relevance>> {
    let basis = Basis::of(columns, rows, workers)?;
    let null = basis.kept.iter().filter(|&j| j + tested < columns.len()).count();
    let mut unit = Matrix::zeros(rows.len(), basis.kept.len());
    combine(columns, rows, &basis.transform, &mut unit.values);
    let (mut residuals, count) = (gather(&[values], rows).values, rows.len() as f64);
    let total = dot(&residuals, &residuals);
    for j in 0..null {
        let slope = dot(unit.column(j), &residuals) / count;
        add_scaled(&mut residuals, -slope, unit.column(j));
    }
    let (df, left) = (unit.cols - null, dot(&residuals, &residuals));
    if df == 0 || rows.len() <= unit.cols || left <= 1e-20 * total {
        return Ok(None);
    }
    let score: Vec<f64> = (null..unit.cols).map(|j| dot(unit.column(j), &residuals)).collect();
    let mut shares = Matrix::zeros(df, subject.last().map_or(0, |last| last + 1));
    for (i, &row) in rows.iter().enumerate() {
        (0..df).for_each(|j| shares[(j, subject[row])] += unit[(i, null + j)] * residuals[i]);
    }
    Ok(shares.outer().pseudo_inverse(1e-10).map(|inverse| Relevance {
        statistic: dot(&score, &inverse.apply(&score)),
        df,
        partial_r_squared: dot(&score, &score) / (count * left),
    }))
}
