//! The model for missing an outcome, the test of its auxiliary terms, and weighting by it.
//!
//! R chooses the rows and columns of each model, from columns with a row for every visit.

mod augment;
pub mod hazard;
pub mod history;
mod predictors;
pub mod relevance;
mod sensitivity;
pub mod weighting;
pub mod weights;

use numeric::Matrix;

/// The chosen columns of `x`.
fn pick<'a>(x: &[&'a [f64]], columns: &[usize]) -> Vec<&'a [f64]> {
    columns.iter().map(|&col| x[col]).collect()
}

/// The given rows of `columns`.
fn gather(columns: &[&[f64]], rows: &[usize]) -> Matrix {
    let mut values = Vec::with_capacity(rows.len() * columns.len());
    columns.iter().for_each(|column| values.extend(rows.iter().map(|&row| column[row])));
    Matrix { rows: rows.len(), cols: columns.len(), values }
}

/// Each row's sum of squares.
fn row_squares(x: &Matrix) -> Vec<f64> {
    let mut sums = vec![0.0; x.rows];
    for j in 0..x.cols {
        sums.iter_mut().zip(x.column(j)).for_each(|(sum, value)| *sum += value * value);
    }
    sums
}
