//! One batch's log-likelihood by adaptive quadrature, with its derivatives in the terms.
//!
//! With s and h the complete-data score and Hessian, and E the posterior mean over the nodes, the
//! score is E s and the Hessian is E h + Var s (Louis 1982). The latent variables that are
//! integrated exactly add E (ds / d delta)(ds / d delta)'.

use super::Order;
use super::integrand::{Exact, Integrand, Mode, Scratch};
use super::rule::Rule;
use super::slots::{Feature, Slots};
use numeric::lane_matrix::{LaneMatrix, dot};
use numeric::lanes::{Lanes, vectorised};
use numeric::{Result, Workers, sum};

/// Outer products are added this many at a time, which spares trips to a large matrix.
const PENDING: usize = 8;

/// Each subject's results. The Hessian is a lower triangle.
pub struct Integral {
    pub value: Lanes,
    pub gradient: Vec<Lanes>,
    pub hessian: LaneMatrix,
    /// At `Order::Gradient`, each visit's posterior mean of the centred terms in the outcome.
    pub received: Vec<Lanes>,
    /// For each visit and pair of channels, the weighted sum of h times their latent variables.
    moments: LaneMatrix,
    /// The place in `Slots::pairs` of each two channels.
    pair_of: Vec<Option<usize>>,
    /// Columns whose outer products the Hessian has yet to receive.
    pending: LaneMatrix,
    pending_count: usize,
    /// For each feature, the sum over visits of a slot's derivative times the cell.
    totals: Vec<Lanes>,
    moved: Vec<Lanes>,
}

impl Integral {
    pub fn new(slots: &Slots, order: Order) -> Self {
        let (channels, terms) = (slots.channels.len(), slots.terms.len());
        let curved = if order == Order::Hessian { terms } else { 0 };
        let mut pair_of = vec![None; channels * channels];
        for (pair, &(a, b)) in slots.pairs.iter().enumerate() {
            (pair_of[a * channels + b], pair_of[b * channels + a]) = (Some(pair), Some(pair));
        }
        Self {
            value: Lanes::ZERO,
            gradient: vec![Lanes::ZERO; terms],
            hessian: LaneMatrix::zeros(curved, curved),
            received: Vec::new(),
            moments: LaneMatrix::zeros(0, slots.pairs.len()),
            pair_of,
            pending: LaneMatrix::zeros(curved, PENDING),
            pending_count: 0,
            totals: vec![Lanes::ZERO; slots.features.len()],
            moved: vec![Lanes::ZERO; slots.features.len() + slots.count],
        }
    }

    /// Integrates over the rule's dimensions, centred and scaled at `mode`, and the rest exactly.
    pub fn compute(
        &mut self,
        integrand: &Integrand,
        mode: &Mode,
        rule: &Rule,
        scratch: &mut Scratch,
        order: Order,
        workers: &Workers,
    ) -> Result<()> {
        self.reset(integrand.batch.cells.rows, order);
        vectorised(
            #[inline(always)]
            || {
                let free = rule.dimensions;
                let exact =
                    if free < integrand.latents { Some(integrand.exact_from(free)) } else { None };
                let (mut latents, mut mass) = (mode.at.clone(), Lanes::ZERO);
                for (index, (node, ln_weight)) in rule.nodes().enumerate() {
                    for d in 0..free {
                        latents[d] =
                            mode.at[d] + sum!(e in 0..d + 1 => mode.root[(d, e)] * node[e]);
                    }
                    let log_density =
                        integrand.log_density(&mut latents, exact.as_ref(), scratch, order);
                    let weight = (log_density - mode.log_density + ln_weight).exp();
                    mass += weight;
                    if order > Order::Value {
                        self.add_score(integrand, scratch, &latents, weight, order);
                        self.add_received(integrand, scratch, weight);
                    }
                    if order == Order::Hessian {
                        self.add_moments(integrand, scratch, &latents, weight);
                        if let Some(exact) = &exact {
                            self.add_exact_variance(integrand, scratch, &latents, weight, exact);
                        }
                    }
                    if index % 64 == 63 {
                        workers.check()?;
                    }
                }
                self.value =
                    mode.log_density + mass.ln() + sum!(d in 0..free => mode.root[(d, d)].ln());
                self.normalise(integrand, Lanes::ONE / mass);
                Ok(())
            },
        )
    }

    fn reset(&mut self, rows: usize, order: Order) {
        self.received.clear();
        self.received.resize(if order == Order::Gradient { rows } else { 0 }, Lanes::ZERO);
        let rows = if order == Order::Hessian { rows } else { 0 };
        self.gradient.fill(Lanes::ZERO);
        self.hessian.clear();
        self.moments.rows = rows;
        self.moments.values.clear();
        self.moments.values.resize(rows * self.moments.cols, Lanes::ZERO);
    }

    #[inline(always)]
    fn add_score(
        &mut self,
        integrand: &Integrand,
        scratch: &Scratch,
        latents: &[Lanes],
        weight: Lanes,
        order: Order,
    ) {
        let (slots, cells) = (integrand.slots, &integrand.batch.cells);
        let visits = || scratch.visits.iter().zip(cells.values.chunks_exact(cells.cols));
        for (total, &Feature { slot, cell }) in self.totals.iter_mut().zip(&slots.features) {
            *total = match cell {
                Some(cell) => {
                    sum!((visit, cells) in visits() => visit.gradient[slot] * cells[cell])
                }
                None => sum!((visit, _) in visits() => visit.gradient[slot]),
            };
        }
        let root_weight = if order == Order::Hessian { weight.sqrt() } else { weight };
        for (k, term) in slots.terms.iter().enumerate() {
            let score = times_one_of(
                self.totals[term.feature],
                slots.channels[term.channel].latent,
                latents,
            );
            self.gradient[k] += score * weight;
            if order == Order::Hessian {
                self.pending[(k, self.pending_count)] = score * root_weight;
            }
        }
        if order == Order::Hessian {
            self.push_pending();
        }
    }

