//! Which rows belong to which subject. Rows are sorted by subject, then by time.

use std::ops::Range;

/// How a subject's likelihood L enters that of a model with a discrete response.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tally {
    /// L^n: the subject stands for n like ones.
    Copies(f64),
    /// (1 - L)^-n: n subjects would not be in the data had they had these values, which must all
    /// be discrete.
    Excluded(f64),
}

#[derive(Clone, Debug)]
pub struct Subjects {
    /// Subject i has rows `bounds[i]..bounds[i + 1]`.
    bounds: Vec<usize>,
    /// One for each subject, or empty if each counts once.
    pub tallies: Vec<Tally>,
}

impl Subjects {
    /// From each subject's number of rows, which may be zero.
    pub fn from_sizes(sizes: impl IntoIterator<Item = usize>) -> Self {
        let ends = sizes.into_iter().scan(0, |end, size| {
            *end += size;
            Some(*end)
        });
        Self { bounds: std::iter::once(0).chain(ends).collect(), tallies: Vec::new() }
    }

    pub fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn total_rows(&self) -> usize {
        self.bounds[self.count()]
    }

    #[inline]
    pub fn rows(&self, subject: usize) -> Range<usize> {
        self.bounds[subject]..self.bounds[subject + 1]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Range<usize>> + '_ {
        self.bounds.windows(2).map(|pair| pair[0]..pair[1])
    }
}
