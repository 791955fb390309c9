//! The log-likelihood of each discrete family, with its score and observed information.

use super::design::{BLOCK_ROWS, CHUNK_ROWS, Design, add_cross, blocks};
use crate::family::Family;
use numeric::lanes::{add_scaled, dot, exp, ln, vectorised};
use numeric::special::{normal_cdf, normal_density};
use numeric::{Matrix, Result, Workers};
use std::ops::Range;

type Block = [f64; BLOCK_ROWS];

/// The Poisson `value` is measured from the saturated model's, so that large counts keep digits.
#[derive(Clone)]
pub struct Derivatives {
    pub value: f64,
    pub score: Vec<f64>,
    pub information: Matrix,
}

impl Derivatives {
    fn zeros(size: usize) -> Self {
        Self { value: 0.0, score: vec![0.0; size], information: Matrix::zeros(size, size) }
    }

    /// Adds W[rows, ]' `slopes` to the score, from position `first` on.
    #[inline(always)]
    fn add_score(&mut self, design: &Design, rows: &Range<usize>, slopes: &[f64], first: usize) {
        for j in 0..design.columns.len() {
            self.score[first + j] += dot(&design.columns[j][rows.clone()], slopes);
        }
    }
}

pub fn derivatives(
    family: Family,
    design: &Design,
    at: &[f64],
    workers: &Workers,
) -> Result<Derivatives> {
    let cost = (design.rows() * (at.len() * at.len() + 100)) as f64 / 10.0;
    let parts = workers.map_chunks(design.rows(), CHUNK_ROWS, cost, |chunk| {
        let mut sums = Derivatives::zeros(at.len());
        vectorised(
            #[inline(always)]
            || {
                for rows in blocks(chunk) {
                    match family {
                        Family::Logit => add_single(design, &rows, at, &mut sums, logit),
                        Family::Probit => add_single(design, &rows, at, &mut sums, probit),
                        Family::Poisson => add_single(design, &rows, at, &mut sums, poisson),
                        Family::Ordinal { .. } => add_ordinal(design, &rows, at, &mut sums),
                        Family::Multinomial { levels } => {
                            add_multinomial(design, &rows, at, levels - 1, &mut sums)
                        }
                        Family::Gaussian => unreachable!("least squares needs no iteration"),
                    }
                }
            },
        );
        Ok(sums)
    })?;
    let mut total = Derivatives::zeros(at.len());
    for part in &parts {
        total.value += part.value;
        add_scaled(&mut total.score, 1.0, &part.score);
        total.information.add_scaled(1.0, &part.information);
    }
    if let Family::Multinomial { .. } = family {
        mirror_blocks(&mut total.information, design.columns.len());
    }
    total.information.mirror_lower();
    Ok(total)
}

/// Each category's block with another's is symmetric, so only its lower triangle was summed.
fn mirror_blocks(information: &mut Matrix, size: usize) {
    for col in 0..information.cols {
        for row in (col..information.rows).filter(|row| row % size < col % size) {
            let gap = col % size - row % size;
            information[(row, col)] = information[(row + gap, col - gap)];
        }
    }
}

/// plogis(eta) and plogis(-eta), each to full relative precision.
#[inline(always)]
pub fn logistic(eta: f64) -> (f64, f64) {
    let odds = exp(eta);
    let against = 1.0 / (1.0 + odds);
    (odds * against, against)
}

// Each of these three gives a row's log-likelihood, its slope in eta, and minus its curvature.

#[inline(always)]
fn logit(y: f64, eta: f64) -> [f64; 3] {
    let (p, q) = logistic(eta);
    let toward = if eta > 0.0 { 1.0 } else { 0.0 };
    [ln(if eta > 0.0 { p } else { q }) + (y - toward) * eta, y * q - (1.0 - y) * p, p * q]
}

#[inline(always)]
fn probit(y: f64, eta: f64) -> [f64; 3] {
    let sign = 2.0 * y - 1.0;
    let toward = (sign * eta).max(-35.0);
    let probability = normal_cdf(toward);
    let mills = normal_density(toward) / probability;
    [probability.ln(), sign * mills, mills * (mills + toward)]
}

#[inline(always)]
fn poisson(y: f64, eta: f64) -> [f64; 3] {
    let mean = exp(eta);
    [y * (eta - ln(y)) + (y - mean), y - mean, mean]
}

#[inline(always)]
fn predictor(design: &Design, rows: &Range<usize>, coefficients: &[f64]) -> Block {
    let mut eta = [0.0; BLOCK_ROWS];
    eta[..rows.len()].copy_from_slice(&design.offset[rows.clone()]);
    design.add_predictor(rows, coefficients, &mut eta);
    eta
}

