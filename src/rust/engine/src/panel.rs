//! The scans over a panel's rows: their order, which of them are alike, the visits that subjects
//! share, and the columns of a design.

use crate::subjects::Subjects;
use foldhash::HashMap;
use numeric::{Result, Workers};
use std::cmp::Ordering;

const SUBJECTS_PER_TASK: usize = 1 << 12;
const ROWS_PER_CHECK: u32 = 1 << 16;

/// A column of the data. Missing values are NaN or `i32::MIN`, and sort last.
#[derive(Clone, Copy)]
pub enum Column<'a> {
    Integers(&'a [i32]),
    Reals(&'a [f64]),
}

#[inline]
fn real(value: i32) -> f64 {
    if value == i32::MIN { f64::NAN } else { f64::from(value) }
}

impl Column<'_> {
    fn rows(self) -> usize {
        match self {
            Self::Integers(values) => values.len(),
            Self::Reals(values) => values.len(),
        }
    }

    #[inline]
    fn at(self, row: u32) -> f64 {
        match self {
            Self::Integers(values) => real(values[row as usize]),
            Self::Reals(values) => values[row as usize],
        }
    }

    #[inline]
    fn compare(self, first: u32, second: u32) -> Ordering {
        let (first, second) = (self.at(first), self.at(second));
        first.partial_cmp(&second).unwrap_or_else(|| first.is_nan().cmp(&second.is_nan()))
    }

    /// The same for equal values, both zeros included, and for all missing ones.
    pub fn key(self, row: u32) -> u64 {
        let value = self.at(row);
        if value.is_nan() { u64::MAX } else { (value + 0.0).to_bits() }
    }

    /// Whether these rows hold two different values, missing ones aside.
    fn varies(self, rows: &[u32]) -> bool {
        let mut seen = rows.iter().map(|&row| self.at(row)).filter(|value| !value.is_nan());
        seen.next().is_some_and(|first| seen.any(|value| value != first))
    }

    /// The lowest and the highest value; infinity and its negative if all are missing.
    pub fn range(self) -> [f64; 2] {
        let widen = |[low, high]: [f64; 2], value: f64| {
            [if value < low { value } else { low }, if value > high { value } else { high }]
        };
        let empty = [f64::INFINITY, f64::NEG_INFINITY];
        match self {
            Self::Integers(values) => values.iter().map(|&value| real(value)).fold(empty, widen),
            Self::Reals(values) => values.iter().copied().fold(empty, widen),
        }
    }

    /// The columns of a matrix of this many `rows`.
    pub fn split(self, rows: usize) -> Vec<Self> {
        match self {
            Self::Integers(values) => values.chunks(rows.max(1)).map(Self::Integers).collect(),
            Self::Reals(values) => values.chunks(rows.max(1)).map(Self::Reals).collect(),
        }
    }

    /// Multiplies `target` by this column, from row `first` on.
    pub fn scale(self, first: usize, target: &mut [f64]) {
        match self {
            Self::Integers(values) => {
                target
                    .iter_mut()
                    .zip(&values[first..])
                    .for_each(|(cell, &value)| *cell *= real(value));
            }
            Self::Reals(values) => {
                target.iter_mut().zip(&values[first..]).for_each(|(cell, value)| *cell *= value);
            }
        }
    }

    /// The rows in increasing order of a column without missing values.
    fn order(self) -> Vec<u32> {
        let rows = 0..self.rows() as u32;
        if rows.clone().is_sorted_by_key(|row| self.at(row)) {
            return rows.collect();
        }
        if let Self::Integers(values) = self {
            let mut packed: Vec<i64> = rows
                .zip(values)
                .map(|(row, &value)| (i64::from(value) << 32) | i64::from(row))
                .collect();
            packed.sort_unstable();
            return packed.into_iter().map(|both| both as u32).collect();
        }
        let mut keyed: Vec<(f64, u32)> = rows.map(|row| (self.at(row), row)).collect();
        keyed.sort_unstable_by(|first, second| first.0.total_cmp(&second.0));
        keyed.into_iter().map(|(_, row)| row).collect()
    }
}

/// An order of the rows that does not depend on the one in which they came.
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
    pub fn sort(subject: Column, keys: &[Column], workers: &Workers) -> Result<Self> {
        let mut order = subject.order();
        let mut subjects: Vec<&mut [u32]> =
            order.chunk_by_mut(|&first, &second| subject.at(first) == subject.at(second)).collect();
        let cost = (4 * keys.len() * subject.rows()) as f64;
        let varies = |k: usize| Ok(subjects.iter().any(|rows| keys[k].varies(rows)));
        let varies = workers.map(keys.len(), cost, varies)?;
        let (moving, fixed): (Vec<_>, Vec<_>) = keys.iter().zip(&varies).partition(|key| *key.1);
        let ranked = [moving, fixed].concat();
        let cost = 30.0 * subject.rows() as f64;
        workers.map_items(subjects.chunks_mut(SUBJECTS_PER_TASK), cost, |batch| {
            for rows in batch {
                rows.sort_unstable_by(|&first, &second| {
                    let mut orderings = ranked.iter().map(|(key, _)| key.compare(first, second));
                    orderings.find(|ordering| ordering.is_ne()).unwrap_or(first.cmp(&second))
                });
            }
            Ok(())
        })?;
        let sizes = subjects.iter().map(|rows| rows.len()).collect();
        Ok(Self { order, sizes, varies })
    }
}

