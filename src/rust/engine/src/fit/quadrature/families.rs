//! The probability of one discrete value, with its derivatives in the response's inner slots, and
//! the centred terms that it hands on, with theirs.

use super::Order;
use super::slots::Block;
use super::visit::Visit;
use crate::family::Family;
use numeric::lanes::Lanes;
use numeric::special::{LN_TWO_PI, normal_cdf};
use numeric::sum;

/// What an ordinal category's probability needs of its two cut points, l below and u above.
#[derive(Clone, Copy, Default)]
pub struct Category {
    /// exp(-u) and exp(l); zero where there is no such cut.
    above: f64,
    below: f64,
    /// 1 - exp(l - u), and the derivative of its log in u.
    gap: f64,
    gap_slope: f64,
}

/// `None` unless the cut points rise.
pub fn categories(cuts: &[f64]) -> Option<Vec<Category>> {
    let bounds = [&[f64::NEG_INFINITY], cuts, &[f64::INFINITY]].concat();
    let category = |pair: &[f64]| {
        let (ratio, gap) = ((pair[0] - pair[1]).exp(), -(pair[0] - pair[1]).exp_m1());
        (gap > 0.0).then(|| Category {
            above: (-pair[1]).exp(),
            below: pair[0].exp(),
            gap,
            gap_slope: ratio / gap,
        })
    };
    bounds.windows(2).map(category).collect()
}

/// One response at one visit. Lanes where it is not `present` must come out as probability one.
#[derive(Clone, Copy)]
pub struct Observation {
    pub value: Lanes,
    pub present: Lanes,
}

/// Multiplies the visit's density by the observation's, less a count's factorial.
#[inline(always)]
pub fn observe(
    block: &Block,
    categories: &[Category],
    seen: Observation,
    order: Order,
    visit: &mut Visit,
) {
    let eta = visit.inputs[block.inner.start];
    match block.family {
        Family::Logit => logit(eta, seen).record(block, seen.present, visit),
        Family::Probit => probit(eta, seen).record(block, seen.present, visit),
        Family::Poisson => poisson(eta, seen).record(block, seen.present, visit),
        Family::Ordinal { .. } => ordinal(block, categories, seen, order, visit),
        Family::Multinomial { .. } => multinomial(block, seen, order, visit),
        Family::Gaussian => unreachable!("Gaussian responses are taken together"),
    }
}

/// The same for the successes of some binary trials, less the binomial coefficient.
#[inline(always)]
pub fn observe_trials(block: &Block, seen: Observation, trials: Lanes, visit: &mut Visit) {
    let eta = visit.inputs[block.inner.start];
    let odds = eta.exp();
    let failure = Lanes::ONE / (odds + 1.0);
    let expected = trials * odds * failure;
    let scalar = Scalar {
        probability: Lanes::ONE,
        log: seen.value * eta + trials * failure.ln(),
        score: seen.value - expected,
        curvature: -expected * failure,
        centred: [Lanes::ZERO; 3],
    };
    scalar.record(block, seen.present, visit);
}

/// A response with one inner slot, eta. Its density is `probability` exp(`log`).
struct Scalar {
    probability: Lanes,
    log: Lanes,
    score: Lanes,
    curvature: Lanes,
    /// The value less its mean, and the mean's two derivatives.
    centred: [Lanes; 3],
}

impl Scalar {
    #[inline(always)]
    fn record(self, block: &Block, present: Lanes, visit: &mut Visit) {
        let slot = block.inner.start;
        visit.probability *= present.select(self.probability, Lanes::ONE);
        visit.log += self.log * present;
        visit.gradient[slot] = self.score * present;
        visit.hessian[(slot, slot)] = self.curvature * present;
        for term in block.centred.clone() {
            let (unit, centred) = (present * (1.0 / block.spread), &mut visit.centred[term]);
            centred.value = self.centred[0] * unit;
            centred.mean_slope[0] = self.centred[1] * unit;
            centred.mean_curvature[(0, 0)] = self.centred[2] * unit;
        }
    }
}

#[inline(always)]
fn logit(eta: Lanes, seen: Observation) -> Scalar {
    let sign = seen.value * 2.0 - 1.0;
    let odds_against = (-sign * eta).exp();
    let probability = Lanes::ONE / (odds_against + 1.0);
    let other = odds_against * probability;
    let (score, variance) = (sign * other, probability * other);
    let centred = [score, variance, variance * sign * (other - probability)];
    Scalar { probability, log: Lanes::ZERO, score, curvature: -variance, centred }
}

#[inline(always)]
fn probit(eta: Lanes, seen: Observation) -> Scalar {
    let sign = seen.value * 2.0 - 1.0;
    let x = (sign * eta).max(Lanes::splat(-35.0));
    let (probability, density) = (x.map(normal_cdf), ((x * x + LN_TWO_PI) * -0.5).exp());
    let hazard = density / probability;
    let centred = [sign * (Lanes::ONE - probability), density, -eta * density];
    Scalar {
        probability,
        log: Lanes::ZERO,
        score: sign * hazard,
        curvature: -hazard * (hazard + x),
        centred,
    }
}

#[inline(always)]
fn poisson(eta: Lanes, seen: Observation) -> Scalar {
    let mean = eta.min(Lanes::splat(100.0)).exp();
    let (log, score) = (seen.value * eta - mean, seen.value - mean);
    Scalar { probability: Lanes::ONE, log, score, curvature: -mean, centred: [score, mean, mean] }
}

