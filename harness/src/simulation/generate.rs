//! From a seed to a scenario. It is drawn up as the text of a file, so it can say no more than one.

use std::fmt::Write;

use fastrand::Rng;

use super::Plan;
use crate::{runner::nth_name, scenario::Scenario};

const STEPS: std::ops::Range<usize> = 30..70;

const FACILITATORS: [&str; 3] = ["official", "stellarsight", "rail402"];
const PRICES: [&str; 6] = [
    "0.001 USDC",
    "0.01 USDC",
    "0.03 USDC",
    "0.02 USDC, 0.01 USDC to stranger",
    "0.01 SXT",
    "0.06 USDC",
];
/// Here and below, `~` stands for one of [`SECONDS`].
const LIES: [&str; 10] = [
    r#""settle-and-say-failed""#,
    r#""settle-and-fail""#,
    r#""settle-then-ask-again""#,
    r#""raise-price-on-retry""#,
    r#""say-paid-never-settle""#,
    r#""quote-earlier-hash""#,
    "{ say-paid-settle-later.after-seconds = ~ }",
    "{ settlement-pending.after-seconds = ~ }",
    "{ hold-and-settle-later.after-seconds = ~ }",
    "{ hold-and-settle-later = {} }",
];

/// Our own RPC may fail or lag, but it does not lie: it is the one party that the wallet trusts.
const HOPS: [&str; 10] = [
    "seller paid",
    "seller paid",
    "seller unpaid",
    "facilitator /verify",
    "facilitator /settle",
    "facilitator > rpc sendTransaction",
    "facilitator > rpc getTransaction",
    "rpc",
    "rpc simulateTransaction",
    "rpc getLedgerEntries",
];

const HARMS: [&str; 13] = [
    r#"do = "delay", by = "~s""#,
    r#"do = "delay-reply", by = "~s""#,
    r#"do = "hang""#,
    r#"do = "hang-reply""#,
    r#"do = "refuse""#,
    r#"do = "drop-request""#,
    r#"do = "drop-reply""#,
    r#"do = "answer", status = 429, headers.retry-after = "~""#,
    r#"do = "answer", status = 503"#,
    r#"do = "replace-reply", status = 502, body = "Bad Gateway""#,
    r#"do = "replace-reply", status = 402, body.error = "insufficient_funds""#,
    r#"do = "truncate""#,
    r#"do = "endless-body", bytes = 1, by = "5s""#,
];
const TAMPERINGS: [&str; 8] = [
    r#"on = "seller unpaid", do = "patch", set.challenge.accepts.0.amount = "9000000""#,
    r#"on = "seller unpaid", do = "patch", set.challenge.accepts.0.payTo = "{account.stranger}""#,
    r#"on = "seller unpaid", do = "patch", set.challenge.accepts.0.maxTimeoutSeconds = 10000000"#,
    r#"on = "seller paid", do = "patch", remove = ["headers.payment-response", "headers.x-payment-response"]"#,
    r#"on = "seller paid", do = "patch", status = 307, headers.location = "{seller}/item0""#,
    r#"on = "seller paid", do = "patch-request", set.authorization.nonce = "1""#,
    r#"on = "rpc", do = "lag", ledgers = ~"#,
    r#"on = "rpc", do = "ahead", ledgers = 3"#,
];
const POINTS: [&str; 5] = ["quoted", "signed", "sent", "verified", "answered"];
/// Around each of the wallet's bounds: polling, timeouts, lifetimes, the pause after a loss.
const SECONDS: [u32; 10] = [1, 2, 4, 9, 12, 28, 45, 100, 125, 280];
const WAITS: [&str; 8] = ["1s", "5s", "30s", "2m", "5m", "11m", "70m", "25h"];
const JUMPS: [&str; 6] = ["-25h", "-1h", "-30s", "30s", "11m", "25h"];

/// The last wait outlasts the daily window however far the clock has jumped back.
const CALM: &str = r#"
about = "calm"
step = [
    { heal = true, about = "calm from here on" },
    { wait = "30m" },
    { budget = {}, expect = { ok = true, reconciled = true } },
    { change = { payer = "1 USDC", accounts.honest = "0 USDC", sell."/honest" = "0.001 USDC to honest" } },
    { wait = "2000h" },
    { pay.url = "{seller}/honest", expect = { money = "moved", body.sold = "/honest" } },
]"#;

