//! Every tool and command through every door, at the usual size and at ten times it.

use anyhow::{Context, Result, ensure};
use futures_util::future::join_all;
use indexmap::IndexMap;
use serde_json::json;
use stellarsight::Tool;
use stellarsight_benches::{
    doors::{Door, Endpoint, Operation, agent},
    journal,
    measure::{figure, median, milliseconds, table},
    programs::Programs,
    stage::{ITEM, ITEM_QUERY, Stage, Variables},
};
use stellarsight_stub_bazaar::filler;
use stellarsight_stub_seller::{Answer, Lie};

const DOORS: [&str; 4] = ["Library", "CLI", "stdio MCP", "Hosted HTTP"];
const SCALES: [usize; 2] = [1, 10];
/// The hosted endpoint refuses more calls at once than this.
const HOSTED_AT_ONCE_MAX: usize = 8;
const COMMON_QUERY: &str = "rainfall forecast data";

#[derive(Clone, Copy)]
enum Size {
    Listings,
    Offers,
    AnswerKb,
    JournalRows,
    OpenPayments,
    CallsAtOnce,
}

const USUAL: [(Size, &str, usize); 6] = [
    (Size::Listings, "listings", 10_000),
    (Size::Offers, "offers", 3),
    (Size::AnswerKb, "kB of answer", 100),
    (Size::JournalRows, "journal rows", 10_000),
    (Size::OpenPayments, "open payments", 10),
    (Size::CallsAtOnce, "calls at once", 8),
];

/// A named operation, made anew for each call because no two purchases may be the same.
type Case<'a> = (&'static str, Box<dyn Fn() -> Operation + 'a>);

/// A quick run has a tenth of the listings and journal rows.
pub(crate) async fn run(programs: Programs, quick: bool) -> Result<String> {
    let mut cells: IndexMap<[String; 2], [Vec<f64>; DOORS.len()]> = IndexMap::new();
    for (size, unit, usual) in USUAL {
        let usual = if quick && usual >= 10_000 { usual / 10 } else { usual };
        for count in SCALES.map(|scale| usual * scale) {
            eprintln!("{count} {unit}");
            let stage = Stage::start().await?;
            let variables = stage.payer();
            let cases = prepare(&stage, &variables, size, count).await?;
            let at_once = if matches!(size, Size::CallsAtOnce) { count } else { 1 };
            let mut doors = open_doors(&programs, &variables).await?;
            for (name, next) in cases {
                let key = [name.to_owned(), format!("{usual} → {} {unit}", usual * SCALES[1])];
                for (door, times) in doors.iter_mut().zip(cells.entry(key).or_default()) {
                    let is_refused = matches!(door, Door::Http(_)) && at_once > HOSTED_AT_ONCE_MAX;
                    if door.offers(&next()) && !is_refused {
                        let once =
                            async || door.time(&Vec::from_iter((0..at_once).map(|_| next()))).await;
                        let time = median(if quick { 1 } else { 11 }, once).await;
                        times.push(milliseconds(
                            time.with_context(|| format!("{name}, {count} {unit}"))?,
                        ));
                    }
                }
            }
        }
    }
    let heading = ["Median, in ms", "Size"].into_iter().chain(DOORS).map(str::to_owned).collect();
    let rows = cells.into_iter().map(|(key, doors)| {
        let cell = |times: Vec<f64>| Vec::from_iter(times.into_iter().map(figure)).join(" → ");
        key.into_iter().chain(doors.map(cell)).collect()
    });
    Ok(table(&Vec::from_iter([heading].into_iter().chain(rows))))
}

async fn open_doors<'a>(programs: &'a Programs, variables: &Variables) -> Result<[Door<'a>; 4]> {
    let hosted = Endpoint::variables(&variables["INDEX_URL"]);
    Ok([
        Door::Library(agent(variables.clone())),
        Door::Cli(programs, variables.clone()),
        Door::mcp(programs.ours("stellarsight", &["mcp"], variables)).await?,
        Door::Http(Endpoint::start(programs.ours("rail402-mcp", &["--hosted"], &hosted)).await?),
    ])
}

