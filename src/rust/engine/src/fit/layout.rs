//! Where each parameter of a model sits in the vector that the optimiser moves: the mean
//! parameters, response by response, and then those of the `Covariance`.

use super::covariance::Covariance;
use super::standard::Standard;
use std::ops::Range;

/// The standardised responses of a model, with the places of their parameters.
pub struct Layout<'a> {
    pub responses: Vec<&'a Standard<'a>>,
    pub places: Vec<Places>,
    /// The responses as they are conditioned within a visit: the discrete ones, then the Gaussian.
    pub order: Vec<usize>,
    /// The number of mean parameters.
    pub means: usize,
    pub covariance: Covariance,
}

#[derive(Clone, Default)]
pub struct Places {
    /// Predictor by predictor.
    pub coefficients: Range<usize>,
    pub cuts: Range<usize>,
    /// For each predictor, a theta for each indicator of each source.
    pub associations: Range<usize>,
    /// The earlier responses whose centred terms this one receives.
    pub sources: Vec<usize>,
}

impl<'a> Layout<'a> {
    pub fn new(responses: Vec<&'a Standard<'a>>) -> Self {
        let (mut order, gaussians): (Vec<usize>, Vec<usize>) =
            (0..responses.len()).partition(|&r| !responses[r].response.is_gaussian());
        order.extend(gaussians);
        let mut means = 0;
        let mut take = |count: usize| {
            means += count;
            means - count..means
        };
        let mut places = Vec::new();
        for (r, standard) in responses.iter().enumerate() {
            let response = standard.response;
            let hands_on = |&s: &usize| {
                let source = responses[s].response;
                response.tied && source.tied && !source.is_gaussian()
            };
            let sources: Vec<usize> =
                order.iter().copied().take_while(|&s| s != r).filter(hands_on).collect();
            let received: usize = sources.iter().map(|&s| responses[s].response.indicators()).sum();
            places.push(Places {
                coefficients: take(response.predictors() * standard.fixed.cols),
                cuts: take(response.cuts()),
                associations: take(response.predictors() * received),
                sources,
            });
        }
        let covariance = Covariance::new(&responses, &order);
        Self { responses, places, order, means, covariance }
    }

    pub fn size(&self) -> usize {
        self.means + self.covariance.size()
    }

    pub fn is_gaussian(&self) -> bool {
        self.covariance.gaussians.len() == self.responses.len()
    }

    /// The source and its indicator for each theta of one predictor of response `r`.
    pub fn received(&self, r: usize) -> impl Iterator<Item = (usize, usize)> + '_ {
        let indicators =
            |&s: &usize| (0..self.responses[s].response.indicators()).map(move |j| (s, j));
        self.places[r].sources.iter().flat_map(indicators)
    }
}
