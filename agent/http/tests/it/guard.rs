//! Pure functions: no address here is ever contacted.

use stellarsight_http::{Guard, Reach, is_public};

fn reach(guard: &Guard, url: &str) -> Option<Reach> {
    guard.reach(&url.parse().unwrap()).ok()
}

#[test]
fn special_addresses_are_not_public() {
    let special = "0.0.0.0 10.1.2.3 100.64.0.1 100.127.255.255 127.0.0.2 169.254.169.254 172.16.0.1 \
        172.31.255.255 192.0.0.1 192.0.2.1 192.168.1.1 198.19.0.1 198.51.100.1 203.0.113.1 224.0.0.1 \
        255.255.255.255 :: ::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 fc00::1 \
        fe80::1 fec0::1 ff02::1 2001::1 2001:db8::1 2002:a00:1::1 3fff::1";
    for address in special.split_whitespace() {
        assert!(!is_public(address.parse().unwrap()), "{address}");
    }
    let public = "1.1.1.1 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255 \
        ::ffff:8.8.8.8 64:ff9b::8.8.8.8 2606:4700::1 2001:4860::1";
    for address in public.split_whitespace() {
        assert!(is_public(address.parse().unwrap()), "{address}");
    }
}

#[test]
fn every_spelling_of_a_local_host_is_refused() {
    for host in ["localhost", "LOCALHOST.", "a.localhost", "127.1", "2130706433", "0x7f.1", "[::1]"]
    {
        assert_eq!(reach(&Guard::default(), &format!("http://{host}/")), None, "{host}");
    }
    assert_eq!(reach(&Guard::default(), "https://localhost.example/"), Some(Reach::PublicOnly));
}

#[test]
fn an_allowed_origin_is_its_scheme_host_and_port() {
    let guard = Guard::default().allowing(&"http://localhost:4023/any/path".parse().unwrap());
    for url in ["http://localhost:4023/fx", "http://127.0.0.1:4023", "http://[::1]:4023"] {
        assert_eq!(reach(&guard, url), Some(Reach::Anywhere), "{url}");
    }
    for url in ["http://localhost:4024", "https://localhost:4023", "http://127.0.0.2:4023"] {
        assert_eq!(reach(&guard, url), None, "{url}");
    }
}
