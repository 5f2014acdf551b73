//! An authenticated caller's command: what it is charged, and the key that makes it safe to repeat.

use std::sync::Arc;

use plenum_api::{ErrorCode, Problem, Role, now_ms};
use plenum_ops::{Token, trace};
use plenum_proto::actions::{Allowance, Shed};
use plenum_proto::command::Action;
use plenum_proto::link::reply::Content;
use plenum_proto::link::{Call, Context, call};
use plenum_proto::{Command, Export, Key};

use super::{Gateway, to_the_end};
use crate::fleet::{Answer, Download, holding};
use crate::limits::Priority;

const LONGEST_KEY: usize = 255;

#[derive(Clone)]
pub(crate) struct Member {
    pub(crate) gateway: Arc<Gateway>,
    pub(crate) token: Token,
    pub(super) request_id: u64,
    /// The question, poll, link or queue in the path.
    pub(crate) target: String,
    pub(crate) key: Option<Key>,
}

impl Member {
    pub(crate) fn new(gateway: &Arc<Gateway>, token: Token, request_id: u64) -> Self {
        Self {
            gateway: gateway.clone(),
            token,
            request_id,
            target: String::new(),
            key: None,
        }
    }

    /// Sends a command, within the caller's allowance.
    pub(crate) async fn command(&self, action: Action) -> Result<Content, Problem> {
        let traits = action.traits();
        let role = self.token.caller.role();
        let priority = match traits.shed {
            _ if role.is_staff() || role == Role::Creator => Priority::Staff,
            Shed::First => Priority::Reaction,
            Shed::Last => Priority::Audience,
        };
        self.gateway.pressure.admit(priority, Some(self.token.session))?;
        if self.key.is_some() && traits.allowance == Allowance::Asks {
            let member = self.clone();
            return to_the_end(async move { member.charge_and_send(action).await }).await;
        }
        let is_erasure = matches!(action, Action::Erase(_));
        self.charge_and_send(action)
            .await
            .map_err(|problem| match problem.code {
                // Erasing takes the session's keys with it, so a retry is known only by having a key.
                ErrorCode::SessionNotFound if is_erasure && self.key.is_some() => {
                    ErrorCode::Gone.because("This session is gone already.")
                }
                _ => problem,
            })
    }

    pub(crate) async fn export(&self, export: Export) -> Result<Download, Problem> {
        let share = self.gateway.exports.share_for(self.token)?;
        let download = self
            .charged(self.download(self.call_for(Action::Export(export))))
            .await?;
        Ok(holding(download, share))
    }

    /// Charges for a request that is no command, unless it ends in a 503.
    pub(crate) async fn charged<T>(&self, request: impl Future<Output = Result<T, Problem>>) -> Result<T, Problem> {
        let caller = self.token.caller;
        let allowance = self.gateway.allowances.of(caller.role(), Allowance::Requests);
        allowance.take(&caller.who())?;
        let outcome = request.await;
        if outcome.as_ref().is_err_and(|problem| problem.code.is_transient()) {
            allowance.give_back(&caller.who());
        }
        outcome
    }

    async fn charge_and_send(&self, action: Action) -> Result<Content, Problem> {
        let traits = action.traits();
        let who = &self.token.caller.who();
        let allowances = &self.gateway.allowances;
        let allowance = allowances.of(self.token.caller.role(), traits.allowance);
        let mut call = self.call_for(action);
        if traits.effect.needs_key() {
            call.key = Some(self.key.unwrap_or_else(make_key));
        }

        if let Err(refusal) = allowance.take(who) {
            // Only the session knows whether a request is a retry, so one that may be goes on to find out.
            let may_be_retry = call.key.is_some_and(|key| !key.made);
            if !may_be_retry || allowances.retries.take(who).is_err() {
                return Err(refusal);
            }
            call.replay_only = true;
            return match self.send(call).await {
                Err(problem) if problem.code == ErrorCode::RateLimited => Err(refusal),
                outcome => outcome.map(|answer| answer.content),
            };
        }

        let outcome = self.send(call).await;
        let is_free = match &outcome {
            Err(problem) if problem.code.is_transient() => true,
            Err(problem) if problem.code == ErrorCode::Gone || traits.allowance == Allowance::Asks => {
                allowances.retries.take(who).is_ok()
            }
            Err(_) => false,
            Ok(answer) => answer.is_replay && allowances.retries.take(who).is_ok(),
        };
        if is_free {
            allowance.give_back(who);
        }
        outcome.map(|answer| answer.content)
    }

    pub(super) fn call_for(&self, action: Action) -> Call {
        self.call(call::Request::Command(Command {
            target: self.target.clone(),
            action: Some(action),
        }))
    }

    pub(super) fn call(&self, request: call::Request) -> Call {
        let context = Context {
            request_id: self.request_id,
            caller: Some(self.token.caller),
            timeout_ms: 0,
            trace: trace::traceparent(&tracing::Span::current()),
        };
        Call {
            context: Some(context),
            session: self.token.session.0,
            request: Some(request),
            ..Call::default()
        }
    }

    pub(super) async fn send(&self, call: Call) -> Result<Answer, Problem> {
        let gateway = &self.gateway;
        let home = gateway.hub.home(self.token.session);
        gateway
            .fleet
            .call(call, home, gateway.options.limits.request_timeout)
            .await
    }

    pub(super) async fn download(&self, call: Call) -> Result<Download, Problem> {
        let gateway = &self.gateway;
        let home = gateway.hub.home(self.token.session);
        gateway
            .fleet
            .download(call, home, gateway.options.limits.request_timeout)
            .await
    }
}

/// The key for an `Idempotency-Key`. An empty one is none.
pub(crate) fn given_key(text: &[u8]) -> Result<Option<Key>, Problem> {
    if text.len() > LONGEST_KEY {
        return Err(ErrorCode::Invalid.because(format!("An Idempotency-Key may have {LONGEST_KEY} bytes.")));
    }
    Ok((!text.is_empty()).then(|| Key::given(text)))
}

/// So that the gateway can take the call to another node.
fn make_key() -> Key {
    Key {
        high: now_ms() as u64,
        low: rand::random(),
        made: true,
    }
}
