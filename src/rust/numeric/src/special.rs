//! Special functions of one scalar.

use std::f64::consts::FRAC_1_SQRT_2;

/// log(2 pi)
pub const LN_TWO_PI: f64 = 1.837_877_066_409_345_5;

pub fn normal_cdf(x: f64) -> f64 {
    0.5 * libm::erfc(-x * FRAC_1_SQRT_2)
}

pub fn normal_density(x: f64) -> f64 {
    (-0.5 * (x * x + LN_TWO_PI)).exp()
}

/// log(n!)
pub fn ln_factorial(n: f64) -> f64 {
    libm::lgamma(n + 1.0)
}

/// The chi-squared quantile that matches a standard `normal` one, to about 3% (Wilson and
/// Hilferty 1931).
pub fn chi_squared_quantile(normal: f64, degrees: usize) -> f64 {
    let variance = 2.0 / (9.0 * degrees as f64);
    degrees as f64 * (1.0 - variance + normal * variance.sqrt()).powi(3)
}
