//! The facilitator's HTTP API. A refused payment is a 200; only a bad request is not.

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, State, rejection::JsonRejection},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use http::StatusCode;
use serde::Serialize;
use serde_json::json;
use stellarsight_stub_wire::{
    EXACT, FacilitatorRequest, Object, SettleResponse, Supported, SupportedKind, VerifyResponse,
    X402_VERSION, header,
};

use crate::{
    Facilitator, Manner,
    decide::Verdict,
    refusal::{Refusal, UNEXPECTED_IN_SETTLE, UNREADABLE},
    submit::Progress,
};

/// Rail402's limit, and ample for the others.
const REQUEST_BYTES_MAX: usize = 128 * 1024;

type Posted = Result<Json<FacilitatorRequest>, JsonRejection>;

impl Facilitator {
    /// `GET /supported`, `POST /verify`, `POST /settle` and `GET /health`.
    pub fn router(&self) -> Router {
        Router::new()
            .route("/supported", get(supported))
            .route("/verify", post(verify))
            .route("/settle", post(settle))
            .route("/health", get(async || Json(json!({ "status": "ok" }))))
            .layer(DefaultBodyLimit::max(REQUEST_BYTES_MAX))
            .with_state(self.clone())
    }
}

async fn supported(State(facilitator): State<Facilitator>) -> Json<Supported> {
    let config = &facilitator.0.config;
    let mut extra = Object::from_iter([("areFeesSponsored".to_owned(), true.into())]);
    let mut supported = Supported::default();
    if config.manner == Manner::Stellarsight {
        let usdc = || config.network.contract_address(&config.network.usdc());
        extra.insert(
            "asset".to_owned(),
            config.assets.first().map_or_else(usdc, Clone::clone).into(),
        );
    } else {
        let signers = facilitator.0.accounts.iter().map(ToString::to_string).collect();
        supported.signers = Some([("stellar:*".to_owned(), signers)].into());
        supported.extensions = Some(config.cataloguer.iter().map(|_| "bazaar".into()).collect());
    }
    supported.kinds.push(SupportedKind {
        x402_version: X402_VERSION,
        scheme: EXACT.to_owned(),
        network: config.network.id.clone(),
        extra: Some(extra),
    });
    Json(supported)
}

async fn verify(State(facilitator): State<Facilitator>, posted: Posted) -> Response {
    let manner = facilitator.0.config.manner;
    let invalid = |refusal: &Refusal, payer| {
        let (reason, invalid_message) = refusal.words(manner);
        VerifyResponse { is_valid: false, invalid_reason: Some(reason), invalid_message, payer }
    };
    let request = match posted {
        Ok(Json(request)) => request,
        Err(rejection) => return bad_request(manner, &rejection, |why| invalid(why, None)),
    };
    let mut payer = None;
    Json(match facilitator.verify(&request, &mut payer).await {
        Ok(()) => VerifyResponse { is_valid: true, payer, ..VerifyResponse::default() },
        Err(refusal) => invalid(&refusal, payer),
    })
    .into_response()
}

async fn settle(State(facilitator): State<Facilitator>, posted: Posted) -> Response {
    let manner = facilitator.0.config.manner;
    let request = match posted {
        Ok(Json(request)) => request,
        Err(rejection) => return bad_request(manner, &rejection, |why| failure(manner, why, None)),
    };
    let network = request.payment_requirements.network.clone();
    let mut payer = None;
    let Verdict { progress, is_repeat } =
        facilitator.settle(request, &mut payer).await.unwrap_or_else(|refusal| Verdict {
            progress: Progress::Failed { hash: None, refusal },
            is_repeat: false,
        });
    let mut extensions = Object::new();
    let response = match progress {
        Progress::Settled { hash, listing } => {
            extensions.extend(listing.map(|status| ("bazaar".to_owned(), json!(status))));
            if is_repeat {
                let mark = json!({ "settlement": { "repeat": true, "settledBy": "rail402" } });
                extensions.insert("rail402".to_owned(), mark);
            }
            SettleResponse { success: true, transaction: Some(hash), ..SettleResponse::default() }
        }
        Progress::Failed { hash, refusal } => failure(manner, &refusal, hash),
        Progress::Sent { hash } => {
            failure(manner, &Refusal::code("settlement_pending"), Some(hash))
        }
        Progress::Verifying => failure(manner, &Refusal::code(UNEXPECTED_IN_SETTLE), None),
    };
    let report = (!extensions.is_empty())
        .then(|| [(header::EXTENSION_RESPONSES, header::encode(&extensions))]);
    (report, Json(SettleResponse { network, payer, ..response })).into_response()
}

fn failure(manner: Manner, refusal: &Refusal, hash: Option<String>) -> SettleResponse {
    let (reason, error_message) = refusal.words(manner);
    SettleResponse {
        error_reason: Some(reason),
        error_message,
        transaction: hash.or_else(|| refusal.no_transaction(manner)),
        ..SettleResponse::default()
    }
}

/// Refuses a request that could not be read, in the shape of the endpoint's usual answer.
fn bad_request<B: Serialize>(
    manner: Manner,
    rejection: &JsonRejection,
    body: impl FnOnce(&Refusal) -> B,
) -> Response {
    let (status, code) = match (manner, rejection.status()) {
        (Manner::Rail402, status @ StatusCode::PAYLOAD_TOO_LARGE) => (status, "payload_too_large"),
        (Manner::Rail402, status @ StatusCode::UNSUPPORTED_MEDIA_TYPE) => {
            (status, "unsupported_media_type")
        }
        _ => (StatusCode::BAD_REQUEST, UNREADABLE),
    };
    let reason = rejection.body_text();
    let mut body = json!(body(&Refusal::code(code).because(&reason)));
    body["error"] = match manner {
        Manner::Rail402 => json!({ "code": code, "reason": reason, "retryable": false }),
        Manner::Official | Manner::Stellarsight => reason.into(),
    };
    (status, Json(body)).into_response()
}
