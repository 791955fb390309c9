//! The design as the fitter sees it: the rows in use, gathered, in well-conditioned columns.

use super::Regression;
use crate::family::Family;
use numeric::basis::{Basis, combine};
use numeric::lanes::{add_scaled, dot, vectorised};
use numeric::{Matrix, Result, Workers};
use std::borrow::Cow;
use std::ops::Range;

/// Rows taken at a time, so that a block of every column stays in the cache.
pub const BLOCK_ROWS: usize = 256;
pub const CHUNK_ROWS: usize = 32 * BLOCK_ROWS;
/// Normal equations are trusted while each column keeps this share of its sum of squares.
const WELL_CONDITIONED: f64 = 1e-5;
/// A column that keeps less than this share of it is aliased, as in `lm()`.
const ALIASED: f64 = 1e-14;
/// A column that varies by less than this share of its size is constant.
const CONSTANT: f64 = 1e-10;

/// The working columns are W = X `transform`, and X = W `coordinates`. Under an ordinal family,
/// whose cuts stand for the intercept, X is centred first.
pub struct Design {
    pub columns: Vec<Vec<f64>>,
    pub values: Vec<f64>,
    pub weights: Vec<f64>,
    pub offset: Vec<f64>,
    pub basis: Basis,
    /// The mean and standard deviation of each column of X; that of a constant is exactly zero.
    pub means: Vec<f64>,
    pub deviations: Vec<f64>,
    /// W' diag(weights) W
    pub gram: Matrix,
}

impl Design {
    /// Centring, scaling and leaving out the aliased columns usually condition the rest well
    /// enough; if not, they are made orthonormal. A ridge needs only the first two.
    pub fn new(model: &Regression, ridge: bool, workers: &Workers) -> Result<Self> {
        let rows: Cow<[usize]> = match model.weights {
            Some(weights) => model.rows.iter().copied().filter(|&row| weights[row] > 0.0).collect(),
            None => model.rows.into(),
        };
        let gather = |column: &[f64]| rows.iter().map(|&row| column[row]).collect::<Vec<f64>>();
        let gathered = each_column(model.columns.iter(), rows.len(), workers, |column| {
            let column = gather(column);
            (moments(&column), column)
        })?;
        let ((means, deviations), columns) = gathered.into_iter().unzip();
        let mut design = Self {
            columns,
            values: gather(model.values),
            weights: model.weights.map_or_else(|| vec![1.0; rows.len()], gather),
            offset: model.offset.map_or_else(|| vec![0.0; rows.len()], gather),
            basis: Basis::from_factor(&Matrix::default(), 0),
            means,
            deviations,
            gram: Matrix::default(),
        };
        let has_cuts = matches!(model.family, Family::Ordinal { .. });
        design.standardise(has_cuts, workers)?;
        design.gram = weighted_cross(&design.columns, &design.weights, workers)?;
        if !ridge && !design.drop_aliased(workers)? {
            design.orthonormalise(model.columns, &rows, has_cuts, workers)?;
            design.gram = weighted_cross(&design.columns, &design.weights, workers)?;
        }
        Ok(design)
    }

    pub fn rows(&self) -> usize {
        self.values.len()
    }

    /// Scales each column, and centres those that follow an intercept. Further constants go.
    fn standardise(&mut self, has_cuts: bool, workers: &Workers) -> Result<()> {
        let (size, mut changes) = (self.columns.len(), Vec::new());
        let (mut transform, mut coordinates) =
            (Matrix::zeros(size, size), Matrix::zeros(size, size));
        let (mut kept, mut intercept) = (Vec::new(), None::<usize>);
        for j in 0..size {
            let (mean, deviation) = (self.means[j], self.deviations[j]);
            let centred = has_cuts || intercept.is_some();
            let (centre, scale) =
                if centred { (mean, deviation) } else { (0.0, mean.hypot(deviation)) };
            if let Some(i) = intercept {
                coordinates[(i, j)] = mean * self.means[i].signum();
                transform[(i, j)] = -mean / (scale * self.means[i]);
            }
            if scale == 0.0 {
                continue;
            }
            (transform[(j, j)], coordinates[(j, j)]) = (1.0 / scale, scale);
            changes.push((std::mem::take(&mut self.columns[j]), centre, 1.0 / scale));
            intercept = intercept.or((deviation == 0.0).then_some(j));
            kept.push(j);
        }
        let change = |(mut column, centre, shrink): (Vec<f64>, f64, f64)| {
            column.iter_mut().for_each(|value| *value = (*value - centre) * shrink);
            column
        };
        self.columns = each_column(changes, self.rows(), workers, change)?;
        let all: Vec<usize> = (0..size).collect();
        let (transform, coordinates) =
            (transform.select(&all, &kept), coordinates.select(&kept, &all));
        self.basis = Basis { kept, transform, coordinates };
        Ok(())
    }