    #[inline(always)]
    fn add_received(&mut self, integrand: &Integrand, scratch: &Scratch, weight: Lanes) {
        let outcome = integrand.slots.block(0);
        for (theta, &(term, _)) in outcome.thetas.clone().zip(&outcome.received) {
            let weight = weight * integrand.given(0).coefficients[theta];
            for (received, visit) in self.received.iter_mut().zip(&scratch.visits) {
                *received += visit.centred[term].value * weight;
            }
        }
    }

    #[inline(always)]
    fn add_moments(
        &mut self,
        integrand: &Integrand,
        scratch: &Scratch,
        latents: &[Lanes],
        weight: Lanes,
    ) {
        let (slots, width) = (integrand.slots, self.moments.cols);
        for (pair, &(a, b)) in slots.pairs.iter().enumerate() {
            let (a, b) = (slots.channels[a], slots.channels[b]);
            let weight = times_one_of(times_one_of(weight, a.latent, latents), b.latent, latents);
            let entry = a.slot * slots.count + b.slot;
            for (moments, visit) in self.moments.values.chunks_exact_mut(width).zip(&scratch.visits)
            {
                moments[pair] += visit.hessian.values[entry] * weight;
            }
        }
    }

    /// A delta moves the score through the Gaussian predictors, and through the latent variables
    /// that multiply the terms of L.
    #[inline(always)]
    fn add_exact_variance(
        &mut self,
        integrand: &Integrand,
        scratch: &Scratch,
        latents: &[Lanes],
        weight: Lanes,
        exact: &Exact,
    ) {
        let (slots, cells, root_weight) = (integrand.slots, &integrand.batch.cells, weight.sqrt());
        for e in 0..exact.root.cols {
            let (by_feature, by_slot) = self.moved.split_at_mut(slots.features.len());
            by_feature.fill(Lanes::ZERO);
            for (row, visit) in scratch.visits[..cells.rows].iter().enumerate() {
                for (slot, moved) in by_slot.iter_mut().enumerate() {
                    *moved = sum!((g, block) in slots.gaussian.iter().enumerate() => {
                        let t = block.inner.start;
                        visit.hessian[(slot.max(t), slot.min(t))] * exact.moves[(row * slots.gaussian.len() + g, e)]
                    });
                }
                for (moved, feature) in by_feature.iter_mut().zip(&slots.features) {
                    *moved += times_one_of(by_slot[feature.slot], feature.cell, cells.row(row));
                }
            }
            for (k, term) in slots.terms.iter().enumerate() {
                let latent = slots.channels[term.channel].latent;
                let mut moved = times_one_of(by_feature[term.feature], latent, latents);
                if let Some(d) = latent.and_then(|d| d.checked_sub(exact.first)) {
                    moved += self.totals[term.feature] * exact.root[(d, e)];
                }
                self.pending[(k, self.pending_count)] = moved * root_weight;
            }
            self.push_pending();
        }
    }

    #[inline(always)]
    fn push_pending(&mut self) {
        self.pending_count += 1;
        if self.pending_count == PENDING {
            self.flush_pending();
        }
    }

    fn flush_pending(&mut self) {
        let (pending, hessian, count) = (&self.pending, &mut self.hessian, self.pending_count);
        vectorised(
            #[inline(always)]
            || {
                for k in 0..pending.rows {
                    let left = &pending.row(k)[..count];
                    for (entry, right) in hessian.row_mut(k)[..=k]
                        .iter_mut()
                        .zip(pending.values.chunks_exact(PENDING))
                    {
                        *entry += dot(left, right);
                    }
                }
            },
        );
        self.pending_count = 0;
    }

    /// Turns the weighted sums into posterior means, and carries E h from the slots to the terms.
    #[inline(always)]
    fn normalise(&mut self, integrand: &Integrand, inverse_mass: Lanes) {
        let (slots, cells) = (integrand.slots, &integrand.batch.cells);
        self.flush_pending();
        for mean in self.gradient.iter_mut().chain(&mut self.received) {
            *mean *= inverse_mass;
        }
        for (k, first) in slots.terms[..self.hessian.rows].iter().enumerate() {
            for (l, second) in slots.terms[..=k].iter().enumerate() {
                let mut total = self.hessian[(k, l)];
                if let Some(pair) =
                    self.pair_of[first.channel * slots.channels.len() + second.channel]
                {
                    let (a, b) =
                        (slots.features[first.feature].cell, slots.features[second.feature].cell);
                    let visits = self
                        .moments
                        .values
                        .chunks_exact(self.moments.cols)
                        .zip(cells.values.chunks_exact(cells.cols));
                    total += sum!((moments, cells) in visits => times_one_of(times_one_of(moments[pair], a, cells), b, cells));
                }
                self.hessian[(k, l)] = total * inverse_mass - self.gradient[k] * self.gradient[l];
            }
        }
    }
}

/// `value` times one of `factors`, if one is named.
#[inline(always)]
fn times_one_of(value: Lanes, index: Option<usize>, factors: &[Lanes]) -> Lanes {
    match index {
        Some(index) => value * factors[index],
        None => value,
    }
}
