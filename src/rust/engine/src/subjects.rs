//! Which rows belong to which subject. Rows are sorted by subject, then by time.

use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Subjects {
    /// Subject i has rows `bounds[i]..bounds[i + 1]`.
    bounds: Vec<usize>,
}

impl Subjects {
    /// From each subject's number of rows, which may be zero.
    pub fn from_sizes(sizes: impl IntoIterator<Item = usize>) -> Self {
        let ends = sizes.into_iter().scan(0, |end, size| {
            *end += size;
            Some(*end)
        });
        Self { bounds: std::iter::once(0).chain(ends).collect() }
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
