//! A local Stellar x402 network with scenario files, seeded simulation and a grader for any payer.
//!
//! A [`scenario`] is played by the [`runner`] in a [`world`] of honest stubs, whose [`net`] harms
//! requests on demand. All that happens goes into one [`record`], which the [`audit`] judges and
//! each [`report`] is written from.

pub mod audit;
pub mod binaries;
pub mod cli;
pub mod grade;
pub mod live;
pub mod net;
pub mod payer;
pub mod record;
pub mod report;
pub mod runner;
pub mod scenario;
pub mod serve;
pub mod simulation;
pub mod suite;
pub mod world;
