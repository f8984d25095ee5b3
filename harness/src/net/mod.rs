//! The network between the parties. Every request passes here, to be recorded and perhaps harmed.
//!
//! The servers behind it are honest, and know nothing of faults.

mod carry;
mod faults;
mod provider;
mod relay;
mod seams;
mod skew;
mod sockets;

use std::{
    net::IpAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use axum::body::Body;
use bytes::Bytes;
use http::{Request, Response};
use indexmap::IndexMap;
use parking_lot::{Mutex, RwLock};
use serde::Deserialize;
use stellarsight_http::urls;
use stellarsight_stub_wire::Client;
use tokio::sync::oneshot;
use tower::ServiceExt;
use url::Url;

pub use self::{
    faults::{Armed, Faults, Held},
    provider::behind_faults,
    sockets::accept_each,
};
use crate::{
    record::{Authorization, Exchange, Message, Recorder},
    scenario::party,
};

/// Why a request got no reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Broken {
    #[error("connection refused")]
    Refused,
    #[error("connection reset")]
    Dropped,
}

/// Who sends a request.
#[derive(Clone, Debug)]
pub struct Sender {
    pub party: String,
    /// Which agent, where that is known.
    pub agent: Option<String>,
}

impl Sender {
    pub fn party(name: &str) -> Self {
        Self { party: name.to_owned(), agent: None }
    }

    pub fn agent(name: &str) -> Self {
        Self { party: party::AGENT.to_owned(), agent: Some(name.to_owned()) }
    }
}

/// The servers of a world, and the way to them. Clones share everything.
#[derive(Clone)]
pub struct Net(Arc<Shared>);

struct Shared {
    recorder: Recorder,
    is_watched: AtomicBool,
    faults: Mutex<Faults>,
    directory: RwLock<Directory>,
}

#[derive(Default)]
struct Directory {
    /// By name: the base URL and the server.
    sites: IndexMap<String, (Url, Client)>,
    /// Further hosts of the seller, and what each resolves to.
    hosts: IndexMap<String, Vec<IpAddr>>,
    /// What the agents find at the RPC's URL, where that is not what the others find.
    agents_rpc: Option<Client>,
}

impl Net {
    pub fn new(recorder: Recorder) -> Self {
        let is_watched = AtomicBool::new(true);
        Self(Arc::new(Shared {
            recorder,
            is_watched,
            faults: Mutex::default(),
            directory: RwLock::default(),
        }))
    }

    /// Puts `server` at `url` under `name`, in place of any server of that name.
    pub fn plug(&self, name: &str, url: &Url, server: Client) {
        self.0.directory.write().sites.insert(name.to_owned(), (url.clone(), server));
    }

    /// Gives the agents an RPC of their own at the usual URL, or with `None` the usual one again.
    pub fn set_agents_rpc(&self, server: Option<Client>) {
        self.0.directory.write().agents_rpc = server;
    }

    /// Has the seller answer at `host` too, on any port. No socket is ever opened for it.
    pub fn add_host(&self, host: &str, addresses: &[IpAddr]) {
        self.0.directory.write().hosts.insert(host.to_owned(), addresses.to_vec());
    }

    /// Removes every server. They hold clients of this network, so only this frees them.
    pub fn unplug_all(&self) {
        self.0.directory.write().sites.clear();
        self.with_faults(Faults::heal);
    }

    /// Turns off the recorder and the faults, for a network that serves without end.
    pub fn stop_watching(&self) {
        self.0.is_watched.store(false, Ordering::Relaxed);
    }

    pub fn with_faults<T>(&self, change: impl FnOnce(&mut Faults) -> T) -> T {
        change(&mut self.0.faults.lock())
    }

    /// Carries a request with an absolute URL to whichever server is there.
    pub async fn send(
        &self,
        from: &Sender,
        request: Request<Bytes>,
    ) -> Result<Response<Body>, Broken> {
        let url = Url::parse(&request.uri().to_string()).map_err(|_| Broken::Refused)?;
        let (to, server) = self.0.directory.read().route(from, &url);
        if !self.0.is_watched.load(Ordering::Relaxed) {
            let server = server.ok_or(Broken::Refused)?;
            return server.oneshot(request).await.map_err(|_| Broken::Dropped);
        }
        let (head, body) = request.into_parts();
        let message = Message { status: None, headers: head.headers.clone(), body };
        let (procedures, authorization) = inspect(&to, &message);
        let trip = self.0.recorder.write(|history, sent| {
            let mut exchange = Exchange {
                from: from.party.clone(),
                agent: from.agent.clone(),
                to,
                method: head.method.clone(),
                url,
                request: message.clone(),
                procedures,
                authorization,
                sent,
                faults: Vec::new(),
                withheld: None,
                outcome: None,
            };
            let harm = self.with_faults(|faults| faults.catch(&exchange));
            exchange.faults = harm.effects();
            history.wire.push(exchange);
            carry::Trip {
                net: self.clone(),
                index: history.wire.len() - 1,
                server,
                harm,
                head,
                message,
                open_stream: None,
            }
        });
        // A task of its own, because a server goes on with a request whose sender has gone.
        let (reply, answer) = oneshot::channel();
        tokio::spawn(trip.run(reply));
        answer.await.unwrap_or(Err(Broken::Dropped))
    }
}

impl Directory {
    /// The name of whatever is at a URL, and its server if there is one.
    fn route(&self, from: &Sender, url: &Url) -> (String, Option<Client>) {
        let host = url.host_str().unwrap_or_default();
        let place = |url: &Url| {
            let host = url.host_str().unwrap_or_default();
            ((!urls::is_localhost(url)).then(|| host.to_owned()), url.port_or_known_default())
        };
        let wanted = place(url);
        if let Some((name, (_, server))) =
            self.sites.iter().find(|(_, (at, _))| place(at) == wanted)
        {
            let is_agents_rpc = name == party::RPC && from.party == party::AGENT;
            let own = self.agents_rpc.as_ref().filter(|_| is_agents_rpc);
            return (name.clone(), Some(own.unwrap_or(server).clone()));
        }
        let seller = self.sites.get(party::SELLER).filter(|_| self.hosts.contains_key(host));
        (host.to_owned(), seller.map(|(_, server)| server.clone()))
    }
}

/// The JSON-RPC methods of a request, and the payment that it carries.
fn inspect(to: &str, request: &Message) -> (Vec<String>, Option<Authorization>) {
    #[derive(Deserialize)]
    struct Procedure {
        #[serde(rename = "jsonrpc")]
        _version: serde::de::IgnoredAny,
        method: String,
    }
    let procedures: Vec<Procedure> = match request.body.first() {
        Some(b'[') => serde_json::from_slice(&request.body).unwrap_or_default(),
        Some(_) if to != party::FACILITATOR => {
            serde_json::from_slice(&request.body).into_iter().collect()
        }
        _ => Vec::new(),
    };
    let authorization = if to == party::RPC { None } else { request.authorization() };
    (procedures.into_iter().map(|procedure| procedure.method).collect(), authorization)
}
