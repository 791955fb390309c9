//! Subjects that count other than once: as copies, or as the event that a likelihood is
//! conditioned against.

use super::integrate::Integral;
use crate::subjects::Tally;
use numeric::lanes::Lanes;

/// The part f(l) that a log-likelihood l has in the total, and its two derivatives.
fn part(tally: Tally, loglik: f64) -> [f64; 3] {
    match tally {
        Tally::Copies(n) => [n * loglik, n, 0.0],
        Tally::Excluded(n) => {
            let odds = (-loglik).exp_m1().recip();
            [-n * (-loglik.exp_m1()).ln(), n * odds, n * odds * (1.0 + odds)]
        }
    }
}

impl Integral {
    /// Replaces each subject's l by f(l), with score f' s and Hessian f' h + f'' s s'.
    pub fn tally(&mut self, tallies: &[Tally], subjects: &[usize]) {
        if tallies.is_empty() || subjects.iter().all(|&i| tallies[i] == Tally::Copies(1.0)) {
            return;
        }
        let (mut slope, mut bend) = (Lanes::ONE, Lanes::ZERO);
        for (lane, &subject) in subjects.iter().enumerate() {
            [self.value.0[lane], slope.0[lane], bend.0[lane]] =
                part(tallies[subject], self.value.0[lane]);
        }
        for k in 0..self.hessian.rows {
            for l in 0..=k {
                self.hessian[(k, l)] =
                    self.hessian[(k, l)] * slope + self.gradient[k] * self.gradient[l] * bend;
            }
        }
        self.gradient.iter_mut().for_each(|score| *score *= slope);
    }
}
