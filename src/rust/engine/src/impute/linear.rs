//! Bayesian linear regression from cross-products (Rubin 1987, p. 167).

use super::predictors::{Filled, Predictors};
use numeric::Matrix;
use numeric::lanes::{dot, vectorised};
use numeric::streams::Stream;
use rand_distr::{ChiSquared, Distribution, StandardNormal};

const BLOCK_ROWS: usize = 512;
/// A predictor is aliased if the earlier ones leave less than this share of its sum of squares.
const ALIAS_TOLERANCE: f64 = 1e-9;
/// With fewer residual degrees of freedom than this, and than three for each coefficient, the flat
/// prior gives way to a proper one. Wild slopes would otherwise compound from visit to visit.
const FEWEST_DF: usize = 10;
/// The proper prior expects the slopes together to explain this multiple of the residual variance,
const PRIOR_SIGNAL: f64 = 3.0;
/// and that variance to be half of the whole, with the weight of this many observations.
const PRIOR_DF: f64 = 4.0;

/// Adds the lower triangle of [X y]'[X y], over `subjects`, to `products`.
pub fn add_cross_products(
    products: &mut Matrix,
    predictors: &Predictors,
    filled: &Filled,
    subjects: &[usize],
    y: &[f64],
) {
    let mut block = Vec::with_capacity(subjects.len().min(BLOCK_ROWS) * products.cols);
    vectorised(
        #[inline(always)]
        || {
            for (subjects, y) in subjects.chunks(BLOCK_ROWS).zip(y.chunks(BLOCK_ROWS)) {
                block.clear();
                predictors.gather(filled, subjects, &mut block);
                block.extend_from_slice(y);
                for (j, left) in block.chunks_exact(y.len()).enumerate() {
                    for (i, right) in block.chunks_exact(y.len()).enumerate().skip(j) {
                        products[(i, j)] += dot(left, right);
                    }
                }
            }
        },
    )
}

/// sigma^2 = `squares` / chi^2(`df`), and beta ~ N(`mean`, sigma^2 (L L')^-1).
///
/// The prior is flat, except that a coefficient on which the data are silent is N(0, sigma^2), and
/// that it is conjugate if the observations are too `few`. Predictors and y are standardised.
pub struct Posterior {
    lower: Matrix,
    pub mean: Vec<f64>,
    squares: f64,
    df: f64,
    /// The predictors that the earlier ones explain, among the subjects with data.
    pub aliased: Vec<usize>,
    pub few: bool,
}

impl Posterior {
    pub fn new(products: &Matrix) -> Self {
        let (size, count) = (products.rows - 1, products[(0, 0)]);
        let (mut lower, aliased) = factor(products.clone());
        let rank = size - aliased.len();
        let spare = (count as usize).saturating_sub(rank);
        let few = spare < FEWEST_DF.min(3 * rank);
        if few {
            let mut penalised = products.clone();
            (1..size).for_each(|j| penalised[(j, j)] += (size - 1) as f64 / PRIOR_SIGNAL);
            lower = factor(penalised).0;
        }
        let squares = lower[(size, size)].max(0.0) + if few { 0.5 * PRIOR_DF } else { 0.0 };
        let df = if few { count - 1.0 + PRIOR_DF } else { spare as f64 };
        let mean = back_solve(&lower, (0..size).map(|j| lower[(size, j)]).collect());
        Self { lower, mean, squares, df, aliased, few }
    }

    /// The coefficients and the residual standard deviation.
    pub fn draw(&self, stream: &mut Stream) -> (Vec<f64>, f64) {
        let chi_squared = ChiSquared::new(self.df).expect("df is positive").sample(stream);
        let sigma = (self.squares / chi_squared).sqrt();
        let normals = StandardNormal.sample_iter(stream).take(self.mean.len()).collect();
        let noise = back_solve(&self.lower, normals);
        (self.mean.iter().zip(noise).map(|(mean, noise)| mean + sigma * noise).collect(), sigma)
    }

    /// The change of coefficients that raises aliased predictor `j`'s by one and moves no fitted
    /// value of the subjects with data.
    pub fn blind_direction(&self, j: usize) -> Vec<f64> {
        back_solve(&self.lower, (0..self.mean.len()).map(|k| f64::from(k == j)).collect())
    }
}

/// Cholesky's method on X'X, bordered by y: the last row becomes L^-1 X'y, and the corner the
/// residual sum of squares. An aliased column gets a pivot of one, which is its prior.
fn factor(mut matrix: Matrix) -> (Matrix, Vec<usize>) {
    let size = matrix.rows;
    let floor = 1e-14 * matrix[(0, 0)];
    let least: Vec<f64> = (0..size).map(|j| ALIAS_TOLERANCE * matrix[(j, j)] + floor).collect();
    let mut aliased = Vec::new();
    for j in 0..size - 1 {
        let (done, rest) = matrix.values.split_at_mut((j + 1) * size);
        let column = &mut done[j * size..];
        if column[j] <= least[j] {
            column[j..].fill(0.0);
            column[j] = 1.0;
            aliased.push(j);
            continue;
        }
        let pivot = column[j].sqrt();
        column[j..].iter_mut().for_each(|entry| *entry /= pivot);
        for (k, later) in (j + 1..).zip(rest.chunks_exact_mut(size)) {
            numeric::lanes::add_scaled(&mut later[k..], -column[k], &column[k..]);
        }
    }
    (matrix, aliased)
}

/// L'^-1 `right`, for the leading block of `lower`.
fn back_solve(lower: &Matrix, mut right: Vec<f64>) -> Vec<f64> {
    for j in (0..right.len()).rev() {
        let known: f64 = (j + 1..right.len()).map(|k| lower[(k, j)] * right[k]).sum();
        right[j] = (right[j] - known) / lower[(j, j)];
    }
    right
}
