//! An exact sliding window.

use std::collections::VecDeque;

/// Milliseconds since the process started.
pub(super) type Millis = u64;

/// Every limit is per minute.
pub(super) const WINDOW_MS: Millis = 60_000;

/// The times of the requests admitted in the last minute, oldest first.
///
/// A token bucket would be smaller, but one that refills at 60 a minute admits nearly 120 in its
/// first minute.
#[derive(Default)]
pub(super) struct Window(VecDeque<Millis>);

impl Window {
    /// Whether `limit` requests were admitted in the minute before `now`.
    pub(super) fn is_full(&self, limit: usize, now: Millis) -> bool {
        self.0.iter().nth_back(limit - 1).is_some_and(|&admitted| counts(admitted, now))
    }

    /// Admits a request if there is room. One that is refused leaves no trace.
    pub(super) fn take(&mut self, limit: usize, now: Millis) -> bool {
        if self.is_full(limit, now) {
            return false;
        }
        while self.0.pop_front_if(|admitted| !counts(*admitted, now)).is_some() {}
        self.0.push_back(now);
        true
    }
}

/// Whether something that happened at `then` is still inside the window.
pub(super) fn counts(then: Millis, now: Millis) -> bool {
    now < then + WINDOW_MS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_counts_for_exactly_a_minute() {
        let mut window = Window::default();
        let admitted = [5, 1_000, 1_001, 60_004, 60_005, 60_999, 61_000].map(|t| window.take(2, t));
        assert_eq!(admitted, [true, true, false, false, true, false, true]);
    }

    #[test]
    fn only_the_last_minute_is_stored() {
        let mut window = Window::default();
        for second in 0..600 {
            assert!(window.take(10_000, second * 1_000));
        }
        assert_eq!(window.0.len(), 60);
    }

    #[test]
    fn agrees_with_counting_the_whole_history() {
        let mut random = fastrand::Rng::with_seed(402);
        for limit in [1, 2, 7, 60] {
            let (mut window, mut history, mut now) = (Window::default(), Vec::new(), 0);
            for _ in 0..2_000 {
                now += random.u64(..=60 / limit as u64) * 1_000;
                let room = history.iter().filter(|&&then| now - then < 60_000).count() < limit;
                assert_eq!(window.take(limit, now), room, "limit {limit} at {now} ms");
                history.extend(room.then_some(now));
            }
        }
    }
}
