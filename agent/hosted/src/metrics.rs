//! What the operator's Prometheus sees. No label takes a value that a client chose.

use std::sync::Arc;

use prometheus_client::{
    encoding::prometheus_text,
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::Registry,
};
use stellarsight_core::Network;
use strum::IntoStaticStr;

pub(crate) const CONTENT_TYPE: &str = prometheus_text::CONTENT_TYPE;

/// From an answer made in memory to just past the Bazaar's timeout.
const BUCKET_SECONDS: [f64; 13] =
    [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0];

type Counters<const LABELS: usize, Value = &'static str> =
    Family<[(&'static str, Value); LABELS], Counter>;

/// A sign of a deployment problem.
#[derive(Clone, Copy, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Warning {
    ForwardedWithoutTrustedProxy,
    RedisUnavailable,
}

pub(crate) struct Metrics {
    registry: Registry,
    calls: Counters<3>,
    refusals: Counters<1>,
    warnings: Counters<1>,
    allowances: Counters<1, Arc<str>>,
    dropped: Counters<1>,
    pub(crate) upstream_seconds: Histogram,
    pub(crate) request_seconds: Histogram,
    pub(crate) running: Gauge,
    pub(crate) connections: Gauge,
    pub(crate) clients: Gauge,
    pub(crate) redis_connected: Gauge,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let mut registry = Registry::with_prefix("rail402_mcp");
        macro_rules! add {
            ($name:literal, $help:literal, $metric:expr) => {{
                let metric = $metric;
                registry.register($name, $help, metric.clone());
                metric
            }};
        }
        let seconds = || Histogram::new(BUCKET_SECONDS);
        let gauge = <Gauge>::default;
        Self {
            calls: add!("calls", "Tool calls, by outcome", Counters::<3>::default()),
            refusals: add!("refusals", "Requests refused before a tool ran", Counters::default()),
            warnings: add!(
                "warnings",
                "Requests that show a deployment problem",
                Counters::default()
            ),
            allowances: add!(
                "allowance_requests",
                "Requests from named ranges",
                Counters::default()
            ),
            dropped: add!("connections_dropped", "Connections that were cut", Counters::default()),
            upstream_seconds: add!("upstream_seconds", "Time spent on Bazaar requests", seconds()),
            request_seconds: add!(
                "request_seconds",
                "Time to answer an admitted request",
                seconds()
            ),
            running: add!("running_requests", "Requests that hold a slot", gauge()),
            connections: add!("open_connections", "Connections to the MCP listener", gauge()),
            clients: add!("tracked_clients", "Clients in the in-memory windows", gauge()),
            redis_connected: add!("redis_connected", "1 while limits are shared", gauge()),
            registry,
        }
    }

    pub(crate) fn call(&self, network: Network, tool: &'static str, outcome: &'static str) {
        let labels = [("network", network.id()), ("tool", tool), ("outcome", outcome)];
        self.calls.get_or_create(&labels).inc();
    }

    pub(crate) fn refusal(&self, reason: &'static str) {
        self.refusals.get_or_create(&[("reason", reason)]).inc();
    }

    /// Returns whether this is the first warning of its kind.
    pub(crate) fn warn(&self, warning: Warning) -> bool {
        self.warnings.get_or_create(&[("reason", warning.into())]).inc() == 0
    }

    pub(crate) fn allowance(&self, name: &Arc<str>) {
        self.allowances.get_or_create(&[("name", name.clone())]).inc();
    }

    pub(crate) fn connection_dropped(&self, reason: &'static str) {
        self.dropped.get_or_create(&[("reason", reason)]).inc();
    }

    pub(crate) fn text(&self) -> String {
        let mut text = String::new();
        prometheus_text::encode(&mut text, &self.registry).expect("a string takes any text");
        text
    }
}