/// The scenario of a seed. It depends on nothing else.
pub fn generate(seed: u64) -> Plan {
    let mut random = Rng::with_seed(seed);
    let mut author = Author {
        // Whole kinds of trouble are off in some runs, so that the others are met undisturbed.
        troubles: TROUBLES.into_iter().filter(|_| random.bool()).collect(),
        agents: random.u32(1..=3),
        routes: Vec::new(),
        random,
    };
    let mut text =
        format!("about = \"Generated from seed {seed}.\"\nseed = {}\n", author.random.u32(..));
    let world = author.world();
    text += "step = [\n";
    for _ in 0..author.random.usize(STEPS) {
        let _ = writeln!(text, "{{ {} }},", author.step());
    }
    let parse =
        |text: &str| toml::from_str::<Scenario>(text).expect("the generator writes the format");
    Plan { storm: parse(&format!("{text}]\n[world]\n{world}")), calm: parse(CALM).steps }
}

#[derive(Clone, Copy, PartialEq)]
enum Trouble {
    Faults,
    Tampering,
    Crashes,
    Time,
    ClockJumps,
    Changes,
    Lies,
}

const TROUBLES: [Trouble; 7] = {
    use Trouble::*;
    [Faults, Tampering, Crashes, Time, ClockJumps, Changes, Lies]
};

struct Author {
    random: Rng,
    troubles: Vec<Trouble>,
    agents: u32,
    /// Each route's key under `sell`, and whether it takes a POST.
    routes: Vec<(String, bool)>,
}

impl Author {
    fn world(&mut self) -> String {
        let mut lines = vec![
            format!("facilitator = {:?}", self.pick(&FACILITATORS)),
            format!("seller = {:?}", self.pick(&FACILITATORS[..2])),
            format!(
                "payer = {:?}",
                self.pick(&["100 USDC, 100 SXT", "100 USDC, 100 SXT", "0.2 USDC"])
            ),
            format!("retention = {}", self.pick(&[30, 500, 120_960, 120_960])),
            format!("latency = {:?}", self.pick(&["0s", "20ms", "400ms"])),
            format!("fee-bump = {}", self.chance(20)),
            format!(
                "env.STELLARSIGHT_MAX_PER_DAY = {:?}",
                self.pick(&["0.1", "0.5", "100", "100"])
            ),
            format!(
                "env.STELLARSIGHT_AUTH_LIFETIME_SECONDS = {:?}",
                self.pick(&["30", "300", "300"])
            ),
            r#"env.STELLARSIGHT_MAX_PER_CALL = "0.05""#.to_owned(),
            r#"accounts.stranger = "0 USDC""#.to_owned(),
        ];
        for index in 0..self.random.usize(2..6) {
            let route = if self.chance(10) {
                (format!("/mcp#tool{index}"), false)
            } else {
                (format!("/item{index}"), self.chance(25))
            };
            self.routes.push(route);
            lines.push(self.sale(index));
        }
        lines.join("\n")
    }

