//! The check that runs on a sample of sockets: parse every frame, keep what a page would show, and compare that with
//! the server's own state at the end.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use plenum_api::{
    Screen,
    frames::{Event, ServerFrame},
    views::{Question, Reading, State},
};

use super::Person;
use crate::{
    check::{Fault, marker, store::Fate},
    clock::{self, Micros},
    crowd::{Crowd, Measure},
};

/// A viewer who parses everything.
pub(crate) struct Sample {
    pub(super) person: Person,
    screen: RefCell<Screen>,
    pub(crate) poll_peak: Cell<PollPeak>,
}

/// The most voters that a poll has shown.
#[derive(Clone, Copy, Default)]
pub(crate) struct PollPeak {
    pub(crate) voters: u32,
    pub(crate) since: Micros,
}

impl Sample {
    pub(super) fn new(person: Person) -> Rc<Self> {
        Rc::new(Self {
            person,
            screen: RefCell::default(),
            poll_peak: Cell::default(),
        })
    }

    /// Takes a frame, or the answer to `GET S`.
    pub(super) fn show(&self, message: &[u8], crowd: &Crowd) {
        let now = clock::now();
        if let Err(error) = self.fold(message, crowd, now) {
            crowd.fault(Fault::Diverged, || format!("a frame cannot be read: {error}"));
        }
        for poll in self.screen.borrow().polls.values() {
            let voters = poll.results.as_ref().map_or(0, |results| results.voters);
            if voters > self.poll_peak.get().voters {
                self.poll_peak.set(PollPeak { voters, since: now });
            }
        }
    }

    /// The first way in which the screen differs from `truth`, or still shows a question that was removed.
    pub(super) fn difference(&self, truth: &State) -> Option<String> {
        let screen = self.screen.borrow();
        screen.difference(truth).or_else(|| {
            let question = screen.questions.values().find(|question| self.was_removed(question))?;
            Some(format!("question {} was removed but is still shown", question.id))
        })
    }

    fn fold(&self, message: &[u8], crowd: &Crowd, now: Micros) -> serde_json::Result<()> {
        let mut screen = self.screen.borrow_mut();
        if !message.starts_with(br#"{"type":"#) {
            let reading: Reading = serde_json::from_slice(message)?;
            screen.show(reading.state);
            return Ok(());
        }
        match serde_json::from_slice(message)? {
            // One at a time, since a tally is timed against what the screen held just before it.
            ServerFrame::Events { events, .. } => {
                for event in events {
                    self.time_votes(&event, &screen, crowd, now);
                    screen.apply(event);
                }
            }
            frame => screen.take(frame),
        }
        Ok(())
    }

    fn time_votes(&self, event: &Event, screen: &Screen, crowd: &Crowd, now: Micros) {
        let Event::Votes { votes } = event else {
            return;
        };
        let votes_due = self.person.session.votes_due.borrow();
        // A tally doesn't say whose votes it holds, so they are taken to land in the order cast.
        let newly_counted = |(id, count): (_, &u32)| {
            let shown = screen.questions.get(id)?;
            let marker = marker::parse(shown.text.as_bytes())?;
            votes_due.get(marker)?.get(shown.votes as usize..*count as usize)
        };
        for due in votes.iter().filter_map(newly_counted).flatten() {
            crowd.meter().record(Measure::Tally, now.saturating_sub(*due));
        }
    }

    fn was_removed(&self, question: &Question) -> bool {
        let Person { session, token } = &self.person;
        let asked = session.asked.borrow();
        let asked = marker::parse(question.text.as_bytes()).and_then(|marker| asked.get(marker));
        match asked.map(|asked| asked.fate) {
            Some(Fate::Deleted) => true,
            Some(Fate::Hidden) => *token != session.owner,
            _ => false,
        }
    }
}
