//! Imputed values with their random numbers kept apart, so that they can be shifted afterwards.

use numeric::special::normal_cdf;

/// Above this mean a count's quantile comes from its Cornish-Fisher expansion.
const LARGE_COUNT: f64 = 500.0;

pub enum Link {
    Identity,
    /// The category is the number of these cuts that the latent value passes.
    Cuts(Vec<f64>),
    /// The latent value is a Poisson log mean; these standard normal deviates pick the quantile.
    Count(Vec<f64>),
}

pub struct Draws {
    pub latent: Vec<f64>,
    pub link: Link,
}

impl Draws {
    pub fn of_values(latent: Vec<f64>) -> Self {
        Self { latent, link: Link::Identity }
    }

    /// Draw number `k`, with `shift` added on the scale of the linear predictor.
    #[inline]
    pub fn value(&self, k: usize, shift: f64) -> f64 {
        let latent = self.latent[k] + shift;
        match &self.link {
            Link::Identity => latent,
            Link::Cuts(cuts) => cuts.iter().filter(|&&cut| latent > cut).count() as f64,
            Link::Count(deviates) => poisson_quantile(numeric::lanes::exp(latent), deviates[k]),
        }
    }
}

/// The quantile at the probability of a standard normal `deviate`.
fn poisson_quantile(mean: f64, deviate: f64) -> f64 {
    if mean > LARGE_COUNT {
        return (mean + mean.sqrt() * deviate + (deviate * deviate - 1.0) / 6.0).round();
    }
    let (mut count, mut mass) = (0.0, (-mean).exp());
    let mut left = normal_cdf(deviate) - mass;
    while left > 0.0 && (count < mean || mass > 1e-18) {
        count += 1.0;
        mass *= mean / count;
        left -= mass;
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn poisson_quantiles_are_those_of_qpois() {
        // qpois(pnorm(c(-1.5, 0, 2)), mean)
        let known = [(0.3, [0, 0, 2]), (40.0, [31, 40, 53]), (2000.0, [1933, 2000, 2090])];
        for (mean, quantiles) in known {
            assert_eq!([-1.5, 0.0, 2.0].map(|z| poisson_quantile(mean, z) as i32), quantiles);
        }
    }
}
