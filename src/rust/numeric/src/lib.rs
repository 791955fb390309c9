//! Numerical ground for the engine. Nothing here knows of subjects or models.

pub mod basis;
pub mod chart;
pub mod failure;
pub mod hermite;
pub mod jet;
pub mod lane_matrix;
pub mod lanes;
pub mod legendre;
pub mod matrix;
pub mod newton;
pub mod secant;
pub mod special;
pub mod streams;
pub mod workers;

pub use failure::{Failure, Result};
pub use matrix::{Columns, Matrix};
pub use workers::Workers;
