//! Feeds one input to the parser that its first byte names. A panic or a broken promise is a find.
#![no_main]

mod canned;
mod targets;

libfuzzer_sys::fuzz_target!(|input: &[u8]| match input.split_first() {
    Some((b'c', rest)) => targets::challenge(rest),
    Some((b't', rest)) => targets::text(rest),
    Some((b'e', rest)) => targets::env_file(rest),
    Some((b's', rest)) => targets::scenario(rest),
    Some((b'b', rest)) => canned::block_on(targets::bazaar(rest)),
    Some((b'm', rest)) => canned::block_on(targets::mcp_seller(rest)),
    Some((b'a', rest)) => canned::block_on(targets::arguments(rest)),
    Some((b'h', rest)) => canned::block_on(targets::hosted(rest)),
    _ => {}
});
