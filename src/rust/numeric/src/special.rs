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
