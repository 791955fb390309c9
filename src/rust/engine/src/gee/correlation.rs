//! Working correlations: how each whitens a subject's rows, and how it is estimated.
//!
//! The estimates are those of Prentice (1988): least squares on the products of Pearson residuals.

use super::lags;
use numeric::Matrix;
use std::collections::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Correlation {
    Independence,
    Exchangeable,
    /// alpha to the power of the number of visits between two rows.
    Ar1,
    Unstructured,
}

/// Sums of weighted products of residuals, and of their weights, for each class of pairs: all
/// pairs, those of one lag, or those of two given visits.
#[derive(Clone)]
pub struct Moments {
    pub products: Vec<f64>,
    pub weights: Vec<f64>,
}

/// The place of the visits j < k in the order 1:2, 1:3, 2:3, 1:4, ...
fn pair(j: usize, k: usize) -> usize {
    k * (k - 1) / 2 + j
}

impl Correlation {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "independence" => Self::Independence,
            "exchangeable" => Self::Exchangeable,
            "ar1" => Self::Ar1,
            "unstructured" => Self::Unstructured,
            _ => return None,
        })
    }

    pub fn empty_moments(self, visits: usize) -> Moments {
        let classes = match self {
            Self::Independence => 0,
            Self::Exchangeable => 1,
            Self::Ar1 => visits,
            Self::Unstructured => visits * visits.saturating_sub(1) / 2,
        };
        Moments { products: vec![0.0; classes], weights: vec![0.0; classes] }
    }

    /// Adds one subject's pairs, each with the product of its rows' weights, as geepack does.
    /// `residuals` are already multiplied by `roots`, those of the weights.
    #[inline(always)]
    pub fn add_pairs(
        self,
        residuals: &[f64],
        roots: &[f64],
        visits: &[usize],
        moments: &mut Moments,
    ) {
        let (residual, weight) =
            (|j: usize| residuals[j] * roots[j], |j: usize| roots[j] * roots[j]);
        match self {
            Self::Independence => {}
            Self::Exchangeable => {
                moments.products[0] += sum_over_pairs((0..roots.len()).map(residual));
                moments.weights[0] += sum_over_pairs((0..roots.len()).map(weight));
            }
            Self::Ar1 if lags::is_worth_transforming(visits) => {
                let sums = [&mut moments.products[..], &mut moments.weights[..]];
                lags::add_lagged_products(visits, |j| [residual(j), weight(j)], sums);
            }
            Self::Ar1 | Self::Unstructured => {
                for k in 1..visits.len() {
                    for j in 0..k {
                        let class = if self == Self::Ar1 {
                            visits[k] - visits[j]
                        } else {
                            pair(visits[j], visits[k])
                        };
                        moments.products[class] += residual(j) * residual(k);
                        moments.weights[class] += weight(j) * weight(k);
                    }
                }
            }
        }
    }

    /// The parameters; zero for one that no pair informs.
    pub fn estimate(self, moments: &Moments, scale: f64) -> Vec<f64> {
        if self == Self::Ar1 {
            return vec![best_decay(moments, scale)];
        }
        let mean =
            |(sum, &weight): (&f64, &f64)| if weight > 0.0 { sum / (weight * scale) } else { 0.0 };
        moments.products.iter().zip(&moments.weights).map(mean).collect()
    }
}

#[inline(always)]
fn sum_over_pairs(values: impl Iterator<Item = f64>) -> f64 {
    values.fold((0.0, 0.0), |(pairs, sum), value| (pairs + sum * value, sum + value)).0
}

