//! All that the Gaussian responses' likelihood needs of the rows: each subject's W'[W X y], and
//! [X y]'[X y] over all subjects, split by the error precision entry that weights them.
//! W and X are block diagonal over the responses, and y is stacked.

use super::patterns::Pattern;
use crate::fit::batch::{Batch, Batching};
use numeric::basis::triangular_factor;
use numeric::lanes::{Lanes, WIDTH, vectorised};
use numeric::{Failure, Matrix, Result, Workers, sum};

/// Every combination of eight responses.
const MAX_PATTERNS: usize = 255;
/// Over all subjects; they take 8 GB.
const MAX_PRODUCTS: usize = 1_000_000_000;
/// So many summaries of a common design fit in the cache.
const STRETCH: usize = 128;

/// One sum over visits of a product of two cells.
#[derive(Clone, Copy)]
pub struct Product {
    /// The precision entry, counted through the patterns' `pairs`.
    pub weight: usize,
    pub row: usize,
    pub col: usize,
    pattern: usize,
    cells: (usize, usize),
}

/// The products to form.
#[derive(Clone)]
pub struct Plan {
    pub patterns: Vec<Pattern>,
    /// The first column of W of each Gaussian response.
    pub first_random: Vec<usize>,
    /// The columns of W.
    pub effects: usize,
    /// The columns of [X y]; none if only determinants are wanted.
    pub columns: usize,
    pub weights: usize,
    /// The lower triangle of W'W, by subject.
    pub random: Vec<Product>,
    /// W'[X y], by subject.
    pub mixed: Vec<Product>,
    /// The lower triangle of [X y]'[X y], over all subjects.
    fixed: Vec<Product>,
}

/// The products of one batch.
#[derive(Clone)]
pub struct Summary {
    pub subjects: Vec<usize>,
    pub random: Vec<Lanes>,
    pub mixed: Vec<Lanes>,
    /// The number of subjects that each lane stands for.
    pub count: Lanes,
}

pub struct Products {
    pub plan: Plan,
    pub summaries: Vec<Summary>,
    /// [X y]'[X y] for each precision entry.
    pub totals: Vec<Matrix>,
    /// The number of visits with each pattern.
    pub visits: Vec<f64>,
}

impl Plan {
    pub fn new(batching: &Batching, with_means: bool) -> Result<Self> {
        // Each response's cells, with their columns in W and in [X y].
        let (mut random, mut fixed, mut first_random) = (Vec::new(), Vec::new(), Vec::new());
        let cells = || batching.layout.covariance.gaussians.iter().map(|&r| &batching.cells[r]);
        let last = cells().map(|cells| cells.fixed.len()).sum();
        let (mut effects, mut coefficients) = (0, 0);
        for cells in cells() {
            first_random.push(effects);
            random.push(cells.random.clone().zip(effects..).collect::<Vec<_>>());
            let all = cells.fixed.clone().zip(coefficients..).chain([(cells.value, last)]);
            fixed.push(all.filter(|_| with_means).collect::<Vec<_>>());
            effects += cells.random.len();
            coefficients += cells.fixed.len();
        }
        let patterns = Pattern::all(batching);
        if patterns.len() > MAX_PATTERNS {
            return Err(Failure::at("too_many_patterns", patterns.len() - 1));
        }
        Ok(Self {
            random: list_products(&patterns, &random, &random, true),
            mixed: list_products(&patterns, &random, &fixed, false),
            fixed: list_products(&patterns, &fixed, &fixed, true),
            columns: if with_means { last + 1 } else { 0 },
            weights: patterns.iter().map(|pattern| pattern.pairs().count()).sum(),
            patterns,
            first_random,
            effects,
        })
    }

