//! A world's facilitator, seller and Bazaars.

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use indexmap::IndexMap;
use serde_json::{Value, json};
use stellarsight_stub_bazaar::{Bazaar, Dialect, Listing, filler};
use stellarsight_stub_facilitator::{Facilitator, FacilitatorConfig, Manner};
use stellarsight_stub_seller::{Answer, Route, Seller, SellerConfig};
use stellarsight_stub_wire::{PaymentRequirements, client_of};

use super::{PAYEE, World};
use crate::scenario::{
    Offer, Sale, Setup, Stock, party,
    template::{Lookup, fill, fill_text},
};

/// The account that pays the fees of the facilitator's transactions, and the one that bumps them.
const SPONSOR: &str = "facilitator";
const FEE_BUMPER: &str = "fee-bumper";
/// The price of a made-up listing, in atomic units.
const FILLER_PRICE: i128 = 10_000;

/// The name of the facilitator's `nth` account, from 0.
pub fn sponsor_name(nth: usize) -> String {
    if nth == 0 { SPONSOR.to_owned() } else { format!("{SPONSOR}-{nth}") }
}

#[derive(Default)]
pub(super) struct Market {
    indexes: IndexMap<String, Bazaar>,
    manner: Option<Manner>,
    fee_ceiling: Option<i64>,
    fee_bump: bool,
}

impl Market {
    pub(super) fn index_names(&self) -> impl Iterator<Item = &str> {
        self.indexes.keys().map(String::as_str)
    }
}

impl World {
    pub fn seller(&self) -> &Seller {
        self.seller.get().expect("a world is handed out with its market open")
    }

    /// The Bazaar of this name. The first is `index`.
    pub fn bazaar(&self, name: &str) -> Option<Bazaar> {
        self.market.lock().indexes.get(name).cloned()
    }

    pub(super) async fn open_market(&self, setup: &Setup) -> Result<(), String> {
        let (usdc, asset) = self.asset("USDC").await?;
        let mut second_asset = None;
        if setup.services {
            second_asset = Some(self.asset("SXT").await?.1);
            self.let_receive(PAYEE, "SXT").await?;
        }
        let url = |name| self.url(name).unwrap_or_default();
        let usual = SellerConfig::new(
            url(party::SELLER),
            self.address(PAYEE),
            url(party::FACILITATOR),
            self.net.client(party::SELLER),
        );
        let config = SellerConfig {
            clock: self.clock.clone(),
            network: self.chain.network().id.clone(),
            asset,
            asset_code: usdc.code(),
            second_asset,
            services: setup.services,
            ..usual
        };
        let router = self.seller.get_or_init(|| Seller::new(config)).router();
        self.net.plug(party::SELLER, &self.place(party::SELLER).await?, client_of(router));
        for nth in 0..self.chain.sponsors() {
            self.open_account(&sponsor_name(nth)).await?;
        }
        Ok(())
    }

    pub(super) async fn change_market(&self, setup: &Setup) -> Result<(), String> {
        let is_first = self.market.lock().indexes.is_empty();
        if let Some(manner) = setup.seller {
            self.seller().set_manner(manner);
        }
        for (key, sale) in &setup.sell {
            self.seller()
                .sell(self.route(key, sale).await.map_err(|cause| format!("`{key}`: {cause}"))?);
        }

        let usual = Stock::default();
        let first =
            setup.index.as_ref().or(is_first.then_some(&usual)).map(|stock| (party::INDEX, stock));
        for (name, stock) in first
            .into_iter()
            .chain(setup.indexes.iter().map(|(name, stock)| (name.as_str(), stock)))
        {
            self.stock(name, stock).await.map_err(|cause| format!("`{name}`: {cause}"))?;
        }

        let is_changed =
            setup.facilitator.is_some() || setup.fee_ceiling.is_some() || setup.fee_bump.is_some();
        if is_first || is_changed {
            self.start_facilitator(setup).await?;
        }
        Ok(())
    }

    async fn route(&self, key: &str, sale: &Sale) -> Result<Route, String> {
        let method: Method = sale
            .method
            .as_deref()
            .unwrap_or("GET")
            .parse()
            .map_err(|_| "that is no HTTP method")?;
        let usual = match key.split_once('#') {
            Some((path, tool)) => Route { path: path.to_owned(), ..Route::tool(tool) },
            None => Route::http(method, key),
        };
        let mut offers = Vec::new();
        for offer in &sale.price.0 {
            offers.push(self.offer(offer, sale).await?);
        }
        let lookup = |name: &str| self.lookup(name);
        let text = |text: &Option<String>| {
            fill(text, &lookup).map(|text| text.as_str().map(str::to_owned))
        };
        Ok(Route {
            offers,
            mcp: sale.mcp.clone(),
            answer: answer(key, sale, &lookup)?,
            headers: headers(sale, &lookup)?,
            status: sale.status.unwrap_or(usual.status),
            delay: sale.takes.unwrap_or_default().0,
            listed: sale.listed.unwrap_or(true),
            name: text(&sale.name)?,
            description: text(&sale.description)?,
            tags: sale.tags.clone(),
            challenge: sale.challenge.unwrap_or_default(),
            identifier: sale.identifier,
            upfront: sale.upfront,
            lie: sale.lie,
            ..usual
        })
    }

