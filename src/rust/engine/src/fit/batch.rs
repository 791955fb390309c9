//! Subjects side by side, `WIDTH` at a time, with their rows on the standard scale.

use super::layout::Layout;
use super::standard::Standard;
use crate::family::Family;
use crate::subjects::Subjects;
use numeric::lane_matrix::LaneMatrix;
use numeric::lanes::{Lanes, WIDTH, vectorised};
use numeric::{Matrix, Result, Workers, sum};
use std::ops::Range;

/// One bit for each response.
pub type Responses = u16;
pub const MAX_RESPONSES: usize = Responses::BITS as usize;

/// Subjects are sorted by size only within windows, so that their rows are near in memory.
const WINDOW: usize = 2048;

/// A response's columns in a batch. All are zero where the response takes no part.
#[derive(Clone)]
pub struct Cells {
    pub fixed: Range<usize>,
    pub random: Range<usize>,
    /// Standardised if Gaussian.
    pub value: usize,
    /// One where the value was seen.
    pub seen: usize,
    /// The known part of the predictor, on the user's scale: the offset, and a Gaussian's centre.
    pub known: usize,
    pub trials: Option<usize>,
    /// One where the value is unknown, but takes part.
    pub unknown: usize,
}

pub struct Batch {
    pub subjects: Vec<usize>,
    /// The data row behind each row of each lane; padding repeats some row.
    pub rows: Vec<[u32; WIDTH]>,
    /// Each lane's number of rows.
    sizes: [usize; WIDTH],
    /// Whether some value is unknown, so that no effect can be integrated in closed form.
    pub has_unknowns: bool,
    /// One row for each visit of the longest subject.
    pub cells: LaneMatrix,
}

impl Batch {
    /// Calls `action` with the visit, the lane and the data row of each row that is not padding.
    pub fn each_row(&self, mut action: impl FnMut(usize, usize, usize)) {
        for (lane, &size) in self.sizes.iter().enumerate() {
            (0..size).for_each(|visit| action(visit, lane, self.rows[visit][lane] as usize));
        }
    }
}

/// Which subjects go together, and what each of their rows holds.
pub struct Batching<'a> {
    pub layout: &'a Layout<'a>,
    pub subjects: &'a Subjects,
    pub cells: Vec<Cells>,
    /// The responses seen on each data row.
    pub seen: Vec<Responses>,
    /// The unseen responses that take part on each row; empty if there are none.
    unknown: Vec<Responses>,
    sorted: Vec<usize>,
    /// Each batch's part of `sorted`, and whether it has unknowns.
    groups: Vec<(Range<usize>, bool)>,
}

impl<'a> Batching<'a> {
    /// Of one subject in every `stride`, with the outcome taking part as unknown on the `wanted` rows.
    pub fn new(
        layout: &'a Layout<'a>,
        subjects: &'a Subjects,
        stride: usize,
        wanted: &[usize],
    ) -> Self {
        let mut seen = vec![0; subjects.total_rows()];
        for (r, standard) in layout.responses.iter().enumerate() {
            standard.rows.iter().for_each(|&row| seen[row] |= 1 << r);
        }
        let unknown = unknown_responses(layout, &seen, wanted);
        let (cells, sorted, groups) = (place_cells(layout), Vec::new(), Vec::new());
        let mut batching = Self { layout, subjects, cells, seen, unknown, sorted, groups };
        batching.group_subjects(stride);
        batching
    }

    fn unknown_at(&self, row: usize) -> Responses {
        self.unknown.get(row).copied().unwrap_or(0)
    }

    fn takes_part(&self, row: usize) -> bool {
        self.seen[row] | self.unknown_at(row) != 0
    }

