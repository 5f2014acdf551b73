//! Creating, configuring and ending a session.

use std::sync::Arc;

use plenum_api::{ErrorCode, LinkRole, PollId, Problem, QuestionId, SessionCode, Time, views};
use plenum_proto::log::event::Kind;
use plenum_proto::log::{self, Created};
use plenum_proto::{Configure, Create, ExpectedSession};

use super::access::passcode_hash;
use super::decide::{Decided, Decision, expect};
use super::limits::LONGEST_TTL;
use super::{Change, Context, Limits, Session, text};

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Settings {
    pub(super) title: String,
    pub(super) moderation: bool,
    pub(super) paused: bool,
    pub(super) locked: bool,
    pub(super) show_count: bool,
    pub(super) ended: bool,
    /// Empty for no passcode.
    pub(super) passcode_hash: Vec<u8>,
    pub(super) ttl_seconds: u32,
    pub(super) highlighted: Option<QuestionId>,
}

impl Session {
    pub(super) fn create(&self, create: &Create, context: &mut Context) -> Decided {
        if self.exists() {
            return Err(ErrorCode::Unavailable.because("The new session's id is taken. Try again with a new key."));
        }
        let limits = context.limits;
        let invite = context.keyring.new_invite(self.id, context.rng).secret;
        let settings = Settings {
            title: title(&create.title, limits)?,
            moderation: create.moderation(),
            show_count: true,
            passcode_hash: passcode_hash(create.passcode(), &invite, limits)?,
            ttl_seconds: ttl(create.ttl_seconds.unwrap_or(limits.default_ttl_seconds))?,
            ..Settings::default()
        };
        let created = Created {
            code: SessionCode::random(self.id, context.rng).0,
            invite,
            ..Created::default()
        };
        let mut decision = self.create_link(LinkRole::Owner, context)?;
        decision
            .events
            .splice(..0, [Kind::Created(created), settings.into_event()]);
        Ok(decision)
    }

    pub(super) fn configure(&self, change: &Configure, limits: &Limits) -> Decided {
        self.ensure_as_expected(change.expect.as_ref())?;
        let mut new = Settings::clone(&self.settings);
        if let Some(text) = &change.title {
            new.title = title(text, limits)?;
        }
        if let Some(passcode) = &change.passcode {
            new.passcode_hash = passcode_hash(passcode, &self.invite, limits)?;
        }
        if let Some(seconds) = change.ttl_seconds {
            new.ttl_seconds = ttl(seconds)?;
        }
        new.moderation = change.moderation.unwrap_or(new.moderation);
        new.paused = change.paused.unwrap_or(new.paused);
        new.locked = change.locked.unwrap_or(new.locked);
        new.show_count = change.show_count.unwrap_or(new.show_count);
        // Storing the same lifetime again is how a session is extended.
        let changes = new != *self.settings || change.ttl_seconds.is_some();
        Decision::new(changes.then(|| new.into_event())).must_change(change.expect.is_some())
    }

    pub(super) fn end(&self) -> Decision {
        let ended = self.reconfigured(|settings| settings.ended = true);
        Decision::new(self.polls.close_all().chain(ended))
    }

    /// The event for a change of settings, unless it changes nothing.
    pub(super) fn reconfigured(&self, change: impl FnOnce(&mut Settings)) -> Option<Kind> {
        let mut settings = Settings::clone(&self.settings);
        change(&mut settings);
        (settings != *self.settings).then(|| settings.into_event())
    }

    pub(super) fn ensure_live(&self) -> Result<(), Problem> {
        if self.settings.ended {
            return Err(ErrorCode::SessionEnded.because("This session has ended."));
        }
        Ok(())
    }

    pub(super) fn ensure_as_expected(&self, expected: Option<&ExpectedSession>) -> Result<(), Problem> {
        let Some(expected) = expected else { return Ok(()) };
        let settings = &*self.settings;
        expect(expected.title.as_ref(), &settings.title, || {
            "The title has been changed.".into()
        })?;
        for (name, expected, found) in [
            ("moderation", expected.moderation, settings.moderation),
            ("paused", expected.paused, settings.paused),
            ("locked", expected.locked, settings.locked),
            ("show_count", expected.show_count, settings.show_count),
        ] {
            expect(expected, found, || format!("The setting `{name}` is now {found}."))?;
        }
        let highlighted = settings.highlighted.map(|id| id.to_string()).unwrap_or_default();
        expect(expected.highlighted.as_ref(), &highlighted, || {
            self.highlight_in_words()
        })
    }

    pub(super) fn apply_created(&mut self, created: Created) {
        self.code = SessionCode(created.code);
        self.invite = created.invite.into();
        // A damaged log may repeat this event, and the indexes rely on no id being past the last.
        self.questions.last_id = self.questions.last_id.max(QuestionId(created.last_question));
        self.polls.last_id = self.polls.last_id.max(PollId(created.last_poll));
    }

    pub(super) fn apply_settings(&mut self, stored: log::Settings, changes: &mut Vec<Change>) {
        let ends = stored.ended && !self.settings.ended;
        changes.push(if ends { Change::Ended } else { Change::Settings });
        self.settings = Arc::new(Settings {
            title: text::from_store(stored.title),
            moderation: stored.moderation,
            paused: stored.paused,
            locked: stored.locked,
            show_count: stored.show_count,
            ended: stored.ended,
            passcode_hash: stored.passcode,
            ttl_seconds: stored.ttl_seconds,
            highlighted: stored.highlighted.map(QuestionId),
        });
    }

    pub(super) fn settings_as_events(&self) -> impl Iterator<Item = Kind> {
        let created = Created {
            code: self.code.0,
            invite: self.invite.to_vec(),
            last_question: self.questions.last_id.0,
            last_poll: self.polls.last_id.0,
        };
        [Kind::Created(created), Settings::clone(&self.settings).into_event()].into_iter()
    }

    pub(crate) fn view(&self) -> views::Session<'_> {
        let settings = &self.settings;
        views::Session {
            id: self.id,
            title: (&settings.title).into(),
            moderation: settings.moderation,
            ended: settings.ended,
            paused: settings.paused,
            locked: settings.locked,
            has_passcode: !settings.passcode_hash.is_empty(),
            show_count: settings.show_count,
            highlighted: settings.highlighted,
            ttl_seconds: settings.ttl_seconds,
            expires_at: Time::from_ms(self.expires_ms()),
        }
    }
}

impl Settings {
    fn into_event(self) -> Kind {
        Kind::Configured(log::Settings {
            title: self.title,
            moderation: self.moderation,
            paused: self.paused,
            locked: self.locked,
            show_count: self.show_count,
            ended: self.ended,
            passcode: self.passcode_hash,
            ttl_seconds: self.ttl_seconds,
            highlighted: self.highlighted.map(|id| id.0),
        })
    }
}

fn title(text: &str, limits: &Limits) -> Result<String, Problem> {
    limits.text("The title", text, limits.max_title_chars)
}

fn ttl(seconds: u32) -> Result<u32, Problem> {
    match seconds {
        1..=LONGEST_TTL => Ok(seconds),
        _ => Err(ErrorCode::Invalid.because(format!("ttl_seconds must be from 1 to {LONGEST_TTL} (400 days)."))),
    }
}
