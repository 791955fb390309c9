//! The score test that visits are unrelated to the subject effects b.
//!
//! Let the visit predictor gain gamma d(t)'b. At gamma = 0 a subject's score is m' E[b | outcomes],
//! with m the sum over possible visits of d(t) (visit - expected visit). That is also the score of
//! the covariate z(t)' Sigma m in the outcome's model. Its mean given the visits is zero however
//! they arise, so the model for the expected visits affects only the power.

use super::intensity::{Intensity, Risk};
use crate::fit::{self, Fit, Kind, Model, efficient_scores};
use numeric::lanes::dot;
use numeric::{Columns, Matrix, Result, Workers};

/// The directions are the current deviation, d(t) = z(t), and then each effect by itself.
pub struct Scores {
    pub null: Fit,
    pub total: Vec<f64>,
    /// The sum of the subjects' outer products.
    pub variance: Matrix,
}

/// `model` and `risk` have the same subjects; `random` is the design of the effects at risk.
pub fn score_test(
    model: &Model,
    risk: &Risk,
    random: Columns,
    nodes: Option<usize>,
    workers: &Workers,
) -> Result<Scores> {
    let null =
        fit::fit(model, &fit::Options { nodes, effects: false, ..Default::default() }, workers)?;
    let residuals = frailty_residuals(risk, &risk.fit(workers)?);
    let z = model.responses[0].random;
    let pulls = z.times(effect_covariance(&null, z.cols).view());
    let mut added = Matrix::zeros(z.rows, 1 + z.cols);
    for (visits, at_risk) in model.subjects.iter().zip(risk.subjects.iter()) {
        let residuals = &residuals[at_risk.clone()];
        let excess: f64 = residuals.iter().sum();
        for k in 0..z.cols {
            let weighted = dot(residuals, &random.column(k)[at_risk.clone()]);
            for row in visits.clone() {
                added[(row, 0)] += pulls[(row, k)] * weighted;
                added[(row, 1 + k)] = pulls[(row, k)] * excess;
            }
        }
    }
    let scores = efficient_scores(model, &null, &added, workers)?;
    let total = scores.column_sums();
    Ok(Scores { null, total, variance: scores.cross(&scores) })
}

fn effect_covariance(fit: &Fit, size: usize) -> Matrix {
    let mut covariance = Matrix::zeros(size, size);
    for (label, &estimate) in fit.labels.iter().zip(&fit.estimates) {
        if label.kind == Kind::EffectCovariance {
            covariance[(label.row, label.col)] = estimate;
        }
    }
    covariance.mirror_lower();
    covariance
}

/// Visits less their expectation, given each subject's own tendency to come. That is a gamma
/// frailty, whose variance comes from the overdispersion of the subjects' counts.
fn frailty_residuals(risk: &Risk, intensity: &Intensity) -> Vec<f64> {
    let Intensity { expected, residuals, .. } = intensity;
    let totals = |values: &[f64]| -> Vec<f64> {
        risk.subjects.iter().map(|rows| values[rows].iter().sum()).collect()
    };
    let (means, excesses) = (totals(expected), totals(residuals));
    let chance: f64 = expected.iter().map(|&mean| mean * risk.damping(mean)).sum();
    let variance = ((dot(&excesses, &excesses) - chance) / dot(&means, &means)).max(0.0);
    let mut adjusted = residuals.clone();
    for (subject, rows) in risk.subjects.iter().enumerate() {
        let raised = variance * excesses[subject] / (1.0 + variance * means[subject]);
        rows.for_each(|row| adjusted[row] -= raised * expected[row]);
    }
    adjusted
}
