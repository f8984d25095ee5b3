//! A scenario as a person would write it: one key to a line, with its value inline.

use toml::{Table, Value};

use super::Scenario;

impl Scenario {
    /// The scenario as the text of a file.
    pub fn to_toml(&self) -> String {
        let mut head = Table::try_from(self).expect("the model holds TOML values only");
        let (world, steps) = (head.remove("world"), head.remove("step"));
        let steps = steps.iter().filter_map(Value::as_array).flatten();
        let sections = world.iter().map(|world| ("[world]", world));
        let sections = sections.chain(steps.map(|step| ("[[step]]", step)));
        sections.fold(head.to_string(), |text, (heading, keys)| {
            let keys = keys.as_table().into_iter().flatten();
            let lines: String = keys.map(|(key, value)| format!("{key} = {value}\n")).collect();
            format!("{text}\n{heading}\n{lines}")
        })
    }
}
