//! The classic operations that set up accounts and assets: create an account, trust, pay.

use stellar_xdr::{
    self as xdr, AccountId, ChangeTrustAsset, ChangeTrustOp, ChangeTrustResult, CreateAccountOp,
    CreateAccountResult, LedgerEntryData, OperationBody, OperationResult, OperationResultTr,
    PaymentOp, PaymentResult, ScString, ScVal, TrustLineEntry, TrustLineFlags,
};
use stellarsight_stub_wire::stellar::{Asset, Network, symbol};

use super::{Candidate, Effects, Outcome, address, asset_event};
use crate::{
    chain::Chain,
    entries::{Entries, new_account, new_trustline, spendable, trustline_key},
    protocol::BASE_RESERVE,
};

impl Chain {
    pub(super) fn apply_classic(&mut self, candidate: &Candidate) -> Outcome {
        let (network, ledger) = (self.network.clone(), self.latest);
        let entries = self.entries_mut();
        let (mut results, mut effects, mut succeeded) = (Vec::new(), Vec::new(), true);
        for operation in candidate.tx.operations.iter() {
            let source = candidate.source_of(operation);
            let mut step =
                Step { entries, network: &network, ledger, source, effects: Effects::default() };
            let verdict = step.run(&operation.body);
            effects.push(step.effects);
            succeeded &= verdict.succeeded;
            results.push(verdict.result);
        }
        if !succeeded {
            entries.undo(effects.drain(..).flat_map(|done| done.changes));
        }
        Outcome { results, effects: succeeded.then_some(effects), ..Outcome::default() }
    }
}

/// One operation under way.
struct Step<'a> {
    entries: &'a mut Entries,
    network: &'a Network,
    ledger: u32,
    source: AccountId,
    effects: Effects,
}

struct Verdict {
    succeeded: bool,
    result: OperationResult,
}

/// Each kind of operation has its own type of result.
fn verdict<R>(done: Result<(), R>, success: R, kind: fn(R) -> OperationResultTr) -> Verdict {
    let succeeded = done.is_ok();
    Verdict { succeeded, result: OperationResult::OpInner(kind(done.err().unwrap_or(success))) }
}