/// Grows one thing to `count`, and gives the operations that it bears on.
async fn prepare<'a>(
    stage: &'a Stage,
    variables: &Variables,
    size: Size,
    count: usize,
) -> Result<Vec<Case<'a>>> {
    let pay: Case = ("pay", Box::new(|| Operation::pay(&stage.purchase())));
    let budget = fixed("budget", Operation::tool(Tool::Budget, json!({}), &["budget"]));
    let search = fixed("search", Operation::search(COMMON_QUERY));
    Ok(match size {
        Size::Listings => [search].into_iter().chain(catalogue_cases(stage, count)?).collect(),
        Size::Offers => {
            let offers = (1..=count).rev().map(|n| stage.seller.offer(1000 * n as i128)).collect();
            stage.seller.change(ITEM, |route| route.offers = offers);
            let quote = json!({ "url": stage.purchase(), "dryRun": true });
            let quote = Operation::tool(Tool::Pay, quote, &["pay", "--dry-run", &stage.purchase()]);
            vec![fixed("pay, dry run", quote), pay]
        }
        Size::AnswerKb => {
            stage.seller.change(ITEM, |route| route.answer = Answer::Sized(count * 1000));
            vec![pay]
        }
        Size::JournalRows => {
            journal::fill(stage, variables, count).await?;
            let commands = [
                ("payments", &["payments"][..]),
                ("payments --csv", &["payments", "--csv"]),
                ("wallet balance", &["wallet", "balance"]),
                ("doctor", &["doctor"]),
            ];
            let commands = commands.map(|(name, words)| fixed(name, Operation::command(words)));
            [pay, budget].into_iter().chain(commands).collect()
        }
        Size::OpenPayments => {
            leave_open(stage, variables, count).await?;
            vec![pay, budget]
        }
        Size::CallsAtOnce => vec![fixed("search", Operation::search(ITEM_QUERY)), pay, budget],
    })
}

fn fixed<'a>(name: &'static str, operation: Operation) -> Case<'a> {
    (name, Box::new(move || operation.clone()))
}

fn catalogue_cases<'a>(stage: &Stage, count: usize) -> Result<Vec<Case<'a>>> {
    let offer = stage.seller.offer(1000);
    stage.bazaar.load(filler(count, &offer));
    let last = filler(count, &offer).last().context("no listings")?.id();
    let uuid = stage.bazaar.id_of(&last).context("the last listing is missing")?;
    let describe =
        |id: &str| Operation::tool(Tool::Describe, json!({ "id": id }), &["describe", id]);
    let hosted = Some(("get_stellar_listing", json!({ "listingId": uuid })));
    let cheap = json!({ "query": COMMON_QUERY, "maxPrice": "1000" });
    let cheap =
        Operation::tool(Tool::Search, cheap, &["search", COMMON_QUERY, "--max-price", "1000"]);
    let in_units = json!({ "query": COMMON_QUERY, "maxPrice": { "amount": "0.0001" } });
    Ok(vec![
        fixed(
            "search by price",
            Operation { hosted: Some(("search_stellar_resources", in_units)), ..cheap },
        ),
        fixed("browse", Operation::tool(Tool::Browse, json!({}), &["browse"])),
        fixed("describe by URL", describe(&last)),
        fixed("describe by UUID", Operation { hosted, ..describe(&uuid) }),
        fixed("buy", Operation::command(&["buy", ITEM_QUERY])),
    ])
}

/// Leaves authorizations with a seller who neither settles them nor lets them go.
async fn leave_open(stage: &Stage, variables: &Variables, count: usize) -> Result<()> {
    stage
        .seller
        .change(ITEM, |route| route.lie = Some(Lie::HoldAndSettleLater { after_seconds: None }));
    let agent = agent(variables.clone());
    let results =
        join_all((0..count).map(|_| agent.call(Tool::Pay, json!({ "url": stage.purchase() }))))
            .await;
    stage.seller.change(ITEM, |route| route.lie = None);
    ensure!(results.iter().all(|result| result["money"] == "unknown"), "not open: {}", results[0]);
    Ok(())
}
