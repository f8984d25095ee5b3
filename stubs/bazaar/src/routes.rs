//! The HTTP front: which dialect serves which route.

use std::net::SocketAddr;

use axum::{
    Json, Router,
    body::Bytes,
    extract::{ConnectInfo, DefaultBodyLimit, Path, State},
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
    routing::get,
};
use serde_json::{Value, json};

use crate::{
    Bazaar, Inner,
    access::{Caller, Work},
    catalogue::{Admission, Source},
    dialect::{Dialect, Problem},
    listing::{Listing, Refusal},
    pages,
    params::Params,
};

/// Room for the largest listing that the catalogue takes.
const ANNOUNCEMENT_BYTES_MAX: usize = 64 << 10;

pub(crate) fn router(bazaar: Bazaar) -> Router {
    Router::new()
        .route("/health", get(health))
        .route("/discovery/resources", get(list).post(announce))
        .route("/discovery/resources/{id}", get(listing))
        .route("/discovery/search", get(search))
        .method_not_allowed_fallback(async |State(bazaar): State<Bazaar>| {
            wrong_method().answer(bazaar.inner.lock().dialect)
        })
        .fallback(async |State(bazaar): State<Bazaar>| no_route(bazaar.inner.lock().dialect))
        .layer(DefaultBodyLimit::max(ANNOUNCEMENT_BYTES_MAX))
        .with_state(bazaar)
}

async fn health(State(bazaar): State<Bazaar>) -> Json<Value> {
    Json(json!({ "ok": true, "listings": bazaar.len() }))
}

async fn list(State(bazaar): State<Bazaar>, head: Parts) -> Response {
    read(&bazaar, |inner, now_ms| {
        let request = Params::new(head.uri.query(), inner.dialect).list()?;
        charge(inner, &head, Work::Page { offset: request.offset }, now_ms)?;
        Ok(pages::list(&inner.catalogue, &request, inner.dialect, now_ms))
    })
}

async fn search(State(bazaar): State<Bazaar>, head: Parts) -> Response {
    read(&bazaar, |inner, now_ms| {
        let request =
            Params::new(head.uri.query(), inner.dialect).search(&inner.catalogue.assets)?;
        let query_string = head.uri.query().unwrap_or_default();
        let work = Work::Search { query_string, revision: inner.catalogue.revision };
        charge(inner, &head, work, now_ms)?;
        pages::search(&mut inner.catalogue, &request, inner.dialect, now_ms)
    })
}

async fn listing(State(bazaar): State<Bazaar>, Path(id): Path<String>, head: Parts) -> Response {
    let dialect = bazaar.inner.lock().dialect;
    if !dialect.has_rail402() {
        return no_route(dialect);
    }
    read(&bazaar, |inner, now_ms| {
        Params::new(head.uri.query(), dialect).finish()?;
        charge(inner, &head, Work::Listing, now_ms)?;
        pages::listing(&inner.catalogue, &id, dialect)
    })
}

async fn announce(State(bazaar): State<Bazaar>, body: Bytes) -> Response {
    let dialect = bazaar.inner.lock().dialect;
    if !dialect.has_stellarsight() {
        return wrong_method().answer(dialect);
    }
    admit(&bazaar, &body).unwrap_or_else(|refusal| {
        let (status, code) = match refusal {
            Refusal::OwnerConflict => (StatusCode::CONFLICT, "owner_conflict"),
            Refusal::CatalogueFull => (StatusCode::INSUFFICIENT_STORAGE, "catalog_full"),
            _ => (StatusCode::BAD_REQUEST, "invalid_listing"),
        };
        Problem::new(status, code, refusal).answer(dialect)
    })
}

fn admit(bazaar: &Bazaar, body: &[u8]) -> Result<Response, Refusal> {
    let item = serde_json::from_slice(body)
        .map_err(|error| Refusal::Resource(format!("the body is not JSON: {error}")))?;
    let listing = Listing::from_item(&item)?;
    let id = listing.id();
    let (uuid, outcome) = bazaar.admit(listing, Source::Announcement)?;
    let status = if outcome == Admission::Created { StatusCode::CREATED } else { StatusCode::OK };
    let body = json!({ "ok": true, "id": id, "listingId": uuid, "outcome": outcome });
    Ok((status, Json(body)).into_response())
}

fn read(bazaar: &Bazaar, page: impl FnOnce(&mut Inner, i64) -> Result<Value, Problem>) -> Response {
    let mut inner = bazaar.inner.lock();
    let (page, dialect) = (page(&mut inner, bazaar.now_ms()), inner.dialect);
    drop(inner);
    page.map_or_else(|problem| problem.answer(dialect), |page| Json(page).into_response())
}

fn charge(inner: &mut Inner, head: &Parts, work: Work, now_ms: i64) -> Result<(), Problem> {
    let Some(budgets) = &mut inner.budgets else { return Ok(()) };
    let address = head.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip());
    budgets.charge(&Caller { address, headers: &head.headers }, work, now_ms)
}

fn wrong_method() -> Problem {
    let reason = "This route does not take that method.";
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", reason)
}

fn no_route(dialect: Dialect) -> Response {
    let reason = "No such route; try /discovery/resources or /discovery/search.";
    if dialect != Dialect::Stellarsight {
        return Problem::new(StatusCode::NOT_FOUND, "not_found", reason).answer(dialect);
    }
    let endpoints = ["/discovery/resources", "/discovery/search"];
    let body = json!({ "ok": false, "reason": reason, "endpoints": endpoints });
    (StatusCode::NOT_FOUND, Json(body)).into_response()
}