impl Step<'_> {
    fn run(&mut self, body: &OperationBody) -> Verdict {
        use OperationResultTr::{ChangeTrust, CreateAccount, Payment};
        let Some(source) = self.entries.account(&self.source) else {
            return Verdict { succeeded: false, result: OperationResult::OpNoAccount };
        };
        let spare = spendable(source);
        match body {
            OperationBody::CreateAccount(op) => {
                verdict(self.create_account(op, spare), CreateAccountResult::Success, CreateAccount)
            }
            OperationBody::ChangeTrust(op) => {
                verdict(self.change_trust(op, spare), ChangeTrustResult::Success, ChangeTrust)
            }
            OperationBody::Payment(op) => {
                verdict(self.pay(op, spare), PaymentResult::Success, Payment)
            }
            _ => Verdict { succeeded: false, result: OperationResult::OpNotSupported },
        }
    }

    fn create_account(
        &mut self,
        op: &CreateAccountOp,
        spare: i64,
    ) -> Result<(), CreateAccountResult> {
        let (to, amount) = (&op.destination, op.starting_balance);
        if amount < 0 || *to == self.source {
            return Err(CreateAccountResult::Malformed);
        } else if self.entries.account(to).is_some() {
            return Err(CreateAccountResult::AlreadyExist);
        } else if amount < 2 * BASE_RESERVE {
            return Err(CreateAccountResult::LowReserve);
        } else if amount > spare {
            return Err(CreateAccountResult::Underfunded);
        }
        self.edit_source(|source| source.balance -= amount);
        self.put(new_account(to.clone(), amount, self.ledger));
        self.announce(&Asset::Native, to, amount);
        Ok(())
    }

    fn change_trust(&mut self, op: &ChangeTrustOp, spare: i64) -> Result<(), ChangeTrustResult> {
        let asset = Asset::from(match op.line.clone() {
            ChangeTrustAsset::CreditAlphanum4(asset) => xdr::Asset::CreditAlphanum4(asset),
            ChangeTrustAsset::CreditAlphanum12(asset) => xdr::Asset::CreditAlphanum12(asset),
            _ => xdr::Asset::Native,
        });
        let issuer = asset.issuer().filter(|issuer| **issuer != self.source && op.limit >= 0);
        let issuer = issuer.ok_or(ChangeTrustResult::Malformed)?;
        let existing = self.entries.trustline(&self.source, &asset).cloned();
        match existing {
            Some(line) if op.limit < line.balance => return Err(ChangeTrustResult::InvalidLimit),
            None if op.limit == 0 => return Err(ChangeTrustResult::InvalidLimit),
            Some(_) if op.limit == 0 => {
                let removed = self.entries.write(trustline_key(&self.source, &asset), None);
                self.effects.changes.push(removed);
                self.edit_source(|source| source.num_sub_entries -= 1);
            }
            _ if self.entries.account(issuer).is_none() => return Err(ChangeTrustResult::NoIssuer),
            Some(line) => {
                self.put(LedgerEntryData::Trustline(TrustLineEntry { limit: op.limit, ..line }));
            }
            None if spare < BASE_RESERVE => return Err(ChangeTrustResult::LowReserve),
            None => {
                let line = new_trustline(self.source.clone(), &asset, op.limit);
                self.put(LedgerEntryData::Trustline(line));
                self.edit_source(|source| source.num_sub_entries += 1);
            }
        }
        Ok(())
    }

    fn pay(&mut self, op: &PaymentOp, spare: i64) -> Result<(), PaymentResult> {
        let (to, amount) = (op.destination.clone().account_id(), op.amount);
        let asset = Asset::from(op.asset.clone());
        if amount <= 0 {
            return Err(PaymentResult::Malformed);
        }
        let held = self.entries.account(&to).ok_or(PaymentResult::NoDestination)?.balance;
        match asset.issuer() {
            None if amount > spare => return Err(PaymentResult::Underfunded),
            None if held.checked_add(amount).is_none() => return Err(PaymentResult::LineFull),
            None => {
                self.edit_source(|source| source.balance -= amount);
                let credit = self.entries.edit_account(&to, self.ledger, |to| to.balance += amount);
                self.effects.changes.extend(credit);
            }
            Some(issuer) => {
                use PaymentResult::*;
                if to != *issuer {
                    self.adjust_line(&to, &asset, amount, [NoTrust, NotAuthorized, LineFull])?;
                }
                if self.source != *issuer {
                    let failures = [SrcNoTrust, SrcNotAuthorized, Underfunded];
                    self.adjust_line(&self.source.clone(), &asset, -amount, failures)?;
                }
            }
        }
        self.announce(&asset, &to, amount);
        Ok(())
    }

    fn adjust_line(
        &mut self,
        holder: &AccountId,
        asset: &Asset,
        amount: i64,
        [missing, deauthorized, out_of_range]: [PaymentResult; 3],
    ) -> Result<(), PaymentResult> {
        let line = self.entries.trustline(holder, asset).ok_or(missing)?.clone();
        if line.flags & TrustLineFlags::AuthorizedFlag as u32 == 0 {
            return Err(deauthorized);
        }
        let balance = line.balance.checked_add(amount).filter(|sum| (0..=line.limit).contains(sum));
        let balance = balance.ok_or(out_of_range)?;
        self.put(LedgerEntryData::Trustline(TrustLineEntry { balance, ..line }));
        Ok(())
    }

    fn put(&mut self, data: LedgerEntryData) {
        self.effects.changes.push(self.entries.put(data, self.ledger));
    }

    fn edit_source(&mut self, edit: impl FnOnce(&mut xdr::AccountEntry)) {
        self.effects.changes.extend(self.entries.edit_account(&self.source, self.ledger, edit));
    }

    /// Emits the event that the asset's contract would have (CAP-67).
    fn announce(&mut self, asset: &Asset, to: &AccountId, amount: i64) {
        let from = &self.source;
        let mut topics = match [from, to].map(|party| asset.issuer() == Some(party)) {
            [true, false] => vec![symbol("mint").into(), address(to)],
            [false, true] => vec![symbol("burn").into(), address(from)],
            _ => vec![symbol("transfer").into(), address(from), address(to)],
        };
        let name = asset.to_string().try_into().expect("an asset's name is short");
        topics.push(ScVal::String(ScString(name)));
        self.effects.events.push(asset_event(self.network, asset, topics, amount));
    }
}
