//! Finding sessions by their code, and listing them all.

use async_trait::async_trait;
use plenum_api::operator::SessionPage;
use plenum_api::{SessionCode, SessionId};
use redis::Cmd;

use super::RedisStore;
use super::router::Fence;
use super::scripts::code_key;
use crate::store::{Directory, Stored};

const KEYS_PER_PAGE: usize = 4000;

/// How far a listing has got.
struct Scan {
    /// SCAN's cursor means nothing to another server, and a slot that moves could be missed.
    layout: u64,
    primary: usize,
    cursor: u64,
}

impl Scan {
    fn parse(page: &str) -> Option<Self> {
        let mut numbers = page.split('-').map(str::parse::<u64>);
        Some(Self {
            layout: numbers.next()?.ok()?,
            primary: numbers.next()?.ok()? as usize,
            cursor: numbers.next()?.ok()?,
        })
    }
}

#[async_trait]
impl Directory for RedisStore {
    async fn find(&self, code: SessionCode) -> Stored<Option<SessionId>> {
        let command = || Cmd::get(code_key(code));
        let found: Option<String> = self.router.call(code.partition(), Fence::None, command).await?;
        Ok(found.as_deref().and_then(SessionId::parse))
    }

    async fn list(&self, page: &str) -> Stored<Option<SessionPage>> {
        let (layout, partitions) = self.router.layout()?;
        let first = Scan {
            layout,
            primary: 0,
            cursor: 0,
        };
        let scan = if page.is_empty() {
            Some(first)
        } else {
            Scan::parse(page)
        };
        let Some(scan) = scan.filter(|scan| scan.layout == layout && scan.primary < partitions.len()) else {
            return Ok(None);
        };
        let command = || {
            let mut call = redis::cmd("SCAN");
            call.arg(scan.cursor)
                .arg("MATCH")
                .arg("plenum:*:head")
                .arg("COUNT")
                .arg(KEYS_PER_PAGE);
            call
        };
        let (cursor, keys): (u64, Vec<String>) =
            self.router.call(partitions[scan.primary], Fence::None, command).await?;
        let primary = scan.primary + usize::from(cursor == 0);
        let sessions = keys.iter().filter_map(|key| SessionId::parse(key.rsplit(':').nth(1)?));
        Ok(Some(SessionPage {
            sessions: sessions.collect(),
            next_page: (primary < partitions.len()).then(|| format!("{layout}-{primary}-{cursor}")),
        }))
    }
}
