//! One rate of requests for all of a wallet's calls. There is none until the node refuses one.

use std::time::Duration;

use tokio::time::Instant;

/// Just under 10 requests a second, which is the smallest of the usual plans.
const GAP_FIRST: Duration = Duration::from_millis(110);
const GAP_MAX: Duration = Duration::from_secs(2);
/// The gap halves after each such time without a refusal, and after this many it is gone.
const CALM_TIME: Duration = Duration::from_secs(5);
const HALVINGS_MAX: u64 = 6;
/// The rest after a refusal doubles for as long as nothing gets through.
const REST_FIRST: Duration = Duration::from_millis(500);
const REST_MAX: Duration = Duration::from_secs(8);
/// The longest that one `Retry-After` keeps the whole wallet away from the node.
const ASKED_REST_MAX: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Throttle {
    /// Counts the rests. The requests of one burst are all refused, and that is one refusal.
    round: u64,
    limit: Option<Limit>,
}

struct Limit {
    rest: Duration,
    resumes: Instant,
    gap: Duration,
    next_turn: Instant,
    /// Whether a request got through since the rest.
    has_passed: bool,
}

/// When one request may be sent.
#[derive(Clone, Copy)]
pub(crate) struct Turn {
    pub(crate) at: Instant,
    round: u64,
}

impl Limit {
    fn gap_at(&self, now: Instant) -> Duration {
        match (now - self.resumes).as_secs() / CALM_TIME.as_secs() {
            halvings @ ..HALVINGS_MAX => self.gap / (1 << halvings),
            _ => Duration::ZERO,
        }
    }
}

impl Throttle {
    /// The next free turn, unless that is too late.
    pub(crate) fn book(&mut self, now: Instant, deadline: Instant) -> Option<Turn> {
        let mut at = now;
        if let Some(limit) = &mut self.limit {
            at = at.max(limit.next_turn);
            if at > now && at >= deadline {
                return None;
            }
            limit.next_turn = at + limit.gap_at(now);
        }
        Some(Turn { at, round: self.round })
    }

    pub(crate) fn passed(&mut self, turn: Turn) {
        if let Some(limit) = self.limit.as_mut().filter(|_| turn.round == self.round) {
            limit.has_passed = true;
        }
    }

    /// `true` where a new rest begins, which voids every turn that is booked.
    pub(crate) fn refused(
        &mut self,
        turn: Turn,
        now: Instant,
        asked_rest: Duration,
        jitter: Duration,
    ) -> bool {
        let asked_rest = asked_rest.min(ASKED_REST_MAX);
        let (rest, gap) = match &self.limit {
            Some(limit) if turn.round != self.round => {
                if now + asked_rest <= limit.resumes.max(now) {
                    return false;
                }
                (limit.rest, limit.gap)
            }
            Some(limit) if limit.has_passed => (REST_FIRST, limit.gap_at(now) * 2),
            // A node that lets nothing through says nothing of its rate.
            Some(limit) => (REST_MAX.min(limit.rest * 2), limit.gap),
            None => (REST_FIRST, GAP_FIRST),
        };
        let resumes = now + rest.max(asked_rest) + jitter;
        let gap = gap.clamp(GAP_FIRST, GAP_MAX);
        self.limit = Some(Limit { rest, resumes, gap, next_turn: resumes, has_passed: false });
        self.round += 1;
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    enum Node {
        Passes,
        Refuses { retry_after: u64 },
    }

    #[test]
    fn turns_spread_out_after_a_refusal_and_close_up_again() {
        let (mut throttle, start) = (Throttle::default(), Instant::now());
        let at = |ms| start + Duration::from_millis(ms);
        for (now, turn_at, node) in [
            (0, 0, Node::Passes),
            (0, 0, Node::Refuses { retry_after: 0 }),
            (0, 500, Node::Refuses { retry_after: 0 }),
            (500, 1500, Node::Passes),
            (500, 1610, Node::Refuses { retry_after: 2 }),
            (1610, 3610, Node::Passes),
            (1610, 3830, Node::Passes),
            (9000, 9000, Node::Passes),
            (9000, 9110, Node::Passes),
            (40_000, 40_000, Node::Passes),
            (40_000, 40_000, Node::Passes),
        ] {
            let turn = throttle.book(at(now), at(100_000)).unwrap();
            assert_eq!(turn.at, at(turn_at), "booked at {now} ms");
            match node {
                Node::Passes => throttle.passed(turn),
                Node::Refuses { retry_after } => {
                    let asked = Duration::from_secs(retry_after);
                    assert!(throttle.refused(turn, turn.at, asked, Duration::ZERO));
                }
            }
        }
    }

    #[test]
    fn a_burst_is_one_refusal_and_a_turn_past_the_deadline_is_not_given() {
        let (mut throttle, now) = (Throttle::default(), Instant::now());
        let second = Duration::from_secs(1);
        let burst = [(); 3].map(|()| throttle.book(now, now + second).unwrap());
        let rests = burst.map(|turn| throttle.refused(turn, now, second, Duration::ZERO));
        assert_eq!(rests, [true, false, false]);
        assert!(throttle.book(now, now + second).is_none());
        assert_eq!(throttle.book(now, now + 2 * second).unwrap().at, now + second);
    }
}