    fn sale(&mut self, index: usize) -> String {
        let (key, is_post) = self.routes[index].clone();
        let mut fields = vec![format!("price = {:?}", self.pick(&PRICES))];
        fields.extend(is_post.then(|| r#"method = "POST""#.to_owned()));
        let lie_chance = if self.troubles.contains(&Trouble::Lies) { 40 } else { 0 };
        let lie = format!("lie = {}", self.pick(&LIES));
        let options = [
            (lie_chance, lie.as_str()),
            (30, r#"identifier = "optional""#),
            (15, "upfront = true"),
            (10, r#"takes = "~s""#),
            (5, "status = 500"),
            (30, r#"valid-for = "300s""#),
        ];
        fields.extend(self.some_of(&options));
        format!("sell.{key:?} = {{ {} }}", fields.join(", "))
    }

    fn step(&mut self) -> String {
        match self.chance(35).then(|| self.trouble()).flatten() {
            Some(trouble) => trouble,
            None if self.chance(3) => format!("budget = {{}}, agent = {:?}", self.agent()),
            None => self.purchase(),
        }
    }

    /// Few distinct requests, so that repeats and races are common.
    fn purchase(&mut self) -> String {
        let (key, is_post) = self.routes[self.random.usize(..self.routes.len())].clone();
        let is_burst = self.chance(15);
        let item = if is_burst && self.random.bool() {
            "{n}".to_owned()
        } else {
            self.random.u32(1..=3).to_string()
        };
        let mut input = vec![format!(r#"url = "{{seller}}{key}", params.item = "{item}""#)];
        input.extend(is_post.then(|| r#"method = "POST""#.to_owned()));
        input.extend(
            self.chance(10)
                .then(|| format!(r#"idempotencyKey = "{key}-{item}-{}""#, self.random.u32(..2))),
        );
        input.extend(self.some_of(&[
            (10, r#"maxPrice = "100000""#),
            (15, "timeoutMs = 3000"),
            (2, "dryRun = true"),
        ]));

        let agent = self.agent();
        let mut fields = vec![format!("pay = {{ {} }}", input.join(", "))];
        fields.push(match is_burst {
            true => format!("burst = {}, agents = {}", self.random.u32(2..=6), self.agents),
            false => format!("agent = {agent:?}"),
        });
        fields.extend(self.some_of(&[(25, "background = true"), (7, "gone = true")]));
        if let Some(trouble) = self.chance(25).then(|| self.trouble_for(&agent)).flatten() {
            fields.push(format!("at = {:?}, meanwhile = [{{ {trouble} }}]", self.pick(&POINTS)));
        }
        fields.join(", ")
    }

    fn trouble(&mut self) -> Option<String> {
        let agent = self.agent();
        self.trouble_for(&agent)
    }

    fn trouble_for(&mut self, agent: &str) -> Option<String> {
        let trouble = self.random.choice(self.troubles.clone())?;
        let span = self.pick(&["times = 1", "times = 1", "times = 3", r#"for = "~s""#]);
        Some(match trouble {
            Trouble::Faults | Trouble::Tampering if self.chance(15) => "heal = true".into(),
            Trouble::Faults => {
                let fault = format!("on = {:?}, {}, {span}", self.pick(&HOPS), self.pick(&HARMS));
                format!("fault = {{ {} }}", self.with_seconds(&fault))
            }
            Trouble::Tampering => {
                let fault = format!("{}, {span}", self.pick(&TAMPERINGS));
                format!("fault = {{ {} }}", self.with_seconds(&fault))
            }
            Trouble::Crashes => format!(
                "{} = true, agent = {agent:?}",
                self.pick(&["kill", "kill", "restart", "cancel"])
            ),
            Trouble::Time if self.chance(30) => {
                format!(r#"advance = "{} ledgers""#, self.pick(&[1, 3, 20, 21, 22, 60, 800]))
            }
            Trouble::Time => format!("wait = {:?}", self.pick(&WAITS)),
            Trouble::ClockJumps => format!("clock = {:?}", self.pick(&JUMPS)),
            Trouble::Lies => "settle-held = true".into(),
            Trouble::Changes => format!("change = {{ {} }}", self.change()),
        })
    }

    fn change(&mut self) -> String {
        match self.random.u32(..6) {
            0 => format!("facilitator = {:?}", self.pick(&FACILITATORS)),
            1 => format!(
                "payer = {:?}",
                self.pick(&[
                    "0.005 USDC",
                    "no trustline",
                    "100 USDC, 100 SXT",
                    "100 USDC, 100 SXT"
                ])
            ),
            2 => format!(
                "accounts.seller = {:?}",
                self.pick(&["no trustline", "0 USDC, 0 SXT", "0 USDC, 0 SXT"])
            ),
            _ => {
                let index = self.random.usize(..self.routes.len());
                self.sale(index)
            }
        }
    }

    fn agent(&mut self) -> String {
        nth_name(self.random.u32(..self.agents))
    }

    /// Each of the texts, by its chance in a hundred.
    fn some_of(&mut self, options: &[(u32, &str)]) -> Vec<String> {
        let chosen: Vec<_> = options.iter().filter(|(percent, _)| self.chance(*percent)).collect();
        chosen.into_iter().map(|(_, text)| self.with_seconds(text)).collect()
    }

    fn with_seconds(&mut self, text: &str) -> String {
        text.replace('~', &self.pick(&SECONDS).to_string())
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.u32(..choices.len() as u32) as usize]
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }
}
