//! What the stub servers share: their seams and their own strict x402 wire types.

mod seam;

pub use seam::{Client, Clock};
