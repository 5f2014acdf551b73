//! What tests of a feed share: reading its output as a client does, and judging a screen by the session.

use plenum_api::frames::Event;
use plenum_api::views::{Audience, State};
use plenum_api::{Screen, View};
use plenum_proto::link::Update;

use crate::session::{Session, Visibility};

pub(crate) fn events(list: &[u8]) -> Vec<Event<'static>> {
    serde_json::from_slice(&[b"[", list, b"]"].concat()).unwrap()
}

pub(crate) fn fold(screen: &mut Screen, update: &Update) {
    screen.cursor = update.cursor.map(Into::into);
    for event in events(&update.events) {
        screen.apply(event);
    }
}

/// Nothing if the screen holds all that a new snapshot would, and whatever else it holds is true.
pub(crate) fn difference(screen: &Screen, view: View, session: &Session) -> Option<String> {
    let visibility = Visibility::of(view);
    let seen = |id| {
        let question = session.question(id).filter(|question| visibility.sees(question))?;
        Some(question.view(visibility))
    };
    let truth = State {
        session: session.view(),
        questions: session.window(visibility).into_iter().filter_map(seen).collect(),
        polls: session.poll_views(visibility),
        audience: Audience {
            active: 0,
            joined: session.joined(),
        },
    };
    let minute = |state: &plenum_api::views::Session| state.expires_at.0.as_second() / 60;
    if minute(&screen.session) != minute(&truth.session) {
        return Some("it has missed a change of `expires_at`".into());
    }
    screen.difference(&truth).or_else(|| {
        let mut held = screen.questions.values();
        let untrue = held.find(|held| seen(held.id).as_ref() != Some(held))?;
        Some(format!("it holds {untrue:?}, and the session {:?}", seen(untrue.id)))
    })
}
