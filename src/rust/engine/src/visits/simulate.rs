//! Draws of outcomes and visits.
//!
//! A subject's stream is spent in the same way under every process, and each outcome has a stream
//! of its own. So scenarios share their random numbers, and only outcomes in use are drawn.

use super::scenario::{Link, Scenario};
use crate::family::Family;
use numeric::lanes::{add_scaled, dot, vectorised};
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

/// One subject's random numbers and predictors; the space is kept from one subject to the next.
struct Subject {
    /// The outcome at time t has the key `key` + t.
    key: u64,
    effects: Vec<f64>,
    /// By time: the outcome's linear predictor, and the visit's before the last outcome seen.
    outcome: Vec<f64>,
    visit: Vec<f64>,
    /// By time: the link's inverse at `visit`.
    chance: Vec<f64>,
}

pub fn simulate(scenario: &Scenario, request: &Request, workers: &Workers) -> Result<Vec<Draws>> {
    let (count, times) = (request.profiles.len(), scenario.times());
    let cost = 5.0 * (count * times) as f64;
    workers.map_chunks(count, CHUNK_CELLS.div_ceil(times), cost, |numbers| {
        let (mut draws, mut subject) = (Draws::default(), Subject::new(scenario));
        for number in numbers {
            let mut rng = stream(request.seed, request.skipped + number);
            let first = (request.profiles[number] as usize - 1) * times;
            subject.draw(scenario, first, &mut rng)?;
            subject.attend(scenario, request, first, &mut rng, &mut draws)?;
            draws.subject.resize(draws.time.len(), number as i32 + 1);
        }
        Ok(draws)
    })
}

impl Subject {
    fn new(scenario: &Scenario) -> Self {
        let (effects, by_time) = (vec![0.0; scenario.now.random.cols], vec![0.0; scenario.times()]);
        Self { key: 0, effects, outcome: by_time.clone(), visit: by_time.clone(), chance: by_time }
    }

    /// Draws the effects of a subject whose cells start at `first`, and computes the predictors.
    fn draw(&mut self, scenario: &Scenario, first: usize, rng: &mut Stream) -> Result<()> {
        let process = &scenario.process;
        self.key = rng.next_u64();
        let frailty: f64 = StandardNormal.sample(rng);
        self.effects.fill_with(|| StandardNormal.sample(rng));
        let tendency = process.frailty * frailty + dot(process.effects, &self.effects);
        self.visit.fill(tendency);
        if process.lagged != 0.0 {
            scenario.earlier.fill(first, &self.effects, &mut self.outcome);
            for (time, &earlier) in self.outcome.iter().enumerate() {
                let key = self.key.wrapping_add(time as u64).wrapping_sub(process.lag as u64);
                self.visit[time] += process.lagged * draw_outcome(scenario, earlier, key)?;
            }
        }
        vectorised(
            #[inline(always)]
            || self.predict(scenario, first),
        );
        Ok(())
    }

    #[inline(always)]
    fn predict(&mut self, scenario: &Scenario, first: usize) {
        let process = &scenario.process;
        scenario.now.fill(first, &self.effects, &mut self.outcome);
        add_scaled(&mut self.visit, 1.0, &process.baseline[first..]);
        for (visit, &eta) in self.visit.iter_mut().zip(&self.outcome) {
            let mean = if process.response_scale { scenario.conditional_mean(eta) } else { eta };
            *visit += process.mean * mean;
        }
        for (chance, &visit) in self.chance.iter_mut().zip(&self.visit) {
            *chance = process.link.probability(visit);
        }
    }

    /// Goes through the possible visits, and adds those that are kept to `draws`.
    fn attend(
        &self,
        scenario: &Scenario,
        request: &Request,
        first: usize,
        rng: &mut Stream,
        draws: &mut Draws,
    ) -> Result<()> {
        let (process, mut history) = (&scenario.process, 0.0);
        for (time, &scheduled) in process.scheduled.iter().enumerate() {
            let visit = self.visit[time] + history;
            let chance =
                if history == 0.0 { self.chance[time] } else { process.link.probability(visit) };
            draws.cut_off += usize::from(process.link == Link::Log && !scheduled && visit > 0.0);
            let observed = rng.random::<f64>() < chance * process.factor[first + time] || scheduled;
            if observed || request.keep_all {
                let key = self.key.wrapping_add(time as u64);
                let outcome = draw_outcome(scenario, self.outcome[time], key)?;
                history = if observed { process.last_seen * outcome } else { history };
                draws.time.push(time as i32 + 1);
                draws.outcome.push(outcome);
                draws.observed.extend(request.keep_all.then_some(observed));
                draws.effects.extend(if request.keep_effects { &self.effects[..] } else { &[] });
            }
        }
        Ok(())
    }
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
        Family::Logit | Family::Probit => f64::from(rng.random::<f64>() < mean),
        Family::Ordinal { .. } | Family::Multinomial { .. } => unreachable!("R refuses these"),
    })
}
