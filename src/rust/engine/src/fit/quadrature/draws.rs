//! Draws of the unknown outcomes from their distribution given all that was seen.

use super::integrand::{Integrand, Mode, Scratch};
use super::visit::Visit;
use super::{Order, Quadrature};
use numeric::lanes::Lanes;
use numeric::streams::Stream;
use numeric::{Result, Workers, sum};
use rand::RngExt;
use rand_distr::StandardNormal;

/// Metropolis steps for the latent variables, where their posterior is not Gaussian. Proposals
/// come from the Laplace approximation, every other one widened to cover heavier tails.
const STEPS: usize = 16;
const WIDENING: f64 = 1.6;

fn normals(stream: &mut Stream) -> Lanes {
    Lanes::from_fn(|_| stream.sample(StandardNormal))
}

fn uniforms(stream: &mut Stream) -> Lanes {
    Lanes::from_fn(|_| stream.random())
}

impl Quadrature<'_> {
    pub fn is_inside(&self, at: &[f64]) -> bool {
        self.point(at).is_some()
    }

    /// For several imputations, each with its parameters and its stream, so that a batch is read
    /// once for all. Hands `keep` the imputation's place and, for each unknown outcome, its data
    /// row, a draw on the user's scale, and the predictor that the drawn effects give it on the
    /// engine's.
    pub fn draw_outcomes(
        &self,
        imputations: &mut [(Vec<f64>, Stream)],
        workers: &Workers,
        mut keep: impl FnMut(usize, usize, f64, f64),
    ) -> Result<()> {
        let point = |(at, _): &(Vec<f64>, _)| self.point(at).expect("the point is inside");
        let points: Vec<_> = imputations.iter().map(point).collect();
        let (mut scratch, outcome) = (Scratch::new(&self.slots), self.slots.block(0));
        for (batch, start) in
            self.batches.iter().zip(&self.modes).filter(|(batch, _)| batch.has_unknowns)
        {
            let unknown = |visit: usize| batch.cells[(visit, outcome.cells.unknown)];
            for (k, (point, (_, stream))) in points.iter().zip(&mut *imputations).enumerate() {
                workers.check()?;
                let errors = &point.terms[point.terms.len() - self.slots.errors.len()..];
                let integrand = Integrand::new(point, batch, &mut scratch);
                let mode = integrand.mode(start, &mut scratch);
                let latents = draw_latents(&integrand, &mode, &mut scratch, stream);
                for visit in (0..batch.cells.rows).filter(|&visit| unknown(visit) != Lanes::ZERO) {
                    let values =
                        self.draw_visit(&integrand, visit, &latents, errors, &mut scratch, stream);
                    let predictor = scratch.part.0.inputs[outcome.inner.start];
                    for lane in (0..batch.subjects.len()).filter(|&l| unknown(visit).0[l] > 0.0) {
                        keep(
                            k,
                            batch.rows[visit][lane] as usize,
                            values.0[lane],
                            predictor.0[lane],
                        );
                    }
                }
            }
        }
        Ok(())
    }

    /// Picks a completion of the discrete values by its weight, keeping each with the share that
    /// it has of the weight so far, and then draws a Gaussian outcome given the rest.
    fn draw_visit(
        &self,
        integrand: &Integrand,
        row: usize,
        latents: &[Lanes],
        errors: &[f64],
        scratch: &mut Scratch,
        stream: &mut Stream,
    ) -> Lanes {
        let (given, total, (part, completions)) =
            (integrand.given(row), &mut scratch.visits[row], &mut scratch.part);
        let outcome = self.layout.responses[0];
        (total.probability, total.log) = (Lanes::ZERO, Lanes::splat(f64::MIN));
        let (mut chosen, mut more) = (Lanes::ZERO, true);
        while more {
            integrand.complete(row, part, latents, completions, Order::Value);
            let (_, weight) = total.add_density(part);
            let candidate = if outcome.response.is_gaussian() {
                self.conditional_mean(part, errors)
            } else {
                part.values[0]
            };
            chosen = (weight - uniforms(stream) * total.probability).select(candidate, chosen);
            more = completions.advance();
        }
        if !outcome.response.is_gaussian() {
            return chosen;
        }
        let (size, with_outcome) =
            (self.slots.gaussian.len(), || self.covariances_with_outcome(errors));
        let explained = sum!((g, a) in with_outcome() => sum!((h, b) in with_outcome() => given.precision[g * size + h] * (a * b)));
        let noise = (-explained + errors[0]).max(Lanes::ZERO).sqrt() * normals(stream);
        (chosen + noise) * outcome.scale + given.cells[self.slots.gaussian[0].cells.known]
    }

    /// A Gaussian outcome's mean given the other Gaussian errors of its visit.
    fn conditional_mean(&self, visit: &Visit, errors: &[f64]) -> Lanes {
        let slot = |g: usize| self.slots.gaussian[g].inner.start;
        visit.inputs[slot(0)]
            + sum!((g, value) in self.covariances_with_outcome(errors) => visit.gradient[slot(g)] * value)
    }

    fn covariances_with_outcome(&self, errors: &[f64]) -> impl Iterator<Item = (usize, f64)> {
        self.slots
            .errors
            .iter()
            .zip(errors)
            .filter(|((.., h), _)| *h == 0)
            .map(|(&(_, g, _), &value)| (g, value))
    }
}

fn draw_latents(
    integrand: &Integrand,
    mode: &Mode,
    scratch: &mut Scratch,
    stream: &mut Stream,
) -> Vec<Lanes> {
    // The latent variables, their log-density, and their squared distance from the mode.
    let mut propose = |width: f64, stream: &mut Stream| {
        let whitened: Vec<Lanes> = mode.at.iter().map(|_| normals(stream) * width).collect();
        let latent = |d: usize| mode.at[d] + sum!(e in 0..d + 1 => mode.root[(d, e)] * whitened[e]);
        let mut latents: Vec<Lanes> = (0..whitened.len()).map(latent).collect();
        let log_density = integrand.log_density(&mut latents, None, scratch, Order::Value);
        (latents, log_density, sum!(&x in &whitened => x * x))
    };
    let (mut latents, mut log_density, mut distance) = propose(1.0, stream);
    for step in (0..STEPS).take_while(|_| !integrand.slots.discrete.is_empty()) {
        let width = if step % 2 == 0 { WIDENING } else { 1.0 };
        let proposal = propose(width, stream);
        let ln_ratio = proposal.1 - log_density + (proposal.2 - distance) * (0.5 / (width * width));
        let accept = ln_ratio - uniforms(stream).ln();
        latents
            .iter_mut()
            .zip(proposal.0)
            .for_each(|(kept, new)| *kept = accept.select(new, *kept));
        (log_density, distance) =
            (accept.select(proposal.1, log_density), accept.select(proposal.2, distance));
    }
    latents
}
