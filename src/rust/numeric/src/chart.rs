//! Better Newton steps for a function that depends on its parameters through a quadratic map.
//!
//! A likelihood depends on a Cholesky factor L through L L'. A ridge that is straight in L L' is
//! curved in L, and plain Newton steps creep along it. So the step is taken on the model that is
//! quadratic in L L' instead, which costs no evaluation of the function.

use crate::Matrix;
use crate::jet::{Jet, jacobian};
use crate::lanes::{add_scaled, dot};
use crate::newton::{Evaluation, Settings, maximise};

/// Where the map's derivative is below about the root of this, the model stays the plain one.
const DAMPING: f64 = 2e-3;

/// A step s changes the map's value as the step s + c would to first order, with c_k = s'B_k s / 2.
pub struct Chart {
    /// The map's parameters are those from here on, one for each B_k.
    first: usize,
    bends: Vec<Matrix>,
}

impl Chart {
    /// `map` has one jet for each of its parameters.
    pub fn new(first: usize, map: &[Jet]) -> Self {
        let (size, slopes) = (map.len(), jacobian(map, map.len()));
        let mut normal = slopes.cross(&slopes);
        normal.add_scaled(DAMPING, &Matrix::identity(size));
        let inverse =
            slopes.times(&normal.cholesky().expect("damping makes it definite").inverse());
        let bend = |k: usize| {
            let mut bend = Matrix::zeros(size, size);
            map.iter()
                .zip(inverse.column(k))
                .for_each(|(jet, &weight)| add_scaled(&mut bend.values, weight, jet.hessian()));
            bend
        };
        Self { first, bends: (0..size).map(bend).collect() }
    }

    /// hessian += sum(weights_k B_k)
    fn add_bends(&self, hessian: &mut Matrix, sign: f64, weights: &[f64]) {
        for (bend, &weight) in self.bends.iter().zip(&weights[self.first..]) {
            for j in 0..bend.cols {
                add_scaled(
                    &mut hessian.column_mut(self.first + j)[self.first..],
                    sign * weight,
                    bend.column(j),
                );
            }
        }
    }

    /// A step of length at most `radius`, and the gain that the model promises for it. The model
    /// g'u + u'Au / 2 in u = s + c has the function's gradient and Hessian at s = 0.
    pub fn step(&self, gradient: &[f64], hessian: &Matrix, radius: f64) -> (Vec<f64>, f64) {
        let mut straight = hessian.clone();
        self.add_bends(&mut straight, -1.0, gradient);
        // The search runs in units of half the radius, so that its first step stays inside.
        let unit = 0.5 * radius;
        let model = |scaled: &[f64]| {
            let step: Vec<f64> = scaled.iter().map(|x| x * unit).collect();
            let mut found = self.model(gradient, &straight, &step);
            found.gradient.iter_mut().for_each(|slope| *slope *= unit);
            found.hessian = found.hessian.scaled(unit * unit);
            Ok((dot(scaled, scaled) <= 4.0).then_some(found))
        };
        let settings = Settings { tolerance: 1e-9, max_evaluations: 25, noise: 0.0 };
        let best = maximise(vec![0.0; gradient.len()], settings, model)
            .expect("the model is finite at zero");
        (best.at.iter().map(|x| x * unit).collect(), best.evaluation.value)
    }

    fn model(&self, gradient: &[f64], straight: &Matrix, step: &[f64]) -> Evaluation<()> {
        let (own, mut u) = (&step[self.first..][..self.bends.len()], step.to_vec());
        // The transposed derivative of u.
        let mut chain = Matrix::identity(step.len());
        for (k, bend) in (self.first..).zip(&self.bends) {
            let slope = bend.apply(own);
            u[k] += 0.5 * dot(&slope, own);
            add_scaled(&mut chain.column_mut(k)[self.first..], 1.0, &slope);
        }
        let mut slope = straight.apply(&u);
        let value = dot(gradient, &u) + 0.5 * dot(&slope, &u);
        add_scaled(&mut slope, 1.0, gradient);
        let mut hessian = chain.sandwich(straight);
        self.add_bends(&mut hessian, 1.0, &slope);
        Evaluation { value, gradient: chain.apply(&slope), hessian, extra: () }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_step_solves_a_function_that_is_quadratic_in_the_map() {
        // -(x^2 - 2)^2 at x = 1, where the plain Newton step would go to 2.
        let x = Jet::parameter(&[1.0], 0);
        let hessian = Matrix::identity(1).scaled(-4.0);
        let (step, gain) = Chart::new(0, &[x.times(&x)]).step(&[4.0], &hessian, 1.0);
        assert!((1.0 + step[0] - 2_f64.sqrt()).abs() < 1e-3 && (gain - 1.0).abs() < 1e-3);
    }
}