/// The alpha that minimises the sum over pairs of (product - alpha^lag)^2: the best point of a
/// grid, refined by bisection on the slope.
fn best_decay(moments: &Moments, scale: f64) -> f64 {
    const STEP: f64 = 0.02;
    const NEGLIGIBLE: f64 = 1e-100;
    if moments.weights.iter().all(|&weight| weight == 0.0) {
        return 0.0;
    }
    let loss_and_slope = |alpha: f64| {
        let (mut loss, mut slope, mut lower) = (0.0, 0.0, 1.0);
        for lag in 1..moments.weights.len() {
            let (power, weight) = (lower * alpha, moments.weights[lag]);
            loss += power * (weight * power - 2.0 * moments.products[lag] / scale);
            slope += lag as f64 * lower * (weight * power - moments.products[lag] / scale);
            lower = power;
            if power.abs() < NEGLIGIBLE {
                break;
            }
        }
        (loss, slope)
    };
    let grid = (-50..=50)
        .rev()
        .map(|step| f64::from(step) * STEP)
        .map(|alpha| (loss_and_slope(alpha).0, alpha));
    let (_, best) = grid.min_by(|a, b| a.0.total_cmp(&b.0)).expect("the grid is not empty");
    let (mut low, mut high) = (best - STEP, best + STEP);
    for _ in 0..50 {
        let middle = 0.5 * (low + high);
        (low, high) = if loss_and_slope(middle).1 > 0.0 { (low, middle) } else { (middle, high) };
    }
    low
}

/// Multiplies subjects' rows by a matrix M with M'M the inverse of their working correlation.
pub struct Whitener<'a> {
    correlation: Correlation,
    parameters: &'a [f64],
    /// The M of each pattern of visits met so far, under an unstructured correlation.
    factors: HashMap<&'a [usize], Option<Matrix>>,
}

impl<'a> Whitener<'a> {
    pub fn new(correlation: Correlation, parameters: &'a [f64]) -> Self {
        Self { correlation, parameters, factors: HashMap::new() }
    }

    /// Whitens the subject whose rows of `block` begin at `first`; `None` if its correlation
    /// matrix is not positive definite.
    #[inline(always)]
    pub fn apply(&mut self, block: &mut Matrix, first: usize, visits: &'a [usize]) -> Option<()> {
        match self.correlation {
            _ if visits.len() < 2 => Some(()),
            Correlation::Independence => Some(()),
            Correlation::Exchangeable => {
                exchangeable(self.parameters[0], block, first, visits.len())
            }
            Correlation::Ar1 => autoregressive(self.parameters[0], block, first, visits),
            Correlation::Unstructured => self.unstructured(block, first, visits),
        }
    }

    fn unstructured(
        &mut self,
        block: &mut Matrix,
        first: usize,
        visits: &'a [usize],
    ) -> Option<()> {
        let size = visits.len();
        let entry = |k: usize, j: usize| {
            if j < k { self.parameters[pair(visits[j], visits[k])] } else { 1.0 }
        };
        let invert = || Some(Matrix::from_fn(size, size, entry).cholesky()?.inverse_root());
        let transposed = self.factors.entry(visits).or_insert_with(invert).as_ref()?;
        for col in 0..block.cols {
            let values = &mut block.column_mut(col)[first..first + size];
            for k in (0..size).rev() {
                values[k] = values[..=k].iter().zip(transposed.column(k)).map(|(x, m)| x * m).sum();
            }
        }
        Some(())
    }
}

/// The matrix has the eigenvalue 1 + (size - 1) alpha along the mean, and 1 - alpha across it.
#[inline(always)]
fn exchangeable(alpha: f64, block: &mut Matrix, first: usize, size: usize) -> Option<()> {
    let (along, across) = (1.0 + (size - 1) as f64 * alpha, 1.0 - alpha);
    if along <= 0.0 || across <= 0.0 {
        return None;
    }
    let stretch = across.sqrt().recip();
    let shift = (along.sqrt().recip() - stretch) / size as f64;
    for col in 0..block.cols {
        let values = &mut block.column_mut(col)[first..first + size];
        let common = shift * values.iter().sum::<f64>();
        values.iter_mut().for_each(|value| *value = stretch * *value + common);
    }
    Some(())
}

/// Each row becomes its standardised innovation on the row before.
#[inline(always)]
fn autoregressive(alpha: f64, block: &mut Matrix, first: usize, visits: &[usize]) -> Option<()> {
    if alpha.abs() >= 1.0 {
        return None;
    }
    for k in (1..visits.len()).rev() {
        let rho = alpha.powi((visits[k] - visits[k - 1]) as i32);
        let (row, stretch) = (first + k, (1.0 - rho * rho).sqrt().recip());
        for col in 0..block.cols {
            block[(row, col)] = stretch * (block[(row, col)] - rho * block[(row - 1, col)]);
        }
    }
    Some(())
}
