//! Product Gauss-Hermite rules, with a node count for each dimension.

use numeric::hermite::gauss_hermite;

pub struct Rule {
    pub dimensions: usize,
    /// Each node's coordinates and then log(weight / standard normal kernel).
    nodes: Vec<f64>,
}

impl Rule {
    pub fn new(counts: &[usize]) -> Self {
        let mut nodes = vec![0.0];
        for (done, &count) in counts.iter().enumerate() {
            let (points, weights) = gauss_hermite(count);
            let mut wider = Vec::with_capacity(nodes.len() / (done + 1) * count * (done + 2));
            for node in nodes.chunks(done + 1) {
                for (&x, weight) in points.iter().zip(&weights) {
                    wider.extend(&node[..done]);
                    wider.extend([x, node[done] + weight.ln() + 0.5 * x * x]);
                }
            }
            nodes = wider;
        }
        Self { dimensions: counts.len(), nodes }
    }

    /// Each node's coordinates and log-weight.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = (&[f64], f64)> {
        self.nodes
            .chunks(self.dimensions + 1)
            .map(|node| (&node[..self.dimensions], node[self.dimensions]))
    }
}
