//! Guards the meaning of a Gaussian outcome's coefficients under a discrete auxiliary.
//!
//! They are the outcome's marginal mean only if the term theta (t - E t) that it receives averages
//! zero at every covariate value. A misspecified model can buy a better fit elsewhere by giving
//! that up, which bends the coefficients even when nothing is missing. The bend is the regression
//! of the term's posterior mean on the design. It is added back if chance cannot explain it,
//! or whenever the caller asks. The fitted distribution stays the same, with the term centred by the
//! data instead of by the model.

use super::layout::Layout;
use super::quadrature::Scores;
use crate::subjects::Subjects;
use numeric::Matrix;
use numeric::lanes::dot;
use numeric::special::chi_squared_quantile;

/// The standard normal quantile of the test's level, 0.01.
const LEVEL: f64 = 2.326_348;

/// Whether the outcome is Gaussian, has coefficients, and receives centred terms.
pub fn can_bend(layout: &Layout) -> bool {
    let outcome = layout.responses[0].response;
    outcome.is_gaussian() && outcome.fixed.cols > 0 && !layout.places[0].sources.is_empty()
}

/// Each subject's part of the bend of the outcome's coefficients, a row each, on the user's scale;
/// `None` if chance can explain their sum and it is not wanted `always`.
/// `covariance` is that of the engine's parameters.
pub fn bend(
    layout: &Layout,
    subjects: &Subjects,
    scores: &Scores,
    covariance: &Matrix,
    always: bool,
) -> Option<Matrix> {
    let outcome = layout.responses[0];
    let (gram, raw) = cross_products(layout, subjects, &scores.received);
    let mut parts = raw.times(&outcome.fixed);
    // The estimates move with the data, and take up the part of the sum that the scores explain.
    let explained = scores.scores.times(&covariance.times(&scores.scores.cross(&parts)));
    parts.add_scaled(-1.0, &explained);
    let total = parts.column_sums();
    let statistic =
        parts.cross(&parts).cholesky().map_or(0.0, |factor| dot(&total, &factor.solve(&total)));
    let to_user =
        gram.cholesky()?.inverse().times(&outcome.fixed.transpose()).scaled(outcome.scale);
    (always || statistic > chi_squared_quantile(LEVEL, parts.cols)).then(|| parts.times(&to_user))
}

/// On the rows that have a `received` term and a design: the standard design's cross-product, and
/// each subject's product of the user's design with the term.
fn cross_products(layout: &Layout, subjects: &Subjects, received: &[f64]) -> (Matrix, Matrix) {
    let (outcome, design) = (layout.responses[0], layout.responses[0].response.fixed);
    let counts = |&row: &usize| !received[row].is_nan() && outcome.has_design(row);
    let columns = design.columns();
    let mut products = Matrix::zeros(subjects.count(), design.cols);
    let mut counted = Vec::new();
    for (subject, rows) in subjects.iter().enumerate() {
        for row in rows.filter(counts) {
            (0..design.cols)
                .for_each(|j| products[(subject, j)] += columns[j][row] * received[row]);
            counted.push(row);
        }
    }
    let mut gram = Matrix::zeros(design.cols, design.cols);
    for rows in counted.chunks(1024) {
        let standard = outcome.design_at(rows);
        gram.add_scaled(1.0, &standard.cross(&standard));
    }
    (gram, products)
}
