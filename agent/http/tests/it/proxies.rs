use std::net::IpAddr;

use stellarsight_http::{Http, HttpError, Proxies};
use wiremock::ResponseTemplate;

use crate::{get, limits, sockets::serving};

fn proxies(address: &str, direct: &str) -> Proxies {
    let mut proxies = Proxies::default();
    (proxies.http, proxies.https) = (Proxies::parse_url(address), Proxies::parse_url(address));
    proxies.direct = direct.into();
    proxies
}

#[test]
fn loopback_and_the_listed_hosts_go_direct() {
    let proxies = proxies("proxy.example:3128", "corp.example, 10.0.0.0/8");
    for (url, is_proxied) in [
        ("https://seller.example/", true),
        ("http://notcorp.example/", true),
        ("https://api.corp.example/", false),
        ("http://10.1.2.3/", false),
        ("http://localhost:4023/", false),
        ("http://seller.localhost/", false),
        ("http://127.0.0.2/", false),
        ("http://[::1]/", false),
    ] {
        assert_eq!(proxies.for_url(&url.parse().unwrap()).is_some(), is_proxied, "{url}");
    }
}

#[test]
fn behind_a_proxy_a_models_name_must_resolve_here_and_only_to_public_addresses() {
    let mut proxies = proxies("proxy.example", "");
    let [public, private]: [IpAddr; 2] =
        ["93.184.215.14", "10.0.0.1"].map(|it| it.parse().unwrap());
    assert_eq!(proxies.admits("a", &[public]), Ok(()));
    assert_eq!(proxies.admits("a", &[]), Err(HttpError::Unresolved("a".into())));
    proxies.guards = true;
    assert_eq!(proxies.admits("a", &[]), Ok(()));
    assert_eq!(proxies.admits("a", &[public, private]), Err(HttpError::NotPublic("a".into())));
}

#[tokio::test]
async fn a_request_reaches_the_proxy_with_its_password_and_no_error_shows_that() {
    let proxy = serving(ResponseTemplate::new(200).set_body_string("carried")).await;
    let proxies = proxies(&format!("user:hunter2@{}", proxy.address()), "");
    assert!(!format!("{proxies:?}").contains("hunter2"));
    let response = Http::through(proxies).send(get("http://seller.invalid/fx"), limits(30)).await;
    assert_eq!(response.unwrap().body(), "carried");
    let request = &proxy.received_requests().await.unwrap()[0];
    assert_eq!(request.url.as_str(), "http://seller.invalid/fx");
    assert_eq!(request.headers["proxy-authorization"], "Basic dXNlcjpodW50ZXIy");
}
