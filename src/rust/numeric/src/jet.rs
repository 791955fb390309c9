//! Exact first and second derivatives of small maps, such as parameters to a covariance matrix.

use crate::Matrix;
use crate::lanes::add_scaled;

/// A value with its gradient and Hessian in a fixed set of parameters.
#[derive(Clone, Debug)]
pub struct Jet {
    pub value: f64,
    /// The gradient, then the Hessian by columns; a linear jet stores none, which spares most of
    /// the work with many parameters.
    derivatives: Vec<f64>,
    size: usize,
}

impl Jet {
    pub fn constant(value: f64, size: usize) -> Self {
        Self { value, derivatives: vec![0.0; size], size }
    }

    /// Parameter number `index` of `parameters`.
    pub fn parameter(parameters: &[f64], index: usize) -> Self {
        let mut jet = Self::constant(parameters[index], parameters.len());
        jet.derivatives[index] = 1.0;
        jet
    }

    pub fn gradient(&self) -> &[f64] {
        &self.derivatives[..self.size]
    }

    /// Empty if the jet is linear.
    pub fn hessian(&self) -> &[f64] {
        &self.derivatives[self.size..]
    }

    /// self += factor * other
    pub fn add_scaled(&mut self, factor: f64, other: &Self) {
        self.value += factor * other.value;
        self.add_derivatives(factor, other);
    }

    fn add_derivatives(&mut self, factor: f64, other: &Self) {
        self.derivatives.resize(self.derivatives.len().max(other.derivatives.len()), 0.0);
        add_scaled(&mut self.derivatives, factor, &other.derivatives);
    }

    /// self += factor * left * right
    pub fn add_product(&mut self, factor: f64, left: &Self, right: &Self) {
        self.value += factor * left.value * right.value;
        for (one, other) in [(left, right), (right, left)] {
            self.add_derivatives(factor * one.value, other);
            self.add_outer(factor, one, other);
        }
    }

    fn add_outer(&mut self, factor: f64, left: &Self, right: &Self) {
        self.derivatives.resize(self.size * (self.size + 1), 0.0);
        for (j, &slope) in right.gradient().iter().enumerate().filter(|(_, slope)| **slope != 0.0) {
            let column = &mut self.derivatives[(j + 1) * self.size..][..self.size];
            add_scaled(column, factor * slope, left.gradient());
        }
    }

    pub fn times(&self, other: &Self) -> Self {
        let mut product = Self::constant(0.0, self.size);
        product.add_product(1.0, self, other);
        product
    }

    /// f(self), given f and its first two derivatives at this value.
    pub fn compose(&self, value: f64, first: f64, second: f64) -> Self {
        let mut result = Self::constant(value, self.size);
        result.add_derivatives(first, self);
        result.add_outer(second, self, self);
        result
    }

    /// The same value, with the opposite derivatives.
    pub fn mirrored(self) -> Self {
        let derivatives = self.derivatives.into_iter().map(|slope| -slope).collect();
        Self { derivatives, ..self }
    }

    pub fn exp(&self) -> Self {
        let exp = self.value.exp();
        self.compose(exp, exp, exp)
    }

    pub fn powf(&self, power: f64) -> Self {
        let lowered = |by: f64| self.value.powf(power - by);
        self.compose(lowered(0.0), power * lowered(1.0), power * (power - 1.0) * lowered(2.0))
    }
}

/// The gradients of `jets` in `size` parameters, one row each.
pub fn jacobian(jets: &[Jet], size: usize) -> Matrix {
    Matrix::from_fn(jets.len(), size, |row, col| jets[row].gradient()[col])
}

/// The chain rule: from a function's derivatives in `jets` to those in their `size` parameters.
pub fn pull_back(
    jets: &[Jet],
    size: usize,
    gradient: &[f64],
    hessian: &Matrix,
) -> (Vec<f64>, Matrix) {
    let transposed = jacobian(jets, size).transpose();
    let mut pulled = transposed.sandwich(hessian);
    for (jet, &slope) in jets.iter().zip(gradient) {
        add_scaled(&mut pulled.values, slope, jet.hessian());
    }
    (transposed.apply(gradient), pulled)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derivatives_match_differences() {
        let function = |at: &[f64]| {
            let (x, y) = (Jet::parameter(at, 0), Jet::parameter(at, 1));
            let mut result = x.times(&y).exp();
            result.add_product(2.0, &y.powf(0.3), &x.powf(-0.5));
            result
        };
        let (at, step) = ([0.7, 1.9], 1e-6);
        let jet = function(&at);
        for k in 0..2 {
            let moved = |by: f64| function(&[0, 1].map(|i| at[i] + by * f64::from(i == k)));
            let mut slope = moved(step);
            slope.add_scaled(-1.0, &moved(-step));
            assert!((slope.value / (2.0 * step) - jet.gradient()[k]).abs() < 1e-7);
            for i in 0..2 {
                assert!(
                    (slope.gradient()[i] / (2.0 * step) - jet.hessian()[2 * k + i]).abs() < 1e-7
                );
            }
        }
    }
}
