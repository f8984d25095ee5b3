//! JSON-RPC 2.0 framing and the table of methods. Error codes and wording follow stellar-rpc.

mod events;
mod filter;
mod ledgers;
mod simulation;
mod state;
mod transactions;

use axum::{Json, body::Bytes, extract::State, response::IntoResponse};
use http::{HeaderMap, Uri, header::HOST};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};

pub(crate) use self::simulation::Simulator;
use crate::{Ledger, chain::Chain};

/// Enough for any client, and a bound on how long one request holds the ledger.
const BATCH_MAX: usize = 100;

type Answer = Result<Box<RawValue>, Fault>;

#[derive(Debug, Serialize)]
struct Fault {
    code: i32,
    message: String,
}

impl Fault {
    fn invalid_request(message: impl Into<String>) -> Self {
        Self { code: -32600, message: message.into() }
    }

    fn invalid_params(message: impl Into<String>) -> Self {
        Self { code: -32602, message: message.into() }
    }
}

#[derive(Deserialize)]
struct Call<'a> {
    jsonrpc: &'a str,
    id: Option<&'a RawValue>,
    method: String,
    params: Option<&'a RawValue>,
}

#[derive(Serialize)]
struct Reply<'a> {
    jsonrpc: &'static str,
    id: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Fault>,
}

impl<'a> Reply<'a> {
    fn new(id: Option<&'a RawValue>, answer: Answer) -> Self {
        let (result, error) = match answer {
            Ok(result) => (Some(result), None),
            Err(fault) => (None, Some(fault)),
        };
        Self { jsonrpc: "2.0", id, result, error }
    }
}

pub(crate) async fn serve(
    State(ledger): State<Ledger>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> impl IntoResponse {
    let refuse = |fault| Json(Reply::new(None, Err(fault))).into_response();
    let Ok(request) = serde_json::from_slice::<&RawValue>(&body) else {
        return refuse(Fault { code: -32700, message: "the request is not JSON".to_owned() });
    };
    let server = Server { ledger: &ledger, uri: &uri, headers: &headers };
    match serde_json::from_str::<Vec<&RawValue>>(request.get()) {
        Err(_) => Json(server.reply(request)).into_response(),
        Ok(batch) if (1..=BATCH_MAX).contains(&batch.len()) => {
            Json(Vec::from_iter(batch.into_iter().map(|call| server.reply(call)))).into_response()
        }
        Ok(_) => refuse(Fault::invalid_request(format!("a batch has 1 to {BATCH_MAX} calls"))),
    }
}

struct Server<'a> {
    ledger: &'a Ledger,
    uri: &'a Uri,
    headers: &'a HeaderMap,
}

impl Server<'_> {
    fn reply<'r>(&self, request: &'r RawValue) -> Reply<'r> {
        match serde_json::from_str::<Call>(request.get()) {
            Ok(call) if call.jsonrpc == "2.0" => Reply::new(call.id, self.answer(&call)),
            Ok(call) => Reply::new(call.id, Err(Fault::invalid_request("invalid version marker"))),
            Err(error) => Reply::new(None, Err(Fault::invalid_request(error.to_string()))),
        }
    }

    fn answer(&self, call: &Call) -> Answer {
        let shared = &self.ledger.0;
        let chain = &mut *self.ledger.chain();
        match call.method.as_str() {
            "getHealth" => state::health(chain, shared.config.retention_ledgers),
            "getNetwork" => state::network(chain, self.public_url()),
            "getLatestLedger" => state::latest_ledger(chain),
            "getFeeStats" => state::fee_stats(chain),
            "getLedgerEntries" => state::entries(chain, params(call)?),
            "getLedgers" => ledgers::get(chain, params(call)?),
            "getEvents" => events::get(chain, params(call)?),
            "getTransaction" => transactions::get(chain, params(call)?),
            "sendTransaction" => transactions::send(chain, params(call)?),
            "simulateTransaction" => shared.simulator.lock().simulate(chain, params(call)?),
            "sim_advanceLedgers" if shared.config.sim_methods => {
                state::advance(chain, params(call)?)
            }
            _ => Err(Fault { code: -32601, message: "method not found".to_owned() }),
        }
    }

    /// The address at which the client reached this server.
    fn public_url(&self) -> Option<String> {
        let named = self.headers.get(HOST).and_then(|host| host.to_str().ok());
        let host = self.uri.authority().map(|host| host.as_str()).or(named)?;
        Some(format!("{}://{host}", self.uri.scheme_str().unwrap_or("http")))
    }
}

fn params<T: DeserializeOwned>(call: &Call) -> Result<T, Fault> {
    #[derive(Deserialize)]
    struct Format {
        #[serde(rename = "xdrFormat")]
        name: Option<String>,
    }
    let text = call.params.map_or("{}", RawValue::get);
    let invalid = |error| Fault::invalid_params(format!("invalid parameters: {error}"));
    if !text.starts_with('{') {
        return Err(Fault::invalid_params("invalid parameters: give them by name, in an object"));
    }
    match serde_json::from_str::<Format>(text).map_err(invalid)?.name.as_deref() {
        None | Some("" | "base64") => serde_json::from_str(text).map_err(invalid),
        Some(_) => Err(Fault::invalid_params("this RPC serves xdrFormat 'base64' only")),
    }
}

fn result(value: &Value) -> Answer {
    Ok(serde_json::value::to_raw_value(value).expect("a JSON value can be written"))
}

/// An answer that starts with the range of ledgers that the RPC remembers.
fn within_window(chain: &Chain, fields: Value) -> Answer {
    let (oldest, latest) = (chain.history.oldest_ledger(), chain.latest);
    let mut answer = json!({
        "latestLedger": latest,
        "latestLedgerCloseTime": chain.close_time(latest).to_string(),
        "oldestLedger": oldest,
        "oldestLedgerCloseTime": chain.close_time(oldest).to_string(),
    });
    if let (Value::Object(answer), Value::Object(fields)) = (&mut answer, fields) {
        answer.extend(fields);
    }
    result(&answer)
}