    async fn offer(
        &self,
        Offer { money, payee }: &Offer,
        sale: &Sale,
    ) -> Result<PaymentRequirements, String> {
        let payee = payee.as_deref().unwrap_or(PAYEE);
        self.let_receive(payee, &money.asset).await?;
        let usual = self.seller().offer(money.atomic);
        Ok(PaymentRequirements {
            asset: self.asset(&money.asset).await?.1,
            pay_to: self.address(payee),
            max_timeout_seconds: sale
                .valid_for
                .map_or(usual.max_timeout_seconds, |span| span.0.as_secs()),
            ..usual
        })
    }

    /// Opens or restocks a Bazaar. A later change of price leaves its listing as it was.
    async fn stock(&self, name: &str, stock: &Stock) -> Result<(), String> {
        let bazaar = match self.bazaar(name) {
            Some(bazaar) => bazaar,
            None => {
                let bazaar = Bazaar::new(Dialect::default(), self.clock.clone());
                self.net.plug(name, &self.place(name).await?, client_of(bazaar.router()));
                self.market.lock().indexes.insert(name.to_owned(), bazaar.clone());
                bazaar
            }
        };
        if let Some(dialect) = stock.dialect {
            bazaar.set_dialect(dialect);
        }
        bazaar.load(filler(stock.filler.unwrap_or(0) as usize, &self.seller().offer(FILLER_PRICE)));
        for challenge in self.seller().listings().iter().filter(|_| !stock.empty) {
            bazaar.publish(Listing::from_challenge(challenge).map_err(|cause| cause.to_string())?);
        }
        for item in &stock.listings {
            let item = fill(item, &|name| self.lookup(name))?;
            bazaar.publish(Listing::from_item(&item).map_err(|cause| cause.to_string())?);
        }
        for (url, state) in &stock.states {
            let id = bazaar.id_of(&fill_text(url, &|name| self.lookup(name))?);
            bazaar.set_state(&id.ok_or_else(|| format!("`{url}` is not listed"))?, *state);
        }
        Ok(())
    }

    /// Starts a facilitator in place of any earlier one, whose memory of settlements goes with it.
    async fn start_facilitator(&self, setup: &Setup) -> Result<(), String> {
        let (manner, fee_ceiling, fee_bump) = {
            let market = &mut *self.market.lock();
            market.manner = setup.facilitator.or(market.manner);
            market.fee_ceiling = setup.fee_ceiling.or(market.fee_ceiling);
            market.fee_bump = setup.fee_bump.unwrap_or(market.fee_bump);
            (market.manner, market.fee_ceiling, market.fee_bump)
        };
        if fee_bump {
            self.open_account(FEE_BUMPER).await?;
        }
        let usual = FacilitatorConfig::new(
            self.chain.network().clone(),
            self.url(party::RPC).unwrap_or_default(),
            (0..self.chain.sponsors()).map(|nth| self.chain.key(&sponsor_name(nth))).collect(),
            self.net.client(party::FACILITATOR),
            self.clock.clone(),
        );
        let facilitator = Facilitator::new(FacilitatorConfig {
            manner: manner.unwrap_or(usual.manner),
            fee_ceiling,
            fee_bump: fee_bump.then(|| self.chain.key(FEE_BUMPER)),
            cataloguer: self.bazaar(party::INDEX).map(|bazaar| bazaar.cataloguer()),
            ..usual
        });
        self.net.plug(
            party::FACILITATOR,
            &self.place(party::FACILITATOR).await?,
            client_of(facilitator.router()),
        );
        Ok(())
    }
}

fn answer(key: &str, sale: &Sale, lookup: Lookup) -> Result<Answer, String> {
    let mut given = Vec::new();
    given.extend(sale.echo.then_some(Answer::Echo));
    given.extend(sale.picture.then_some(Answer::Picture));
    given.extend(sale.answer_bytes.map(|bytes| Answer::Sized(bytes as usize)));
    if let Some(encoded) = &sale.answer_base64 {
        let bytes = STANDARD.decode(encoded).map_err(|_| "`answer-base64` is not base64")?;
        given.push(Answer::Bytes(bytes.into()));
    }
    if let Some(events) = &sale.events {
        let events = events.iter().map(|event| fill_text(event, lookup));
        given.push(Answer::Events(events.collect::<Result<_, _>>()?));
    }
    if let Some(result) = &sale.tool_result {
        given.push(Answer::ToolResult(fill(result, lookup)?));
    }
    match fill(&sale.answer, lookup)? {
        Value::Null => {}
        Value::String(text) => given.push(Answer::Text(text)),
        value => given.push(Answer::Json(value)),
    }
    if given.len() > 1 {
        return Err("a sale has one answer, and this one names several".into());
    }
    Ok(given.pop().unwrap_or_else(|| Answer::Json(json!({"sold": key}))))
}

fn headers(sale: &Sale, lookup: Lookup) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::new();
    for (name, value) in &sale.headers {
        let value = HeaderValue::try_from(fill_text(value, lookup)?).ok();
        let header = HeaderName::try_from(name).ok().zip(value);
        let (name, value) = header.ok_or_else(|| format!("`{name}` cannot be sent as a header"))?;
        headers.insert(name, value);
    }
    Ok(headers)
}
