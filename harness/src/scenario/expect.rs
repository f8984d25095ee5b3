//! A step's `expect` table, read as a list of checks.

use serde_json::Value;

use super::{Hop, Location, Matcher, Money, Problem, Span, template::plain};

/// What a check looks at. Counts run from the start of the story.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    /// A path into the step's result, or into each result of a burst.
    Result(Vec<String>),
    /// How many results of a burst were `ok`, or had this code.
    Tally(String),
    /// The stages that the call reported as it went.
    Progress,
    /// How often a person was asked to approve.
    Approvals,
    /// `true` where the journal equals the ledger; otherwise how they differ.
    Reconciled,
    /// Distinct authorizations that an agent sent to a seller.
    Signatures,
    /// Transfers that the ledger applied.
    Transfers,
    Balance {
        account: String,
        asset: String,
    },
    Requests(Hop),
    /// A path into the latest such exchange.
    Wire(Hop, Vec<String>),
    /// The step's own duration, in milliseconds.
    Elapsed,
}

impl Subject {
    /// Whether it is known without asking the payer, so that any payer can be held to it.
    pub fn is_observable(&self) -> bool {
        !matches!(
            self,
            Self::Result(_) | Self::Tally(_) | Self::Progress | Self::Approvals | Self::Reconciled
        )
    }
}

/// One expectation, and where the file states it.
#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub location: Location,
    pub subject: Subject,
    pub matcher: Matcher,
}

impl Check {
    /// The checks of the `expect` table of the step at `step`.
    pub fn all(expect: &Value, step: &Location) -> Result<Vec<Self>, Problem> {
        let mut leaves = Vec::new();
        collect(expect, &mut Vec::new(), &mut leaves);
        let checks = leaves.into_iter().map(|(path, operator, operand)| {
            let keys = ["expect"].into_iter().chain(path.iter().copied()).chain(operator);
            let location = keys.fold(step.clone(), |location, key| location.at(key));
            match read(&path, operator.unwrap_or("is"), operand) {
                Ok((subject, matcher)) => Ok(Self { location, subject, matcher }),
                Err(cause) => Err(Problem::new(location, cause)),
            }
        });
        checks.collect()
    }
}

/// A path, the operator at its end if there is one, and the operand.
type Leaf<'a> = (Vec<&'a str>, Option<&'a str>, &'a Value);

fn collect<'a>(value: &'a Value, path: &mut Vec<&'a str>, leaves: &mut Vec<Leaf<'a>>) {
    match value.as_object().filter(|table| path.is_empty() || !table.is_empty()) {
        None => leaves.push((path.clone(), None, value)),
        Some(table) => {
            for (key, inner) in table {
                if !path.is_empty() && Matcher::is_operator(key) {
                    leaves.push((path.clone(), Some(key), inner));
                } else {
                    path.push(key);
                    collect(inner, path, leaves);
                    path.pop();
                }
            }
        }
    }
}

fn read(path: &[&str], operator: &str, operand: &Value) -> Result<(Subject, Matcher), String> {
    let owned = |keys: &[&str]| keys.iter().map(|&key| key.to_owned()).collect();
    let phrase = || plain(operand.clone());
    let subject = match path {
        ["signatures"] => Subject::Signatures,
        ["transfers"] => Subject::Transfers,
        ["approvals"] => Subject::Approvals,
        ["reconciled"] => Subject::Reconciled,
        ["progress"] => Subject::Progress,
        ["tally", outcome] => Subject::Tally((*outcome).to_owned()),
        ["requests", hop] => Subject::Requests(hop.parse()?),
        ["wire", hop, rest @ ..] => Subject::Wire(hop.parse()?, owned(rest)),
        ["elapsed"] => {
            let Span(elapsed) = phrase().parse()?;
            let millis = Value::from(elapsed.as_millis() as u64);
            return Ok((Subject::Elapsed, Matcher::new(operator, &millis)?));
        }
        ["balance", account] if operator == "is" => {
            let money: Money = phrase().parse()?;
            let matcher = Matcher::Is(money.to_string().into());
            return Ok((
                Subject::Balance { account: (*account).to_owned(), asset: money.asset },
                matcher,
            ));
        }
        ["balance", ..] => return Err(r#"write a balance as `balance.payer = "1 USDC"`"#.into()),
        ["requests", ..] => return Err(r#"write a count as `requests."seller /fx" = 2`"#.into()),
        ["result", rest @ ..] | rest => Subject::Result(owned(rest)),
    };
    Ok((subject, Matcher::new(operator, operand)?))
}
