//! Mixed and joint models.

use crate::convert::{self, Job};
use engine::fit::{Fit, Gls, Internal, Kind, Label, Link, Model, Options, Response};
use engine::subjects::Subjects;
use extendr_api::prelude::*;
use numeric::{Matrix, Workers};

/// A job's model, with the R lists that it borrows from.
pub struct ModelJob {
    subjects: Subjects,
    responses: Vec<(Job, Vec<Job>)>,
}

impl ModelJob {
    /// From the fields `sizes` and `responses`.
    pub fn new(job: &Job) -> Self {
        let with_links = |response: Job| {
            let links = if response.has("links") { response.parts("links") } else { Vec::new() };
            (response, links)
        };
        Self {
            subjects: job.subjects(),
            responses: job.parts("responses").into_iter().map(with_links).collect(),
        }
    }

    pub fn model(&self) -> Model<'_> {
        let responses = self.responses.iter().map(|(job, links)| Response {
            family: job.family(),
            values: job.reals("values"),
            fixed: job.matrix("x"),
            offset: job.optional_reals("offset"),
            trials: job.optional_reals("trials"),
            random: job.matrix("z"),
            clusters: job.integers("clusters").iter().map(|&cluster| cluster as usize).collect(),
            links: links
                .iter()
                .map(|link| Link {
                    effects: link.indices("effects"),
                    design: link.matrix("design"),
                })
                .collect(),
            tied: job.flag("tied"),
        });
        Model { subjects: &self.subjects, responses: responses.collect() }
    }
}

/// From the field `reml` and, if they are there, `nodes`, `influence` and `recentre`.
pub fn options(job: &Job) -> Options<'static> {
    Options {
        reml: job.flag("reml"),
        nodes: job.has("nodes").then(|| job.count("nodes")),
        influence: job.has("influence") && job.flag("influence"),
        recentre: job.has("recentre") && job.flag("recentre"),
        ..Options::default()
    }
}

/// An optional `start` holds `at`, on the engine's scale, and `nodes`.
pub fn fit_mixed(job: &Job, workers: &Workers) -> numeric::Result<Robj> {
    let start = job.has("start").then(|| job.part("start")).map(|start| Internal {
        at: start.reals("at").to_vec(),
        covariance: Matrix::default(),
        nodes: start.integers("nodes").iter().map(|&count| count as usize).collect(),
    });
    let options = Options { start: start.as_ref(), ..options(job) };
    Ok(result(&engine::fit::fit(&ModelJob::new(job).model(), &options, workers)?))
}

pub fn result(fit: &Fit) -> Robj {
    let labels = |field: fn(&Label) -> usize| convert::indices(fit.labels.iter().map(field));
    let nodes: Vec<i32> = fit.internal.nodes.iter().map(|&count| count as i32).collect();
    let optional = |value: Option<Robj>| value.unwrap_or_else(|| ().into());
    list!(
        estimates = fit.estimates.as_slice(),
        covariance = convert::matrix(&fit.covariance),
        kind = fit.labels.iter().map(|label| kind(label.kind)).collect::<Vec<_>>(),
        response = labels(|label| label.response),
        source = labels(|label| label.source),
        row = labels(|label| label.row),
        col = labels(|label| label.col),
        loglik = fit.loglik,
        parameters = fit.internal.at.len() as i32,
        status = convert::status(fit.status),
        evaluations = fit.evaluations as i32,
        dimensions = nodes.len() as i32,
        nodes = nodes,
        settled = fit.settled,
        singular = fit.singular,
        identified = fit.identified,
        diverged = convert::indices(fit.diverged.iter().copied()),
        effects = convert::matrix(&fit.effects),
        influence = optional(fit.influence.as_ref().map(convert::matrix)),
        internal = list!(
            at = fit.internal.at.as_slice(),
            covariance = convert::matrix(&fit.internal.covariance)
        ),
        recentred = optional(fit.recentred.as_deref().map(Robj::from)),
        gls = optional(fit.gls.as_ref().map(gls)),
    )
    .into()
}

fn gls(gls: &Gls) -> Robj {
    list!(
        covariance = convert::matrix(&gls.covariance),
        slopes = List::from_values(gls.slopes.iter().map(convert::matrix)),
        variance_covariance = convert::matrix(&gls.variance_covariance),
    )
    .into()
}

fn kind(kind: Kind) -> &'static str {
    match kind {
        Kind::Coefficient => "coefficient",
        Kind::Cut => "cut",
        Kind::Association => "association",
        Kind::Loading => "loading",
        Kind::EffectCovariance => "effect_covariance",
        Kind::ErrorCovariance => "error_covariance",
    }
}
