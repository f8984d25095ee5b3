//! Requests to the hosted endpoint, and what must hold after each step of them.

mod reply;
mod request;

use std::{collections::BTreeMap, time::Duration};

use futures_util::future::try_join_all;
use http::Method;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until, timeout};

use self::request::Outgoing;
use super::Runner;
use crate::{
    scenario::{HostedRequest, party},
    world::Hosted,
};

const METRIC_PREFIX: &str = "rail402_mcp_";
/// Longer than any wait of the endpoint's own.
const PATIENCE: Duration = Duration::from_secs(120);

impl Runner<'_> {
    pub(super) async fn hosted(
        &self,
        request: &HostedRequest,
        burst: Option<u32>,
    ) -> Result<Vec<Value>, String> {
        let hosted = self.world.hosted().ok_or("add `[world.hosted]` to start the endpoint")?;
        if request.metrics {
            return Ok(vec![metrics_view(&hosted)]);
        }
        let began = Instant::now();
        let send = async |n: u32| {
            let outgoing = Outgoing::new(request, n, &|name| self.lookup(name, n))?;
            if let Some(every) = request.every {
                sleep_until(began + every.0 * (n - 1)).await;
            }
            Ok(exchange(&hosted, outgoing, request.leave_after.map_or(PATIENCE, |span| span.0))
                .await)
        };
        if let Some(burst) = burst {
            return try_join_all((1..=burst).map(send)).await;
        }
        let mut results = Vec::new();
        for n in 1..=request.times.unwrap_or(1) {
            results.push(send(n).await?);
        }
        Ok(results)
    }

    /// How the endpoint has broken its promises so far, given a step's results.
    pub(super) fn hosted_faults(&self, results: &[Value]) -> Vec<String> {
        let Some(hosted) = self.world.hosted() else { return Vec::new() };
        let invalid = results.iter().filter_map(|result| result["invalid"].as_str());
        let mut faults: Vec<_> = invalid.take(1).map(str::to_owned).collect();
        if results.iter().any(|result| result.to_string().contains(Hosted::ACCESS_KEY)) {
            faults.push("the access key reached a client".into());
        }
        faults.extend(self.world.recorder().read(|history| {
            let mut sent = history.wire.iter().filter(|exchange| exchange.from == party::HOSTED);
            let stray = sent.find(|exchange| exchange.to != party::INDEX)?;
            Some(format!("the endpoint requested {}, which is not its Bazaar", stray.url))
        }));

        let (mut counted, seen) = (samples(&hosted), hosted.seen.lock());
        counted.retain(|series, _| series.starts_with("calls_") || series.starts_with("refusals_"));
        if counted != *seen {
            faults.push(format!("the metrics say {counted:?}, but the clients saw {seen:?}"));
        }
        faults
    }
}

async fn exchange(hosted: &Hosted, outgoing: Outgoing, patience: Duration) -> Value {
    let Outgoing { request, peer, tool } = outgoing;
    let network = request.uri().path().replace("/mcp/", "stellar:");
    let view = match timeout(patience, hosted.endpoint.handle(request, peer)).await {
        Ok(response) => reply::view(&response, tool),
        Err(_) => json!({ "code": rail402_mcp::Code::ToolCancelled, "left": true }),
    };
    let series = match (view["refusal"].as_str(), tool) {
        (Some(reason), _) => Some(format!("refusals_total{{reason=\"{reason}\"}}")),
        (None, Some(tool)) => {
            let (tool, outcome) = (tool.name(), view["code"].as_str().unwrap_or("ok"));
            Some(format!(r#"calls_total{{network="{network}",tool="{tool}",outcome="{outcome}"}}"#))
        }
        (None, None) => None,
    };
    if let Some(series) = series {
        *hosted.seen.lock().entry(series).or_default() += 1;
    }
    view
}

/// Every series but the histograms' buckets, without the common prefix, rounded to whole numbers.
fn samples(hosted: &Hosted) -> BTreeMap<String, u64> {
    let page = hosted.endpoint.handle_internal(&Method::GET, "/metrics").into_body();
    let page = String::from_utf8_lossy(&page);
    let samples =
        page.lines().filter_map(|line| line.strip_prefix(METRIC_PREFIX)?.rsplit_once(' '));
    samples
        .filter(|(series, _)| !series.contains("_bucket{"))
        .filter_map(|(series, value)| {
            Some((series.to_owned(), value.parse::<f64>().ok()?.round() as u64))
        })
        .collect()
}

/// The samples as a tree, by name and then by each label's value: `refusals_total.batch`.
fn metrics_view(hosted: &Hosted) -> Value {
    let mut view = json!({});
    for (series, value) in samples(hosted) {
        let name = series.split('{').take(1);
        let labels = series.split('"').skip(1).step_by(2);
        *name.chain(labels).fold(&mut view, |branch, key| &mut branch[key]) = value.into();
    }
    view
}