    /// Adds the batch's part of the `fixed` products, then of the visit counts, to `totals`.
    fn summarise(&self, batch: &Batch, totals: &mut [Lanes]) -> Summary {
        let count =
            Lanes::from_fn(|lane| f64::from(lane < batch.subjects.len() && !batch.has_unknowns));
        let mut summary =
            Summary { subjects: batch.subjects.clone(), random: vec![], mixed: vec![], count };
        let visits = batch.cells.rows;
        let mut masks = Vec::with_capacity(self.patterns.len() * visits);
        vectorised(
            #[inline(always)]
            || {
                for (p, pattern) in self.patterns.iter().enumerate() {
                    for visit in 0..visits {
                        masks.push(pattern.mask(batch.cells.row(visit)));
                        totals[self.fixed.len() + p] += masks[p * visits + visit];
                    }
                }
                for (products, sums) in
                    [(&self.random, &mut summary.random), (&self.mixed, &mut summary.mixed)]
                {
                    sums.reserve(products.len());
                    for product in products {
                        sums.push(product.over(batch, &masks));
                    }
                }
                for (product, total) in self.fixed.iter().zip(totals) {
                    *total += product.over(batch, &masks);
                }
            },
        );
        summary
    }

    /// Puts other `values` of a lone response into a batch's W'y, and adds its [X y]'y to `sums`.
    fn replace_outcome(
        &self,
        batching: &Batching,
        batch: &Batch,
        values: &[f64],
        summary: &mut Summary,
        sums: &mut [Lanes],
    ) {
        let (fixed, last) = (&batching.cells[0].fixed, self.columns - 1);
        let mixed = self.mixed.iter().zip(&mut summary.mixed);
        let mut changed: Vec<_> = mixed.filter(|(product, _)| product.col == last).collect();
        changed.iter_mut().for_each(|(_, sum)| **sum = Lanes::ZERO);
        vectorised(
            #[inline(always)]
            || {
                for visit in 0..batch.cells.rows {
                    let (y, row) =
                        (batching.other_outcome(batch, visit, values), batch.cells.row(visit));
                    for (product, sum) in &mut changed {
                        **sum += row[product.cells.0] * y;
                    }
                    for (sum, &x) in sums.iter_mut().zip(&row[fixed.clone()]) {
                        *sum += x * y;
                    }
                    sums[last] += y * y;
                }
            },
        );
    }
}

impl Product {
    #[inline(always)]
    fn over(&self, batch: &Batch, masks: &[Lanes]) -> Lanes {
        let visits = batch.cells.values.chunks_exact(batch.cells.cols);
        let masks = &masks[self.pattern * batch.cells.rows..];
        sum!((visit, &mask) in visits.zip(masks) => visit[self.cells.0] * visit[self.cells.1] * mask)
    }
}

/// `left` and `right` list each response's cells with their columns.
fn list_products(
    patterns: &[Pattern],
    left: &[Vec<(usize, usize)>],
    right: &[Vec<(usize, usize)>],
    lower_only: bool,
) -> Vec<Product> {
    let entries = (0..patterns.len()).flat_map(|p| patterns[p].pairs().map(move |pair| (p, pair)));
    let mut products = Vec::new();
    for (weight, (pattern, (g, h))) in entries.enumerate() {
        for (g, h) in [(g, h), (h, g)].into_iter().take(if g == h { 1 } else { 2 }) {
            for &(first, row) in &left[g] {
                let wanted = right[h].iter().filter(|&&(_, col)| !lower_only || col <= row);
                products.extend(wanted.map(|&(second, col)| Product {
                    weight,
                    row,
                    col,
                    pattern,
                    cells: (first, second),
                }));
            }
        }
    }
    products
}

impl Products {
    pub fn new(batching: &Batching, with_means: bool, workers: &Workers) -> Result<Self> {
        let plan = Plan::new(batching, with_means)?;
        if (plan.random.len() + plan.mixed.len()) * batching.count() * WIDTH > MAX_PRODUCTS {
            return Err(Failure::because("too_many_products"));
        }
        let size = plan.fixed.len() + plan.patterns.len();
        let count = if plan.patterns.is_empty() { 0 } else { batching.count() };
        let chunks = workers.map_chunks(count, 16, batching.cost(), |chunk| {
            let mut sums = vec![Lanes::ZERO; size];
            let summaries: Vec<_> =
                chunk.map(|b| plan.summarise(&batching.batch(b), &mut sums)).collect();
            Ok((summaries, sums.into_iter().map(Lanes::sum).collect::<Vec<_>>()))
        })?;
        let total = |k: usize| chunks.iter().map(|(_, sums)| sums[k]).sum::<f64>();
        let mut totals = vec![Matrix::zeros(plan.columns, plan.columns); plan.weights];
        for (k, product) in plan.fixed.iter().enumerate() {
            totals[product.weight][(product.row, product.col)] += total(k);
        }
        totals.iter_mut().for_each(Matrix::mirror_lower);
        let visits = (plan.fixed.len()..size).map(total).collect();
        let summaries = chunks.into_iter().flat_map(|(summaries, _)| summaries).collect();
        Ok(Self { plan, summaries, totals, visits })
    }

