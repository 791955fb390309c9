//! Sums of products at every lag of a long series, in n log n steps, by the fast Fourier transform.

use std::f64::consts::TAU;

/// The real and the imaginary part.
type Complex = [f64; 2];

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
    let mut series = vec![[0.0; 2]; size];
    for (j, visit) in visits.iter().enumerate() {
        series[visit - visits[0]] = [0, 1].map(|s| values(j)[s] * shrink[s]);
    }
    let turn = |k: usize| (TAU * k as f64 / size as f64).sin_cos();
    let roots: Vec<Complex> = (0..size / 2).map(turn).map(|(sin, cos)| [cos, -sin]).collect();
    transform(&mut series, &roots);
    let powers = |k: usize| {
        let ([a, b], [c, d]) = (series[k], series[(size - k) % size]);
        [(a + c).powi(2) + (b - d).powi(2), (a - c).powi(2) + (b + d).powi(2)]
    };
    // Both power spectra are even, so the same transform inverts them.
    let mut products: Vec<Complex> = (0..size).map(powers).collect();
    transform(&mut products, &roots);
    for (s, sums) in sums.into_iter().enumerate() {
        let scale = squares[s] / (4 * size) as f64;
        (1..span(visits)).for_each(|lag| sums[lag] += scale * products[lag][s]);
    }
}

/// Cooley and Tukey's transform, in place. `roots` are the first half of the roots of unity.
fn transform(values: &mut [Complex], roots: &[Complex]) {
    let (size, bits) = (values.len(), values.len().ilog2());
    for j in 0..size {
        let mirror = j.reverse_bits() >> (usize::BITS - bits);
        if j < mirror {
            values.swap(j, mirror);
        }
    }
    for half in (0..bits).map(|level| 1 << level) {
        for run in values.chunks_exact_mut(2 * half) {
            let (evens, odds) = run.split_at_mut(half);
            let roots = roots.iter().step_by(size / (2 * half));
            for ((even, odd), [cos, sin]) in evens.iter_mut().zip(odds).zip(roots) {
                let turned = [odd[0] * cos - odd[1] * sin, odd[0] * sin + odd[1] * cos];
                *odd = [even[0] - turned[0], even[1] - turned[1]];
                *even = [even[0] + turned[0], even[1] + turned[1]];
            }
        }
    }
}
