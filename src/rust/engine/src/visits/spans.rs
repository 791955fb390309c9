//! The rows at which spans of continuous time are at risk: Gauss-Legendre nodes, and the visits.

use numeric::legendre::gauss_legendre;

/// Each span is cut at the `edges`, and has `pieces` from the edge numbered `first` on.
pub struct Spans<'a> {
    pub from: &'a [f64],
    pub to: &'a [f64],
    pub edges: &'a [f64],
    pub first: &'a [usize],
    pub pieces: &'a [i32],
    /// In each piece.
    pub nodes: usize,
}

/// Span by span: first its nodes, then its visits.
pub struct RiskRows {
    pub span: Vec<u32>,
    pub time: Vec<f64>,
    /// The log of the time for which the row is exposed.
    pub offset: Vec<f64>,
    /// The row of each visit.
    pub visits: Vec<u32>,
}

impl Spans<'_> {
    /// With visits at some `times`, in the rising spans `owners`, each exposed for exp(`instant`).
    pub fn rows(&self, owners: &[usize], times: &[f64], instant: f64) -> RiskRows {
        let (nodes, weights) = gauss_legendre(self.nodes);
        let count =
            self.nodes * self.pieces.iter().map(|&n| n as usize).sum::<usize>() + times.len();
        let mut rows = RiskRows {
            span: Vec::with_capacity(count),
            time: Vec::with_capacity(count),
            offset: Vec::with_capacity(count),
            visits: Vec::with_capacity(times.len()),
        };
        for span in 0..self.from.len() {
            for edges in self.edges[self.first[span]..].windows(2).take(self.pieces[span] as usize)
            {
                let start = self.from[span].max(edges[0]);
                let width = self.to[span].min(edges[1]) - start;
                for (node, weight) in nodes.iter().zip(&weights) {
                    rows.push(span, start + width * node, (width * weight).ln());
                }
            }
            while owners.get(rows.visits.len()) == Some(&span) {
                rows.visits.push(rows.span.len() as u32);
                rows.push(span, times[rows.visits.len() - 1], instant);
            }
        }
        assert_eq!(rows.visits.len(), times.len(), "the visits' spans rise");
        rows
    }
}

impl RiskRows {
    fn push(&mut self, span: usize, time: f64, offset: f64) {
        self.span.push(span as u32);
        self.time.push(time);
        self.offset.push(offset);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_integrate_over_each_span_and_visits_follow_them() {
        let (from, to, edges) = (&[0.5, 1.0, 1.2], &[2.5, 1.0, 1.7], &[0.0, 1.0, 2.0, 3.0]);
        let spans = Spans { from, to, edges, first: &[0, 1, 1], pieces: &[3, 0, 1], nodes: 3 };
        let rows = spans.rows(&[0, 0, 1], &[0.6, 0.7, 1.0], f64::NEG_INFINITY);
        assert_eq!((&rows.visits[..], rows.time[11], rows.span[11]), (&[9, 10, 11][..], 1.0, 1));
        for span in 0..3 {
            let own = (0..rows.span.len()).filter(|&row| rows.span[row] as usize == span);
            let sum: f64 = own.map(|row| rows.offset[row].exp() * rows.time[row].powi(5)).sum();
            assert!(
                (sum - (spans.to[span].powi(6) - spans.from[span].powi(6)) / 6.0).abs() < 1e-12
            );
        }
    }
}