/// P = (1 - exp(l - u)) / ((1 + exp(eta - u)) (1 + exp(l - eta))), which never subtracts two
/// probabilities.
#[inline(always)]
fn ordinal(
    block: &Block,
    categories: &[Category],
    seen: Observation,
    order: Order,
    visit: &mut Visit,
) {
    let slot = block.inner.start;
    let odds = visit.inputs[slot].min(Lanes::splat(200.0)).max(Lanes::splat(-200.0)).exp();
    let [mut above, mut below, mut gap, mut gap_slope] = [Lanes::ZERO; 4];
    for (k, category) in categories.iter().enumerate() {
        let is = seen.value.indicator(k as f64) * seen.present;
        above += is * category.above;
        below += is * category.below;
        gap += is * category.gap;
        gap_slope += is * category.gap_slope;
    }
    let (a, b) = (above * odds, below + odds);
    let inverse = Lanes::ONE / ((a + 1.0) * b);
    visit.probability *= seen.present.select(gap * odds * inverse, Lanes::ONE);
    if order > Order::Value {
        // P(Y > k) and P(Y < k), for the category k that was seen.
        let (higher, lower) = (a * b * inverse, below * (a + 1.0) * inverse);
        let (bend_u, bend_l) = (higher - higher * higher, lower - lower * lower);
        let bend_gap = gap_slope * (gap_slope + 1.0);
        visit.gradient[slot] = lower - higher;
        visit.hessian[(slot, slot)] = -bend_u - bend_l;
        for (j, cut) in block.inner.clone().skip(1).enumerate() {
            let (is_u, is_l) =
                (seen.value.indicator(j as f64), seen.value.indicator(j as f64 + 1.0));
            visit.gradient[cut] = is_u * (higher + gap_slope) - is_l * (lower + gap_slope);
            if order == Order::Hessian {
                visit.hessian[(cut, slot)] = is_u * bend_u + is_l * bend_l;
                visit.hessian[(cut, cut)] =
                    -is_u * (bend_u + bend_gap) - is_l * (bend_l + bend_gap);
                if j > 0 {
                    visit.hessian[(cut, cut - 1)] = is_u * bend_gap;
                }
            }
        }
    }
    if !block.centred.is_empty() {
        centre_ordinal(block, categories, odds, seen, visit);
    }
}

/// The mean of indicator k is F_k - F_(k-1), with F_j = plogis(cut_j - eta).
#[inline(always)]
fn centre_ordinal(
    block: &Block,
    categories: &[Category],
    odds: Lanes,
    seen: Observation,
    visit: &mut Visit,
) {
    // F and its two derivatives at the cut above the category, working down from the top.
    let mut upper = [seen.present, Lanes::ZERO, Lanes::ZERO];
    for (j, centred) in visit.centred[block.centred.clone()].iter_mut().enumerate().rev() {
        let f = seen.present / (odds * categories[j].above + 1.0);
        let lower = [f, f - f * f, (f - f * f) * (Lanes::ONE - f * 2.0)];
        centred.value = seen.value.indicator(j as f64 + 1.0) * seen.present - (upper[0] - lower[0]);
        centred.mean_slope[0] = lower[1] - upper[1];
        centred.mean_curvature[(0, 0)] = upper[2] - lower[2];
        for (cut, sign, side) in [(j + 1, -1.0, lower), (j + 2, 1.0, upper)] {
            if cut < centred.mean_slope.len() {
                centred.mean_slope[cut] = side[1] * sign;
                centred.mean_curvature[(cut, 0)] = side[2] * -sign;
                centred.mean_curvature[(cut, cut)] = side[2] * sign;
            }
        }
        upper = lower;
    }
}

#[inline(always)]
fn multinomial(block: &Block, seen: Observation, order: Order, visit: &mut Visit) {
    let (first, size) = (block.inner.start, block.predictors);
    let shares = &mut visit.scratch[..size];
    for k in 0..size {
        shares[k] = visit.inputs[first + k].exp() * seen.present;
    }
    let baseline = Lanes::ONE / (sum!(&odds in &*shares => odds) + 1.0);
    let mut probability = baseline;
    for k in 0..size {
        let is = seen.value.indicator(k as f64 + 1.0);
        shares[k] *= baseline;
        probability = is.select(shares[k], probability);
        visit.gradient[first + k] = is - shares[k];
    }
    visit.probability *= probability;
    for (k, centred) in visit.centred[block.centred.clone()].iter_mut().enumerate() {
        centred.value = visit.gradient[first + k];
        for l in (0..size).take_while(|_| order > Order::Value) {
            centred.mean_slope[l] = covariance(shares, k, l);
            for m in (0..=l).take_while(|_| order == Order::Hessian) {
                let product = covariance(shares, k, m) * (-shares[l] + f64::from(k == l));
                centred.mean_curvature[(l, m)] = product - shares[k] * covariance(shares, l, m);
            }
        }
    }
    for k in (0..size).take_while(|_| order == Order::Hessian) {
        for l in 0..=k {
            visit.hessian[(first + k, first + l)] = -covariance(shares, k, l);
        }
    }
}

/// Of indicators k and l.
#[inline(always)]
fn covariance(shares: &[Lanes], k: usize, l: usize) -> Lanes {
    shares[k] * (-shares[l] + f64::from(k == l))
}

/// log(n!) to 1e-11, by Stirling's series at n + 9.
#[inline(always)]
pub fn ln_factorial(n: Lanes) -> Lanes {
    let mut skipped = Lanes::ONE;
    for i in 1..=8 {
        skipped *= n + f64::from(i);
    }
    let (x, r) = (n + 9.0, Lanes::ONE / (n + 9.0));
    let series =
        r * (r * r * (r * r * (r * r * (-1.0 / 1680.0) + 1.0 / 1260.0) - 1.0 / 360.0) + 1.0 / 12.0);
    (x - 0.5) * x.ln() - x + 0.5 * LN_TWO_PI + series - skipped.ln()
}
