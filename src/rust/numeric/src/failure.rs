//! Why a computation stopped. Failures are data: R puts them into words.

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Failure {
    /// The user pressed Ctrl-C.
    Interrupted,
    /// The data do not allow the computation. `code` names the cause, and `index` the column,
    /// response, visit or row at fault (from zero), where there is one.
    Refused { code: &'static str, index: Option<usize> },
}

impl Failure {
    pub fn because(code: &'static str) -> Self {
        Self::Refused { code, index: None }
    }

    pub fn at(code: &'static str, index: usize) -> Self {
        Self::Refused { code, index: Some(index) }
    }
}

pub type Result<T> = std::result::Result<T, Failure>;
