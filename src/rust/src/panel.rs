//! Sorting the rows of a panel.

use crate::convert::Job;
use engine::panel::{Key, Layout};
use extendr_api::prelude::*;
use numeric::Workers;

fn key(job: &Job) -> Key<'_> {
    job.optional_reals("reals").map_or_else(|| Key::Integers(job.integers("integers")), Key::Reals)
}

/// From `keys`, the first being the subject: the `order` of the rows (NULL if they are in it),
/// the subjects' `sizes`, and whether each further key `varies` within a subject.
pub fn sort_rows(job: &Job, workers: &Workers) -> numeric::Result<Robj> {
    let parts = job.parts("keys");
    let keys: Vec<Key> = parts.iter().map(key).collect();
    let layout = Layout::sort(keys[0], &keys[1..], workers)?;
    let order: Robj = if layout.order.is_sorted() {
        ().into()
    } else {
        layout.order.iter().map(|&row| row as i32 + 1).collect_robj()
    };
    let sizes = layout.sizes.iter().map(|&size| size as i32).collect_robj();
    Ok(list!(order = order, sizes = sizes, varies = layout.varies).into())
}
