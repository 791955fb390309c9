//! The sets of Gaussian responses that are seen together at a visit.

use crate::fit::batch::{Batching, Responses};
use numeric::lanes::Lanes;

/// The responses seen, out of a group whose errors are correlated. An untied response is a group
/// of its own.
#[derive(Clone)]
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
        lower_triangle(self.members.len()).map(|(i, j)| (self.members[i], self.members[j]))
    }
}

pub fn lower_triangle(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(|i| (0..=i).map(move |j| (i, j)))
}