    /// Leaves out the columns that the earlier ones explain. Returns false, and changes nothing, if
    /// some column is nearly explained, but not quite.
    fn drop_aliased(&mut self, workers: &Workers) -> Result<bool> {
        let (sound, suspects) = split_by_condition(&self.gram);
        if suspects.is_empty() {
            return Ok(true);
        }
        // The cross-products lack the digits to tell the two apart; the residuals have them.
        let cost = (self.rows() * self.columns.len()) as f64 / 4.0;
        for (j, on) in &suspects {
            let left = workers.map_chunks(self.rows(), CHUNK_ROWS, cost, |chunk| {
                Ok(blocks(chunk).map(|rows| self.squares_left(*j, on, &rows)).sum::<f64>())
            })?;
            if left.iter().sum::<f64>() > ALIASED * self.gram[(*j, *j)] {
                return Ok(false);
            }
        }
        self.keep_only(&sound, &suspects);
        Ok(true)
    }

    /// The weighted sum of squares, over one block of `rows`, of column `j` less W `coefficients`.
    fn squares_left(&self, j: usize, coefficients: &[f64], rows: &Range<usize>) -> f64 {
        vectorised(
            #[inline(always)]
            || {
                let mut rest = [0.0; BLOCK_ROWS];
                let rest = &mut rest[..rows.len()];
                add_scaled(rest, -1.0, &self.columns[j][rows.clone()]);
                for (k, &coefficient) in coefficients.iter().enumerate() {
                    if coefficient.abs() > ALIASED {
                        add_scaled(rest, coefficient, &self.columns[k][rows.clone()]);
                    }
                }
                rest.iter_mut().for_each(|value| *value *= *value);
                dot(rest, &self.weights[rows.clone()])
            },
        )
    }

    fn keep_only(&mut self, sound: &[usize], aliased: &[Suspect]) {
        let Basis { kept, transform, coordinates } = &self.basis;
        let all: Vec<usize> = (0..transform.rows).collect();
        let coordinates = Matrix::from_fn(sound.len(), all.len(), |k, given| {
            let through = aliased.iter().map(|(j, on)| on[sound[k]] * coordinates[(*j, given)]);
            coordinates[(sound[k], given)] + through.sum::<f64>()
        });
        let kept = sound.iter().map(|&j| kept[j]).collect();
        self.basis = Basis { kept, transform: transform.select(&all, sound), coordinates };
        self.columns = sound.iter().map(|&j| std::mem::take(&mut self.columns[j])).collect();
        self.gram = self.gram.select(sound, sound);
    }

    fn orthonormalise(
        &mut self,
        columns: &[&[f64]],
        rows: &[usize],
        has_cuts: bool,
        workers: &Workers,
    ) -> Result<()> {
        let ones = vec![1.0; if has_cuts { columns[0].len() } else { 0 }];
        let lead = usize::from(has_cuts);
        let columns = [&[&ones[..]][..lead], columns].concat();
        let basis = Basis::of(&columns, rows, workers)?;
        let (own, new): (Vec<_>, Vec<_>) =
            ((lead..columns.len()).collect(), (lead..basis.kept.len()).collect());
        let all: Vec<usize> = (0..columns.len()).collect();
        let (transform, mut part) = (basis.transform.select(&all, &new), Vec::new());
        self.columns.resize_with(new.len(), || vec![0.0; rows.len()]);
        for block in blocks(0..rows.len()) {
            workers.check()?;
            vectorised(
                #[inline(always)]
                || combine(&columns, &rows[block.clone()], &transform, &mut part),
            );
            for (j, values) in part.chunks_exact(block.len()).enumerate() {
                self.columns[j][block.clone()].copy_from_slice(values);
            }
        }
        self.basis = Basis {
            kept: basis.kept[lead..].iter().map(|j| j - lead).collect(),
            transform: basis.transform.select(&own, &new),
            coordinates: basis.coordinates.select(&new, &own),
        };
        Ok(())
    }

    /// `target` += W[rows, ] `coefficients`
    #[inline(always)]
    pub fn add_predictor(&self, rows: &Range<usize>, coefficients: &[f64], target: &mut [f64]) {
        for (j, &coefficient) in coefficients.iter().enumerate() {
            add_scaled(target, coefficient, &self.columns[j][rows.clone()]);
        }
    }

    /// W `coefficients`
    pub fn predictor(&self, coefficients: &[f64], workers: &Workers) -> Result<Vec<f64>> {
        let mut predictor = vec![0.0; self.rows()];
        let chunks = (0..).step_by(CHUNK_ROWS).zip(predictor.chunks_mut(CHUNK_ROWS));
        workers.map_items(chunks, self.pass_cost(), |(start, part)| {
            vectorised(
                #[inline(always)]
                || self.add_predictor(&(start..start + part.len()), coefficients, part),
            );
            Ok(())
        })?;
        Ok(predictor)
    }

