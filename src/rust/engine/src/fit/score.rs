//! Score tests for further covariates of a mixed model, which need no fit that has them.

use super::batch::Batching;
use super::layout::Layout;
use super::quadrature::{Order, Quadrature};
use super::standard::Standard;
use super::{Fit, Model, Response};
use numeric::basis::Basis;
use numeric::{Columns, Matrix, Result, Workers};

/// The information of a direction that the null model does not determine is below this share.
const FLAT: f64 = 1e-9;

/// Each subject's score for the coefficients of the `added` columns at zero, less what the
/// estimation of the other parameters explains: a row for each subject. `null` is the maximum
/// likelihood fit of `model`, whose one response is not categorical.
pub fn efficient_scores(
    model: &Model,
    null: &Fit,
    added: &Matrix,
    workers: &Workers,
) -> Result<Matrix> {
    let response = &model.responses[0];
    let (narrow, own) = (Standard::new(response, 0, workers)?, response.fixed.cols);
    let columns = [response.fixed.columns(), added.view().columns()].concat();
    let basis = Basis::of(&columns, &narrow.rows, workers)?;
    let size = basis.kept.len();
    let values: Vec<f64> = basis.kept.iter().flat_map(|&j| columns[j]).copied().collect();
    let wider = Response { fixed: Columns::new(added.rows, size, &values), ..response.clone() };

    // The standard columns are made in order, so on the null's centre and scale its estimates
    // carry over as they are.
    let mut standard = Standard::new(&wider, 0, workers)?;
    (standard.scale, standard.least_squares) = (narrow.scale, narrow.least_squares);
    standard.least_squares.resize(size, 0.0);
    let mut at = null.internal.at.clone();
    at.splice(own..own, vec![0.0; size - own]);
    let layout = Layout::new(vec![&standard]);
    let mut quadrature = Quadrature::new(&Batching::new(&layout, model.subjects, 1, &[]), workers)?;
    let nodes = &null.internal.nodes;
    let evaluation = quadrature.evaluate(&at, nodes, Order::Hessian, workers)?;
    let information = evaluation.expect("the null fit is inside the domain").hessian.scaled(-1.0);
    let scores = quadrature.scores(&at, nodes, model.subjects, workers)?.scores;

    // A Gaussian model's coefficients are orthogonal to its variance parameters.
    let variances = size..if response.is_gaussian() { size } else { at.len() };
    let (others, tested): (Vec<usize>, Vec<usize>) =
        ((0..own).chain(variances).collect(), (own..size).collect());
    let inverse = information.select(&others, &others).pseudo_inverse(FLAT);
    let explained =
        inverse.expect("the Hessian is finite").times(&information.select(&others, &tested));
    let subjects: Vec<usize> = (0..scores.rows).collect();
    let mut efficient = scores.select(&subjects, &tested);
    efficient.add_scaled(-1.0, &scores.select(&subjects, &others).times(&explained));
    let to_added = basis.coordinates.select(&tested, &(own..columns.len()).collect::<Vec<_>>());
    Ok(efficient.times(&to_added.scaled(1.0 / standard.scale)))
}
