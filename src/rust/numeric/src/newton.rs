//! Maximisation by Newton's method within a trust region.

use crate::chart::Chart;
use crate::lanes::dot;
use crate::{Failure, Matrix, Result};

/// A function's value and derivatives at a point, with whatever else its evaluation found.
#[derive(Clone, Debug)]
pub struct Evaluation<T> {
    pub value: f64,
    pub gradient: Vec<f64>,
    pub hessian: Matrix,
    pub extra: T,
}

impl<T> Evaluation<T> {
    fn is_finite(&self) -> bool {
        let numbers = self.gradient.iter().chain(&self.hessian.values);
        numbers.chain([&self.value]).all(|number| number.is_finite())
    }
}

/// How the search ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Converged,
    IterationLimit,
    /// No step helped, though the derivatives say that one should.
    Stalled,
}

#[derive(Clone, Debug)]
pub struct Optimum<T> {
    pub at: Vec<f64>,
    pub evaluation: Evaluation<T>,
    pub status: Status,
    pub evaluations: usize,
}

impl<T> Optimum<T> {
    /// A search that has only looked at its start.
    pub fn starting(at: Vec<f64>, evaluation: Option<Evaluation<T>>) -> Result<Self> {
        let evaluation =
            evaluation.filter(Evaluation::is_finite).ok_or(Failure::because("no_start"))?;
        Ok(Self { at, evaluation, status: Status::Converged, evaluations: 1 })
    }

    /// Where one more Newton step leads, and the rise that it promises. The point itself, if the
    /// search failed or the step is not a short one.
    pub fn extrapolated(&self) -> (Vec<f64>, f64) {
        let step = best_step(&self.evaluation.gradient, &self.evaluation.hessian, 1.0);
        if self.status != Status::Converged || dot(&step.change, &step.change) > 0.01 {
            return (self.at.clone(), 0.0);
        }
        (self.at.iter().zip(&step.change).map(|(x, dx)| x + dx).collect(), step.gain)
    }
}

/// Parameters should be scaled so that a step of length one is large but not absurd.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Converged once the best step of length one or less promises less than this gain. For a
    /// log-likelihood, the estimates are then within sqrt(2 `tolerance`) standard errors.
    pub tolerance: f64,
    pub max_evaluations: usize,
    /// How far the values may disagree with the derivatives, by rounding or approximation.
    pub noise: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { tolerance: 1e-10, max_evaluations: 300, noise: 1e-6 }
    }
}

struct Step {
    change: Vec<f64>,
    /// The rise that the quadratic model promises.
    gain: f64,
}

/// Maximises `function`, which returns `None` outside its domain.
pub fn maximise<T>(
    start: Vec<f64>,
    settings: Settings,
    mut function: impl FnMut(&[f64]) -> Result<Option<Evaluation<T>>>,
) -> Result<Optimum<T>> {
    let evaluation = function(&start)?;
    resume(Optimum::starting(start, evaluation)?, settings, &|_| None, function)
}

/// Goes on from `best`, counting on its evaluations. `chart` may give a better model at a point.
pub fn resume<T>(
    mut best: Optimum<T>,
    settings: Settings,
    chart: &dyn Fn(&[f64]) -> Option<Chart>,
    mut function: impl FnMut(&[f64]) -> Result<Option<Evaluation<T>>>,
) -> Result<Optimum<T>> {
    best.status = Status::Converged;
    let promise = |e: &Evaluation<T>| best_step(&e.gradient, &e.hessian, 1.0).gain;
    let (mut radius, mut remaining) = (1.0, promise(&best.evaluation));
    while remaining > settings.tolerance {
        if radius < 1e-9 || best.evaluations >= settings.max_evaluations {
            best.status = if radius < 1e-9 { Status::Stalled } else { Status::IterationLimit };
            break;
        }
        let Evaluation { gradient, hessian, .. } = &best.evaluation;
        let charted = chart(&best.at).map(|chart| chart.step(gradient, hessian, radius));
        let step = match charted {
            Some((change, gain)) if gain > 0.0 => Step { change, gain },
            _ => best_step(gradient, hessian, radius),
        };
        let length = dot(&step.change, &step.change).sqrt();
        let at: Vec<f64> = best.at.iter().zip(&step.change).map(|(x, dx)| x + dx).collect();
        best.evaluations += 1;
        let Some(trial) = function(&at)?.filter(Evaluation::is_finite) else {
            radius = 0.25 * length;
            continue;
        };
        let (rise, left) = (trial.value - best.evaluation.value, promise(&trial));
        // Where the values are too coarse to judge a step, the derivatives judge it.
        let coarse = step.gain < settings.noise && rise > -settings.noise;
        let quality = if coarse { 2.0 * (1.0 - left / remaining) } else { f64::NEG_INFINITY };
        let quality = quality.max(rise / step.gain);
        if quality < 0.25 {
            radius = 0.35 * length;
        } else if quality > 0.75 {
            radius = radius.max(2.0 * length);
        }
        if quality > 0.01 {
            (best.at, best.evaluation, remaining) = (at, trial, left);
        }
    }
    Ok(best)
}

