//! A first guess at the covariance, from the residuals of least squares.

use super::likelihood::Likelihood;
use super::{Cell, Structure, Within, triangle};
use numeric::lanes::dot;
use numeric::{Failure, Matrix, Result, Workers};

/// Residuals whose sum of squares is below this share of the values' are rounding errors.
const ROUNDING_SHARE: f64 = 1e-24;

/// A positive definite covariance, and for each cell the residual variance of its response.
pub fn guess(
    likelihood: &Likelihood,
    structure: Structure,
    workers: &Workers,
) -> Result<(Matrix, Vec<f64>)> {
    let (cells, counts) = (&likelihood.design.cells, likelihood.design.pair_counts());
    let (products, totals) = residual_products(likelihood, workers)?;
    let over_response = |cell: usize, of: &dyn Fn(usize) -> f64| -> f64 {
        (0..cells.len()).filter(|&c| cells[c].response == cells[cell].response).map(of).sum()
    };
    let varies: Vec<bool> = (0..cells.len())
        .map(|c| products[(c, c)] > ROUNDING_SHARE * over_response(c, &|c| totals[c]))
        .collect();
    check_variation(cells, &varies, structure)?;
    let scales: Vec<f64> = (0..cells.len())
        .map(|c| over_response(c, &|c| products[(c, c)]) / over_response(c, &|c| counts[(c, c)]))
        .collect();
    let pairwise = Matrix::from_fn(cells.len(), cells.len(), |c, d| {
        let mean = products[(c, d)] / counts[(c, d)].max(1.0);
        if c == d { mean.max(1e-6 * scales[c]) } else { mean }
    });
    Ok((shrink(&pairwise).ok_or(Failure::because("no_start"))?, scales))
}

/// The cross-products of the residuals, and each cell's sum of squared values.
fn residual_products(likelihood: &Likelihood, workers: &Workers) -> Result<(Matrix, Vec<f64>)> {
    let size = likelihood.design.cells.len();
    let fit = likelihood.gls(&Matrix::identity(size), workers)?;
    let coefficients = fit.ok_or(Failure::because("no_start"))?.coefficients;
    let (mut products, mut totals) = (vec![0.0; triangle::length(size)], vec![0.0; size]);
    for (index, pattern) in likelihood.design.patterns.iter().enumerate() {
        triangle::add(&mut products, &pattern.cells, &likelihood.residuals(index, &coefficients).1);
        let projection = &likelihood.projections[index];
        let y = projection.y.transpose();
        for (position, &cell) in pattern.cells.iter().enumerate() {
            totals[cell] += dot(y.column(position), y.column(position));
            totals[cell] += projection.scatter[(position, position)];
        }
    }
    Ok((triangle::unpack(&products, size), totals))
}

/// Refuses a free variance that belongs only to cells which the fixed terms fit exactly.
fn check_variation(cells: &[Cell], varies: &[bool], structure: Structure) -> Result<()> {
    let none_varies = |among: &dyn Fn(&Cell) -> bool| {
        !cells.iter().zip(varies).any(|(cell, &varies)| varies && among(cell))
    };
    for (cell, _) in cells.iter().zip(varies).filter(|(_, varies)| !**varies) {
        if none_varies(&|other| other.response == cell.response) {
            return Err(cell.failure("constant_response"));
        }
        let free_visits = structure == Structure::Kronecker(Within::Unstructured);
        if structure == Structure::Unstructured
            || free_visits && none_varies(&|other| other.visit == cell.visit)
        {
            return Err(cell.failure("constant_cell"));
        }
    }
    Ok(())
}

/// Shrinks the covariances towards zero until the matrix is safely positive definite.
fn shrink(pairwise: &Matrix) -> Option<Matrix> {
    let shrunk = |factor: f64| {
        let entry = |c, d| pairwise[(c, d)] * if c == d { 1.0 } else { factor };
        Matrix::from_fn(pairwise.rows, pairwise.cols, entry)
    };
    let mut factors = (0..100).map(|step| 0.8_f64.powi(step));
    factors.find(|&factor| shrunk(factor).cholesky().is_some()).map(|factor| shrunk(0.95 * factor))
}
