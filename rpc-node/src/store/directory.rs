//! Finding sessions.

use async_trait::async_trait;
use plenum_api::operator::SessionPage;
use plenum_api::{SessionCode, SessionId};

use super::Stored;

#[async_trait]
pub trait Directory: Send + Sync {
    async fn find(&self, code: SessionCode) -> Stored<Option<SessionId>>;

    /// Every session that exists from the first page to the last is on one of them. `page` is empty for the first.
    /// `None` means that the page is no longer valid, and the listing must start again.
    async fn list(&self, page: &str) -> Stored<Option<SessionPage>>;
}
