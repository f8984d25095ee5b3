//! The manual against the program.

use stellarsight::Tool;
use stellarsight_rejection::Code;

fn page(name: &str) -> String {
    std::fs::read_to_string(format!("{}/../../docs/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn the_table_of_codes_is_the_registry() {
    let row = |code: &Code| format!("| `{code}` | {} | {} |", code.meaning(), code.hint());
    let registry = Code::ALL.iter().map(row).collect::<Vec<_>>().join("\n");
    let page = page("codes.md");
    let table: Vec<_> = page.lines().filter(|line| line.starts_with("| `STELLARSIGHT_")).collect();
    assert!(table.join("\n") == registry, "the rows in docs/codes.md must be:\n{registry}\n");
}

#[test]
fn every_argument_of_every_tool_is_documented() {
    let page = page("agent.md");
    for tool in Tool::ALL {
        let heading = format!("`{}`", tool.name());
        let section = page.split("\n### ").find(|section| section.starts_with(&heading)).unwrap();
        for name in tool.input_schema()["properties"].as_object().unwrap().keys() {
            assert!(section.contains(&format!("`{name}`")), "{heading} lacks `{name}`");
        }
    }
}
