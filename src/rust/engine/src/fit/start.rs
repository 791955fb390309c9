//! Where the search starts: each Gaussian response fitted alone, each discrete one by least squares,
//! and all away from the saddles at zero variance.

use super::covariance::Loading;
use super::information::Information;
use super::layout::Layout;
use super::search::{Solution, rough_estimates};
use crate::subjects::Subjects;
use numeric::newton::Status;
use numeric::{Result, Workers};

/// No diagonal entry of F starts nearer to zero than this, in units of the error's deviation.
const AWAY_FROM_ZERO: f64 = 0.2;

pub fn start(layout: &Layout, subjects: &Subjects, workers: &Workers) -> Result<Vec<f64>> {
    let mut at = guess(layout);
    for &r in layout.covariance.gaussians.iter().filter(|_| layout.responses.len() > 1) {
        let alone = Layout::new(vec![layout.responses[r]]);
        let estimates = rough_estimates(&alone, subjects, guess(&alone), workers)?;
        adopt(layout, r, &alone, &estimates, &mut at);
    }
    Ok(at)
}

/// Shared effects can serve the outcome or the auxiliary, and each choice can be a local maximum.
/// The first search starts from the outcome's side. If it leaves the auxiliary little, or ends with
/// an outcome effect that could be zero, or fails, further ones start from the auxiliary's side.
pub fn further_starts(layout: &Layout, found: &Solution) -> Vec<Vec<f64>> {
    let (covariance, at) = (&layout.covariance, &found.at[layout.means..]);
    if covariance.loadings.is_empty() {
        return Vec::new();
    }
    let (products, deviation) =
        (covariance.loadings_are_products(), at[covariance.diagonal(0)].abs());
    let gets_little = |(loading, value): (&Loading, &f64)| {
        let response = layout.responses[loading.response].response;
        let only_shares = response.links.len() == 1 && response.random.cols == 0;
        only_shares && value.abs() * if products { 1.0 } else { deviation } < 0.5
    };
    let standard_error = || {
        let index = layout.means + covariance.diagonal(0);
        Information::new(found).covariance[(index, index)].sqrt()
    };
    let doubtful = found.status != Status::Converged
        || (deviation < 0.1 && !products && deviation < 5.0 * standard_error())
        || covariance.loadings.iter().zip(&at[covariance.factor.len()..]).any(gets_little);
    let start = |&loading: &f64| {
        let mut at = guess(layout);
        let (factor, rest) = at[layout.means..].split_at_mut(covariance.factor.len());
        let entries = factor.iter_mut().zip(&covariance.factor);
        entries
            .filter(|(_, place)| covariance.effects[0].contains(&place.0))
            .for_each(|(entry, _)| *entry *= 0.3);
        rest[..covariance.loadings.len()].fill(loading);
        at
    };
    // A plain loading cannot pass through infinity to the other sign; a product needs no help.
    let loadings: &[f64] = if products { &[1.0] } else { &[3.0, -3.0] };
    loadings.iter().filter(|_| doubtful).map(start).collect()
}

pub fn guess(layout: &Layout) -> Vec<f64> {
    let (mut at, covariance) = (vec![0.0; layout.size()], &layout.covariance);
    for (r, (standard, places)) in layout.responses.iter().zip(&layout.places).enumerate() {
        let first_deviation = match covariance.error_diagonal(r) {
            Some(index) => {
                at[layout.means + index] =
                    if covariance.effects[r].is_empty() { 0.0 } else { 0.6_f64.ln() };
                0.65
            }
            None => {
                at[places.coefficients.start..][..standard.fixed.cols]
                    .copy_from_slice(&standard.least_squares);
                at[places.cuts.clone()]
                    .iter_mut()
                    .zip(standard.marginal_cuts())
                    .for_each(|(at, cut)| *at = 1.2 * cut);
                1.0
            }
        };
        for (k, effect) in covariance.effects[r].clone().enumerate() {
            at[layout.means + covariance.diagonal(effect)] =
                first_deviation * if k == 0 { 1.0 } else { 0.4 };
        }
    }
    at
}

/// Copies the estimates of response `r` alone to their places in the joint model.
fn adopt(layout: &Layout, r: usize, alone: &Layout, estimates: &[f64], at: &mut [f64]) {
    let (covariance, (means, variances)) = (&layout.covariance, estimates.split_at(alone.means));
    at[layout.places[r].coefficients.start..][..means.len()].copy_from_slice(means);
    let at = &mut at[layout.means..];
    let mut error_deviation = 1.0;
    if let (Some(to), Some(from)) =
        (covariance.error_diagonal(r), alone.covariance.error_diagonal(0))
    {
        at[to] = variances[from];
        error_deviation = variances[from].exp();
    }
    let first = covariance.effects[r].start;
    // Alone, each effect's latent variable has the effect's own number.
    for (&(effect, other), &value) in alone.covariance.factor.iter().zip(variances) {
        let place = (first + effect, covariance.latent[first + other]);
        let index = covariance
            .factor
            .iter()
            .position(|&free| free == place)
            .expect("the clusters are the same");
        let floor = if effect == other { AWAY_FROM_ZERO * error_deviation } else { 0.0 };
        at[index] = value.abs().max(floor).copysign(value);
    }
}
