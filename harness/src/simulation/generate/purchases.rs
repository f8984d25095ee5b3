//! A run's pay calls: new purchases, and the many ways to repeat one.

use toml::{Table, Value, toml};

use super::{Author, Habit};
use crate::scenario::{Approval, Step};

/// The arguments of the pay tool that a repeat has in common with its first call.
pub(super) type Purchase = Table;

/// The number of a call within its burst.
const NUMBERED: &str = "{n}";

impl Author {
    pub(super) fn pay(&mut self, agent: String) -> Step {
        let (purchase, is_repeat) = self.purchase();
        self.purchases.push(purchase.clone());
        let answers = [Approval::Yes, Approval::Yes, Approval::Yes, Approval::No];
        let mut step = Step {
            pay: Some(self.input(purchase.clone(), is_repeat)),
            agent: Some(agent),
            gone: self.indulges(Habit::CallersLeave, 20),
            mcp: self.indulges(Habit::Mcp, 75),
            approve: self.indulges(Habit::Approvals, 90).then(|| self.dice.pick(&answers)),
            ..Step::default()
        };
        if !step.gone && self.indulges(Habit::HostsGiveUp, 25) {
            step.mcp = true;
            step.gives_up = Some(self.dice.read(&["10ms", "1s", "5s", "60s"]));
            self.impatient = Some(purchase.clone());
        }
        // In a burst, a numbered purchase is several, and one key cannot stand for them all.
        if is_repeat
            && !purchase.to_string().contains(NUMBERED)
            && self.indulges(Habit::BuyingAgain, 80)
        {
            let name = format!("call{}", self.purchases.len());
            step.name = Some(name.clone());
            self.offered = Some((purchase, name));
        }
        step
    }

    /// Often the latest one again, as a model retries; sometimes an older one; else a new one.
    /// Also says whether it was asked for before.
    fn purchase(&mut self) -> (Purchase, bool) {
        if let Some(purchase) = self.impatient.take() {
            return (purchase, true);
        }
        if self.dice.chance(50)
            && let Some((mut purchase, name)) = self.offered.take()
        {
            // The plain call stays among those to be repeated, after this one too.
            self.purchases.push(purchase.clone());
            purchase.insert("idempotencyKey".into(), format!("{{{name}.buyAgain?}}").into());
            return (purchase, true);
        }
        let recent = &self.purchases[self.purchases.len().saturating_sub(2)..];
        match (self.dice.within(1..=10), self.purchases.last()) {
            (1 | 2, Some(latest)) => (latest.clone(), true),
            (3, Some(_)) => (self.dice.pick(recent), true),
            (4 | 5, Some(_)) => (self.dice.pick(&self.purchases), true),
            _ => (self.new_purchase(), false),
        }
    }

    fn new_purchase(&mut self) -> Purchase {
        let route = self.dice.pick(&self.routes);
        let number = self.purchases.len();
        // The calls of a burst race for one purchase, or when numbered for the budget alone.
        let item = match self.dice.chance(50) {
            true => format!("{number}-{NUMBERED}"),
            false => number.to_string(),
        };
        let mut params = toml! { item = (item.as_str()) };
        if self.indulges(Habit::NestedParams, 70) {
            params.extend(toml! {
                lang = "pt"
                filter = { from = "usd", to = "brl", days = [{ first = 1, last = 7 }] }
            });
        }
        let address = if self.indulges(Habit::Listings, 10) { "listingId" } else { "url" };
        let mut purchase = Table::from_iter([
            (address.into(), format!("{{seller}}{}", route.key).into()),
            ("params".into(), params.into()),
        ]);
        purchase.extend(route.method.map(|method| ("method".into(), method.into())));
        if self.indulges(Habit::Headers, 50) {
            purchase.extend(toml! { headers = { x-region = "eu", authorization = (format!("Bearer token-{item}")) } });
        }
        if route.method.is_some() && address == "url" && self.indulges(Habit::Uploads, 70) {
            let file = toml! { text = (format!("the scan of {item}")) name = "scan.txt" };
            purchase.extend(
                self.dice.pick(&[toml! { files.scan = (file.clone()) }, toml! { body = file }]),
            );
        }
        if self.indulges(Habit::IdempotencyKeys, 35) {
            let is_misused = self.dice.chance(10);
            let key = if is_misused { "shared".into() } else { format!("order-{item}") };
            purchase.insert("idempotencyKey".into(), key.into());
        }
        purchase
    }

    /// One call's way of asking for a purchase.
    fn input(&mut self, mut input: Purchase, is_repeat: bool) -> Table {
        self.reorder(&mut input["params"]);
        input.get_mut("headers").into_iter().for_each(|headers| self.reorder(headers));
        let has_upload = input.contains_key("files") || input.contains_key("body");
        if self.indulges(Habit::Listings, 10)
            && !has_upload
            && let Some(url) = input.remove("url")
        {
            input.insert("listingId".into(), url);
        }
        if self.indulges(Habit::ShortTimeouts, 30) {
            input.insert("timeoutMs".into(), self.dice.pick(&[1000, 3000, 12_000]).into());
        }
        match self.dice.within(1..=100) {
            1..=3 => input.insert("maxPrice".into(), "100000".into()),
            4..=6 => input.insert("maxPrice".into(), "0.01 USDC".into()),
            7 => input.insert("dryRun".into(), true.into()),
            _ => None,
        };
        if is_repeat && self.indulges(Habit::BadArguments, 15) {
            input.extend(self.dice.pick(&[toml! { timeoutMs = 5 }, toml! { maxPrice = "0.01" }]));
        }
        input
    }

    /// Puts the keys in another order, at every depth.
    fn reorder(&mut self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.reorder(item)),
            Value::Table(table) => {
                let mut fields: Vec<_> = std::mem::take(table).into_iter().collect();
                self.dice.shuffle(&mut fields);
                fields.iter_mut().for_each(|(_, field)| self.reorder(field));
                table.extend(fields);
            }
            _ => {}
        }
    }
}
