//! Small matrices of `Lanes`: one matrix for each of `WIDTH` subjects.

use crate::Matrix;
use crate::lanes::Lanes;
use std::ops::{Index, IndexMut};

/// `sum!(k in 0..n => term)` is the sum of a `Lanes` term. It is a macro because a closure that
/// the compiler declines to inline would lose the vector instructions.
#[macro_export]
macro_rules! sum {
    ($index:pat in $range:expr => $term:expr) => {{
        let mut total = $crate::lanes::Lanes::ZERO;
        for $index in $range {
            total += $term;
        }
        total
    }};
}

/// `fill!(matrix[i, j] = entry)` sets every entry of a `LaneMatrix`, and `fill!(matrix[i, j <= i] =
/// entry)` its lower triangle.
#[macro_export]
macro_rules! fill {
    ($($matrix:ident).+[$row:ident, $col:ident <= $last:ident] = $entry:expr) => {
        for $row in 0..$($matrix).+.rows {
            for $col in 0..$last + 1 {
                $($matrix).+[($row, $col)] = $entry;
            }
        }
    };
    ($($matrix:ident).+[$row:ident, $col:ident] = $entry:expr) => {
        for $row in 0..$($matrix).+.rows {
            for $col in 0..$($matrix).+.cols {
                $($matrix).+[($row, $col)] = $entry;
            }
        }
    };
}

#[inline(always)]
pub fn dot(left: &[Lanes], right: &[Lanes]) -> Lanes {
    sum!((&x, &y) in left.iter().zip(right) => x * y)
}

/// Stored by rows.
#[derive(Clone, Debug, Default)]
pub struct LaneMatrix {
    pub rows: usize,
    pub cols: usize,
    pub values: Vec<Lanes>,
}

impl LaneMatrix {
    pub fn zeros(rows: usize, cols: usize) -> Self {
        Self { rows, cols, values: vec![Lanes::ZERO; rows * cols] }
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.values.fill(Lanes::ZERO);
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[Lanes] {
        &self.values[row * self.cols..][..self.cols]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [Lanes] {
        &mut self.values[row * self.cols..][..self.cols]
    }

    #[inline(always)]
    pub fn mirror_lower(&mut self) {
        for i in 0..self.rows {
            for j in 0..i {
                self[(j, i)] = self[(i, j)];
            }
        }
    }

    /// x <- A x for a lower triangular A.
    #[inline(always)]
    pub fn apply_lower(&self, x: &mut [Lanes]) {
        for i in (0..x.len()).rev() {
            x[i] = dot(&x[..=i], self.row(i));
        }
    }

    /// The sum over the lanes of a symmetric matrix whose lower triangle this holds.
    pub fn symmetric_total(&self) -> Matrix {
        let lower = |row, col| if row >= col { self[(row, col)].sum() } else { 0.0 };
        let mut total = Matrix::from_fn(self.rows, self.cols, lower);
        total.mirror_lower();
        total
    }

    /// Replaces the lower triangle of a symmetric A by the lower triangular R with A^-1 = R R', and
    /// returns det(R). A pivot is taken by its size and kept above `floor`, so that an indefinite A
    /// still gives a usable metric. The leading k x k block of R is the root of that block of A^-1.
    #[inline(always)]
    pub fn invert_to_root(&mut self, floor: f64) -> Lanes {
        let size = self.rows;
        let mut determinant = Lanes::ONE;
        // A = U' U with U lower triangular, from the last row up; its diagonal is stored inverted.
        for j in (0..size).rev() {
            let pivot = self[(j, j)] - sum!(k in j + 1..size => self[(k, j)] * self[(k, j)]);
            let inverse = Lanes::ONE / pivot.max(-pivot).max(Lanes::splat(floor)).sqrt();
            determinant *= inverse;
            self[(j, j)] = inverse;
            for i in 0..j {
                let known = sum!(k in j + 1..size => self[(k, j)] * self[(k, i)]);
                self[(j, i)] = (self[(j, i)] - known) * inverse;
            }
        }
        for j in 0..size {
            for i in j + 1..size {
                self[(i, j)] = -sum!(k in j..i => self[(i, k)] * self[(k, j)]) * self[(i, i)];
                self[(j, i)] = Lanes::ZERO;
            }
        }
        determinant
    }
}

impl Index<(usize, usize)> for LaneMatrix {
    type Output = Lanes;
    #[inline(always)]
    fn index(&self, (row, col): (usize, usize)) -> &Lanes {
        &self.values[row * self.cols + col]
    }
}

impl IndexMut<(usize, usize)> for LaneMatrix {
    #[inline(always)]
    fn index_mut(&mut self, (row, col): (usize, usize)) -> &mut Lanes {
        &mut self.values[row * self.cols + col]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_root_multiplies_out_to_the_inverse() {
        let matrix = Matrix::from_fn(4, 4, |i, j| f64::from(i == j) + 1.0 / (1 + i + j) as f64);
        let mut lanes = LaneMatrix::zeros(4, 4);
        fill!(lanes[i, j] = Lanes::splat(matrix[(i, j)]));
        let determinant = lanes.invert_to_root(0.0).0[3];
        let factor = matrix.cholesky().unwrap();
        let mut error = Matrix::from_fn(4, 4, |i, j| lanes[(i, j)].0[3]).outer();
        error.add_scaled(-1.0, &factor.inverse());
        assert!(error.values.iter().all(|e| e.abs() < 1e-14));
        assert!((2.0 * determinant.ln() + factor.ln_determinant()).abs() < 1e-14);
    }
}
