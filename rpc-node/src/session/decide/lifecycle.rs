//! Creating, configuring and ending a session, and the ways into it.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::hmac;
use icu_normalizer::ComposingNormalizer;
use plenum_proto::join::Proof;
use plenum_proto::log::event::Kind;
use plenum_proto::log::{Created, Link, Participants, Settings};
use plenum_proto::{Caller, Code, Configure, Create, Join, LinkId, LinkRole, Problem, SessionCode};
use rand::RngExt;

use super::{Circumstances, Decided, decided, ensure_room, unchanged};
use crate::session::{Limits, Session};

const DAY: u32 = 24 * 60 * 60;
const LONGEST_TTL: u32 = 90 * DAY;

impl Session {
    pub(super) fn create(&self, create: &Create, given: &Circumstances) -> Decided {
        if self.exists() {
            return Err(Code::Unavailable.because("The new session's id is taken. Try again with a new key."));
        }
        let mut rng = (given.entropy)();
        let invite = rng.random::<[u8; 16]>().to_vec();
        let settings = Settings {
            title: title(&create.title, given.limits)?,
            moderation: create.moderation(),
            show_count: true,
            passcode: passcode_hash(create.passcode(), &invite, given.limits)?,
            ttl_seconds: ttl(create.ttl_seconds.unwrap_or(DAY))?,
            ..Settings::default()
        };
        let created = Created {
            code: SessionCode::random(self.id, &mut rng).0,
            invite,
            ..Created::default()
        };
        let owner = Link {
            id: rng.random(),
            role: LinkRole::Owner.into(),
            created_ms: given.now_ms,
        };
        decided(
            owner.id,
            [Kind::Created(created), Kind::Configured(settings), Kind::Linked(owner)],
        )
    }

    pub(super) fn join(&self, caller: Caller, join: &Join, limits: &Limits) -> Decided {
        let invited = match &join.proof {
            Some(Proof::Code(code)) => *code == self.code.0,
            Some(Proof::Invite(secret)) => verify_slices_are_equal(secret, &self.invite).is_ok(),
            None => false,
        };
        if !self.exists() || !invited {
            return Err(Problem::wrong_code());
        }
        if self.participants.contains(&caller.subject) {
            return unchanged();
        }
        if self.settings.locked {
            return Err(Code::JoiningLocked.because("The presenter has closed this session to new people."));
        }
        if !self.settings.passcode.is_empty() {
            let hash = passcode_hash(&join.passcode, &self.invite, limits)?;
            if hash.is_empty() {
                return Err(Code::PasscodeRequired.because("This session needs a passcode."));
            }
            if verify_slices_are_equal(&hash, &self.settings.passcode).is_err() {
                return Err(Code::WrongPasscode.because("That is not this session's passcode."));
            }
        }
        ensure_room(self.participants.len() + 1, limits.max_participants, "participants")?;
        decided(
            0u8,
            [Kind::Joined(Participants {
                ids: vec![caller.subject],
            })],
        )
    }

    pub(super) fn configure(&self, change: &Configure, limits: &Limits) -> Decided {
        let old = &*self.settings;
        let new = Settings {
            title: change
                .title
                .as_ref()
                .map_or(Ok(old.title.clone()), |text| title(text, limits))?,
            moderation: change.moderation.unwrap_or(old.moderation),
            paused: change.paused.unwrap_or(old.paused),
            locked: change.locked.unwrap_or(old.locked),
            show_count: change.show_count.unwrap_or(old.show_count),
            passcode: match &change.passcode {
                Some(passcode) => passcode_hash(passcode, &self.invite, limits)?,
                None => old.passcode.clone(),
            },
            ttl_seconds: ttl(change.ttl_seconds.unwrap_or(old.ttl_seconds))?,
            ..*old
        };
        // Storing the same lifetime again is how a session is extended.
        decided(
            0u8,
            (new != *old || change.ttl_seconds.is_some()).then_some(Kind::Configured(new)),
        )
    }

    pub(super) fn end(&self) -> Decided {
        decided(0u8, self.reconfigured(|settings| settings.ended = true))
    }

    /// The event for a change of settings, unless it changes nothing.
    pub(super) fn reconfigured(&self, change: impl FnOnce(&mut Settings)) -> Option<Kind> {
        let mut settings = Settings::clone(&self.settings);
        change(&mut settings);
        (settings != *self.settings).then_some(Kind::Configured(settings))
    }

    /// A new owner's link replaces the old, which is lost and may be in other hands.
    pub(super) fn create_link(&self, role: LinkRole, given: &Circumstances) -> Decided {
        if role != LinkRole::Owner {
            ensure_room(self.links.len() + 1, given.limits.max_links, "links")?;
        }
        let link = Link {
            id: (given.entropy)().random(),
            role: role.into(),
            created_ms: given.now_ms,
        };
        let replaced = self
            .links
            .values()
            .filter(|old| role == LinkRole::Owner && old.role() == role);
        decided(
            link.id,
            replaced
                .map(|old| Kind::LinkRevoked(old.id))
                .chain([Kind::Linked(link)]),
        )
    }

    pub(super) fn revoke_link(&self, id: &str) -> Decided {
        match LinkId::parse(id).and_then(|id| self.links.get(&id.0)) {
            Some(link) if link.role() != LinkRole::Owner => decided(0u8, [Kind::LinkRevoked(link.id)]),
            _ => Err(Code::LinkNotFound.because("This session has no such link.")),
        }
    }
}

fn title(text: &str, limits: &Limits) -> Result<String, Problem> {
    limits.text("The title", text, limits.max_title_chars)
}

fn ttl(seconds: u32) -> Result<u32, Problem> {
    match seconds {
        1..=LONGEST_TTL => Ok(seconds),
        _ => Err(Code::Invalid.because(format!("ttl_seconds must be from 1 to {LONGEST_TTL} (90 days)."))),
    }
}

/// Empty for no passcode. Keyboards spell the same letters in several ways, so the text is normalized first.
fn passcode_hash(passcode: &str, salt: &[u8], limits: &Limits) -> Result<Vec<u8>, Problem> {
    let hash = |passcode: String| {
        let mut passcode = ComposingNormalizer::new_nfkc().normalize(&passcode).into_owned();
        passcode.retain(|character| character == ' ' || !plenum_proto::is_blank(character));
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, salt), passcode.trim().as_bytes())
            .as_ref()
            .to_vec()
    };
    Ok(limits
        .optional_text("The passcode", passcode, limits.max_title_chars)?
        .map(hash)
        .unwrap_or_default())
}
