//! From the optimum to estimates on the user's scale and their covariances.

use super::likelihood::bends;
use super::patterns::{Design, Pattern};
use super::{Point, Refitter, triangle};
use numeric::lanes::{add_scaled, dot};
use numeric::newton::{Optimum, Status};
use numeric::{Matrix, Result, Workers};

/// A direction with less than this share of the largest information is not identified. That
/// happens where no subject was seen in both of two cells, and leaves the coefficients unharmed.
const INFORMATION_FLOOR: f64 = 1e-12;
const CHUNK_SUBJECTS: usize = 256;

pub struct Fit {
    /// Those of all responses, in order.
    pub coefficients: Vec<f64>,
    /// (X'V^-1 X)^-1, which takes the covariance of the cells as known.
    pub covariance: Matrix,
    pub loglik: f64,
    pub status: Status,
    pub evaluations: usize,
    /// A root of `covariance`.
    root: Matrix,
    point: Point,
}

impl Fit {
    pub(super) fn new(design: &Design, optimum: Optimum<Point>) -> Self {
        let (transform, point) = (&design.basis.transform, optimum.evaluation.extra);
        let root = transform.times(&point.profile.root);
        Self {
            coefficients: transform.apply(&point.profile.coefficients),
            covariance: root.outer(),
            loglik: optimum.evaluation.value,
            status: optimum.status,
            evaluations: optimum.evaluations,
            root,
            point,
        }
    }

    /// The covariance of the cells.
    pub fn cell_covariance(&self) -> &Matrix {
        &self.point.covariance.whole
    }

    /// The covariance of the variance parameters, from their observed information.
    pub fn variance_covariance(&self) -> Matrix {
        let inverse = self.point.information.pseudo_inverse(INFORMATION_FLOOR);
        inverse.expect("the information is finite")
    }

    /// How many variance parameters the data identify.
    pub fn identified(&self, variance_covariance: &Matrix) -> usize {
        dot(&variance_covariance.values, &self.point.information.values).round() as usize
    }

    /// The coefficients, then the lower triangle of `cell_covariance`, row by row.
    pub fn estimates(&self) -> Vec<f64> {
        let cells = self.cell_covariance();
        let entries = triangle::pairs(cells.rows).map(|pair| cells[pair]);
        self.coefficients.iter().copied().chain(entries).collect()
    }

    /// The covariance of `estimates`. If `coupled`, it is the inverse observed information of all
    /// parameters; if not, the coefficients keep `covariance` and are independent of the rest.
    pub fn estimate_covariance(&self, variance_covariance: &Matrix, coupled: bool) -> Matrix {
        let (jacobian, size) = (&self.point.jacobian, self.coefficients.len());
        let shifts = self.root.times(&self.point.profile.shifts.times(jacobian));
        let slopes = Matrix::from_fn(size + jacobian.rows, jacobian.cols, |row, col| {
            if row < size {
                -f64::from(coupled) * shifts[(row, col)]
            } else {
                jacobian[(row - size, col)]
            }
        });
        let mut covariance = slopes.sandwich(variance_covariance);
        (0..size)
            .for_each(|j| add_scaled(covariance.column_mut(j), 1.0, self.covariance.column(j)));
        covariance
    }
}

impl Refitter<'_> {
    /// For Satterthwaite's degrees of freedom: the derivative of the outcome's block of
    /// `covariance` in each variance parameter, a column each.
    pub fn covariance_slopes(&self, fit: &Fit, workers: &Workers) -> Result<Matrix> {
        let outcome =
            Matrix::from_fn(fit.root.cols, self.design.bounds[1], |k, j| fit.root[(j, k)]);
        let x: Vec<Matrix> = fit.point.profile.x.iter().map(|x| x.times(&outcome)).collect();
        Ok(bends(&x, workers)?.times(&fit.point.jacobian))
    }

    /// The sandwich's filling: the cross-products of the subjects' scores in `estimates`, at the
    /// model's own `fit`.
    pub fn score_products(&self, fit: &Fit, workers: &Workers) -> Result<Matrix> {
        let size = fit.estimates().len();
        let mut products = Matrix::zeros(size, size);
        for pattern in &self.design.patterns {
            let covariance = fit.cell_covariance().select(&pattern.cells, &pattern.cells);
            let precision = covariance.cholesky().expect("the fit inverted it").inverse();
            let mut residuals = pattern.values(&self.design.cells, &self.model.responses);
            for i in 0..residuals.rows {
                self.each_design_value(pattern, i, |position, j, x| {
                    residuals[(i, position)] -= x * fit.coefficients[j];
                });
            }
            let weighted = residuals.times(&precision).transpose();
            for first in (0..weighted.cols).step_by(CHUNK_SUBJECTS) {
                workers.check()?;
                let mut scores = Matrix::zeros(size, CHUNK_SUBJECTS.min(weighted.cols - first));
                for (k, i) in (first..first + scores.cols).enumerate() {
                    self.score(pattern, i, weighted.column(i), &precision, scores.column_mut(k));
                }
                products.add_scaled(1.0, &scores.outer());
            }
        }
        Ok(products)
    }

    /// From a subject's `weighted` residuals We: X'We, then the entries of (Wee'W - W) / 2.
    fn score(
        &self,
        pattern: &Pattern,
        subject: usize,
        weighted: &[f64],
        precision: &Matrix,
        score: &mut [f64],
    ) {
        self.each_design_value(pattern, subject, |position, j, x| {
            score[j] += x * weighted[position]
        });
        let entries = &mut score[self.design.coefficients()..];
        for (c, d) in triangle::pairs(pattern.cells.len()) {
            entries[triangle::index(pattern.cells[c], pattern.cells[d])] = 0.5
                * triangle::multiplicity(c, d)
                * (weighted[c] * weighted[d] - precision[(c, d)]);
        }
    }

    /// Calls `visit(cell, coefficient, value)`. The subject and the cell are counted in `pattern`.
    fn each_design_value(
        &self,
        pattern: &Pattern,
        subject: usize,
        mut visit: impl FnMut(usize, usize, f64),
    ) {
        for (position, rows) in pattern.rows.iter().enumerate() {
            let response = self.design.cells[pattern.cells[position]].response;
            let (x, first) = (self.model.responses[response].x, self.design.bounds[response]);
            (0..x.cols).for_each(|j| visit(position, first + j, x[(rows[subject], j)]));
        }
    }
}