    fn group_subjects(&mut self, stride: usize) {
        // Subjects without unknowns, then those with them, each as a sort key.
        let mut keys = [Vec::new(), Vec::new()];
        let count = self.subjects.count();
        for first in (0..count).step_by(stride) {
            // The place within each stride varies, lest it fall in step with the allocation to arms.
            let subject =
                first + (first.wrapping_mul(0x9E37_79B9) >> 16) % stride.min(count - first);
            let rows = self.subjects.rows(subject);
            let size = rows.clone().filter(|&row| self.takes_part(row)).count();
            let has_unknowns =
                self.unknown.get(rows).is_some_and(|rows| rows.iter().any(|&r| r != 0));
            if size > 0 {
                keys[usize::from(has_unknowns)].push((size as u64) << 32 | subject as u64);
            }
        }
        for (has_unknowns, mut keys) in [false, true].into_iter().zip(keys) {
            for window in keys.chunks_mut(WINDOW) {
                window.sort_unstable();
                for group in window.chunks(WIDTH) {
                    self.groups
                        .push((self.sorted.len()..self.sorted.len() + group.len(), has_unknowns));
                    self.sorted.extend(group.iter().map(|&key| key as u32 as usize));
                }
            }
        }
    }

    pub fn count(&self) -> usize {
        self.groups.len()
    }

    pub fn has_unknowns(&self) -> bool {
        self.groups.last().is_some_and(|group| group.1)
    }

    /// About the most ways in which the unknown values of one visit can be completed.
    pub fn completions(&self) -> f64 {
        let unknown = self.unknown.iter().fold(0, |all, row| all | row);
        let values = |(r, standard): (usize, &&Standard)| match standard.response.family {
            _ if unknown >> r & 1 == 0 => 1.0,
            Family::Poisson => 20.0,
            _ => standard.response.indicators() as f64 + 1.0,
        };
        self.layout.responses.iter().enumerate().map(values).product()
    }

    pub fn width(&self) -> usize {
        self.cells.last().map_or(0, |cells| cells.unknown + 1)
    }

    /// The cost of reading every batch, in nanoseconds.
    pub fn cost(&self) -> f64 {
        (self.seen.len() * self.width()) as f64 * 2.0
    }

    pub fn all(&self, workers: &Workers) -> Result<Vec<Batch>> {
        workers.map(self.count(), self.cost(), |index| Ok(self.batch(index)))
    }

    /// What a Gaussian outcome's `value` cell would be at a visit, had it these other `values`.
    #[inline(always)]
    pub fn other_outcome(&self, batch: &Batch, visit: usize, values: &[f64]) -> Lanes {
        let (cells, row) = (&self.cells[0], batch.cells.row(visit));
        let given = gather(values, &batch.rows[visit], row[cells.seen]);
        standard_value(self.layout.responses[0], cells, given, row)
    }

    pub fn batch(&self, index: usize) -> Batch {
        let (range, has_unknowns) = self.groups[index].clone();
        let subjects = self.sorted[range].to_vec();
        let longest = subjects.iter().map(|&subject| self.subjects.rows(subject).len()).max();
        let mut rows = vec![[0; WIDTH]; longest.unwrap_or(0)];
        let mut sizes = [0; WIDTH];
        for (lane, &subject) in subjects.iter().enumerate() {
            for row in self.subjects.rows(subject) {
                rows[sizes[lane]][lane] = row as u32;
                sizes[lane] += usize::from(self.takes_part(row));
            }
        }
        rows.truncate(sizes.into_iter().max().unwrap_or(0));

        let mut cells = LaneMatrix::zeros(rows.len(), self.width());
        vectorised(
            #[inline(always)]
            || {
                for (visit, rows) in rows.iter().enumerate() {
                    self.read_visit(
                        rows,
                        Lanes::from_fn(|lane| f64::from(visit < sizes[lane])),
                        cells.row_mut(visit),
                    );
                }
            },
        );
        Batch { subjects, rows, sizes, has_unknowns, cells }
    }

    #[inline(always)]
    fn read_visit(&self, rows: &[u32; WIDTH], real: Lanes, target: &mut [Lanes]) {
        for (r, (standard, cells)) in self.layout.responses.iter().zip(&self.cells).enumerate() {
            target[cells.seen] = real * flags(&self.seen, rows, r);
            if !self.unknown.is_empty() {
                target[cells.unknown] = real * flags(&self.unknown, rows, r);
            }
            read_response(standard, cells, rows, target);
        }
    }
}

