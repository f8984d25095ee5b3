//! The highest ledger that the RPC has shown. Behind a balancer, the next reply may be older.

use std::time::Duration;

use stellarsight_core::chain::LAG_LEDGERS_MAX;
use tokio::time::Instant;

/// A healthy node is at most 30 s behind. A height that is not reached by then was another chain's.
const HEIGHT_AGE_MAX: Duration = Duration::from_secs(35);

/// The ledger, and when it was first shown.
#[derive(Default)]
pub(crate) struct Highest(Option<(u32, Instant)>);

impl Highest {
    pub(crate) fn ledger(&self) -> Option<u32> {
        self.0.map(|(ledger, _)| ledger)
    }

    /// Takes a reply's height. Gives the highest one where the reply is from a replica below it.
    pub(crate) fn above(&mut self, ledger: u32, now: Instant) -> Option<u32> {
        match self.0 {
            Some((highest, _)) if ledger == highest => None,
            // Further down is no replica of this chain, but a reset or a second network.
            Some((highest, since))
                if ledger < highest
                    && highest - ledger <= LAG_LEDGERS_MAX
                    && now - since <= HEIGHT_AGE_MAX =>
            {
                Some(highest)
            }
            _ => {
                self.0 = Some((ledger, now));
                None
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lower_reply_is_stale_unless_it_is_another_chains() {
        let (mut highest, start) = (Highest::default(), Instant::now());
        for (seconds, ledger, above) in [
            (0, 1000, None),
            (0, 997, Some(1000)),
            (5, 1001, None),
            (6, 1001, None),
            (6, 901, Some(1001)),
            (40, 1000, Some(1001)),
            (41, 1000, None),
            (41, 899, None),
            (41, 898, Some(899)),
        ] {
            let now = start + Duration::from_secs(seconds);
            assert_eq!(highest.above(ledger, now), above, "{ledger} at {seconds} s");
        }
    }
}
