//! The order of a panel's rows: by subject, then by each further key, so that it does not depend
//! on the order in which they came.

use numeric::{Result, Workers};
use std::cmp::Ordering;

/// Subjects sorted between two looks at the interrupt flag.
const SUBJECTS_PER_CHECK: usize = 1 << 14;

/// One column to sort on. Missing values, NaN or `i32::MIN`, come last.
#[derive(Clone, Copy)]
pub enum Key<'a> {
    Integers(&'a [i32]),
    Reals(&'a [f64]),
}

impl Key<'_> {
    fn rows(self) -> usize {
        match self {
            Self::Integers(values) => values.len(),
            Self::Reals(values) => values.len(),
        }
    }

    #[inline]
    fn at(self, row: u32) -> f64 {
        match self {
            Self::Integers(values) if values[row as usize] == i32::MIN => f64::NAN,
            Self::Integers(values) => f64::from(values[row as usize]),
            Self::Reals(values) => values[row as usize],
        }
    }

    #[inline]
    fn compare(self, first: u32, second: u32) -> Ordering {
        let (first, second) = (self.at(first), self.at(second));
        first.partial_cmp(&second).unwrap_or_else(|| first.is_nan().cmp(&second.is_nan()))
    }

    /// Whether these rows hold two different values, missing ones aside.
    fn varies(self, rows: &[u32]) -> bool {
        let mut seen = rows.iter().map(|&row| self.at(row)).filter(|value| !value.is_nan());
        seen.next().is_some_and(|first| seen.any(|value| value != first))
    }
}

pub struct Layout {
    /// The rows in sorted order, from zero.
    pub order: Vec<u32>,
    /// Each subject's number of rows.
    pub sizes: Vec<usize>,
    /// For each key, whether it takes two values within some subject.
    pub varies: Vec<bool>,
}

impl Layout {
    /// Sorts by `subject`, which is never missing, and within subjects by `keys`. Those that vary
    /// go first, so that a gap in a baseline covariate does not move a row.
    pub fn sort(subject: Key, keys: &[Key], workers: &Workers) -> Result<Self> {
        let mut order = order_by(subject);
        let mut subjects: Vec<&mut [u32]> =
            order.chunk_by_mut(|&first, &second| subject.at(first) == subject.at(second)).collect();
        let varies: Vec<bool> =
            keys.iter().map(|key| subjects.iter().any(|rows| key.varies(rows))).collect();
        let mut ranked: Vec<(Key, bool)> = keys.iter().copied().zip(varies.clone()).collect();
        ranked.sort_by_key(|&(_, varies)| !varies);
        for batch in subjects.chunks_mut(SUBJECTS_PER_CHECK) {
            workers.check()?;
            for rows in batch {
                rows.sort_by(|&first, &second| {
                    let mut orderings = ranked.iter().map(|(key, _)| key.compare(first, second));
                    orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
                });
            }
        }
        let sizes = subjects.iter().map(|rows| rows.len()).collect();
        Ok(Self { order, sizes, varies })
    }
}

fn order_by(key: Key) -> Vec<u32> {
    let rows = 0..key.rows() as u32;
    if rows.clone().is_sorted_by_key(|row| key.at(row)) {
        return rows.collect();
    }
    let mut keyed: Vec<(f64, u32)> = rows.map(|row| (key.at(row), row)).collect();
    keyed.sort_unstable_by(|first, second| first.0.total_cmp(&second.0));
    keyed.into_iter().map(|(_, row)| row).collect()
}
