//! A wallet's home with two payments in it, one settled and one open.

use stellar_strkey::ed25519::PublicKey;
use stellarsight_wallet::{
    BoxFuture, Clock, Env, JOURNAL_FILE, Settings, Signer, SignerError, Wallet,
};
use tempfile::TempDir;

const SCHEMA_1: &str = include_str!("../../../journal/src/schema-1.sql");
pub(crate) const PAYER: &str = "GA5ZSEJYB37JRC5AVCIA5MOP4RHTM335X2KGX3IHOJAPP5RE34K4KZVN";
const ROWS_1: &str = "
    INSERT INTO purse VALUES (1, 'stellar:testnet', 'GA5ZSEJYB37JRC5AVCIA5MOP4RHTM335X2KGX3IHOJAPP5RE34K4KZVN',
        'CBIELTK6YBZJU5UP2WWQEUCYKLPU6AUNZ2BQ4WWFEIE3USCIHMXQDAMA', 0, 0);
    INSERT INTO payment VALUES
        (1, 1, zeroblob(16), zeroblob(16), 'GET', 'https://seller.example/fx',
         'GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5', 100000, 'address', 7, 50, 60, 1000, 1005,
         'moved', 1005, 'abc', 0, 'handed-over', NULL),
        (2, 1, zeroblob(16), zeroblob(16), 'POST', 'https://seller.example/ocr',
         'GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5', 500000, 'address-v2', 8, 51, 61, 2000, 9000,
         'open', NULL, NULL, 1, 'none', zeroblob(16));
    INSERT INTO answer VALUES (1, 1004, 200, 'application/json', NULL, CAST('{\"mid\":5.4350}' AS BLOB));
    PRAGMA user_version = 1; PRAGMA journal_mode = WAL;";

pub(crate) struct Home(TempDir);

/// Knows an address and no key.
struct Watching([u8; 32]);

impl Signer for Watching {
    fn public_key(&self) -> [u8; 32] {
        self.0
    }

    fn sign(&self, _: [u8; 32]) -> BoxFuture<'_, Result<[u8; 64], SignerError>> {
        Box::pin(async { Err("no key".into()) })
    }
}

impl Home {
    pub(crate) fn in_format_1(edits: &str) -> Self {
        let home = TempDir::new().unwrap();
        let db = rusqlite::Connection::open(home.path().join(JOURNAL_FILE)).unwrap();
        db.execute_batch(&format!("PRAGMA synchronous = OFF; {SCHEMA_1}{ROWS_1}{edits}")).unwrap();
        Self(home)
    }

    pub(crate) fn wallet(&self, rpc: &str, payer: &str) -> Wallet {
        let home = self.0.path().to_str().unwrap();
        let env = Env::from_pairs([("STELLARSIGHT_HOME", home), ("STELLAR_RPC_URL", rpc)]);
        Wallet::builder(Settings::from_env(&env).unwrap())
            .signer(Watching(PublicKey::from_string(payer).unwrap().0))
            .clock(Clock::new(|| std::time::UNIX_EPOCH + std::time::Duration::from_secs(10)))
            .build()
    }
}
