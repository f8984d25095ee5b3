//! `budget`.

use stellarsight_wallet::Amount;

use super::{
    page::{Page, Span, dim, heading, plain, strong},
    payments,
    session::View,
};
use crate::tools::{AssetOutput, BudgetOutput};

impl View for BudgetOutput {
    fn page(&self) -> Page {
        let header =
            ["ASSET", "PER CALL", "ASKS ABOVE", "PER DAY", "SPENT", "PENDING", "LEFT", "BALANCE"];
        let mut page = Page::default();
        page.field("wallet", [plain(&self.payer)])
            .field("network", [plain(self.network)])
            .blank()
            .line([heading("The last 24 hours")])
            .table(header, self.assets.iter().map(row));
        if !self.recent.is_empty() {
            payments::table(page.blank().line([heading("Recent payments")]), &self.recent);
        }
        page
    }

    fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

fn row(asset: &AssetOutput) -> [Span; 8] {
    let whole = |amount: Amount| plain(amount.to_whole(asset.decimals));
    [
        strong(&asset.code),
        whole(asset.per_call),
        asset.approve_above.map_or_else(|| dim("-"), whole),
        whole(asset.per_day),
        whole(asset.spent),
        whole(asset.pending),
        strong(asset.left.to_whole(asset.decimals)),
        asset.balance.map_or_else(|| dim("-"), whole),
    ]
}
