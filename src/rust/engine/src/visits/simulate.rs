//! Draws of outcomes and visits.
//!
//! A subject's stream is spent in the same way under every process, and each outcome has a stream
//! of its own. So scenarios share their random numbers, and only outcomes in use are drawn.

use super::scenario::{Link, Scenario};
use crate::family::Family;
use numeric::lanes::dot;
use numeric::streams::{Stream, stream};
use numeric::{Failure, Result, Workers};
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::{Distribution, Poisson, StandardNormal};

const CHUNK_CELLS: usize = 100_000;

pub struct Request<'a> {
    pub seed: u64,
    /// The number of subjects that earlier requests have drawn.
    pub skipped: usize,
    /// Each subject's covariate profile, counted from one.
    pub profiles: &'a [i32],
    /// Whether to keep the visits that did not take place.
    pub keep_all: bool,
    pub keep_effects: bool,
}

/// The rows kept from consecutive subjects. Subjects and times are counted from one.
#[derive(Default)]
pub struct Draws {
    pub subject: Vec<i32>,
    pub time: Vec<i32>,
    pub outcome: Vec<f64>,
    /// Filled under `keep_all`.
    pub observed: Vec<bool>,
    /// The standardised effects, row after row; filled under `keep_effects`.
    pub effects: Vec<f64>,
    /// The number of log-link probabilities cut off at one.
    pub cut_off: usize,
}

pub fn simulate(scenario: &Scenario, request: &Request, workers: &Workers) -> Result<Vec<Draws>> {
    let (count, times) = (request.profiles.len(), scenario.times());
    let cost = 8.0 * (count * times) as f64;
    workers.map_chunks(count, CHUNK_CELLS.div_ceil(times), cost, |subjects| {
        let mut draws = Draws::default();
        let mut effects = vec![0.0; scenario.now.random.cols];
        for subject in subjects {
            draw_subject(scenario, request, subject, &mut effects, &mut draws)?;
        }
        Ok(draws)
    })
}

fn draw_subject(
    scenario: &Scenario,
    request: &Request,
    subject: usize,
    effects: &mut [f64],
    draws: &mut Draws,
) -> Result<()> {
    let process = &scenario.process;
    let mut rng = stream(request.seed, request.skipped + subject);
    let key = rng.next_u64();
    let frailty: f64 = StandardNormal.sample(&mut rng);
    effects.fill_with(|| StandardNormal.sample(&mut rng));
    let tendency = process.frailty * frailty + dot(process.effects, effects);
    let first = (request.profiles[subject] as usize - 1) * scenario.times();
    let mut history = 0.0;
    for (time, &scheduled) in process.scheduled.iter().enumerate() {
        let (cell, key) = (first + time, key.wrapping_add(time as u64));
        let now = scenario.now.at(cell, effects);
        let mean = if process.response_scale { scenario.conditional_mean(now) } else { now };
        let mut predictor = process.baseline[cell] + tendency + history + process.mean * mean;
        if process.lagged != 0.0 {
            let (earlier, key) =
                (scenario.earlier.at(cell, effects), key.wrapping_sub(process.lag as u64));
            predictor += process.lagged * draw_outcome(scenario, earlier, key)?;
        }
        draws.cut_off += usize::from(process.link == Link::Log && !scheduled && predictor > 0.0);
        let chance = process.link.probability(predictor) * process.factor[cell];
        let observed = rng.random::<f64>() < chance || scheduled;
        if observed || request.keep_all {
            let outcome = draw_outcome(scenario, now, key)?;
            history = if observed { process.last_seen * outcome } else { history };
            draws.subject.push(subject as i32 + 1);
            draws.time.push(time as i32 + 1);
            draws.outcome.push(outcome);
            draws.observed.extend(request.keep_all.then_some(observed));
            draws.effects.extend_from_slice(if request.keep_effects { effects } else { &[] });
        }
    }
    Ok(())
}

/// The outcome with this linear predictor: the same `key` gives the same draw.
fn draw_outcome(scenario: &Scenario, predictor: f64, key: u64) -> Result<f64> {
    let mut rng = Stream::seed_from_u64(key);
    let mean = scenario.conditional_mean(predictor);
    Ok(match scenario.family {
        Family::Gaussian => mean + scenario.sigma * rng.sample::<f64, _>(StandardNormal),
        Family::Poisson => {
            Poisson::new(mean).map_err(|_| Failure::because("count_overflow"))?.sample(&mut rng)
        }
        _ => f64::from(rng.random::<f64>() < mean),
    })
}
