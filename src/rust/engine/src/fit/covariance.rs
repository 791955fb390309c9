//! The variance parameters of a model, and the matrices that they make, with exact derivatives.
//!
//! The standard subject effects are F a with a ~ N(0, I). F is lower triangular within a cluster
//! and unconstrained, so that a zero variance or a correlation of one is an ordinary point. The
//! latent a of discrete responses come first, so that only those need quadrature. The Gaussian
//! errors of a visit have covariance M M', with M lower triangular and its diagonal in logs.

use super::gaussian::patterns::lower_triangle;
use super::standard::Standard;
use numeric::Matrix;
use numeric::jet::Jet;
use std::ops::Range;

/// Rounding leaves entries of about this size where two changes of basis cancel.
const CANCELLED: f64 = 1e-9;

/// The parameters are the entries of F, the loadings, and the entries of M, in that order.
pub struct Covariance {
    /// Each response's own effects, among those of all responses.
    pub effects: Vec<Range<usize>>,
    /// The latent variable on each effect's diagonal.
    pub latent: Vec<usize>,
    /// The effect and the latent variable of each free entry of F.
    pub factor: Vec<(usize, usize)>,
    pub loadings: Vec<Loading>,
    /// The entries of L, where a response's random part is (its standard random design) L a.
    pub entries: Vec<Entry>,
    pub gaussians: Vec<usize>,
    /// The free entries of M, as places in `gaussians`.
    pub errors: Vec<(usize, usize)>,
}

pub struct Loading {
    pub response: usize,
    /// The loading on the user's scale, for a parameter of one.
    pub unit: f64,
}

pub struct Entry {
    pub response: usize,
    pub column: usize,
    pub latent: usize,
    /// The entry is the sum of weight * (a parameter) * (a loading, if any).
    terms: Vec<(f64, usize, Option<usize>)>,
}

impl Covariance {
    pub fn new(responses: &[&Standard], order: &[usize]) -> Self {
        let clusters: Vec<usize> =
            responses.iter().flat_map(|r| r.response.clusters.clone()).collect();
        let mut effects: Vec<Range<usize>> = Vec::new();
        for standard in responses {
            let start = effects.last().map_or(0, |last| last.end);
            effects.push(start..start + standard.effects.cols);
        }
        let ranked: Vec<usize> = order.iter().flat_map(|&r| effects[r].clone()).collect();
        let mut latent = vec![0; ranked.len()];
        let mut factor = Vec::new();
        for (rank, &effect) in ranked.iter().enumerate() {
            latent[effect] = rank;
            let correlated = (0..=rank).filter(|&d| clusters[ranked[d]] == clusters[effect]);
            factor.extend(correlated.map(|d| (effect, d)));
        }

        let gaussians: Vec<usize> =
            (0..responses.len()).filter(|&r| responses[r].response.is_gaussian()).collect();
        let tied = |g: usize| responses[gaussians[g]].response.tied;
        let pairs = lower_triangle(gaussians.len());
        let errors = pairs.filter(|&(g, h)| g == h || (tied(g) && tied(h))).collect();

        let (loadings, entries) = (Vec::new(), Vec::new());
        let mut covariance = Self { effects, latent, factor, loadings, entries, gaussians, errors };
        (0..responses.len()).for_each(|r| covariance.add_random_part(responses, r));
        covariance.put_discrete_latents_first();
        covariance
    }

    /// Adds the entries of L that the own effects and the links of response `r` make.
    fn add_random_part(&mut self, responses: &[&Standard], r: usize) {
        let (standard, outcome) = (responses[r], responses[0]);
        let every: Vec<usize> = (0..standard.random_size()).collect();
        let mut next = 0;
        let mut coordinates = |count: usize| {
            next += count;
            standard.random.coordinates.select(&every, &(next - count..next).collect::<Vec<_>>())
        };
        let own = coordinates(standard.effects.cols).times(&standard.effects);
        self.add_terms(r, &own, self.effects[r].start, None);
        // A response fitted alone, for a start, has no outcome to link to.
        for link in standard.response.links.iter().filter(|_| r > 0) {
            let all: Vec<usize> = self.effects[0].clone().collect();
            let weights =
                coordinates(link.effects.len()).times(&outcome.effects.select(&link.effects, &all));
            let size =
                weights.values.iter().map(|w| w * w).sum::<f64>().sqrt().max(f64::MIN_POSITIVE);
            self.add_terms(r, &weights.scaled(1.0 / size), 0, Some(self.loadings.len()));
            self.loadings
                .push(Loading { response: r, unit: standard.scale / (size * outcome.scale) });
        }
    }

