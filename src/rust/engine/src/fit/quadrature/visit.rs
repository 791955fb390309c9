//! The density of one visit given all subject effects, with its derivatives in the slots.
//!
//! A forward sweep takes the responses in order, each adding its centred terms to the later
//! predictors. A backward sweep then carries the derivatives through those additions.

use super::Order;
use super::families::{Category, Observation, ln_factorial, observe, observe_trials};
use super::slots::{Block, Slots};
use crate::family::Family;
use crate::fit::gaussian::kernel::half;
use numeric::lane_matrix::LaneMatrix;
use numeric::lanes::Lanes;
use numeric::sum;

/// A count is summed to this many standard deviations from its mean, and ten values more above;
/// the tails beyond hold less than 1e-10.
const POISSON_REACH: f64 = 7.0;

/// What stays the same for a visit from node to node.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    pub slots: &'a Slots,
    /// For each discrete block; empty unless it is ordinal.
    pub categories: &'a [Vec<Category>],
    pub cells: &'a [Lanes],
    /// The multiplier of each channel.
    pub coefficients: &'a [Lanes],
    /// The Gaussian errors' precision, by rows; zero for the unseen.
    pub precision: &'a [Lanes],
}

/// t - E t, and the derivatives of E t in its response's inner slots (lower triangle).
#[derive(Clone)]
pub struct Centred {
    pub value: Lanes,
    pub mean_slope: Vec<Lanes>,
    pub mean_curvature: LaneMatrix,
}

#[derive(Clone)]
pub struct Visit {
    /// The density is `probability` exp(`log`), so that many probabilities need one logarithm.
    pub probability: Lanes,
    pub log: Lanes,
    pub inputs: Vec<Lanes>,
    pub gradient: Vec<Lanes>,
    /// The lower triangle.
    pub hessian: LaneMatrix,
    pub centred: Vec<Centred>,
    /// The value that each discrete block took.
    pub values: Vec<Lanes>,
    pub scratch: Vec<Lanes>,
}

/// Counts through the values that a visit's unknown discrete responses could take.
pub struct Completions {
    digits: Vec<usize>,
    limits: Vec<usize>,
}

impl Completions {
    pub fn new(slots: &Slots) -> Self {
        Self { digits: vec![0; slots.discrete.len()], limits: vec![1; slots.discrete.len()] }
    }

    /// Moves to the next completion; after the last, returns to the first and says false.
    #[inline(always)]
    pub fn advance(&mut self) -> bool {
        for (digit, &limit) in self.digits.iter_mut().zip(&self.limits).rev() {
            *digit += 1;
            if *digit < limit {
                return true;
            }
            *digit = 0;
        }
        false
    }
}

impl Visit {
    pub fn new(slots: &Slots) -> Self {
        let centred = |block: &Block| {
            let size = block.inner.len();
            let (mean_slope, mean_curvature) =
                (vec![Lanes::ZERO; size], LaneMatrix::zeros(size, size));
            vec![Centred { value: Lanes::ZERO, mean_slope, mean_curvature }; block.centred.len()]
        };
        let zeros = |count| vec![Lanes::ZERO; count];
        Self {
            probability: Lanes::ONE,
            log: Lanes::ZERO,
            inputs: zeros(slots.count),
            gradient: zeros(slots.count),
            hessian: LaneMatrix::zeros(slots.count, slots.count),
            centred: slots.discrete.iter().flat_map(centred).collect(),
            values: zeros(slots.discrete.len()),
            scratch: zeros(2 * slots.count + slots.gaussian.len()),
        }
    }

    /// Takes in the discrete responses, and leaves the Gaussian ones' predictors in `inputs`.
    /// Latent variables past the end of `latents` are zero.
    #[inline(always)]
    pub fn forward(
        &mut self,
        given: Given,
        latents: &[Lanes],
        mut completions: Option<&mut Completions>,
        order: Order,
    ) {
        self.reset(given, latents, order);
        for (b, block) in given.slots.discrete.iter().enumerate() {
            self.receive(block);
            let mut seen = Observation {
                value: given.cells[block.cells.value],
                present: given.cells[block.cells.seen],
            };
            if let Some(completions) = &mut completions {
                let unknown = given.cells[block.cells.unknown];
                completions.limits[b] =
                    self.complete(block, unknown, completions.digits[b], &mut seen);
                self.values[b] = seen.value;
            }
            match block.cells.trials {
                Some(cell) => observe_trials(block, seen, given.cells[cell], self),
                None => observe(block, &given.categories[b], seen, order, self),
            }
        }
        for block in &given.slots.gaussian {
            self.receive(block);
        }
    }

