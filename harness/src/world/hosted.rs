//! A world's hosted endpoint.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use rail402_mcp::{Endpoint, Settings};
use stellarsight_stub_bazaar::{AccessKey, Limits};

use super::World;
use crate::{
    net::Sender,
    scenario::{HostedSetup, party, template::fill_text},
};

/// A running endpoint.
pub struct Hosted {
    pub endpoint: Endpoint,
    /// What its clients were told, in the terms of its metrics: counts by series.
    pub seen: Mutex<BTreeMap<String, u64>>,
}

impl Hosted {
    /// The host name that it answers to.
    pub const HOST: &str = "mcp.example";
    /// The key of Rail402's published HMAC vectors. No real Bazaar knows it.
    pub const ACCESS_KEY: &str = "r402_demo-key_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";
}

impl World {
    pub fn hosted(&self) -> Option<Arc<Hosted>> {
        self.hosted.lock().clone()
    }

    pub(super) fn start_hosted(&self, setup: &HostedSetup) -> Result<(), String> {
        let mut variables = vec![
            ("RAIL402_MCP_UPSTREAM", self.url(party::INDEX).unwrap_or_default()),
            ("PUBLIC_HOSTS", Hosted::HOST.into()),
            ("TRUSTED_PROXY_HOPS", "0".into()),
        ];
        let mut limits = Limits::default();
        if let Some(record) = setup.access_key {
            let file = self.home.path().join("bazaar-key");
            std::fs::write(&file, Hosted::ACCESS_KEY).map_err(|cause| cause.to_string())?;
            variables.push(("RAIL402_MCP_UPSTREAM_KEY_FILE", file.display().to_string()));
            limits.keys.push(AccessKey::internal(
                Hosted::ACCESS_KEY,
                record.in_all,
                record.per_client,
            ));
        }
        for (name, value) in &setup.env {
            variables.push((name, fill_text(value, &|name| self.lookup(name))?));
        }
        let settings = Settings::from_variables(variables).map_err(|cause| cause.to_string())?;

        if let Some(bazaar) = self.bazaar(party::INDEX) {
            bazaar.set_limits(setup.bazaar_limits.then_some(limits));
        }
        let endpoint = Endpoint::new(settings, self.net.http(Sender::party(party::HOSTED)));
        *self.hosted.lock() = Some(Arc::new(Hosted { endpoint, seen: Mutex::default() }));
        Ok(())
    }
}
