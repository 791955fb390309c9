//! A symmetric matrix as the vector of its lower triangle, row by row. The likelihood's
//! derivatives are taken in these entries, so an off-diagonal one moves two of the matrix's.

use numeric::Matrix;

pub fn length(size: usize) -> usize {
    size * (size + 1) / 2
}

#[inline]
pub fn index(row: usize, col: usize) -> usize {
    length(row.max(col)) + row.min(col)
}

pub fn pairs(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(|row| (0..=row).map(move |col| (row, col)))
}

/// How many of the matrix's entries this one stands for.
#[inline]
pub fn multiplicity(row: usize, col: usize) -> f64 {
    if row == col { 1.0 } else { 2.0 }
}

/// Adds `part`, the matrix of the given `cells`, to the triangle of all cells.
pub fn add(target: &mut [f64], cells: &[usize], part: &Matrix) {
    for (row, col) in pairs(cells.len()) {
        target[index(cells[row], cells[col])] += part[(row, col)];
    }
}

pub fn unpack(entries: &[f64], size: usize) -> Matrix {
    Matrix::from_fn(size, size, |row, col| entries[index(row, col)])
}