    #[inline(always)]
    fn reset(&mut self, given: Given, latents: &[Lanes], order: Order) {
        (self.probability, self.log) = (Lanes::ONE, Lanes::ZERO);
        for (channel, &coefficient) in given.slots.channels.iter().zip(given.coefficients) {
            match channel.latent {
                None => self.inputs[channel.slot] = coefficient,
                Some(d) if d < latents.len() => {
                    self.inputs[channel.slot] += coefficient * latents[d]
                }
                Some(_) => {}
            }
        }
        // Only the backward sweep adds to entries; without it, each is set or stays zero.
        if order == Order::Hessian && !self.centred.is_empty() {
            for slot in 0..given.slots.count {
                for entry in &mut self.hessian.row_mut(slot)[..=slot] {
                    *entry = Lanes::ZERO;
                }
            }
        }
    }

    #[inline(always)]
    fn receive(&mut self, block: &Block) {
        let mut theta = block.thetas.start;
        for predictor in block.inner.start..block.inner.start + block.predictors {
            for &(term, _) in &block.received {
                let shift = self.inputs[theta] * self.centred[term].value;
                self.inputs[predictor] += shift;
                theta += 1;
            }
        }
    }

    /// Gives the unknown lanes their value number `digit`, and returns how many values there are.
    /// The other lanes count only once, at digit zero.
    #[inline(always)]
    fn complete(
        &mut self,
        block: &Block,
        unknown: Lanes,
        digit: usize,
        seen: &mut Observation,
    ) -> usize {
        if unknown.sum() == 0.0 {
            return 1;
        }
        let (mut value, mut weight) = (Lanes::splat(digit as f64), Lanes::ONE);
        let count = match block.family {
            Family::Ordinal { levels } | Family::Multinomial { levels } => levels,
            Family::Poisson => {
                let mean = self.inputs[block.inner.start].min(Lanes::splat(25.0)).exp();
                let reach = mean.sqrt() * POISSON_REACH;
                // A large count's smooth summand needs only four values per standard deviation.
                weight = (mean.sqrt() * 0.25).map(f64::floor).max(Lanes::ONE);
                value = value * weight + (mean - reach).map(f64::floor).max(Lanes::ZERO);
                self.log -= ln_factorial(value) * unknown;
                (unknown * (reach + reach.min(mean) + 11.0) / weight).largest().ceil() as usize
            }
            _ => 2,
        };
        self.probability *= unknown.select(weight, Lanes::splat(f64::from(digit == 0)));
        *seen = Observation {
            value: unknown.select(value, seen.value),
            present: seen.present + unknown,
        };
        count
    }

    /// Takes in the Gaussian responses, and completes the derivatives.
    #[inline(always)]
    pub fn finish(&mut self, given: Given, order: Order) {
        self.observe_gaussians(given, order);
        if order > Order::Value && !self.centred.is_empty() {
            for block in given.slots.blocks().rev().filter(|block| !block.received.is_empty()) {
                for predictor in 0..block.predictors {
                    self.carry_back(given.slots, block, predictor, order);
                }
            }
        }
    }

    /// The log-density -e'Pe / 2, whose gradient in the predictors is alpha = Pe. In a direction E
    /// of the covariance, dP = -PEP.
    #[inline(always)]
    fn observe_gaussians(&mut self, given: Given, order: Order) {
        let (blocks, size) = (&given.slots.gaussian, given.slots.gaussian.len());
        let (errors, rest) = self.scratch.split_at_mut(size);
        let (alpha, pulled) = rest.split_at_mut(size);
        for (error, block) in errors.iter_mut().zip(blocks) {
            *error = given.cells[block.cells.value] - self.inputs[block.inner.start];
        }
        for (g, block) in blocks.iter().enumerate() {
            alpha[g] = sum!(h in 0..size => given.precision[g * size + h] * errors[h]);
            self.log -= alpha[g] * errors[g] * 0.5;
            self.gradient[block.inner.start] = alpha[g];
            for h in (0..=g).take_while(|_| order == Order::Hessian) {
                self.hessian[(block.inner.start, blocks[h].inner.start)] =
                    -given.precision[g * size + h];
            }
        }
        for (k, &(slot, a, b)) in
            given.slots.errors.iter().enumerate().take_while(|_| order > Order::Value)
        {
            self.gradient[slot] = alpha[a] * alpha[b] * half(a, b);
            if order == Order::Hessian {
                for (g, block) in blocks.iter().enumerate() {
                    let row = &given.precision[g * size..];
                    pulled[g] = (row[a] * alpha[b] + row[b] * alpha[a]) * -half(a, b);
                    self.hessian[(slot, block.inner.start)] = pulled[g];
                }
                for &(other, c, d) in &given.slots.errors[..=k] {
                    self.hessian[(slot, other)] =
                        (pulled[c] * alpha[d] + pulled[d] * alpha[c]) * half(c, d);
                }
            }
        }
    }

