//! The links that let in the owner, moderators and projectors.

use imbl::OrdMap;
use itertools::Itertools;
use plenum_api::{ErrorCode, LinkId, LinkRole};
use plenum_proto::Subject;
use plenum_proto::log::AccessLink;
use plenum_proto::log::event::Kind;

use crate::session::decide::{Decided, Decision};
use crate::session::limits::ensure_room;
use crate::session::{Change, Context, Session};

#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::session) struct Links(OrdMap<LinkId, Grant>);

#[derive(Clone, Copy, Debug, PartialEq)]
struct Grant {
    role: LinkRole,
    created_ms: i64,
}

impl Session {
    pub(in crate::session) fn create_link(&self, role: LinkRole, context: &mut Context) -> Decided {
        let mut events = Vec::new();
        if role == LinkRole::Owner {
            // The old one is lost, and may be in other hands.
            let owners = self.links.0.iter().filter(|(_, grant)| grant.role == LinkRole::Owner);
            events.extend(owners.map(|(id, _)| Kind::LinkRevoked(id.0)));
        } else {
            ensure_room(self.links.0.len() + 1, context.limits.max_links, "links")?;
        }
        let id = context.keyring.new_link(self.id, role.into(), context.rng);
        let grant = Grant {
            role,
            created_ms: context.now_ms(),
        };
        events.push(Kind::Linked(grant.to_record(id)));
        Ok(Decision::new(events).with_result(id.0))
    }

    pub(in crate::session) fn revoke_link(&self, id: &str) -> Decided {
        let is_revocable = |id: &LinkId| self.links.0.get(id).is_some_and(|grant| grant.role != LinkRole::Owner);
        let id = LinkId::parse(id).filter(is_revocable);
        let id = id.ok_or_else(|| ErrorCode::LinkNotFound.because("This session has no such link."))?;
        Ok(Decision::new([Kind::LinkRevoked(id.0)]))
    }
}

impl Links {
    pub(super) fn contains(&self, id: LinkId) -> bool {
        self.0.contains_key(&id)
    }

    pub(in crate::session) fn add(&mut self, stored: AccessLink) {
        let grant = Grant {
            role: stored.role(),
            created_ms: stored.created_ms,
        };
        self.0.insert(LinkId(stored.id), grant);
    }

    pub(in crate::session) fn remove(&mut self, id: LinkId, changes: &mut Vec<Change>) {
        self.0.remove(&id);
        changes.push(Change::Revoked(Subject(id.0)));
    }

    pub(in crate::session) fn record(&self, id: LinkId) -> Option<AccessLink> {
        Some(self.0.get(&id)?.to_record(id))
    }

    /// Those that an owner made, the oldest first.
    pub(in crate::session) fn listed(&self) -> Vec<AccessLink> {
        let made = self.records().filter(|link| link.role() != LinkRole::Owner);
        made.sorted_by_key(|link| link.created_ms).collect()
    }

    pub(in crate::session) fn as_events(&self) -> impl Iterator<Item = Kind> {
        self.records().map(Kind::Linked)
    }

    fn records(&self) -> impl Iterator<Item = AccessLink> {
        self.0.iter().map(|(id, grant)| grant.to_record(*id))
    }
}

impl Grant {
    fn to_record(self, id: LinkId) -> AccessLink {
        AccessLink {
            id: id.0,
            role: self.role.into(),
            created_ms: self.created_ms,
        }
    }
}
