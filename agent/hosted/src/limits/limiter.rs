//! The rate limits as a pure decision: it is told the time and does no I/O.

use std::hash::RandomState;

use hashlink::LinkedHashMap;

use super::window::{Millis, WINDOW_MS, Window, counts};
use crate::client::Client;

/// What one request asks of the limits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Demand {
    pub(crate) client: Client,
    /// The client's allowance; at least 1.
    pub(crate) per_minute: usize,
    /// Whether it also draws on the budget of tool calls that all clients share.
    pub(crate) tool_call: bool,
}

/// The limit that refused a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exceeded {
    Rate,
    Budget,
}

/// How many clients are remembered.
#[derive(Clone, Copy)]
pub(super) struct Capacity {
    /// Clients within their allowance. The least recent gives way to a new one.
    pub(super) recent: usize,
    /// Clients that reached their allowance in the last minute. None gives way.
    pub(super) limited: usize,
}

#[derive(Default)]
struct Record {
    window: Window,
    updated: Millis,
    /// Until then the window that replicas share is known to be full.
    barred_until: Millis,
    /// Until then the record is kept from eviction.
    protected_until: Millis,
}

/// Least recent first. Clients choose the keys, so the hash is keyed.
type Table = LinkedHashMap<Client, Record, RandomState>;

/// Two tables keep memory bounded without letting a crowd of new addresses push out the record of
/// a client that is being refused.
pub(super) struct Limiter {
    recent: Table,
    limited: Table,
    capacity: Capacity,
    tool_calls: Window,
    tool_calls_per_minute: usize,
}

impl Limiter {
    pub(super) fn new(tool_calls_per_minute: usize, capacity: Capacity) -> Self {
        Self {
            recent: Table::default(),
            limited: Table::default(),
            capacity,
            tool_calls: Window::default(),
            tool_calls_per_minute,
        }
    }

    /// Whether the client would be refused now. Charges nothing.
    pub(super) fn is_limited(&mut self, client: Client, per_minute: usize, now: Millis) -> bool {
        let record =
            self.limited.get(&client).or_else(|| self.recent.to_back(&client).map(|r| &*r));
        record.is_some_and(|r| now < r.barred_until || r.window.is_full(per_minute, now))
    }

    /// Charges the client's window and then, for a tool call, the budget. A request that the
    /// budget refuses has still used a place in its client's window.
    pub(super) fn admit(&mut self, demand: Demand, now: Millis) -> Result<(), Exceeded> {
        let Demand { client, per_minute, tool_call } = demand;
        if self.is_limited(client, per_minute, now) {
            return Err(Exceeded::Rate);
        }
        self.update(client, now, |record| {
            record.window.take(per_minute, now);
            record.window.is_full(per_minute, now)
        });
        if tool_call && !self.tool_calls.take(self.tool_calls_per_minute, now) {
            return Err(Exceeded::Budget);
        }
        Ok(())
    }

    /// Refuses the client for the next `wait` milliseconds, a minute at most.
    pub(super) fn bar(&mut self, client: Client, wait: Millis, now: Millis) {
        self.update(client, now, |record| {
            record.barred_until = now + wait.min(WINDOW_MS);
            true
        });
    }

    pub(super) fn clients(&self) -> usize {
        self.recent.len() + self.limited.len()
    }