    /// `weights` takes the standard effects from `first` on to the response's random columns.
    fn add_terms(
        &mut self,
        response: usize,
        weights: &Matrix,
        first: usize,
        loading: Option<usize>,
    ) {
        for (index, &(effect, latent)) in self.factor.iter().enumerate() {
            let Some(j) = effect.checked_sub(first).filter(|&j| j < weights.cols) else { continue };
            for column in (0..weights.rows).filter(|&column| weights[(column, j)].abs() > CANCELLED)
            {
                let term = match loading {
                    Some(k) if self.loadings_are_products() => {
                        (weights[(column, j)], self.factor.len() + k, None)
                    }
                    _ => (weights[(column, j)], index, loading),
                };
                let same =
                    |e: &&mut Entry| (e.response, e.column, e.latent) == (response, column, latent);
                match self.entries.iter_mut().find(same) {
                    Some(entry) => entry.terms.push(term),
                    None => {
                        self.entries.push(Entry { response, column, latent, terms: vec![term] })
                    }
                }
            }
        }
    }

    /// A link can make a discrete response load on the latent variable of a Gaussian one.
    fn put_discrete_latents_first(&mut self) {
        let (mut ranked, exact): (Vec<usize>, Vec<usize>) =
            (0..self.latent.len()).partition(|&d| self.needs_quadrature(d));
        ranked.extend(exact);
        let entries = self.entries.iter_mut().map(|entry| &mut entry.latent);
        for d in entries.chain(&mut self.latent).chain(self.factor.iter_mut().map(|(_, d)| d)) {
            *d = ranked.iter().position(|old| old == d).expect("a permutation");
        }
    }

    /// With one outcome effect, the parameter is the loading times that effect's entry of F. The
    /// likelihood is then smooth where the outcome's variance vanishes and the auxiliary's does not.
    pub fn loadings_are_products(&self) -> bool {
        self.effects[0].len() == 1
    }

    fn needs_quadrature(&self, latent: usize) -> bool {
        self.entries.iter().any(|e| e.latent == latent && !self.gaussians.contains(&e.response))
    }

    /// The number of latent variables that discrete responses load on.
    pub fn discrete_latents(&self) -> usize {
        (0..self.latent.len()).filter(|&d| self.needs_quadrature(d)).count()
    }

    pub fn size(&self) -> usize {
        self.first_error() + self.errors.len()
    }

    pub fn first_error(&self) -> usize {
        self.factor.len() + self.loadings.len()
    }

    /// The parameter that holds F's diagonal entry for an effect.
    pub fn diagonal(&self, effect: usize) -> usize {
        let diagonal = (effect, self.latent[effect]);
        self.factor.iter().position(|&entry| entry == diagonal).expect("the diagonal is free")
    }

    /// The parameter that holds the log of M's diagonal entry for a response, if it is Gaussian.
    pub fn error_diagonal(&self, response: usize) -> Option<usize> {
        let diagonal = |&(g, h): &(usize, usize)| g == h && self.gaussians[g] == response;
        Some(self.first_error() + self.errors.iter().position(diagonal)?)
    }

    /// The values of `entries`.
    pub fn entry_jets(&self, at: &[f64]) -> Vec<Jet> {
        let value = |entry: &Entry| {
            let mut sum = Jet::constant(0.0, at.len());
            for &(weight, index, loading) in &entry.terms {
                let factor = Jet::parameter(at, index);
                match loading {
                    Some(k) => {
                        sum.add_product(weight, &factor, &Jet::parameter(at, self.factor.len() + k))
                    }
                    None => sum.add_scaled(weight, &factor),
                }
            }
            sum
        };
        self.entries.iter().map(value).collect()
    }

    /// The entries of F F' at the places of `factor`, in the entries of F alone.
    pub fn effect_jets(&self, at: &[f64]) -> Vec<Jet> {
        let at = &at[..self.factor.len()];
        let entries: Vec<Jet> = (0..at.len()).map(|k| Jet::parameter(at, k)).collect();
        let owner = |d| self.latent.iter().position(|&own| own == d).expect("a permutation");
        self.factor
            .iter()
            .map(|&(effect, d)| outer_entry(&self.factor, &entries, (effect, owner(d)), at.len()))
            .collect()
    }

    /// The entries of M M' at the places of `errors`.
    pub fn error_jets(&self, at: &[f64]) -> Vec<Jet> {
        let root = |(k, &(g, h)): (usize, &(usize, usize))| {
            let parameter = Jet::parameter(at, self.first_error() + k);
            if g == h { parameter.exp() } else { parameter }
        };
        let roots: Vec<Jet> = self.errors.iter().enumerate().map(root).collect();
        self.errors.iter().map(|&pair| outer_entry(&self.errors, &roots, pair, at.len())).collect()
    }
}

/// Entry (i, j) of A A', where A has `values` at `places` and zeros elsewhere.
pub fn outer_entry(
    places: &[(usize, usize)],
    values: &[Jet],
    (i, j): (usize, usize),
    size: usize,
) -> Jet {
    let mut sum = Jet::constant(0.0, size);
    for (left, &(_, col)) in places.iter().enumerate().filter(|(_, place)| place.0 == i) {
        if let Some(right) = places.iter().position(|&place| place == (j, col)) {
            sum.add_product(1.0, &values[left], &values[right]);
        }
    }
    sum
}

/// Whether entry (i, j) of that A A' can differ from zero.
pub fn share_a_column(places: &[(usize, usize)], (i, j): (usize, usize)) -> bool {
    places.iter().any(|&(row, col)| row == i && places.contains(&(j, col)))
}