    /// W' diag(weights) `target`
    pub fn project(&self, target: &[f64], workers: &Workers) -> Result<Vec<f64>> {
        let weighted: Vec<f64> = target.iter().zip(&self.weights).map(|(t, w)| t * w).collect();
        each_column(&self.columns, self.rows(), workers, |column| dot(column, &weighted))
    }

    fn pass_cost(&self) -> f64 {
        (self.rows() * self.columns.len()) as f64 / 2.0
    }
}

/// `task` on each of some columns of this many `rows`. Short ones are not worth handing out.
fn each_column<C: Send, T: Send>(
    columns: impl IntoIterator<Item = C>,
    rows: usize,
    workers: &Workers,
    task: impl Fn(C) -> T + Sync,
) -> Result<Vec<T>> {
    match rows > CHUNK_ROWS {
        true => workers.map_items(columns, 10.0 * rows as f64, |column| Ok(task(column))),
        false => Ok(columns.into_iter().map(task).collect()),
    }
}

/// The mean and the standard deviation, computed about the first value so that nothing cancels.
fn moments(column: &[f64]) -> (f64, f64) {
    let first = column.first().copied().unwrap_or(0.0);
    let (mut sums, mut squares) = ([0.0; 4], [0.0; 4]);
    let mut add = |values: &[f64]| {
        for (lane, value) in values.iter().enumerate() {
            sums[lane] += value - first;
            squares[lane] += (value - first) * (value - first);
        }
    };
    column.chunks_exact(4).for_each(&mut add);
    add(column.chunks_exact(4).remainder());
    let average = |parts: [f64; 4]| parts.iter().sum::<f64>() / column.len().max(1) as f64;
    let (shift, square) = (average(sums), average(squares));
    let (mean, deviation) = (first + shift, (square - shift * shift).max(0.0).sqrt());
    (mean, if deviation > CONSTANT * mean.abs() { deviation } else { 0.0 })
}

/// A column that the earlier ones nearly explain, with its coefficients on all the columns.
type Suspect = (usize, Vec<f64>);

/// Gram-Schmidt on the cross-products: the well-conditioned columns, and the others.
fn split_by_condition(gram: &Matrix) -> (Vec<usize>, Vec<Suspect>) {
    let (mut sound, mut suspects, mut units) = (vec![], vec![], Vec::<Vec<f64>>::new());
    for j in 0..gram.cols {
        let (mut explained, mut left) = (vec![0.0; gram.cols], gram[(j, j)]);
        for unit in &units {
            let reach = dot(unit, gram.column(j));
            add_scaled(&mut explained, reach, unit);
            left -= reach * reach;
        }
        if left > WELL_CONDITIONED * gram[(j, j)] {
            explained[j] = -1.0;
            units.push(explained[..=j].iter().map(|entry| -entry / left.sqrt()).collect());
            sound.push(j);
        } else {
            suspects.push((j, explained));
        }
    }
    (sound, suspects)
}

/// Listens for an interrupt, unless `operations` are so few that listening would slow them.
#[inline(always)]
pub fn check_if_long(operations: usize, workers: &Workers) -> Result<()> {
    if operations > 4096 { workers.check() } else { Ok(()) }
}

/// The blocks that `rows` falls into.
pub fn blocks(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let end = rows.end;
    rows.step_by(BLOCK_ROWS).map(move |start| start..end.min(start + BLOCK_ROWS))
}

/// Adds the lower triangle of X[rows, ]' diag(weights) X[rows, ], for one block of rows, to the
/// part of `target` that starts at `corner`.
#[inline(always)]
pub fn add_cross(
    x: &[Vec<f64>],
    rows: &Range<usize>,
    weights: &[f64],
    corner: (usize, usize),
    target: &mut Matrix,
) {
    let mut buffer = [0.0; BLOCK_ROWS];
    let weighted = &mut buffer[..rows.len()];
    for j in 0..x.len() {
        for ((product, x), weight) in weighted.iter_mut().zip(&x[j][rows.clone()]).zip(weights) {
            *product = x * weight;
        }
        for k in j..x.len() {
            target[(corner.0 + k, corner.1 + j)] += dot(weighted, &x[k][rows.clone()]);
        }
    }
}

/// X' diag(weights) X
pub fn weighted_cross(x: &[Vec<f64>], weights: &[f64], workers: &Workers) -> Result<Matrix> {
    let cost = (weights.len() * x.len() * x.len()) as f64 / 10.0;
    let parts = workers.map_chunks(weights.len(), CHUNK_ROWS, cost, |chunk| {
        let mut part = Matrix::zeros(x.len(), x.len());
        vectorised(
            #[inline(always)]
            || {
                for rows in blocks(chunk) {
                    add_cross(x, &rows, &weights[rows.clone()], (0, 0), &mut part);
                }
            },
        );
        Ok(part)
    })?;
    let mut total = Matrix::zeros(x.len(), x.len());
    parts.iter().for_each(|part| total.add_scaled(1.0, part));
    total.mirror_lower();
    Ok(total)
}
