//! The inverse P of a pattern's error covariance, and its derivatives.
//!
//! All patterns share one error covariance, and in a direction E of it each P moves by -PEP. So
//! with u the entries of a matrix U, the precisions PUP are linear in u, and at U = the covariance
//! they are P. Derivatives are taken in u, which moves against the covariance: there are then no
//! more directions than parameters, however many patterns occur. `add_derivatives` supplies the
//! curvature that the linear form lacks.

use super::kernel::{half, trace_between};
use super::patterns::{Pattern, lower_triangle};
use crate::fit::covariance::Covariance;
use numeric::Matrix;
use numeric::jet::Jet;

pub struct Precision {
    /// NaN unless the covariance is positive definite.
    matrix: Matrix,
    pub ln_determinant: f64,
    /// Each entry of the lower triangle, with its place in `Covariance::errors`.
    entries: Vec<((usize, usize), usize)>,
}

impl Precision {
    pub fn new(pattern: &Pattern, covariance: &Covariance, errors: &[Jet]) -> Self {
        let size = pattern.members.len();
        let place = |pair| covariance.errors.iter().position(|&free| free == pair).expect("tied");
        let entries: Vec<_> = lower_triangle(size).zip(pattern.pairs().map(place)).collect();
        let mut lower = Matrix::zeros(size, size);
        entries.iter().for_each(|&(pair, place)| lower[pair] = errors[place].value);
        let (matrix, ln_determinant) = match lower.cholesky() {
            Some(factor) => (factor.inverse(), factor.ln_determinant()),
            None => (lower.scaled(f64::NAN), f64::NAN),
        };
        Self { matrix, ln_determinant, entries }
    }

    /// At the pattern's `pairs`.
    pub fn values(&self) -> impl ExactSizeIterator<Item = f64> + '_ {
        self.entries.iter().map(|&(pair, _)| self.matrix[pair])
    }

    /// For each of `values` in turn, its derivatives in all `errors` entries of u.
    pub fn mixing(&self, errors: usize) -> Vec<f64> {
        let (p, mut mixing) = (&self.matrix, vec![0.0; errors * self.entries.len()]);
        for (slopes, &((r, s), _)) in mixing.chunks_mut(errors).zip(&self.entries) {
            for &((i, j), place) in &self.entries {
                slopes[place] = half(i, j) * (p[(r, i)] * p[(j, s)] + p[(r, j)] * p[(i, s)]);
            }
        }
        mixing
    }

    /// The derivatives of `ln_determinant` in u, -tr(PE), each with its place.
    pub fn determinant_slopes(&self) -> impl Iterator<Item = (usize, f64)> + '_ {
        self.entries.iter().map(|&((i, j), place)| (place, -2.0 * half(i, j) * self.matrix[(i, j)]))
    }

    /// Completes a deviance's derivatives, whose entries in u start at `first`. Given its gradient
    /// G in P, directions E and F add tr(E P F (2 PGP - `visits` P)): the first part for the bend
    /// of P, the second for `ln_determinant`.
    pub fn add_derivatives(
        &self,
        (slopes, visits): (&[f64], f64),
        first: usize,
        gradient: &mut [f64],
        hessian: &mut Matrix,
    ) {
        let p = &self.matrix;
        let mut twice_g = Matrix::zeros(p.rows, p.rows);
        for (&((i, j), _), slope) in self.entries.iter().zip(slopes) {
            twice_g[(i, j)] += slope;
            twice_g[(j, i)] += slope;
        }
        let mut n = p.sandwich(&twice_g);
        n.add_scaled(-visits, p);
        for &(one, row) in &self.entries {
            for &(other, col) in &self.entries {
                hessian[(first + row, first + col)] += trace_between(p, &n, one, other);
            }
        }
        self.determinant_slopes()
            .for_each(|(place, slope)| gradient[first + place] += visits * slope);
    }
}
