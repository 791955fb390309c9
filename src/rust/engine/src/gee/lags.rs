//! Sums of products at every lag of a long series, in n log n steps, by the fast Fourier transform.

use rustfft::algorithm::Radix4;
use rustfft::num_complex::Complex;
use rustfft::{Fft, FftDirection};

/// Whether a transform over the span of `visits` beats going through their pairs.
#[inline(always)]
pub fn is_worth_transforming(visits: &[usize]) -> bool {
    visits.len() > 1 && visits.len() * visits.len() > 128 * span(visits)
}

#[inline(always)]
fn span(visits: &[usize]) -> usize {
    visits[visits.len() - 1] - visits[0] + 1
}

/// For each of two series, adds to `sums[series][lag]` the products of the values that are `lag`
/// visits apart, for lags from one on. One series rides in each part of a complex one.
pub fn add_lagged_products(
    visits: &[usize],
    values: impl Fn(usize) -> [f64; 2],
    sums: [&mut [f64]; 2],
) {
    let size = (2 * span(visits)).next_power_of_two();
    // On a common scale, neither series drowns in the other's rounding.
    let squares = [0, 1].map(|s| (0..visits.len()).map(|j| values(j)[s].powi(2)).sum::<f64>());
    let shrink = squares.map(|sum| if sum > 0.0 { sum.sqrt().recip() } else { 0.0 });
    let mut series = vec![Complex::ZERO; size];
    for (j, visit) in visits.iter().enumerate() {
        series[visit - visits[0]] =
            Complex::new(values(j)[0] * shrink[0], values(j)[1] * shrink[1]);
    }
    let transform = Radix4::new(size, FftDirection::Forward);
    transform.process(&mut series);
    let powers = |k: usize| {
        let (own, mirror) = (series[k], series[(size - k) % size].conj());
        Complex::new((own + mirror).norm_sqr(), (own - mirror).norm_sqr())
    };
    // Both power spectra are even, so the same transform inverts them.
    let mut products: Vec<_> = (0..size).map(powers).collect();
    transform.process(&mut products);
    for lag in 1..span(visits) {
        sums[0][lag] += products[lag].re * squares[0] / (4 * size) as f64;
        sums[1][lag] += products[lag].im * squares[1] / (4 * size) as f64;
    }
}
