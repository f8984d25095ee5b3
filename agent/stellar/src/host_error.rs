//! The Soroban host's errors, read by their numbers.

/// What went wrong. The `Contract` numbers are those of the Stellar Asset Contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HostError {
    NoAccount,
    /// The payer has too little, or the payee would have too much.
    Balance,
    Deauthorized,
    NoTrustline,
    /// Too little XLM to create the payee's account.
    BelowReserve,
    Unauthenticated,
    NonceUsed,
    /// The authorization's last ledger has passed, or is too far off.
    Untimely,
    NoContract,
    Other,
}

/// A failed simulation. Its log can quote the signature, so that is not kept.
pub(crate) struct Failure {
    pub(crate) error: HostError,
    /// The log's first line, which is the error alone.
    pub(crate) summary: String,
    pub(crate) latest_ledger: Option<u32>,
    pub(crate) says_expired: bool,
}

impl HostError {
    pub(crate) fn of(log: &str) -> Self {
        let error = log.strip_prefix("HostError: Error(").and_then(|rest| rest.split_once(')'));
        match error.map_or("", |(error, _)| error) {
            "Contract, #5" | "Auth, InvalidAction" => Self::Unauthenticated,
            "Contract, #6" => Self::NoAccount,
            "Contract, #10" => Self::Balance,
            "Contract, #11" => Self::Deauthorized,
            "Contract, #13" => Self::NoTrustline,
            "Contract, #14" => Self::BelowReserve,
            "Auth, ExistingValue" => Self::NonceUsed,
            "Auth, InvalidInput" => Self::Untimely,
            "Storage, MissingValue" => Self::NoContract,
            _ => Self::Other,
        }
    }
}

impl Failure {
    pub(crate) fn of(log: &str, latest_ledger: Option<u32>) -> Self {
        Self {
            error: HostError::of(log),
            summary: log.lines().next().unwrap_or_default().to_owned(),
            latest_ledger,
            says_expired: log.contains("signature has expired"),
        }
    }

    pub(crate) fn is_expiry(&self, expiration_ledger: u32) -> bool {
        let has_passed = self.latest_ledger >= Some(expiration_ledger);
        self.says_expired || (self.error == HostError::Untimely && has_passed)
    }
}
