//! A Hessian that is kept current from gradients alone, by the BFGS formula.

use crate::Matrix;
use crate::lanes::{add_scaled, dot};

pub struct Secant {
    pub at: Vec<f64>,
    pub gradient: Vec<f64>,
    pub hessian: Matrix,
}

impl Secant {
    /// With s the step to `at` and y the change in the `gradient`, H gains y y' / y's less
    /// H s s' H / s'H s, after which H s = y. It stays as it is unless both curve down along s.
    pub fn advance(&mut self, at: &[f64], gradient: &[f64]) {
        let less =
            |new: &[f64], old: &[f64]| Vec::from_iter(new.iter().zip(old).map(|(n, o)| n - o));
        let (step, found) = (less(at, &self.at), less(gradient, &self.gradient));
        let expected = self.hessian.apply(&step);
        let (found_bend, expected_bend) = (dot(&found, &step), dot(&expected, &step));
        if found_bend < 0.0 && expected_bend < 0.0 {
            for k in 0..step.len() {
                let column = self.hessian.column_mut(k);
                add_scaled(column, found[k] / found_bend, &found);
                add_scaled(column, -expected[k] / expected_bend, &expected);
            }
        }
        (self.at, self.gradient) = (at.to_vec(), gradient.to_vec());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conjugate_steps_recover_a_quadratic_and_a_convex_one_changes_nothing() {
        let truth = Matrix { rows: 2, cols: 2, values: vec![-2.0, 1.0, 1.0, -3.0] };
        let hessian = Matrix::identity(2).scaled(-1.0);
        let mut secant = Secant { at: vec![0.0; 2], gradient: vec![0.0; 2], hessian };
        for at in [[1.0, 0.0], [2.0, 2.0]] {
            secant.advance(&at, &truth.apply(&at));
        }
        secant.advance(&[3.0, 2.0], &[9.0, 0.0]);
        secant.hessian.add_scaled(-1.0, &truth);
        assert!(secant.hessian.values.iter().all(|error| error.abs() < 1e-14));
    }
}