/// The distinct values in increasing order, NaN aside, or `None` if there are more than `most`.
pub fn few_values(values: &[f64], most: usize) -> Option<Vec<f64>> {
    let mut distinct: Vec<f64> = Vec::new();
    for &value in values.iter().filter(|value| !value.is_nan()) {
        let place = distinct.partition_point(|&known| known < value);
        if distinct.get(place) != Some(&value) {
            if distinct.len() == most {
                return None;
            }
            distinct.insert(place, value);
        }
    }
    Some(distinct)
}

/// The distinct rows of some columns, numbered in the order in which they first appear.
pub struct Distinct {
    /// Each row's number, from zero.
    pub group: Vec<u32>,
    /// The row at which each first appears.
    pub first: Vec<u32>,
}

impl Distinct {
    /// Of no columns: all `rows` are alike.
    pub fn new(rows: usize) -> Self {
        Self { group: vec![0; rows], first: vec![0; rows.min(1)] }
    }

    /// Parts the rows whose `key` differs.
    pub fn split(&mut self, key: &dyn Fn(u32) -> u64, workers: &Workers) -> Result<()> {
        let (mut numbers, first) = (HashMap::default(), &mut self.first);
        first.clear();
        for (row, group) in (0..).zip(&mut self.group) {
            if row % ROWS_PER_CHECK == 0 {
                workers.check()?;
            }
            *group = *numbers.entry((*group, key(row))).or_insert_with(|| {
                first.push(row);
                first.len() as u32 - 1
            });
        }
        Ok(())
    }
}

/// The times of a panel, read as visits.
pub struct Visits {
    pub schedule: Vec<f64>,
    /// Each row's place in the schedule, from zero.
    pub visit: Vec<u32>,
}

impl Visits {
    /// Times closer than `tolerance` times their range are one visit. `None` past `most` times.
    pub fn of(time: &[f64], most: usize, tolerance: f64) -> Option<Self> {
        let mut schedule = few_values(time, most)?;
        let slack = tolerance * (schedule.last()? - schedule[0]);
        schedule.dedup_by(|later, earlier| *later - *earlier <= slack);
        let place = |&time: &f64| schedule.partition_point(|&start| start <= time) as u32 - 1;
        let visit = time.iter().map(place).collect();
        Some(Self { schedule, visit })
    }

    /// Whether they look planned: most times are shared, half of the subjects start together, and
    /// subjects have a row at 40% of the times up to their last.
    pub fn are_shared(&self, subjects: &Subjects) -> bool {
        let mut attended = vec![0; self.schedule.len()];
        let mut starts = attended.clone();
        let mut reached = 0;
        self.visit.iter().for_each(|&visit| attended[visit as usize] += 1);
        for rows in subjects.iter() {
            starts[self.visit[rows.start] as usize] += 1;
            reached += self.visit[rows.end - 1] as usize + 1;
        }
        2 * attended.iter().filter(|&&rows| rows > 1).count() >= attended.len()
            && starts.iter().any(|&together| 2 * together >= subjects.count())
            && 5 * self.visit.len() >= 2 * reached
    }

    /// Whether some subject has two rows at one visit.
    pub fn repeat(&self, subjects: &Subjects) -> bool {
        subjects.iter().any(|rows| self.visit[rows].windows(2).any(|pair| pair[0] == pair[1]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_sort_by_subject_then_by_the_keys_that_vary() {
        let subject = Column::Integers(&[7, -2, 7, -2, 7]);
        let baseline = Column::Reals(&[1.0, 5.0, f64::NAN, 5.0, 1.0]);
        let time = Column::Integers(&[i32::MIN, 3, 0, 1, 2]);
        let layout = Layout::sort(subject, &[baseline, time], &Workers::with_threads(1)).unwrap();
        assert_eq!(layout.order, [3, 1, 2, 4, 0]);
        assert_eq!((layout.sizes, layout.varies), (vec![2, 3], vec![false, true]));
    }

    #[test]
    fn distinct_rows_are_numbered_as_they_appear() {
        let (mut distinct, workers) = (Distinct::new(6), Workers::with_threads(1));
        let reals = Column::Reals(&[0.0, f64::NAN, -0.0, -f64::NAN, 0.0, 2.0]);
        for column in [reals, Column::Integers(&[4, 4, 4, 4, i32::MIN, 4])] {
            distinct.split(&|row| column.key(row), &workers).unwrap();
        }
        assert_eq!((distinct.group, distinct.first), (vec![0, 1, 0, 1, 2, 3], vec![0, 1, 4, 5]));
    }

    #[test]
    fn rounding_error_makes_no_visit() {
        let visits = Visits::of(&[0.0, 0.1 + 0.2, 0.0, 0.3], 9, 1e-8).unwrap();
        assert_eq!((visits.schedule, visits.visit), (vec![0.0, 0.3], vec![0, 1, 0, 1]));
    }
}
