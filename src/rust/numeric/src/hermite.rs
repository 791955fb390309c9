//! Gauss-Hermite rules for expectations under the standard normal distribution.

use crate::Matrix;

/// Nodes x and weights w with sum(w f(x)) = E f(X) for polynomials f of degree below 2 `count`.
pub fn gauss_hermite(count: usize) -> (Vec<f64>, Vec<f64>) {
    // The nodes are the eigenvalues of the Jacobi matrix (Golub and Welsch 1969).
    let band = |i: usize, j: usize| if i == j + 1 { (i as f64).sqrt() } else { 0.0 };
    let (roots, _) = Matrix::from_fn(count, count, band).eigen().expect("the matrix is finite");
    let nodes: Vec<f64> = (0..count).map(|i| 0.5 * (roots[i] - roots[count - 1 - i])).collect();
    // Unlike the eigenvectors, w = 1 / (n h_{n-1}(x)^2) keeps its relative accuracy in the tails.
    let weight = |&x: &f64| orthonormal_hermite(count - 1, x).powi(-2) / count as f64;
    let weights = nodes.iter().map(weight).collect();
    (nodes, weights)
}

fn orthonormal_hermite(degree: usize, x: f64) -> f64 {
    let (mut previous, mut current) = (0.0, 1.0);
    for n in 0..degree {
        let next = (x * current - (n as f64).sqrt() * previous) / (n as f64 + 1.0).sqrt();
        (previous, current) = (current, next);
    }
    current
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_give_the_normal_moments() {
        for count in [4, 11, 101] {
            let (nodes, weights) = gauss_hermite(count);
            for (power, moment) in [(0, 1.0), (1, 0.0), (2, 1.0), (4, 3.0), (6, 15.0)] {
                let sum: f64 = nodes.iter().zip(&weights).map(|(x, w)| w * x.powi(power)).sum();
                assert!((sum - moment).abs() < 1e-10, "{count} nodes, power {power}");
            }
        }
    }
}
