//! The open connections, and which one gives way when there are too many.

use std::{cmp::Reverse, collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tokio::{sync::Notify, time::Instant};

use crate::client::Client;

pub(super) struct Connection {
    peer: Client,
    /// Since when the client has owed us a request, or the reading of an answer. `None` while its
    /// request runs.
    waiting_since: Mutex<Option<Instant>>,
    pub(super) evicted: Notify,
}

impl Connection {
    pub(super) fn waiting_since(&self) -> Option<Instant> {
        *self.waiting_since.lock()
    }

    pub(super) fn set_waiting(&self) {
        *self.waiting_since.lock() = Some(Instant::now());
    }

    pub(super) fn set_running(&self) {
        *self.waiting_since.lock() = None;
    }
}

/// A newcomer is always let in. If it were turned away, idle sockets could lock everyone out.
pub(super) struct Connections {
    by_peer: HashMap<Client, Vec<Arc<Connection>>>,
    count: usize,
    capacity: usize,
}

impl Connections {
    pub(super) fn new(capacity: usize) -> Self {
        Self { by_peer: HashMap::new(), count: 0, capacity }
    }

    pub(super) fn open(&mut self, peer: Client) -> Arc<Connection> {
        if self.count >= self.capacity {
            self.evict();
        }
        let waiting_since = Mutex::new(Some(Instant::now()));
        let connection = Arc::new(Connection { peer, waiting_since, evicted: Notify::new() });
        self.by_peer.entry(peer).or_default().push(connection.clone());
        self.count += 1;
        connection
    }

    pub(super) fn close(&mut self, connection: &Arc<Connection>) {
        let Some(of_peer) = self.by_peer.get_mut(&connection.peer) else { return };
        self.count -= of_peer.extract_if(.., |open| Arc::ptr_eq(open, connection)).count();
        if of_peer.is_empty() {
            self.by_peer.remove(&connection.peer);
        }
    }

    /// Ends the longest-waiting connection of the peer that holds the most.
    pub(super) fn evict(&mut self) {
        let waiting = self.by_peer.values().flat_map(|of_peer| {
            let rank = |open: &Connection| Some((of_peer.len(), Reverse(open.waiting_since()?)));
            of_peer.iter().filter_map(move |open| Some((rank(open)?, open)))
        });
        if let Some(victim) = waiting.max_by_key(|(rank, _)| *rank).map(|(_, open)| open.clone()) {
            victim.evicted.notify_one();
            self.close(&victim);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures_util::FutureExt;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_peer_with_the_most_connections_loses_its_longest_waiting_one() {
        let (modest, greedy) = (Client::V4(1.into()), Client::V4(2.into()));
        let mut connections = Connections::new(4);
        let mut opened = Vec::new();
        for peer in [modest, greedy, greedy, greedy, modest] {
            opened.push(connections.open(peer));
            if opened.len() == 2 {
                opened[1].set_running();
            }
            tokio::time::advance(Duration::from_secs(1)).await;
        }
        let evicted = opened.iter().map(|open| open.evicted.notified().now_or_never().is_some());
        assert_eq!(evicted.collect::<Vec<_>>(), [false, false, true, false, false]);
        assert_eq!(connections.count, 4);

        opened.iter().for_each(|open| connections.close(open));
        assert_eq!((connections.count, connections.by_peer.len()), (0, 0));
    }
}
