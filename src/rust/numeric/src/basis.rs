//! Orthonormal bases for design columns. A model fitted on such a basis is as well conditioned
//! with time in days, or in calendar years, as it can be at all.

use crate::lanes::{add_scaled, dot, vectorised};
use crate::{Matrix, Result, Workers};

/// A column is aliased if the earlier ones leave less than this share of its length, as in `lm()`.
const ALIAS_TOLERANCE: f64 = 1e-7;
const BLOCK_ROWS: usize = 256;
const CHUNK_ROWS: usize = 32 * BLOCK_ROWS;

/// The upper triangular R of X = Q R, where X holds the given `rows` of `columns`.
pub fn triangular_factor(columns: &[&[f64]], rows: &[usize], workers: &Workers) -> Result<Matrix> {
    let size = columns.len();
    let cost = (rows.len() * size * (size + 4)) as f64 / 3.0;
    let factors = workers.map_chunks(rows.len(), CHUNK_ROWS, cost, |chunk| {
        let mut factor = Matrix::zeros(size, size);
        let mut block = Vec::with_capacity(BLOCK_ROWS * size);
        for rows in rows[chunk].chunks(BLOCK_ROWS) {
            workers.check()?;
            block.clear();
            columns.iter().for_each(|column| block.extend(rows.iter().map(|&row| column[row])));
            absorb(&mut factor, &mut block, rows.len());
        }
        Ok(factor)
    })?;
    let merged = factors.into_iter().reduce(|mut factor, mut next| {
        absorb(&mut factor, &mut next.values, size);
        factor
    });
    Ok(merged.unwrap_or_else(|| Matrix::zeros(size, size)))
}

/// Replaces R by the factor of R stacked on `block`, by Householder reflections.
fn absorb(factor: &mut Matrix, block: &mut [f64], rows: usize) {
    vectorised(
        #[inline(always)]
        || {
            for j in 0..factor.cols {
                let (pivot, later) = block[j * rows..].split_at_mut(rows);
                let (top, below) = (factor[(j, j)], dot(pivot, pivot));
                if below == 0.0 {
                    continue;
                }
                // The reflection gives -length; the row's sign is turned to keep R's diagonal positive.
                let length = (top * top + below).sqrt();
                factor[(j, j)] = length;
                for (k, column) in (j + 1..).zip(later.chunks_exact_mut(rows)) {
                    let reach = ((top + length) * factor[(j, k)] + dot(pivot, column)) / length;
                    factor[(j, k)] = reach - factor[(j, k)];
                    add_scaled(column, -reach / (top + length), pivot);
                }
            }
        },
    )
}

/// Q = X `transform` has orthogonal columns of mean square one, and X = Q `coordinates`.
#[derive(Clone, Debug)]
pub struct Basis {
    /// The columns of X that the earlier ones do not explain; Q has one column for each.
    pub kept: Vec<usize>,
    pub transform: Matrix,
    pub coordinates: Matrix,
}

impl Basis {
    pub fn of(columns: &[&[f64]], rows: &[usize], workers: &Workers) -> Result<Self> {
        Ok(Self::from_factor(&triangular_factor(columns, rows, workers)?, rows.len()))
    }

    /// From any `factor` with the cross-products of an X of `rows` rows, by Gram-Schmidt.
    pub fn from_factor(factor: &Matrix, rows: usize) -> Self {
        let mut rest = factor.clone().scaled((rows.max(1) as f64).powf(-0.5));
        let length = |matrix: &Matrix, j: usize| dot(matrix.column(j), matrix.column(j)).sqrt();
        let lengths: Vec<f64> = (0..rest.cols).map(|j| length(&rest, j)).collect();
        let mut all = Matrix::zeros(rest.cols, rest.cols);
        let mut kept = Vec::new();
        for j in 0..rest.cols {
            let left = length(&rest, j);
            if left > ALIAS_TOLERANCE * lengths[j] {
                let unit: Vec<f64> = rest.column(j).iter().map(|value| value / left).collect();
                for k in j..rest.cols {
                    all[(j, k)] = dot(&unit, rest.column(k));
                    add_scaled(rest.column_mut(k), -all[(j, k)], &unit);
                }
                kept.push(j);
            }
        }
        let inverse = all.select(&kept, &kept).transpose().lower_inverse();
        let transform = Matrix::from_fn(rest.cols, kept.len(), |j, k| {
            kept.binary_search(&j).map_or(0.0, |position| inverse[(k, position)])
        });
        let coordinates = Matrix::from_fn(kept.len(), rest.cols, |k, j| all[(kept[k], j)]);
        Self { kept, transform, coordinates }
    }

    /// The first column of X that the earlier ones explain.
    pub fn first_aliased(&self) -> Option<usize> {
        (0..self.transform.rows).find(|&j| self.kept.get(j) != Some(&j))
    }
}

/// `target` = the given `rows` of `columns` times `transform`, column-major.
#[inline(always)]
pub fn combine(columns: &[&[f64]], rows: &[usize], transform: &Matrix, target: &mut Vec<f64>) {
    let mut gathered = Vec::with_capacity(rows.len());
    target.clear();
    target.resize(rows.len() * transform.cols, 0.0);
    for (j, column) in columns.iter().enumerate() {
        gathered.clear();
        gathered.extend(rows.iter().map(|&row| column[row]));
        for k in (0..transform.cols).filter(|&k| transform[(j, k)] != 0.0) {
            add_scaled(&mut target[k * rows.len()..][..rows.len()], transform[(j, k)], &gathered);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_basis_is_orthonormal_and_skips_aliased_columns() {
        let n = 20_000;
        let year: Vec<f64> = (0..n).map(|i| 2000.0 + (i % 23) as f64).collect();
        let square: Vec<f64> = year.iter().map(|y| y * y).collect();
        let shifted: Vec<f64> = year.iter().map(|y| 3.0 * y - 1.0).collect();
        let columns = [&vec![1.0; n][..], &year, &shifted, &square];
        let rows: Vec<usize> = (0..n).filter(|row| row % 7 != 0).collect();
        let basis = Basis::of(&columns, &rows, &Workers::with_threads(2)).unwrap();
        assert_eq!((basis.kept.clone(), basis.first_aliased()), (vec![0, 1, 3], Some(2)));

        let mut q = Matrix::zeros(rows.len(), 3);
        combine(&columns, &rows, &basis.transform, &mut q.values);
        let mut error = q.cross(&q).scaled(1.0 / rows.len() as f64);
        error.add_scaled(-1.0, &Matrix::identity(3));
        assert!(error.values.iter().all(|e| e.abs() < 1e-8));
        assert!((q.times(&basis.coordinates)[(5, 2)] - shifted[rows[5]]).abs() < 1e-8);
    }
}
