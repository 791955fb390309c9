//! The variables of one visit's log-density, and how the parameters make them.
//!
//! A visit's density depends on a few slots: linear predictors, cut points, thetas and error
//! covariances. Each slot is a sum of terms, parameter * (a design cell, or one) * (a latent
//! variable, or one). Derivatives are taken in the slots and carried to the terms by linearity.

use crate::family::Family;
use crate::fit::batch::{Batching, Cells};
use crate::fit::gaussian::patterns::lower_triangle;
use std::ops::Range;

/// A response's slots.
pub struct Block {
    pub response: usize,
    pub family: Family,
    pub cells: Cells,
    /// The predictors, then the cut points.
    pub inner: Range<usize>,
    pub predictors: usize,
    /// For each predictor, a theta for each of `received`.
    pub thetas: Range<usize>,
    /// The centred terms that it receives, each with the discrete block that makes it.
    pub received: Vec<(usize, usize)>,
    /// For each predictor, the slots that its received terms depend on.
    pub supports: Vec<Vec<usize>>,
    /// The centred terms that it hands on; empty if nothing receives them.
    pub centred: Range<usize>,
    pub spread: f64,
}

/// A slot with the latent variable, if any, that some of its terms multiply.
#[derive(Clone, Copy, PartialEq)]
pub struct Channel {
    pub slot: usize,
    pub latent: Option<usize>,
}

/// A slot with the design cell, if any, that some of its terms multiply.
#[derive(Clone, Copy, PartialEq)]
pub struct Feature {
    pub slot: usize,
    pub cell: Option<usize>,
}

pub struct Term {
    pub channel: usize,
    pub feature: usize,
}

#[derive(Default)]
pub struct Slots {
    pub count: usize,
    pub discrete: Vec<Block>,
    pub gaussian: Vec<Block>,
    /// The slot of each free error covariance, and its two Gaussian blocks.
    pub errors: Vec<(usize, usize, usize)>,
    /// The mean parameters, the `entries` of L, then the error covariances.
    pub terms: Vec<Term>,
    /// The entry of L behind each such term; a multinomial's predictors repeat them.
    pub entries: Vec<usize>,
    /// Channel s is slot s without a latent variable; those with one follow.
    pub channels: Vec<Channel>,
    pub features: Vec<Feature>,
    /// The pairs of channels whose slots can have a second derivative; the later slot is first.
    pub pairs: Vec<(usize, usize)>,
}

impl Slots {
    pub fn new(batching: &Batching) -> Self {
        let (layout, mut slots) = (batching.layout, Self::default());
        for &r in &layout.order {
            slots.add_block(batching, r);
        }
        let error = |(k, &(g, h)): (usize, &(usize, usize))| (slots.count + k, g, h);
        slots.errors = layout.covariance.errors.iter().enumerate().map(error).collect();
        slots.count += slots.errors.len();
        slots.channels = (0..slots.count).map(|slot| Channel { slot, latent: None }).collect();
        for (slot, cell, latent) in slots.list_terms(batching) {
            let channel = find_or_add(&mut slots.channels, Channel { slot, latent });
            let feature = find_or_add(&mut slots.features, Feature { slot, cell });
            slots.terms.push(Term { channel, feature });
        }
        slots.pairs = slots.list_pairs(batching);
        slots
    }

    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = &Block> {
        self.discrete.iter().chain(&self.gaussian)
    }

    pub fn block(&self, response: usize) -> &Block {
        self.blocks().find(|block| block.response == response).expect("each response has a block")
    }

    pub fn centred_terms(&self) -> usize {
        self.discrete.last().map_or(0, |block| block.centred.end)
    }

    fn add_block(&mut self, batching: &Batching, r: usize) {
        let (layout, standard) = (batching.layout, batching.layout.responses[r]);
        let response = standard.response;
        let inner = self.count..self.count + response.predictors() + response.cuts();
        let thetas = inner.end..inner.end + layout.places[r].associations.len();
        self.count = thetas.end;
        let source = |(s, j): (usize, usize)| {
            let b = self
                .discrete
                .iter()
                .position(|block| block.response == s)
                .expect("sources come first");
            (self.discrete[b].centred.start + j, b)
        };
        let hands_on = layout.places.iter().any(|places| places.sources.contains(&r));
        let first = self.centred_terms();
        let sources = layout.places[r].sources.iter().flat_map(|&s| self.block(s).inner.clone());
        let each = thetas.len() / response.predictors();
        let support =
            |k: usize| sources.clone().chain(thetas.clone().skip(k * each).take(each)).collect();
        let block = Block {
            supports: (0..response.predictors()).map(support).collect(),
            response: r,
            family: response.family,
            cells: batching.cells[r].clone(),
            predictors: response.predictors(),
            received: layout.received(r).map(source).collect(),
            centred: first..first + if hands_on { response.indicators() } else { 0 },
            spread: standard.spread,
            inner,
            thetas,
        };
        if response.is_gaussian() { self.gaussian.push(block) } else { self.discrete.push(block) }
    }

    /// Each term's slot, cell and latent variable.
    fn list_terms(&mut self, batching: &Batching) -> Vec<(usize, Option<usize>, Option<usize>)> {
        let mut terms = Vec::new();
        for r in 0..batching.cells.len() {
            let block = self.block(r);
            for slot in block.inner.clone().take(block.predictors) {
                terms.extend(block.cells.fixed.clone().map(|cell| (slot, Some(cell), None)));
            }
            terms.extend(
                (block.inner.start + block.predictors..block.thetas.end)
                    .map(|slot| (slot, None, None)),
            );
        }
        for (index, entry) in batching.layout.covariance.entries.iter().enumerate() {
            let block = self.block(entry.response);
            let cell = block.cells.random.start + entry.column;
            for slot in block.inner.clone().take(block.predictors) {
                terms.push((slot, Some(cell), Some(entry.latent)));
                self.entries.push(index);
            }
        }
        terms.extend(self.errors.iter().map(|&(slot, ..)| (slot, None, None)));
        terms
    }

    /// Slots of different responses meet only if both responses are tied.
    fn list_pairs(&self, batching: &Batching) -> Vec<(usize, usize)> {
        let mut owners = vec![0; self.count];
        self.blocks()
            .for_each(|block| owners[block.inner.start..block.thetas.end].fill(block.response));
        self.errors.iter().for_each(|&(slot, g, _)| owners[slot] = self.gaussian[g].response);
        let tied = |r: usize| batching.layout.responses[r].response.tied;
        let meet =
            |a: usize, b: usize| owners[a] == owners[b] || (tied(owners[a]) && tied(owners[b]));
        let slot = |channel: usize| self.channels[channel].slot;
        let all = lower_triangle(self.channels.len());
        let ordered = all.map(|(a, b)| if slot(a) >= slot(b) { (a, b) } else { (b, a) });
        ordered.filter(|&(a, b)| meet(slot(a), slot(b))).collect()
    }
}

fn find_or_add<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}