#[inline(always)]
fn flags(sets: &[Responses], rows: &[u32; WIDTH], response: usize) -> Lanes {
    let mut flags = Lanes::ZERO;
    for lane in 0..WIDTH {
        flags.0[lane] = f64::from(sets[rows[lane] as usize] >> response & 1);
    }
    flags
}

#[inline(always)]
fn gather(column: &[f64], rows: &[u32; WIDTH], mask: Lanes) -> Lanes {
    let mut values = Lanes::ZERO;
    for lane in 0..WIDTH {
        values.0[lane] = column[rows[lane] as usize];
    }
    mask.select(values, Lanes::ZERO)
}

#[inline(always)]
fn add_column(values: Lanes, transform: &Matrix, j: usize, target: &mut [Lanes]) {
    for (k, target) in target.iter_mut().enumerate() {
        if transform[(j, k)] != 0.0 {
            *target += values * transform[(j, k)];
        }
    }
}

#[inline(always)]
fn read_response(standard: &Standard, cells: &Cells, rows: &[u32; WIDTH], target: &mut [Lanes]) {
    let seen = target[cells.seen];
    let present = seen + target[cells.unknown];
    for (j, column) in standard.fixed_columns.iter().enumerate() {
        add_column(
            gather(column, rows, present),
            &standard.fixed,
            j,
            &mut target[cells.fixed.clone()],
        );
    }
    for (j, column) in standard.random_columns.iter().enumerate() {
        let transform = &standard.random.transform;
        add_column(gather(column, rows, present), transform, j, &mut target[cells.random.clone()]);
    }
    if let Some(offset) = standard.response.offset {
        target[cells.known] = gather(offset, rows, present);
    }
    if let (Some(cell), Some(trials)) = (cells.trials, standard.response.trials) {
        target[cell] = gather(trials, rows, seen);
    }
    target[cells.value] = gather(standard.response.values, rows, seen);
    if standard.response.is_gaussian() {
        let design = target[cells.fixed.clone()].iter().zip(&standard.least_squares);
        let known = target[cells.known] + sum!((&x, &beta) in design => x * beta);
        target[cells.known] = known;
        target[cells.value] = standard_value(standard, cells, target[cells.value], target);
    }
}

#[inline(always)]
fn standard_value(standard: &Standard, cells: &Cells, given: Lanes, row: &[Lanes]) -> Lanes {
    (given - row[cells.known]) * row[cells.seen] * (1.0 / standard.scale)
}

fn place_cells(layout: &Layout) -> Vec<Cells> {
    let mut next = 0;
    let place = |standard: &&Standard| {
        let fixed = next..next + standard.fixed.cols;
        let random = fixed.end..fixed.end + standard.random_size();
        let trials = standard.response.trials.map(|_| random.end);
        let value = random.end + usize::from(trials.is_some());
        next = value + 4;
        Cells {
            fixed,
            random,
            trials,
            value,
            seen: value + 1,
            known: value + 2,
            unknown: value + 3,
        }
    };
    layout.responses.iter().map(place).collect()
}

/// An unseen discrete value takes part, and is summed over, where a later response depends on it.
fn unknown_responses(layout: &Layout, seen: &[Responses], wanted: &[usize]) -> Vec<Responses> {
    let mut unknown = Vec::new();
    let mark = |unknown: &mut Vec<Responses>, row: usize, r: usize| {
        unknown.resize(seen.len(), 0);
        unknown[row] |= 1 << r;
    };
    wanted.iter().for_each(|&row| mark(&mut unknown, row, 0));
    for (s, source) in layout.responses.iter().enumerate() {
        let receives = |&r: &usize| layout.places[r].sources.contains(&s);
        let receivers: Responses =
            (0..layout.responses.len()).filter(receives).map(|r| 1 << r).sum();
        for row in (0..seen.len()).take_while(|_| receivers != 0) {
            let outcome_wanted = unknown.get(row).map_or(0, |unknown| unknown & 1);
            let needed = seen[row] >> s & 1 == 0 && (seen[row] | outcome_wanted) & receivers != 0;
            if needed && source.has_design(row) {
                mark(&mut unknown, row, s);
            }
        }
    }
    unknown
}
