//! Gauss-Legendre rules for integrals over the unit interval.

use crate::Matrix;

/// Nodes x and weights w with sum(w f(x)) = the integral of f over (0, 1), for polynomials f of
/// degree below 2 `count` (Golub and Welsch 1969).
pub fn gauss_legendre(count: usize) -> (Vec<f64>, Vec<f64>) {
    let step = |i: f64| i / (4.0 * i * i - 1.0).sqrt();
    let band = |i: usize, j: usize| if i == j + 1 { step(i as f64) } else { 0.0 };
    let (roots, axes) = Matrix::from_fn(count, count, band).eigen().expect("the matrix is finite");
    (0..count).map(|i| (0.5 * (roots[i] + 1.0), axes[(0, i)].powi(2))).unzip()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_integrate_powers() {
        let (nodes, weights) = gauss_legendre(4);
        for power in 0..8 {
            let sum: f64 = nodes.iter().zip(&weights).map(|(x, w)| w * x.powi(power)).sum();
            assert!((sum - 1.0 / f64::from(power + 1)).abs() < 1e-14);
        }
    }
}