    /// Changes a client's record. `change` says whether the client is now at its limit.
    fn update(&mut self, client: Client, now: Millis, change: impl FnOnce(&mut Record) -> bool) {
        for table in [&mut self.recent, &mut self.limited] {
            while table.front().is_some_and(|(_, record)| !counts(record.updated, now)) {
                table.pop_front();
            }
        }
        let known = self.limited.remove(&client).or_else(|| self.recent.remove(&client));
        let mut record = known.unwrap_or_default();
        record.updated = now;
        if change(&mut record) {
            record.protected_until = now + WINDOW_MS;
        }
        if now < record.protected_until && self.limited.len() < self.capacity.limited {
            self.limited.insert(client, record);
        } else {
            if self.recent.len() == self.capacity.recent {
                self.recent.pop_front();
            }
            self.recent.insert(client, record);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OK: Result<(), Exceeded> = Ok(());
    const RATE: Result<(), Exceeded> = Err(Exceeded::Rate);
    const BUDGET: Result<(), Exceeded> = Err(Exceeded::Budget);

    /// Two tool calls a minute, with room for three recent and two limited clients.
    fn small() -> Limiter {
        Limiter::new(2, Capacity { recent: 3, limited: 2 })
    }

    fn client(number: u32) -> Client {
        Client::V4(number.into())
    }

    /// A request from a client that may make two a minute.
    fn request(number: u32) -> Demand {
        Demand { client: client(number), per_minute: 2, tool_call: false }
    }

    fn call(number: u32) -> Demand {
        Demand { tool_call: true, ..request(number) }
    }

    fn use_up(limiter: &mut Limiter, number: u32, now: Millis) {
        assert_eq!([(); 3].map(|()| limiter.admit(request(number), now)), [OK, OK, RATE]);
    }

    fn crowd(limiter: &mut Limiter, numbers: std::ops::Range<u32>, now: Millis) {
        for number in numbers {
            assert_eq!(limiter.admit(request(number), now), OK);
        }
    }

    #[test]
    fn each_client_has_its_own_window_and_refusals_do_not_extend_it() {
        let mut limiter = small();
        use_up(&mut limiter, 1, 0);
        use_up(&mut limiter, 2, 0);
        assert_eq!(limiter.admit(request(1), 59_999), RATE);
        use_up(&mut limiter, 1, 60_000);
    }

    #[test]
    fn only_admitted_tool_calls_draw_on_the_budget() {
        let mut limiter = small();
        use_up(&mut limiter, 1, 0);
        let verdicts =
            [call(1), call(2), call(3), call(4), request(5)].map(|d| limiter.admit(d, 0));
        assert_eq!(verdicts, [RATE, OK, OK, BUDGET, OK]);
        assert_eq!(limiter.admit(call(6), 59_999), BUDGET);
        assert_eq!([7, 8, 9].map(|n| limiter.admit(call(n), 60_000)), [OK, OK, BUDGET]);
    }

    #[test]
    fn a_call_refused_by_the_budget_counts_against_its_client() {
        let mut limiter = small();
        let verdicts = [1, 1, 2, 2, 2].map(|number| limiter.admit(call(number), 0));
        assert_eq!(verdicts, [OK, OK, BUDGET, BUDGET, RATE]);
    }

    #[test]
    fn looking_charges_nothing() {
        let mut limiter = small();
        assert!(!limiter.is_limited(client(1), 2, 0));
        assert_eq!(limiter.clients(), 0);
        use_up(&mut limiter, 1, 0);
        assert!(limiter.is_limited(client(1), 2, 0));
    }

    #[test]
    fn a_bar_lasts_as_long_as_it_was_told_and_a_minute_at_most() {
        let mut limiter = small();
        limiter.bar(client(1), 500, 1_000);
        limiter.bar(client(2), u64::MAX, 1_000);
        crowd(&mut limiter, 10..20, 1_000);
        assert_eq!([1_499, 1_500].map(|now| limiter.admit(request(1), now)), [RATE, OK]);
        assert_eq!([60_999, 61_000].map(|now| limiter.admit(request(2), now)), [RATE, OK]);
    }

    #[test]
    fn the_least_recent_client_within_its_allowance_is_the_one_forgotten() {
        let mut limiter = small();
        crowd(&mut limiter, 1..5, 0);
        assert_eq!(limiter.clients(), 3);
        assert_eq!([2, 2].map(|number| limiter.admit(request(number), 0)), [OK, RATE]);
        use_up(&mut limiter, 1, 0);
    }

    #[test]
    fn a_client_stays_protected_for_a_minute_after_reaching_its_limit() {
        let three = Demand { per_minute: 3, ..request(1) };
        for (returns_at, room_after_crowd) in [(89_999, 1), (90_000, 3)] {
            let mut limiter = small();
            assert_eq!([0, 0, 30_000].map(|now| limiter.admit(three, now)), [OK; 3]);
            assert_eq!(limiter.admit(three, returns_at), OK);
            crowd(&mut limiter, 10..20, returns_at);
            let room = (0..4).filter(|_| limiter.admit(three, returns_at).is_ok()).count();
            assert_eq!(room, room_after_crowd, "at {returns_at} ms");
        }
    }

    #[test]
    fn a_full_table_of_limited_clients_resets_none_and_locks_nobody_out() {
        let mut limiter = small();
        for number in 1..=20 {
            use_up(&mut limiter, number, 0);
        }
        assert_eq!(limiter.clients(), 5);
        for newcomer in 100..110 {
            assert_eq!([1, 2, 20].map(|number| limiter.admit(request(number), 0)), [RATE; 3]);
            assert_eq!(limiter.admit(request(newcomer), 0), OK);
        }
    }

    #[test]
    fn clients_are_forgotten_a_minute_after_their_last_request() {
        let mut limiter = small();
        use_up(&mut limiter, 1, 1_000);
        crowd(&mut limiter, 2..3, 1_000);
        crowd(&mut limiter, 3..4, 60_999);
        assert_eq!(limiter.clients(), 3);
        crowd(&mut limiter, 4..5, 61_000);
        assert_eq!(limiter.clients(), 2);
    }

    #[test]
    fn a_million_addresses_neither_grow_the_tables_nor_reset_a_limited_client() {
        let mut limiter = Limiter::new(300, super::super::CAPACITY);
        use_up(&mut limiter, 0, 0);
        crowd(&mut limiter, 1..1_000_001, 30_000);
        assert_eq!(limiter.clients(), 10_001);
        assert_eq!(limiter.admit(request(0), 59_999), RATE);
    }
}