    /// The chain rule for predictor t = (its slot) + phi, phi = sum(theta * centred term). With d
    /// the gradient of phi: g += g_t d and H += d v' + v d' + g_t phi'', v = H_t + H_tt d / 2.
    #[inline(always)]
    fn carry_back(&mut self, slots: &Slots, block: &Block, predictor: usize, order: Order) {
        let t = block.inner.start + predictor;
        let first_theta = block.thetas.start + predictor * block.received.len();
        let (d, v) = self.scratch.split_at_mut(slots.count);
        let g_t = self.gradient[t];
        for (theta, &(term, b)) in (first_theta..).zip(&block.received) {
            let (source, centred) = (&slots.discrete[b], &self.centred[term]);
            d[theta] = centred.value;
            self.gradient[theta] = g_t * centred.value;
            for (slot, &slope) in source.inner.clone().zip(&centred.mean_slope) {
                let part = self.inputs[theta] * slope;
                d[slot] = if term == source.centred.start { -part } else { d[slot] - part };
                self.gradient[slot] -= g_t * part;
            }
        }
        if order < Order::Hessian {
            return;
        }
        let hessian = &mut self.hessian;
        for slot in 0..slots.count {
            v[slot] = hessian[(slot.max(t), slot.min(t))];
        }
        for &slot in &block.supports[predictor] {
            v[slot] += hessian[(t, t)] * d[slot] * 0.5;
        }
        for &a in &block.supports[predictor] {
            hessian[(a, a)] += d[a] * v[a];
            for b in 0..slots.count {
                hessian[(a.max(b), a.min(b))] += d[a] * v[b];
            }
        }
        for (theta, &(term, b)) in (first_theta..).zip(&block.received) {
            let (first, centred, weight) =
                (slots.discrete[b].inner.start, &self.centred[term], g_t * self.inputs[theta]);
            for i in 0..centred.mean_slope.len() {
                hessian[(theta, first + i)] -= g_t * centred.mean_slope[i];
                for j in 0..=i {
                    hessian[(first + i, first + j)] -= weight * centred.mean_curvature[(i, j)];
                }
            }
        }
    }

    /// Makes this the sum of the densities of all completions, which `complete` puts in `part`.
    /// The log of a sum has gradient E g and Hessian E(H + g g') - E g E g'.
    #[inline(always)]
    pub fn sum_over_unknowns(
        &mut self,
        complete: impl Fn(&mut Visit, &mut Completions),
        part: &mut (Visit, Completions),
        order: Order,
    ) {
        let (part, completions) = part;
        let size = if order == Order::Value { 0 } else { self.gradient.len() };
        let curved = if order == Order::Hessian { size } else { 0 };
        (self.probability, self.log) = (Lanes::ZERO, Lanes::splat(f64::MIN));
        self.gradient[..size].fill(Lanes::ZERO);
        self.centred.iter_mut().for_each(|centred| centred.value = Lanes::ZERO);
        self.hessian.values[..curved * curved].fill(Lanes::ZERO);
        let mut more = true;
        while more {
            complete(part, completions);
            let (old, new) = self.add_density(part);
            for (mean, centred) in self.centred.iter_mut().zip(&part.centred) {
                mean.value = mean.value * old + centred.value * new;
            }
            for a in 0..size {
                let weighted = part.gradient[a] * new;
                self.gradient[a] = self.gradient[a] * old + weighted;
                for b in (0..=a).take_while(|_| curved > 0) {
                    let second = part.hessian[(a, b)] * new + weighted * part.gradient[b];
                    self.hessian[(a, b)] = self.hessian[(a, b)] * old + second;
                }
            }
            more = completions.advance();
        }
        let inverse = Lanes::ONE / self.probability.max(Lanes::splat(1e-300));
        self.centred.iter_mut().for_each(|mean| mean.value *= inverse);
        for a in 0..size {
            self.gradient[a] *= inverse;
            for b in (0..=a).take_while(|_| curved > 0) {
                self.hessian[(a, b)] =
                    self.hessian[(a, b)] * inverse - self.gradient[a] * self.gradient[b];
            }
        }
    }

    /// Adds another density to this one, on the larger of their two `log`s. Returns the factor
    /// by which the old sum shrank, and the new part.
    #[inline(always)]
    pub fn add_density(&mut self, part: &Visit) -> (Lanes, Lanes) {
        let rise = part.log - self.log;
        let shrink = rise.min(-rise).exp();
        let (old, new) =
            (rise.select(shrink, Lanes::ONE), rise.select(Lanes::ONE, shrink) * part.probability);
        (self.probability, self.log) = (self.probability * old + new, self.log.max(part.log));
        (old, new)
    }
}
