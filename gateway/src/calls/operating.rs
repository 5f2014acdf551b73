//! Requests that no room serves. All but finding a code are for operators alone.

use bytes::Bytes;
use futures_util::Stream;
use plenum_api::{ErrorCode, Problem, Role, SessionCode, SessionId};
use plenum_proto::Nothing;
use plenum_proto::link::admin_request::Kind;
use plenum_proto::link::reply::Content;
use plenum_proto::link::{AdminRequest, Call, call};

use super::{Member, unexpected_answer};
use crate::fleet::Download;

impl Member {
    pub(crate) async fn administer(&self, kind: Kind) -> Result<Content, Problem> {
        self.ensure_operator()?;
        Ok(self.send(self.admin_call(kind)).await?.content)
    }

    pub(crate) async fn find_as_operator(&self, code: &str) -> Result<SessionId, Problem> {
        self.ensure_operator()?;
        self.find(SessionCode::parse(code)?).await
    }

    pub(crate) async fn back_up(&self) -> Result<Download, Problem> {
        self.ensure_operator()?;
        self.download(self.admin_call(Kind::BackUp(Nothing {}))).await
    }

    pub(crate) async fn restore(&self, backup: impl Stream<Item = Bytes> + Send + 'static) -> Result<Content, Problem> {
        self.ensure_operator()?;
        let timeout = self.gateway.options.limits.request_timeout;
        self.gateway.fleet.restore(self.token.session, backup, timeout).await
    }

    pub(super) async fn find(&self, code: SessionCode) -> Result<SessionId, Problem> {
        match self.send(self.admin_call(Kind::FindCode(code.0))).await?.content {
            Content::Found(session) => Ok(SessionId(session)),
            _ => Err(unexpected_answer()),
        }
    }

    fn admin_call(&self, kind: Kind) -> Call {
        self.call(call::Request::Admin(AdminRequest {
            queue: self.target.clone(),
            kind: Some(kind),
        }))
    }

    fn ensure_operator(&self) -> Result<(), Problem> {
        match self.token.caller.role() {
            Role::Operator => Ok(()),
            _ => Err(ErrorCode::Forbidden.because("Only an operator may do this.")),
        }
    }
}
