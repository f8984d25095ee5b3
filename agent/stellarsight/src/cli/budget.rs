//! `budget`.

use serde_json::Value;
use stellarsight_wallet::Amount;

use super::{
    page::{Page, dim, each, heading, plain, shown, strong},
    payments,
};

pub(super) fn page(result: &Value) -> Page {
    let row = |asset: &Value| {
        let whole = |name: &str| {
            let decimals = asset["decimals"].as_u64()?.try_into().ok()?;
            Some(asset[name].as_str()?.parse::<Amount>().ok()?.to_whole(decimals))
        };
        let cell = |name| whole(name).map_or_else(|| dim("-"), plain);
        [
            strong(shown(&asset["code"])),
            cell("perCall"),
            cell("approveAbove"),
            cell("perDay"),
            cell("spent"),
            cell("pending"),
            strong(whole("left").unwrap_or_default()),
            cell("balance"),
        ]
    };
    let header =
        ["ASSET", "PER CALL", "ASKS ABOVE", "PER DAY", "SPENT", "PENDING", "LEFT", "BALANCE"];
    let mut page = Page::default();
    page.field("wallet", [plain(shown(&result["payer"]))])
        .field("network", [plain(shown(&result["network"]))])
        .blank()
        .line([heading("The last 24 hours")])
        .table(header, each(&result["assets"]).iter().map(row));
    let recent = each(&result["recent"]);
    if !recent.is_empty() {
        payments::table(page.blank().line([heading("Recent payments")]), recent);
    }
    page
}
