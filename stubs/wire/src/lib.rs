//! What the stub servers share: their seams and their own strict x402 wire types.

mod catalogue;
pub mod header;
mod seam;
pub mod stellar;
mod x402;

pub use self::{
    catalogue::{BazaarStatus, Cataloguer, Settled},
    seam::{Client, Clock, client_of, fetch, post_json},
    x402::{
        EXACT, FacilitatorRequest, Object, PaymentPayload, PaymentRequired, PaymentRequirements,
        ResourceInfo, SettleResponse, Supported, SupportedKind, VerifyResponse, X402_VERSION,
    },
};