    /// For a lone response that has other `values`: only the products with them are formed again.
    /// Each stretch of batches is pooled at once, while it is in the cache.
    pub fn with_outcome(
        &self,
        batching: &Batching,
        batches: &[Batch],
        values: &[f64],
        workers: &Workers,
    ) -> Result<Self> {
        let (mut summaries, mut sums) = (Vec::new(), vec![Lanes::ZERO; self.plan.columns]);
        for (stretch, batches) in self.summaries.chunks(STRETCH).zip(batches.chunks(STRETCH)) {
            workers.check()?;
            let mut stretch = stretch.to_vec();
            for (summary, batch) in stretch.iter_mut().zip(batches) {
                self.plan.replace_outcome(batching, batch, values, summary, &mut sums);
            }
            summaries.extend(pooled(&stretch, workers)?.unwrap_or(stretch));
        }
        let (mut totals, last) = (self.totals.clone(), self.plan.columns - 1);
        sums.iter().enumerate().for_each(|(col, sum)| totals[0][(last, col)] = sum.sum());
        totals[0].mirror_lower();
        Ok(Self { plan: self.plan.clone(), summaries, totals, visits: self.visits.clone() })
    }
}

/// Fewer summaries with the same likelihood, or `None` if no design repeats. Among subjects of
/// equal W'W, the likelihood depends on W'[X y] only through its sum of squares and products,
/// which the rows of a triangular factor reproduce.
pub fn pooled(summaries: &[Summary], workers: &Workers) -> Result<Option<Vec<Summary>>> {
    let is_uniform =
        |s: &Summary| s.count == Lanes::ONE && s.random.iter().all(|k| *k == Lanes::splat(k.0[0]));
    let runs =
        || summaries.chunk_by(|a, b| is_uniform(a) && a.random == b.random && a.count == b.count);
    let pays = |run: &[Summary]| run.len() >= 2 * run[0].mixed.len().div_ceil(WIDTH).max(1);
    if !runs().any(pays) {
        return Ok(None);
    }
    let mut pooled = Vec::new();
    for run in runs() {
        if pays(run) { pool(run, &mut pooled, workers)? } else { pooled.extend_from_slice(run) }
    }
    Ok(Some(pooled))
}

fn pool(run: &[Summary], pooled: &mut Vec<Summary>, workers: &Workers) -> Result<()> {
    let (size, subjects) = (run[0].mixed.len(), run.len() * WIDTH);
    let mut by_subject = Matrix::zeros(subjects, size);
    for (first, summary) in (0..).step_by(WIDTH).zip(run) {
        for (k, lanes) in summary.mixed.iter().enumerate() {
            by_subject.column_mut(k)[first..first + WIDTH].copy_from_slice(&lanes.0);
        }
    }
    let columns = by_subject.view().columns();
    let factor = triangular_factor(&columns, &(0..subjects).collect::<Vec<_>>(), workers)?;
    for first in (0..size.max(1)).step_by(WIDTH) {
        let lanes =
            |k| Lanes::from_fn(|lane| factor.column(k).get(first + lane).copied().unwrap_or(0.0));
        pooled.push(Summary {
            subjects: Vec::new(),
            random: run[0].random.clone(),
            mixed: (0..size).map(lanes).collect(),
            count: Lanes::from_fn(|lane| if first + lane == 0 { subjects as f64 } else { 0.0 }),
        });
    }
    Ok(())
}
