//! The rules that a run must keep, and the record of those that it broke.

use std::collections::{BTreeMap, HashSet};

use plenum_api::Cursor;
use plenum_proto::command::Action;
use plenum_proto::log::event::Kind;

use super::store::{Durability, Log, PretendedStore};
use crate::session::testing::texts;
use crate::session::{Question, Request, Session, Visibility};
use crate::store::decode_entry;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rule {
    NothingIsLost,
    NothingIsDoubled,
    OnlyWhatIsStoredIsShown,
    EachCallHasOneReply,
    ViewsConverge,
    RoomsRest,
}

pub(super) struct Checker {
    /// The first breach of each rule.
    pub(super) broken: BTreeMap<Rule, String>,
    durability: Durability,
    /// How many of the log's entries have been read into the fields below.
    read: usize,
    texts: HashSet<String>,
    traces: HashSet<Trace>,
    removed: HashSet<u64>,
}

/// What a command leaves in the log, once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Trace {
    Key { caller: u64, high: u64 },
    Question { author: u64, text: String },
    Join { participant: u64 },
}

impl Checker {
    pub(super) fn new(durability: Durability) -> Self {
        Self {
            broken: BTreeMap::new(),
            durability,
            read: 0,
            texts: HashSet::new(),
            traces: HashSet::new(),
            removed: HashSet::new(),
        }
    }

    pub(super) fn report(&mut self, rule: Rule, detail: String) {
        let needs_durability = matches!(
            rule,
            Rule::NothingIsLost | Rule::NothingIsDoubled | Rule::OnlyWhatIsStoredIsShown
        );
        if !needs_durability || self.durability == Durability::Replicated {
            self.broken.entry(rule).or_insert(detail);
        }
    }

    /// The session at a cursor that a room has sent.
    pub(super) fn shown<'a>(&mut self, cursor: Cursor, log: &'a Log) -> Option<&'a Session> {
        let session = log.session_at(cursor);
        if session.is_none() {
            self.report(Rule::OnlyWhatIsStoredIsShown, format!("the cursor {cursor} was shown"));
        }
        session
    }

    pub(super) fn check_texts(&mut self, shown: &[u8], log: &Log) {
        self.catch_up(log);
        if let Some(text) = texts(shown).difference(&self.texts).next() {
            self.report(Rule::OnlyWhatIsStoredIsShown, format!("`{text}` was shown"));
        }
    }

    pub(super) fn check_acknowledged(&mut self, request: &Request, log: &Log) {
        self.catch_up(log);
        let caller = request.caller.subject;
        let key = request.key.map(|key| Trace::Key { caller, high: key.high });
        let effect = match &request.action {
            Action::Ask(ask) => Some(Trace::Question {
                author: caller,
                text: ask.text.clone(),
            }),
            Action::Join(_) => Some(Trace::Join { participant: caller }),
            _ => None,
        };
        for trace in key.into_iter().chain(effect) {
            if !self.traces.contains(&trace) {
                self.report(Rule::NothingIsLost, format!("{trace:?} was acknowledged"));
            }
        }
    }

    /// After a quiet spell.
    pub(super) fn check_log(&mut self, store: &PretendedStore) {
        self.catch_up(&store.log);
        let session = store.latest();
        let questions = session.window(Visibility::Staff).into_iter();
        let mut questions = questions.filter_map(|id| session.question(id));
        if questions.any(Question::awaits_verdict) || !store.verdicts.is_empty() {
            let detail = format!("verdicts are still awaited, and the store holds {:?}", store.verdicts);
            self.report(Rule::ViewsConverge, detail);
        }
    }

    fn catch_up(&mut self, log: &Log) {
        for entry in log.vouched().iter().skip(self.read) {
            self.read += 1;
            self.texts.extend(texts(&entry.bytes));
            for event in decode_entry(&entry.bytes).unwrap().into_events() {
                self.note(event);
            }
        }
    }

    fn note(&mut self, event: Kind) {
        match event {
            Kind::KeyUsed(used) => {
                let caller = used.caller;
                let high = used.key.unwrap().high;
                self.count(caller, Trace::Key { caller, high });
            }
            Kind::Asked(question) if !texts(question.text.as_bytes()).is_empty() => {
                let author = question.author;
                let text = question.text;
                self.count(author, Trace::Question { author, text });
            }
            Kind::Joined(joined) => {
                for participant in joined.ids {
                    self.count(participant, Trace::Join { participant });
                }
            }
            Kind::Removed(removed) => self.removed.extend(removed.ids),
            _ => {}
        }
    }

    /// Someone who was purged is forgotten, so a retry of their join makes them new.
    fn count(&mut self, caller: u64, trace: Trace) {
        let is_new = self.traces.insert(trace.clone());
        if !is_new && !self.removed.contains(&caller) {
            self.report(Rule::NothingIsDoubled, format!("{trace:?} is stored twice"));
        }
    }
}
