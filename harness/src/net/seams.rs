//! The network as the agent and the stubs each expect it.

use std::{error::Error, net::Ipv4Addr};

use futures_util::future::BoxFuture;
use http::{Request, Response};
use http_body_util::BodyExt;
use stellarsight_http::{Body, Http, HttpError, Outgoing, Reach, Transport, is_public};
use stellarsight_stub_wire::Client;

use super::{Broken, Net, Sender};

impl Net {
    /// The way out for a stub.
    pub fn client(&self, from: &str) -> Client {
        let (net, from) = (self.clone(), Sender::party(from));
        Client::new(tower::service_fn(move |request| {
            let (net, from) = (net.clone(), from.clone());
            async move { Ok(net.send(&from, request).await?) }
        }))
    }

    /// The way out for production code.
    pub fn http(&self, from: Sender) -> Http {
        Http::new(InProcess { net: self.clone(), from })
    }

    /// Whether a name leads to private addresses only. As over sockets, a literal is the guard's to judge.
    fn is_private_name(&self, host: &str) -> bool {
        let is_literal = host.starts_with('[') || host.parse::<Ipv4Addr>().is_ok();
        let directory = self.0.directory.read();
        let is_private = |addresses: &Vec<_>| !addresses.iter().copied().any(is_public);
        !is_literal && directory.hosts.get(host).map_or(host == "localhost", is_private)
    }
}

struct InProcess {
    net: Net,
    from: Sender,
}

impl Transport for InProcess {
    fn send(
        &self,
        request: Request<Outgoing>,
        reach: Reach,
    ) -> BoxFuture<'_, Result<Response<Body>, HttpError>> {
        Box::pin(async move {
            let host = request.uri().host().unwrap_or_default();
            if reach == Reach::PublicOnly && self.net.is_private_name(host) {
                return Err(HttpError::NotPublic(host.to_owned()));
            }
            let interrupted = |cause: &dyn Error| HttpError::Interrupted(cause.to_string());
            let (head, body) = request.into_parts();
            let body = body.collect().await.map_err(|cause| interrupted(&cause))?;
            let request = Request::from_parts(head, body);
            let response =
                self.net.send(&self.from, request).await.map_err(|broken| match broken {
                    Broken::Refused => HttpError::Unreachable(broken.to_string()),
                    Broken::Dropped => HttpError::Interrupted(broken.to_string()),
                })?;
            Ok(response.map(|body| body.map_err(move |cause| interrupted(&cause)).boxed_unsync()))
        })
    }
}