/// The step of length at most `radius` that maximises g's + s'Hs / 2.
fn best_step(gradient: &[f64], hessian: &Matrix, radius: f64) -> Step {
    if gradient.is_empty() {
        return Step { change: Vec::new(), gain: 0.0 };
    }
    let information = hessian.clone().scaled(-1.0);
    if let Some(factor) = information.cholesky() {
        let change = factor.solve(gradient);
        if dot(&change, &change) <= radius * radius {
            return Step { gain: 0.5 * dot(gradient, &change), change };
        }
    }
    let (curvatures, axes) = information.eigen().expect("the Hessian is finite");
    let slopes = axes.transpose().apply(gradient);
    // A curvature that rounding alone made negative is a flat direction, not a saddle.
    let flat = 1e-10 * curvatures.iter().fold(1.0, |largest: f64, c| largest.max(c.abs()));
    let curvatures: Vec<f64> =
        curvatures.iter().map(|&c| if c.abs() < flat { flat } else { c }).collect();
    let moves = moves_along_axes(&slopes, &curvatures, radius);
    let gain = (0..moves.len()).map(|k| moves[k] * (slopes[k] - 0.5 * curvatures[k] * moves[k]));
    Step { gain: gain.sum(), change: axes.apply(&moves) }
}

/// Moves slope / (curvature + shift), with the least shift that keeps them within `radius`
/// (More and Sorensen 1983). At a saddle, the length left over goes along the rising axis.
fn moves_along_axes(slopes: &[f64], curvatures: &[f64], radius: f64) -> Vec<f64> {
    let least = (-curvatures[0]).max(0.0);
    let moves =
        |extra: f64| slopes.iter().zip(curvatures).map(move |(g, c)| g / (c + least + extra));
    let mut high = dot(slopes, slopes).sqrt() / radius + 1e-100;
    let mut low = high * 1e-20;
    for _ in 0..24 {
        let middle = (low * high).sqrt();
        let too_long = moves(middle).map(|m| m * m).sum::<f64>() > radius * radius;
        (low, high) = if too_long { (middle, high) } else { (low, middle) };
    }
    let mut moves: Vec<f64> = moves(high).collect();
    if curvatures[0] < 0.0 {
        let spare = (radius * radius - dot(&moves[1..], &moves[1..])).max(0.0);
        moves[0] = spare.sqrt().copysign(slopes[0]);
    }
    moves
}

#[cfg(test)]
mod tests {
    use super::*;

    type Derivatives = (f64, [f64; 2], [f64; 4]);

    fn solve(start: [f64; 2], function: fn(f64, f64) -> Derivatives) -> Vec<f64> {
        let optimum = maximise(start.to_vec(), Settings::default(), |at| {
            let (value, gradient, hessian) = function(at[0], at[1]);
            let hessian = Matrix { rows: 2, cols: 2, values: hessian.to_vec() };
            Ok(Some(Evaluation { value, gradient: gradient.to_vec(), hessian, extra: () }))
        });
        let optimum = optimum.unwrap();
        assert_eq!(optimum.status, Status::Converged);
        optimum.at
    }

    #[test]
    fn follows_the_rosenbrock_valley() {
        let at = solve([-1.2, 1.0], |x, y| {
            let gap = y - x * x;
            let value = -(1.0 - x).powi(2) - 100.0 * gap * gap;
            let gradient = [2.0 * (1.0 - x) + 400.0 * x * gap, -200.0 * gap];
            (value, gradient, [400.0 * gap - 800.0 * x * x - 2.0, 400.0 * x, 400.0 * x, -200.0])
        });
        assert!((at[0] - 1.0).abs() < 1e-5 && (at[1] - 1.0).abs() < 1e-5);
    }

    #[test]
    fn leaves_a_saddle() {
        let at = solve([0.0, 0.0], |x, y| {
            let value = x * x - x.powi(4) - y * y;
            (value, [2.0 * x - 4.0 * x.powi(3), -2.0 * y], [2.0 - 12.0 * x * x, 0.0, 0.0, -2.0])
        });
        assert!((at[0].abs() - 0.5_f64.sqrt()).abs() < 1e-5);
    }
}
