//! Independence estimating equations, weighted by the inverse of the visits' intensity.

use super::intensity::{Intensity, Risk};
use crate::family::Family;
use crate::gee::mean_slope_variance;
use crate::regression::{Ending, Options, Regression, predictor};
use crate::subjects::Subjects;
use numeric::lanes::dot;
use numeric::{Columns, Failure, Matrix, Result, Workers};

/// The outcome at the visits, for the subjects of the risk rows.
pub struct Visits<'a> {
    pub subjects: &'a Subjects,
    pub family: Family,
    pub values: &'a [f64],
    pub design: Columns<'a>,
    pub offset: Option<&'a [f64]>,
    /// Each visit's row at risk; none if it is scheduled or has no history, and so has weight one.
    pub events: Vec<Option<usize>>,
}

pub struct Weighted {
    pub coefficients: Vec<f64>,
    /// The sandwich, with the intensity's estimation allowed for.
    pub covariance: Matrix,
    pub weights: Vec<f64>,
    pub intensity: Vec<f64>,
    pub intensity_covariance: Matrix,
    pub converged: bool,
}

/// A weight is the rate given the `stabiliser`'s columns, which the outcome's model has too, over
/// the rate given the history.
pub fn fit_weighted(
    visits: &Visits,
    risk: &Risk,
    stabiliser: Columns,
    workers: &Workers,
) -> Result<Weighted> {
    let intensity = risk.fit(workers)?;
    if intensity.fit.ending == Ending::Separated {
        return Err(Failure::because("visit_model_separated"));
    }
    let usual = Risk { design: stabiliser, ..*risk }.fit(workers)?.expected;
    let weight =
        |event: &Option<usize>| event.map_or(1.0, |row| usual[row] / intensity.expected[row]);
    let weights: Vec<f64> = visits.events.iter().map(weight).collect();
    let (columns, rows) = (visits.design.columns(), Vec::from_iter(0..weights.len()));
    let plain = Regression::new(visits.family, &columns, &rows, visits.values);
    let regression = Regression { weights: Some(&weights), offset: visits.offset, ..plain };
    let fit = regression.fit(&Options::default(), workers)?;

    let mut terms = predictor(&columns, &rows, &fit.coefficients);
    for (row, term) in terms.iter_mut().enumerate() {
        let eta = *term + visits.offset.map_or(0.0, |offset| offset[row]);
        *term = weights[row] * score(visits.family, visits.values[row], eta);
    }
    let pulls = subject_sums(risk.subjects, risk.design, &intensity.residuals)
        .times(&intensity.fit.covariance());
    let mut equations = subject_sums(visits.subjects, visits.design, &terms);
    equations.add_scaled(1.0, &pulls.times(&weight_slopes(visits, risk, &intensity, &terms)));
    let influence = equations.times(&fit.covariance());
    Ok(Weighted {
        covariance: influence.cross(&influence),
        converged: fit.ending == Ending::Converged,
        coefficients: fit.coefficients,
        intensity_covariance: pulls.cross(&pulls),
        intensity: intensity.fit.coefficients,
        weights,
    })
}

/// The derivative of a row's log-likelihood in its predictor, up to the dispersion.
fn score(family: Family, value: f64, eta: f64) -> f64 {
    let [mean, slope, variance] = mean_slope_variance(family, eta);
    (value - mean) * slope / variance
}

/// Each subject's sum of `terms` times the design, a row each.
fn subject_sums(subjects: &Subjects, design: Columns, terms: &[f64]) -> Matrix {
    Matrix::from_fn(subjects.count(), design.cols, |subject, col| {
        dot(&terms[subjects.rows(subject)], &design.column(col)[subjects.rows(subject)])
    })
}

/// The derivatives of the estimating equations (columns) in the intensity's coefficients (rows).
fn weight_slopes(visits: &Visits, risk: &Risk, intensity: &Intensity, terms: &[f64]) -> Matrix {
    let slopes = Matrix::from_fn(terms.len(), risk.design.cols, |visit, col| {
        visits.events[visit].map_or(0.0, |row| {
            -terms[visit] * risk.damping(intensity.expected[row]) * risk.design[(row, col)]
        })
    });
    slopes.view().cross(visits.design)
}
