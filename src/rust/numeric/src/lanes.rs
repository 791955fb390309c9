//! The vector kernels' number type: the same quantity for `WIDTH` subjects at once.
//!
//! Code over `Lanes` reads as scalar code. Inside `vectorised` it compiles to the widest
//! instructions that the processor has, provided that everything it calls is inlined. No operation
//! is fused or reordered, so the vector and the portable kernels give the same bits.

use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub const WIDTH: usize = 16;

static PORTABLE: AtomicBool = AtomicBool::new(false);

/// Keeps `vectorised` to the instructions that every processor has.
pub fn use_portable_kernels(portable: bool) {
    PORTABLE.store(portable, Relaxed);
}

/// Runs `kernel`, a closure marked `#[inline(always)]`, compiled for this processor.
#[inline(always)]
pub fn vectorised<T>(kernel: impl FnOnce() -> T) -> T {
    let arch = if PORTABLE.load(Relaxed) { pulp::Arch::Scalar } else { pulp::Arch::new() };
    arch.dispatch(kernel)
}

/// Aligned only as far as `malloc` aligns anyway: its path for more is slow enough to show.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(16))]
pub struct Lanes(pub [f64; WIDTH]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; WIDTH]);
    pub const ONE: Self = Self([1.0; WIDTH]);

    #[inline(always)]
    pub fn splat(value: f64) -> Self {
        Self([value; WIDTH])
    }

    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> f64) -> Self {
        let mut lanes = Self::ZERO;
        for lane in 0..WIDTH {
            lanes.0[lane] = value(lane);
        }
        lanes
    }

    #[inline(always)]
    pub fn map(self, function: impl Fn(f64) -> f64) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| function(self.0[lane]),
        )
    }

    #[inline(always)]
    pub fn zip(self, other: Self, function: impl Fn(f64, f64) -> f64) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| function(self.0[lane], other.0[lane]),
        )
    }

    /// `yes` in the lanes where `self` is positive, `no` in the others.
    #[inline(always)]
    pub fn select(self, yes: Self, no: Self) -> Self {
        Self::from_fn(|lane| if self.0[lane] > 0.0 { yes.0[lane] } else { no.0[lane] })
    }

    /// One in the lanes that hold `value`, zero in the others.
    #[inline(always)]
    pub fn indicator(self, value: f64) -> Self {
        self.map(|x| if x == value { 1.0 } else { 0.0 })
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        self.zip(other, |x, y| if x > y { x } else { y })
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        self.zip(other, |x, y| if x < y { x } else { y })
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        self.map(f64::sqrt)
    }

    #[inline(always)]
    pub fn exp(self) -> Self {
        self.map(exp)
    }

    #[inline(always)]
    pub fn ln(self) -> Self {
        self.map(ln)
    }

    #[inline(always)]
    pub fn sum(self) -> f64 {
        let mut quarter = [0.0; 4];
        for lane in 0..WIDTH {
            quarter[lane % 4] += self.0[lane];
        }
        (quarter[0] + quarter[2]) + (quarter[1] + quarter[3])
    }

    #[inline(always)]
    pub fn largest(self) -> f64 {
        self.0.into_iter().fold(f64::NEG_INFINITY, f64::max)
    }
}

macro_rules! lanewise {
    ($operator:ident, $method:ident $(, $assign:ident, $assign_method:ident)?) => {
        impl $operator for Lanes {
            type Output = Lanes;
            #[inline(always)]
            fn $method(self, other: Lanes) -> Lanes {
                self.zip(other, f64::$method)
            }
        }
        impl $operator<f64> for Lanes {
            type Output = Lanes;
            #[inline(always)]
            fn $method(self, other: f64) -> Lanes {
                self.$method(Lanes::splat(other))
            }
        }
        $(impl $assign for Lanes {
            #[inline(always)]
            fn $assign_method(&mut self, other: Lanes) {
                *self = self.$method(other);
            }
        })?
    };
}

lanewise!(Add, add, AddAssign, add_assign);
lanewise!(Sub, sub, SubAssign, sub_assign);
lanewise!(Mul, mul, MulAssign, mul_assign);
lanewise!(Div, div);

impl Neg for Lanes {
    type Output = Lanes;
    #[inline(always)]
    fn neg(self) -> Lanes {
        self.map(f64::neg)
    }
}

/// log 2 in two parts; the first has trailing zeros, so that integer multiples of it are exact.
const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
/// Adding 1.5 * 2^52 rounds to an integer and leaves it in the low bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;

/// exp(x) without branches or calls, so that loops over it vectorise; x is held within +-700.
/// exp(x) = 2^k exp(r) with |r| <= log(2) / 2, where a Pade approximant of order 6 is exact to 1e-16.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let x = x.clamp(-700.0, 700.0);
    let rounded = x * std::f64::consts::LOG2_E + ROUNDER;
    let k = rounded - ROUNDER;
    let r = (x - k * LN_2_HIGH) - k * LN_2_LOW;
    let r2 = r * r;
    let even = 665_280.0 + r2 * (75_600.0 + r2 * (840.0 + r2));
    let odd = r * (332_640.0 + r2 * (10_080.0 + r2 * 42.0));
    (even + odd) / (even - odd) * f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52)
}

/// log(x) for x >= 0 without branches or calls; log(0) comes out as -709.
/// x = 2^k m with m near 1, and log(m) = 2 atanh(s), s = (m - 1) / (m + 1), by its series.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    let lower = std::f64::consts::FRAC_1_SQRT_2.to_bits();
    let shifted = x.to_bits().wrapping_add(1f64.to_bits() - lower);
    let k = f64::from_bits(ROUNDER.to_bits() | (shifted >> 52)) - (ROUNDER + 1023.0);
    let m = f64::from_bits((shifted & ((1 << 52) - 1)) + lower);
    let s = (m - 1.0) / (m + 1.0);
    let mut series = 0.0;
    for term in (0..10).rev() {
        series = series * (s * s) + 2.0 / (2 * term + 1) as f64;
    }
    // x * 0 keeps a NaN a NaN, which the bit operations above would lose.
    k * LN_2_HIGH + (s * series + k * LN_2_LOW) + x * 0.0
}

/// The dot product of two slices, in an order of summation that vectorises.
#[inline(always)]
pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    let (left, right) = (left.chunks_exact(WIDTH), right[..left.len()].chunks_exact(WIDTH));
    let tail: f64 = left.remainder().iter().zip(right.remainder()).map(|(x, y)| x * y).sum();
    let mut total = Lanes::ZERO;
    for (x, y) in left.zip(right) {
        total += Lanes::from_fn(|lane| x[lane] * y[lane]);
    }
    total.sum() + tail
}

/// target += factor * source
#[inline(always)]
pub fn add_scaled(target: &mut [f64], factor: f64, source: &[f64]) {
    for (target, source) in target.iter_mut().zip(source) {
        *target += factor * source;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_ln_match_the_system_library() {
        for step in -69_000..69_000 {
            let x = f64::from(step) * 0.010_1;
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-15, "exp({x})");
            assert!((ln(x.exp()) - x.exp().ln()).abs() <= 1e-15 * x.abs(), "ln(exp({x}))");
        }
        assert!(exp(f64::NAN).is_nan() && ln(f64::NAN).is_nan());
    }
}
