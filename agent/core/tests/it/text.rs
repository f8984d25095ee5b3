use proptest::prelude::*;
use serde_json::{Value, json, value::to_raw_value};
use stellarsight_core::text::{clean, clean_json, clean_raw_json, is_hidden, quote, redact};

#[test]
fn hidden_characters_go_and_a_cut_is_marked() {
    assert_eq!(clean("a\u{1b}[2J\u{202E}b\u{E0041}\n", 100), "a[2Jb\n");
    assert_eq!(clean("€€€€", 3), "€€€…");
    assert_eq!(clean("😀😀", 3), "😀…");
    assert_eq!(clean("abc", 3), "abc");
}

#[test]
fn secrets_do_not_survive_a_quotation() {
    let seed = format!("S{}", "A".repeat(55));
    assert_eq!(redact(&format!("key={seed}.")), "[redacted].");
    let account = format!("G{}", "A".repeat(55));
    assert_eq!(redact(&account), account);
    let split = format!("{0}\u{200B}{0}", "Ab+/".repeat(10));
    assert_eq!(quote(&format!("bad\r\n\"{split}\"")), r#""bad  \"[redacted]\"""#);
}

#[test]
fn json_is_bounded_in_depth_breadth_and_size() {
    let deep = (0..20).fold(json!(1), |inner, _| json!([inner]));
    assert_eq!(
        clean_json(&deep).unwrap().to_string(),
        format!("{}null{}", "[".repeat(12), "]".repeat(12))
    );
    assert_eq!(clean_json(&json!(vec![0; 101])), Some(json!(vec![0; 100])));
    assert_eq!(clean_json(&json!(vec!["x".repeat(1000); 17])), None);
}

fn any_json() -> impl Strategy<Value = Value> {
    let text = || prop_oneof!["[a-c\"\\\\:,{}]{0,6}", ".{0,6}", "[a-z]{126,130}", "a{998,1002}"];
    let leaf = prop_oneof![text().prop_map(Value::from), any::<i32>().prop_map(Value::from)];
    leaf.prop_recursive(14, 24, 3, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn cleaned_text_is_visible_and_within_its_limit(text in "(?s).{0,60}", limit in 0usize..40) {
        let cleaned = clean(&text, limit);
        prop_assert!(!cleaned.contains(is_hidden));
        prop_assert!(cleaned.encode_utf16().count() <= limit + 1);
    }

    #[test]
    fn the_quick_path_agrees_with_the_full_one(json in any_json()) {
        let raw = to_raw_value(&json).unwrap();
        let quick = clean_raw_json(&raw).map(|cleaned| cleaned.get().to_owned());
        prop_assert_eq!(quick, clean_json(&json).map(|cleaned| cleaned.to_string()));
    }
}
