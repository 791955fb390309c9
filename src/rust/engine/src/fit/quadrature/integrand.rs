//! A batch's log-density as a function of the latent variables, and its mode.
//!
//! Given the latent variables of the discrete responses, the others have a Gaussian posterior
//! whose covariance is the same at every node. They are then integrated exactly by putting them at
//! their conditional mode; `Gaussian::normaliser` supplies the determinant.

use super::families::{Category, ln_factorial};
use super::slots::Slots;
use super::visit::{Completions, Given, Visit};
use super::{Order, Point};
use crate::family::Family;
use crate::fit::batch::Batch;
use numeric::lane_matrix::{LaneMatrix, dot};
use numeric::lanes::{Lanes, vectorised};
use numeric::{fill, sum};

/// The search for a mode ends within about the root of this, in posterior standard deviations.
const MODE_TOLERANCE: f64 = 1e-5;
/// This many probabilities are multiplied before a logarithm is taken.
const PRODUCT_LENGTH: usize = 8;

/// Space for the visits of a batch, kept from one batch to the next.
pub struct Scratch {
    pub visits: Vec<Visit>,
    pub part: (Visit, Completions),
}

impl Scratch {
    pub fn new(slots: &Slots) -> Self {
        Self { visits: Vec::new(), part: (Visit::new(slots), Completions::new(slots)) }
    }
}

pub struct Integrand<'a> {
    pub slots: &'a Slots,
    pub batch: &'a Batch,
    pub latents: usize,
    categories: &'a [Vec<Category>],
    /// A row for each visit, as in `Given`.
    coefficients: LaneMatrix,
    precisions: LaneMatrix,
    has_unknowns: Vec<bool>,
    /// The counts' log-factorials.
    constant: Lanes,
}

/// The latent variables that are integrated exactly, as R delta with delta standard normal.
pub struct Exact {
    pub first: usize,
    pub root: LaneMatrix,
    /// For each visit: how each delta moves each Gaussian predictor, and that times the precision.
    pub moves: LaneMatrix,
    gains: LaneMatrix,
}

pub struct Mode {
    pub at: Vec<Lanes>,
    pub log_density: Lanes,
    /// The lower triangular root of the inverse curvature.
    pub root: LaneMatrix,
}

impl<'a> Integrand<'a> {
    pub fn new(point: &'a Point, batch: &'a Batch, scratch: &mut Scratch) -> Self {
        let (slots, rows) = (point.slots, batch.cells.rows);
        scratch.visits.resize_with(rows.max(scratch.visits.len()), || Visit::new(slots));
        let unknown = |row| {
            slots
                .discrete
                .iter()
                .any(|block| batch.cells[(row, block.cells.unknown)] != Lanes::ZERO)
        };
        let mut integrand = Self {
            slots,
            batch,
            latents: point.latents,
            categories: &point.categories,
            coefficients: LaneMatrix::zeros(rows, slots.channels.len()),
            precisions: LaneMatrix::zeros(rows, slots.gaussian.len().pow(2)),
            has_unknowns: (0..rows).map(|row| batch.has_unknowns && unknown(row)).collect(),
            constant: Lanes::ZERO,
        };
        vectorised(
            #[inline(always)]
            || {
                for row in 0..rows {
                    integrand.prepare_visit(point, row);
                }
            },
        );
        integrand
    }

    #[inline(always)]
    fn prepare_visit(&mut self, point: &Point, row: usize) {
        let (cells, coefficients) = (self.batch.cells.row(row), self.coefficients.row_mut(row));
        for (term, &value) in self.slots.terms.iter().zip(&point.terms) {
            coefficients[term.channel] += match self.slots.features[term.feature].cell {
                Some(cell) => cells[cell] * value,
                None => Lanes::splat(value),
            };
        }
        for block in &self.slots.discrete {
            for slot in block.inner.start..block.inner.start + block.predictors {
                coefficients[slot] += cells[block.cells.known];
            }
            if block.family == Family::Poisson {
                self.constant -= ln_factorial(cells[block.cells.value]) * cells[block.cells.seen];
            }
        }
        let (size, precision) = (self.slots.gaussian.len(), self.precisions.row_mut(row));
        for (pattern, entries) in &point.precisions {
            let mask = pattern.mask(cells);
            for &(g, h, value) in entries {
                precision[g * size + h] += mask * value;
                precision[h * size + g] = precision[g * size + h];
            }
        }
    }

