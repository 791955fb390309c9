//! The error precision of a visit, for each set of Gaussian responses that is seen together.

use crate::fit::batch::{Batching, Responses};
use crate::fit::covariance::Covariance;
use numeric::jet::Jet;
use numeric::lanes::Lanes;

/// The responses seen, out of a group whose errors are correlated. An untied response is a group
/// of its own.
pub struct Pattern {
    /// Places in `Covariance::gaussians`.
    pub members: Vec<usize>,
    /// The `seen` cell of each response of the group, and whether it is a member.
    conditions: Vec<(usize, bool)>,
}

impl Pattern {
    /// The patterns that occur.
    pub fn all(batching: &Batching) -> Vec<Self> {
        let gaussians = &batching.layout.covariance.gaussians;
        let tied = |&g: &usize| batching.layout.responses[gaussians[g]].response.tied;
        let (together, alone): (Vec<usize>, Vec<usize>) = (0..gaussians.len()).partition(tied);
        let pattern = |group: &[usize], seen: Responses| {
            let is_member = |g: usize| seen >> gaussians[g] & 1 == 1;
            Self {
                members: group.iter().copied().filter(|&g| is_member(g)).collect(),
                conditions: group
                    .iter()
                    .map(|&g| (batching.cells[gaussians[g]].seen, is_member(g)))
                    .collect(),
            }
        };
        let mut patterns: Vec<Self> =
            alone.iter().map(|&g| pattern(&[g], Responses::MAX)).collect();
        let group: Responses = together.iter().map(|&g| 1 << gaussians[g]).sum();
        let mut occurs = vec![false; usize::from(group) + 1];
        if group != 0 {
            batching.seen.iter().for_each(|seen| occurs[usize::from(seen & group)] = true);
        }
        let occurring = (1..=group).filter(|&seen| occurs[usize::from(seen)]);
        patterns.extend(occurring.map(|seen| pattern(&together, seen)));
        patterns
    }

    /// One in the lanes whose visit has this pattern.
    #[inline(always)]
    pub fn mask(&self, visit: &[Lanes]) -> Lanes {
        let mut mask = Lanes::ONE;
        for &(seen, is_member) in &self.conditions {
            mask *= if is_member { visit[seen] } else { Lanes::ONE - visit[seen] };
        }
        mask
    }

    /// The lower triangle of the members' matrix, by rows.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        let row = move |i: usize| (0..=i).map(move |j| (self.members[i], self.members[j]));
        (0..self.members.len()).flat_map(row)
    }

    /// The precision at `pairs`, and the log-determinant of the covariance, by the sweep operator.
    pub fn precision(&self, covariance: &Covariance, errors: &[Jet]) -> (Vec<Jet>, Jet) {
        let place = |pair| covariance.errors.iter().position(|&free| free == pair);
        let mut lower: Vec<Jet> =
            self.pairs().map(|pair| errors[place(pair).expect("tied")].clone()).collect();
        let index = |i: usize, j: usize| i.max(j) * (i.max(j) + 1) / 2 + i.min(j);
        let (size, parameters) = (self.members.len(), covariance.size());
        let mut ln_determinant = Jet::constant(0.0, parameters);
        for k in 0..size {
            ln_determinant.add_scaled(1.0, &lower[index(k, k)].ln());
            let inverse = lower[index(k, k)].powf(-1.0);
            let column: Vec<Jet> = (0..size).map(|i| lower[index(i, k)].clone()).collect();
            for i in (0..size).filter(|&i| i != k) {
                let ratio = column[i].times(&inverse);
                for j in (0..=i).filter(|&j| j != k) {
                    lower[index(i, j)].add_product(-1.0, &ratio, &column[j]);
                }
                lower[index(i, k)] = ratio;
            }
            lower[index(k, k)] = inverse.negated();
        }
        (lower.into_iter().map(Jet::negated).collect(), ln_determinant)
    }
}
