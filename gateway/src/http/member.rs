//! An authenticated caller, and the way from their request to a node: limits, key, context, call.

use std::sync::Arc;

use aws_lc_rs::digest;
use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use plenum_ops::trace;
use plenum_proto::command::Action;
use plenum_proto::link::reply::Answer;
use plenum_proto::link::{Call, Context, call};
use plenum_proto::log::Key;
use plenum_proto::{Code, Command, Problem, Role, SessionId, Token, now_ms};
use tracing::Instrument;

use super::{Refusal, Visit};
use crate::Gateway;
use crate::limits::Priority;

const LONGEST_KEY: usize = 255;

#[derive(Clone)]
pub(crate) struct Member {
    pub(crate) gateway: Arc<Gateway>,
    pub(crate) token: Token,
    pub(super) visit: Visit,
    /// The question, poll, link or queue in the path.
    pub(super) target: String,
    pub(super) key: Option<Key>,
}

impl FromRequestParts<Arc<Gateway>> for Member {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self, Refusal> {
        let token = gateway.verify(bearer(&parts.headers)?)?;
        let visit = *parts.extensions.get().expect("every request is given its visit");
        let mut member = Self {
            gateway: gateway.clone(),
            token,
            visit,
            target: String::new(),
            key: given_key(&parts.headers)?,
        };
        let path = RawPathParams::from_request_parts(parts, gateway).await;
        for (name, value) in &path.map_err(|_| Code::NotFound.because("The path is not UTF-8."))? {
            if name != "id" {
                value.clone_into(&mut member.target);
            } else if SessionId::parse(value) != Some(token.session) {
                return Err(Code::Forbidden.because("This token is for another session.").into());
            }
        }
        Ok(member)
    }
}

impl Member {
    /// Sends a command, within the caller's allowance.
    pub(super) async fn command(&self, action: Action) -> Result<Answer, Problem> {
        let (role, pressure) = (self.token.caller.role(), &self.gateway.pressure);
        let priority = match action {
            _ if role.is_staff() || role == Role::Creator => Priority::Staff,
            Action::React(_) => Priority::Reaction,
            _ => Priority::Audience,
        };
        pressure.admit(priority, Some(self.token.session))?;
        if self.key.is_some() && matches!(action, Action::Ask(_)) {
            // A client that gives up and retries must still have its allowance put right, so this outlives the request.
            let member = self.clone();
            let asking = tokio::spawn(async move { member.charge_and_send(action).await }.in_current_span());
            return asking
                .await
                .unwrap_or_else(|_| Err(Code::Unavailable.because("This gateway is stopping.")));
        }
        match self.charge_and_send(action).await? {
            Answer::Body(body) if priority != Priority::Staff => pressure.hold(body).map(Answer::Body),
            answer => Ok(answer),
        }
    }

    /// Charges for a request that is no command, unless it ends in a 503.
    pub(crate) async fn charged<T>(&self, request: impl Future<Output = Result<T, Problem>>) -> Result<T, Problem> {
        let (allowance, who) = (
            self.gateway.allowances.requests_of(self.token.caller.role()),
            &self.token.caller.subject,
        );
        allowance.take(who)?;
        let outcome = request.await;
        if outcome.as_ref().is_err_and(|problem| problem.code.is_transient()) {
            allowance.give_back(who);
        }
        outcome
    }

    async fn charge_and_send(&self, action: Action) -> Result<Answer, Problem> {
        let (role, who) = (self.token.caller.role(), &self.token.caller.subject);
        let allowances = &self.gateway.allowances;
        let asking = role == Role::Participant && matches!(action, Action::Ask(_));
        let allowance = if asking {
            &allowances.asks
        } else {
            allowances.requests_of(role)
        };
        let given_key = self.key.filter(|_| action.needs_key());
        // Only the session knows whether a request is a retry, so one that may be goes on to find out.
        let refusal = allowance.take(who).err();
        if let Some(refusal) = refusal
            .as_ref()
            .filter(|_| given_key.is_none() || allowances.fruitless.take(who).is_err())
        {
            return Err(refusal.clone());
        }
        let key = given_key.or_else(|| {
            action.needs_key().then(|| Key {
                high: now_ms() as u64,
                low: rand::random(),
                made: true,
            })
        });
        let outcome = self
            .send(Call {
                key,
                replay_only: refusal.is_some(),
                ..self.call_for(action)
            })
            .await;

        let code = outcome.as_ref().err().map(|problem| problem.code);
        let retried = matches!(outcome, Ok((_, true))) || code == Some(Code::Gone);
        match refusal {
            Some(refusal) if code == Some(Code::RateLimited) => return Err(refusal),
            Some(_) => {}
            None if code.is_some_and(Code::is_transient) => allowance.give_back(who),
            None if (retried || asking && code.is_some()) && allowances.fruitless.take(who).is_ok() => {
                allowance.give_back(who)
            }
            None => {}
        }
        outcome.map(|(answer, _)| answer)
    }

    pub(super) fn call_for(&self, action: Action) -> Call {
        self.call(call::Request::Command(Command {
            target: self.target.clone(),
            action: Some(action),
        }))
    }

    pub(super) fn call(&self, request: call::Request) -> Call {
        let trace = trace::traceparent(&tracing::Span::current());
        let context = Context {
            request_id: self.visit.request_id,
            caller: Some(self.token.caller),
            timeout_ms: 0,
            trace,
        };
        Call {
            context: Some(context),
            session: self.token.session.0,
            request: Some(request),
            ..Call::default()
        }
    }

    /// Also returns whether the command had taken effect before.
    pub(super) async fn send(&self, call: Call) -> Result<(Answer, bool), Problem> {
        let gateway = &self.gateway;
        gateway
            .fleet
            .call(
                call,
                gateway.hub.home(self.token.session),
                gateway.options.limits.request_timeout,
            )
            .await
    }
}

pub(super) fn bearer(headers: &HeaderMap) -> Result<&str, Problem> {
    let credentials = headers
        .get(header::AUTHORIZATION)
        .and_then(|value| std::str::from_utf8(value.as_bytes()).ok()?.split_once(' '));
    let token = credentials
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim());
    token.ok_or_else(|| Code::Unauthorized.because("This route needs the header `Authorization: Bearer TOKEN`."))
}

pub(super) fn given_key(headers: &HeaderMap) -> Result<Option<Key>, Problem> {
    let Some(key) = headers.get("idempotency-key").filter(|key| !key.is_empty()) else {
        return Ok(None);
    };
    if key.len() > LONGEST_KEY {
        return Err(Code::Invalid.because(format!("An Idempotency-Key may have {LONGEST_KEY} bytes.")));
    }
    let [high, low] = hash(key.as_bytes());
    Ok(Some(Key { high, low, made: false }))
}

pub(super) fn hash(bytes: &[u8]) -> [u64; 2] {
    let digest = digest::digest(&digest::SHA256, bytes);
    let words = digest.as_ref().as_chunks().0;
    [words[0], words[1]].map(u64::from_be_bytes)
}