    #[inline(always)]
    pub fn given(&self, row: usize) -> Given<'_> {
        Given {
            slots: self.slots,
            categories: self.categories,
            cells: self.batch.cells.row(row),
            coefficients: self.coefficients.row(row),
            precision: self.precisions.row(row),
        }
    }

    /// Prepares to integrate the latent variables from `first` on, which only Gaussians load on.
    #[inline(always)]
    pub fn exact_from(&self, first: usize) -> Exact {
        let (rows, size, count) =
            (self.batch.cells.rows, self.slots.gaussian.len(), self.latents - first);
        let (mut moves, mut gains) =
            (LaneMatrix::zeros(rows * size, count), LaneMatrix::zeros(rows * size, count));
        for (c, channel) in self.slots.channels.iter().enumerate() {
            let Some(d) = channel.latent.and_then(|d| d.checked_sub(first)) else { continue };
            let g = self.slots.gaussian.iter().position(|block| block.inner.start == channel.slot);
            let g = g.expect("only Gaussians load on these");
            (0..rows).for_each(|row| moves[(row * size + g, d)] = self.coefficients[(row, c)]);
        }
        fill!(gains[i, d] = sum!(h in 0..size => self.precisions.values[i * size + h] * moves[(i - i % size + h, d)]));
        let mut root = LaneMatrix::zeros(count, count);
        fill!(root[d, e] = sum!(i in 0..rows * size => gains[(i, d)] * moves[(i, e)]) + f64::from(d == e));
        root.invert_to_root(0.0);
        for matrix in [&mut moves, &mut gains] {
            fill!(matrix[i, e] = sum!(d in e..count => matrix[(i, d)] * root[(d, e)]));
        }
        Exact { first, root, moves, gains }
    }

    /// The log-density of data and latent variables, less the normalising constants; each visit's
    /// derivatives are left in `scratch`. The `exact` latent variables are set to their mode.
    pub fn log_density(
        &self,
        latents: &mut [Lanes],
        exact: Option<&Exact>,
        scratch: &mut Scratch,
        order: Order,
    ) -> Lanes {
        let (rows, Scratch { visits, part }) = (self.batch.cells.rows, scratch);
        let (visits, free) =
            (&mut visits[..rows], exact.map_or(latents.len(), |exact| exact.first));
        vectorised(
            #[inline(always)]
            || {
                for row in (0..rows).filter(|&row| self.has_unknowns[row]) {
                    let complete = |part: &mut Visit, completions: &mut Completions| {
                        self.complete(row, part, latents, completions, order)
                    };
                    visits[row].sum_over_unknowns(complete, part, order);
                }
                self.forward(0, visits, &latents[..free], None, order);
                if let Some(exact) = exact {
                    self.move_to_conditional_mode(exact, latents, visits);
                }
                self.finish(0, visits, false, order);
                let (mut log, mut product) =
                    (self.constant - dot(latents, latents) * 0.5, Lanes::ONE);
                for (row, visit) in visits.iter().enumerate() {
                    (log, product) = (log + visit.log, product * visit.probability);
                    if (row + 1) % PRODUCT_LENGTH == 0 || row + 1 == rows {
                        (log, product) = (log + product.ln(), Lanes::ONE);
                    }
                }
                log
            },
        )
    }

    /// Both sweeps of one visit, with its unknown values as the `completions` now have them.
    pub fn complete(
        &self,
        row: usize,
        visit: &mut Visit,
        latents: &[Lanes],
        completions: &mut Completions,
        order: Order,
    ) {
        self.forward(row, std::slice::from_mut(visit), latents, Some(completions), order);
        self.finish(row, std::slice::from_mut(visit), true, order);
    }

    // The two sweeps of the visits from `first` on, less those whose unknown values have not been
    // completed. They are much of the library's size, so each is compiled once.

    #[inline(never)]
    fn forward(
        &self,
        first: usize,
        visits: &mut [Visit],
        latents: &[Lanes],
        mut completions: Option<&mut Completions>,
        order: Order,
    ) {
        vectorised(
            #[inline(always)]
            || {
                for (row, visit) in (first..).zip(visits) {
                    if completions.is_some() || !self.has_unknowns[row] {
                        visit.forward(self.given(row), latents, completions.as_deref_mut(), order);
                    }
                }
            },
        )
    }

    #[inline(never)]
    fn finish(&self, first: usize, visits: &mut [Visit], completed: bool, order: Order) {
        vectorised(
            #[inline(always)]
            || {
                for (row, visit) in (first..).zip(visits) {
                    if completed || !self.has_unknowns[row] {
                        visit.finish(self.given(row), order);
                    }
                }
            },
        )
    }

    #[inline(always)]
    fn move_to_conditional_mode(&self, exact: &Exact, latents: &mut [Lanes], visits: &mut [Visit]) {
        let (blocks, delta) = (&self.slots.gaussian, &mut latents[exact.first..]);
        for e in 0..delta.len() {
            delta[e] = sum!((row, visit) in visits.iter().enumerate() => sum!((g, block) in blocks.iter().enumerate() => {
                let error = self.batch.cells[(row, block.cells.value)] - visit.inputs[block.inner.start];
                exact.gains[(row * blocks.len() + g, e)] * error
            }));
        }
        for (row, visit) in visits.iter_mut().enumerate() {
            for (g, block) in blocks.iter().enumerate() {
                let moves = exact.moves.row(row * blocks.len() + g);
                visit.inputs[block.inner.start] += dot(moves, delta);
            }
        }
        exact.root.apply_lower(delta);
    }

    pub fn mode(&self, start: &[Lanes], scratch: &mut Scratch) -> Mode {
        vectorised(
            #[inline(always)]
            || self.climb(start, scratch),
        )
    }

    /// Newton's method from `start`, each lane halving its own step until its density rises.
    #[inline(always)]
    fn climb(&self, start: &[Lanes], scratch: &mut Scratch) -> Mode {
        let size = self.latents;
        let mut mode = Mode {
            at: start.to_vec(),
            log_density: Lanes::splat(f64::MIN),
            root: LaneMatrix::zeros(size, size),
        };
        let (mut step, mut trial, mut newton) =
            (vec![Lanes::ZERO; size], start.to_vec(), start.to_vec());
        let (mut root, mut remaining) = (mode.root.clone(), Lanes::ONE);
        for _ in 0..200 {
            let log_density = self.log_density(&mut trial, None, scratch, Order::Hessian);
            let decrement = self.newton_step(&trial, scratch, &mut root, &mut newton);
            let rose = log_density - mode.log_density + 1e-7;
            mode.log_density = rose.select(log_density, mode.log_density);
            remaining = rose.select(decrement, remaining * 0.5);
            fill!(mode.root[d, e] = rose.select(root[(d, e)], mode.root[(d, e)]));
            for d in 0..size {
                mode.at[d] = rose.select(trial[d], mode.at[d]);
                step[d] = rose.select(newton[d], step[d] * 0.5);
                trial[d] = mode.at[d] + step[d];
            }
            if remaining.largest() < MODE_TOLERANCE {
                return Mode { at: trial, ..mode };
            }
        }
        mode
    }

    /// From the derivatives in `scratch`: the step, cut to a length of at most four, the root of
    /// the inverse curvature, and the Newton decrement.
    #[inline(always)]
    fn newton_step(
        &self,
        at: &[Lanes],
        scratch: &Scratch,
        root: &mut LaneMatrix,
        step: &mut [Lanes],
    ) -> Lanes {
        let (channels, size, coefficients) =
            (&self.slots.channels, self.latents, &self.coefficients);
        let visits = || scratch.visits[..self.batch.cells.rows].iter().enumerate();
        fill!(root[d, e] = Lanes::splat(f64::from(d == e)));
        for d in 0..size {
            step[d] = -at[d];
        }
        for (c, channel) in channels.iter().enumerate() {
            let Some(d) = channel.latent else { continue };
            step[d] += sum!((row, visit) in visits() => visit.gradient[channel.slot] * coefficients[(row, c)]);
        }
        for &(a, b) in &self.slots.pairs {
            let (Some(d), Some(e)) = (channels[a].latent, channels[b].latent) else { continue };
            let entry = (channels[a].slot, channels[b].slot);
            let bend = sum!((row, visit) in visits() => visit.hessian[entry] * coefficients[(row, a)] * coefficients[(row, b)]);
            root[(d.max(e), d.min(e))] -= bend * if d == e && a != b { 2.0 } else { 1.0 };
        }
        root.invert_to_root(0.05);
        for e in 0..size {
            step[e] = sum!(d in e..size => root[(d, e)] * step[d]);
        }
        let decrement = dot(step, step);
        root.apply_lower(step);
        let cut = Lanes::ONE / (dot(step, step).sqrt() * 0.25).max(Lanes::ONE);
        for step in step {
            *step *= cut;
        }
        decrement
    }
}
