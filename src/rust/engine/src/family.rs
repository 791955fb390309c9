//! The distributions that a response can have.

/// Values are 0 or 1 under `Logit` and `Probit`, and 0 to `levels` - 1 for the categorical families.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Gaussian,
    Logit,
    Probit,
    Poisson,
    /// P(Y <= k) = plogis(cut_k - eta)
    Ordinal {
        levels: usize,
    },
    /// log(P(Y = k) / P(Y = 0)) = eta_k
    Multinomial {
        levels: usize,
    },
}

impl Family {
    pub fn named(name: &str, levels: usize) -> Option<Self> {
        Some(match name {
            "gaussian" => Self::Gaussian,
            "logit" => Self::Logit,
            "probit" => Self::Probit,
            "poisson" => Self::Poisson,
            "ordinal" => Self::Ordinal { levels },
            "multinomial" => Self::Multinomial { levels },
            _ => return None,
        })
    }
}
