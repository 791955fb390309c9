//! From the optimum to estimates on the user's scale and their covariances.

use super::likelihood::bends;
use super::patterns::{Design, Pattern};
use super::{Point, Refitter, triangle};
use numeric::lanes::dot;
use numeric::newton::{Optimum, Status};
use numeric::{Matrix, Result, Workers};

/// A direction with less than this share of the largest information is not identified. That
/// happens where no subject was seen in both of two cells, and leaves the coefficients unharmed.
const INFORMATION_FLOOR: f64 = 1e-12;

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

    /// The covariance of the lower triangle of `cell_covariance`, taken row by row.
    pub fn entry_covariance(&self, variance_covariance: &Matrix) -> Matrix {
        self.point.jacobian.sandwich(variance_covariance)
    }

    /// The coefficients' block of the inverse observed information of all parameters. Unlike
    /// `covariance`, it is consistent when values are missing at random.
    pub fn observed_covariance(&self, variance_covariance: &Matrix) -> Matrix {
        let mut covariance = self.coefficient_slopes().sandwich(variance_covariance);
        covariance.add_scaled(1.0, &self.covariance);
        covariance
    }

    /// The coefficients by the variance parameters.
    fn coefficient_slopes(&self) -> Matrix {
        self.root.times(&self.point.profile.shifts.times(&self.point.jacobian)).scaled(-1.0)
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

    /// Each subject's influence on the coefficients of the model's own `fit`, subjects by
    /// coefficients; its cross-product is the sandwich covariance. Given `variance_covariance`,
    /// it includes the influence that acts through the variance parameters.
    pub fn influence(
        &self,
        fit: &Fit,
        variance_covariance: Option<&Matrix>,
        workers: &Workers,
    ) -> Result<Matrix> {
        let through_entries = variance_covariance.map(|inverse| {
            fit.point.jacobian.times(&inverse.times(&fit.coefficient_slopes().transpose()))
        });
        let mut influence = Matrix::zeros(self.model.subjects.count(), fit.coefficients.len());
        for pattern in &self.design.patterns {
            workers.check()?;
            let part = self.pattern_influence(pattern, fit, through_entries.as_ref(), workers)?;
            for j in 0..part.cols {
                let column = influence.column_mut(j);
                pattern.subjects.iter().zip(part.column(j)).for_each(|(&i, &v)| column[i] = v);
            }
        }
        Ok(influence)
    }

    /// The scores are X'We for the coefficients, and (Wee'W - W) / 2 for the covariance.
    fn pattern_influence(
        &self,
        pattern: &Pattern,
        fit: &Fit,
        through_entries: Option<&Matrix>,
        workers: &Workers,
    ) -> Result<Matrix> {
        let covariance = fit.cell_covariance().select(&pattern.cells, &pattern.cells);
        let precision = covariance.cholesky().expect("the fit inverted it").inverse();
        let mut residuals = pattern.values(&self.design.cells, &self.model.responses);
        self.each_design_value(pattern, |i, position, j, x| {
            residuals[(i, position)] -= x * fit.coefficients[j];
        });
        let weighted = residuals.times(&precision);
        let mut scores = Matrix::zeros(weighted.rows, fit.coefficients.len());
        self.each_design_value(pattern, |i, position, j, x| {
            scores[(i, j)] += x * weighted[(i, position)];
        });
        let mut influence = scores.times(&fit.covariance);
        let Some(through_entries) = through_entries else { return Ok(influence) };
        for (c, d) in triangle::pairs(pattern.cells.len()) {
            workers.check()?;
            let entry = triangle::index(pattern.cells[c], pattern.cells[d]);
            for j in 0..influence.cols {
                let weight = 0.5 * triangle::multiplicity(c, d) * through_entries[(entry, j)];
                for (i, value) in influence.column_mut(j).iter_mut().enumerate() {
                    *value += weight * (weighted[(i, c)] * weighted[(i, d)] - precision[(c, d)]);
                }
            }
        }
        Ok(influence)
    }

    /// Calls `visit(subject, cell, coefficient, value)`, the first two counted in `pattern`.
    fn each_design_value(
        &self,
        pattern: &Pattern,
        mut visit: impl FnMut(usize, usize, usize, f64),
    ) {
        for (position, rows) in pattern.rows.iter().enumerate() {
            let response = self.design.cells[pattern.cells[position]].response;
            let (x, first) = (self.model.responses[response].x, self.design.bounds[response]);
            for j in 0..x.cols {
                for (subject, &row) in rows.iter().enumerate() {
                    visit(subject, position, first + j, x[(row, j)]);
                }
            }
        }
    }
}