#[inline(always)]
fn add_single(
    design: &Design,
    rows: &Range<usize>,
    at: &[f64],
    sums: &mut Derivatives,
    terms: impl Fn(f64, f64) -> [f64; 3],
) {
    let eta = predictor(design, rows, at);
    let (y, weights) = (&design.values[rows.clone()], &design.weights[rows.clone()]);
    let [mut values, mut slopes, mut curvatures] = [[0.0; BLOCK_ROWS]; 3];
    for i in 0..y.len().min(weights.len()).min(BLOCK_ROWS) {
        let [value, slope, curvature] = terms(y[i], eta[i]);
        (values[i], slopes[i], curvatures[i]) = (value, weights[i] * slope, weights[i] * curvature);
    }
    sums.value += dot(weights, &values);
    sums.add_score(design, rows, &slopes, 0);
    add_cross(&design.columns, rows, &curvatures, (0, 0), &mut sums.information);
}

/// With a and b the cuts above and below the category, less eta, the probability is
/// F(a) - F(b) = F(a) F(-b) (1 - exp(b - a)). The last factor involves the cuts alone.
#[inline(always)]
fn add_ordinal(design: &Design, rows: &Range<usize>, at: &[f64], sums: &mut Derivatives) {
    let size = design.columns.len();
    let (eta, cuts) = (predictor(design, rows, &at[..size]), &at[size..]);
    let (y, weights) = (&design.values[rows.clone()], &design.weights[rows.clone()]);
    let count = y.len().min(weights.len()).min(BLOCK_ROWS);
    let [mut slopes, mut curvatures, mut values, mut own_slopes, mut own_curvatures] =
        [[0.0; BLOCK_ROWS]; 5];
    for (k, &cut) in cuts.iter().enumerate() {
        // A cut is a logistic regression that tells the category under it from the one over it.
        for i in 0..count {
            let side = y[i] - k as f64;
            let weight = if side == 0.0 || side == 1.0 { weights[i] } else { 0.0 };
            let [value, slope, curvature] = logit(side, eta[i] - cut);
            (values[i], own_slopes[i], own_curvatures[i]) =
                (weight * value, weight * slope, weight * curvature);
        }
        let total = |block: &Block| dot(&block[..count], &[1.0; BLOCK_ROWS]);
        sums.value += total(&values);
        sums.score[size + k] -= total(&own_slopes);
        sums.information[(size + k, size + k)] += total(&own_curvatures);
        for j in 0..size {
            sums.information[(size + k, j)] -=
                dot(&design.columns[j][rows.clone()], &own_curvatures);
        }
        add_scaled(&mut slopes, 1.0, &own_slopes);
        add_scaled(&mut curvatures, 1.0, &own_curvatures);
    }
    sums.add_score(design, rows, &slopes, 0);
    add_cross(&design.columns, rows, &curvatures, (0, 0), &mut sums.information);
    let mut totals = vec![0.0; cuts.len() + 1];
    (0..count).for_each(|i| totals[y[i] as usize] += weights[i]);
    for k in 1..cuts.len() {
        let (gap, upper) = (cuts[k] - cuts[k - 1], size + k);
        let slope = 1.0 / gap.exp_m1();
        let curvature = totals[k] * slope * (1.0 + slope);
        // Cuts out of order make this NaN, and the search steps back.
        sums.value += totals[k] * (-(-gap).exp_m1()).ln();
        sums.score[upper] += totals[k] * slope;
        sums.score[upper - 1] -= totals[k] * slope;
        sums.information[(upper, upper)] += curvature;
        sums.information[(upper - 1, upper - 1)] += curvature;
        sums.information[(upper, upper - 1)] -= curvature;
    }
}

#[inline(always)]
fn add_multinomial(
    design: &Design,
    rows: &Range<usize>,
    at: &[f64],
    others: usize,
    sums: &mut Derivatives,
) {
    let size = design.columns.len();
    let (y, weights) = (&design.values[rows.clone()], &design.weights[rows.clone()]);
    let count = y.len().min(weights.len()).min(BLOCK_ROWS);
    let (mut odds, mut total, mut chosen) = (Vec::new(), [1.0; BLOCK_ROWS], [0.0; BLOCK_ROWS]);
    for k in 0..others {
        let mut eta = predictor(design, rows, &at[k * size..][..size]);
        for i in 0..count {
            chosen[i] += if y[i] == (k + 1) as f64 { eta[i].min(700.0) } else { 0.0 };
            eta[i] = exp(eta[i]);
            total[i] += eta[i];
        }
        odds.push(eta);
    }
    for i in 0..count {
        chosen[i] -= ln(total[i]);
    }
    sums.value += dot(weights, &chosen);
    let mut work = [0.0; BLOCK_ROWS];
    for k in 0..others {
        for i in 0..count {
            odds[k][i] /= total[i];
            work[i] = weights[i] * (f64::from(y[i] == (k + 1) as f64) - odds[k][i]);
        }
        sums.add_score(design, rows, &work, k * size);
        for l in 0..=k {
            for i in 0..count {
                work[i] = weights[i] * odds[k][i] * (f64::from(k == l) - odds[l][i]);
            }
            add_cross(&design.columns, rows, &work, (k * size, l * size), &mut sums.information);
        }
    }
}
