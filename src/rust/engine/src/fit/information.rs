//! The estimates' covariance on the engine's own scale, and what it says about the fit.

use super::layout::Layout;
use super::search::Solution;
use numeric::Matrix;

/// On a unit diagonal, the information of a flat direction is below this.
const FLAT: f64 = 1e-7;
/// A diagonal entry of F this small, against the error's deviation, is on the boundary.
const BOUNDARY: f64 = 2e-3;
/// No data that bound a predictor leave it with a variance like this.
const UNBOUNDED_VARIANCE: f64 = 1e4;

pub struct Information {
    /// The inverse of the observed information of all parameters.
    pub covariance: Matrix,
    /// Whether the likelihood is flat in some direction.
    pub is_flat: bool,
}

impl Information {
    pub fn new(solution: &Solution) -> Self {
        let (inverse, is_flat) = invert(&solution.hessian);
        let Some(profile) = &solution.profile else { return Self { covariance: inverse, is_flat } };
        // The profiled coefficients move with the variance parameters, and vary about that path.
        let (means, slopes) = (profile.coefficients.len(), &profile.coefficient_slopes);
        let path =
            |i: usize, k: usize| if i < means { slopes[(i, k)] } else { f64::from(i - means == k) };
        let mut covariance =
            Matrix::from_fn(means + inverse.rows, inverse.rows, path).sandwich(&inverse);
        for j in 0..means {
            numeric::lanes::add_scaled(covariance.column_mut(j), 1.0, profile.covariance.column(j));
        }
        Self { covariance, is_flat }
    }
}

/// A flat direction gets a huge variance, never none.
fn invert(hessian: &Matrix) -> (Matrix, bool) {
    let size = hessian.rows;
    let units: Vec<f64> = (0..size).map(|i| hessian[(i, i)].abs().max(1e-6).powf(-0.5)).collect();
    let rescaled =
        |matrix: &Matrix| Matrix::from_fn(size, size, |i, j| matrix[(i, j)] * units[i] * units[j]);
    let information = rescaled(hessian).scaled(-1.0);
    let inverse = information.cholesky().map(|factor| factor.inverse());
    if let Some(inverse) =
        inverse.filter(|inverse| inverse.values.iter().all(|&entry| entry < 1.0 / FLAT))
    {
        return (rescaled(&inverse), false);
    }
    let (values, vectors) = information.eigen().expect("the Hessian is finite");
    let root = Matrix::from_fn(size, size, |i, k| {
        vectors[(i, k)] / values[k].abs().max(1e-4 * FLAT).sqrt()
    });
    (rescaled(&root.outer()), true)
}

/// Whether a variance is zero or a correlation is one, among the effects or the errors.
pub fn is_singular(layout: &Layout, at: &[f64]) -> bool {
    let (covariance, at) = (&layout.covariance, &at[layout.means..]);
    (0..layout.responses.len()).any(|r| {
        let deviation = covariance.error_diagonal(r).map_or(1.0, |index| at[index].exp());
        let vanishes = |effect| at[covariance.diagonal(effect)].abs() < BOUNDARY * deviation;
        deviation < BOUNDARY * BOUNDARY || covariance.effects[r].clone().any(vanishes)
    })
}

/// Whether a discrete response is separated: the data let its predictor run off on some row.
pub fn has_diverged(layout: &Layout, r: usize, covariance: &Matrix) -> bool {
    let (standard, places) = (layout.responses[r], &layout.places[r]);
    let size = standard.fixed.cols;
    let unbounded_row = |first: usize| {
        let indices: Vec<usize> = (first..first + size).collect();
        let block = covariance.select(&indices, &indices);
        // A row's squared length is at most the number of rows.
        let trace: f64 = (0..size).map(|j| block[(j, j)]).sum();
        if trace * (standard.rows.len() as f64) < UNBOUNDED_VARIANCE {
            return false;
        }
        standard.rows.chunks(1024).any(|rows| {
            let design = standard.design_at(rows);
            let weighted = design.times(&block);
            (0..rows.len()).any(|i| {
                (0..size).map(|j| design[(i, j)] * weighted[(i, j)]).sum::<f64>()
                    > UNBOUNDED_VARIANCE
            })
        })
    };
    let unbounded = |index: usize| covariance[(index, index)] > UNBOUNDED_VARIANCE;
    !standard.response.is_gaussian()
        && (places.coefficients.clone().step_by(size.max(1)).any(unbounded_row)
            || (places.cuts.start..places.associations.end).any(unbounded))
}
