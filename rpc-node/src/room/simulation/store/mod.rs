//! A store that behaves as the Redis scripts do, and fails in each way that Redis may.

mod log;

use std::collections::BTreeMap;

use plenum_api::{Cursor, QuestionId, Verdict};
use rand::seq::IndexedRandom;
use tokio::time::Instant;

pub(super) use self::log::Log;
use super::dice::{Dice, Fault};
use super::{NODES, Setup};
use crate::room::Message;
use crate::room::io::{Now, Response, StoreRequest, StoreResponse};
use crate::session::testing::Bench;
use crate::session::{Question, Session, Visibility};
use crate::store::{Append, Appended, FOLLOWING, OtherNodes, Page, Read, Snapshot, StoreError};

/// Small, so that a room often needs several.
const PAGE_ENTRIES: usize = 16;
/// Less than a room's own lag, so that an outage leaves a room behind the snapshot. It is still longer than tallies are
/// repeated for, which a room can do only from its history.
const TRIM_LAG_MS: i64 = 2100;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Durability {
    /// A failover drops only entries that no answer has vouched for.
    Replicated,
    PrimaryOnly,
}

/// What no store may do, to show that the checker notices.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Lie {
    AcknowledgesAndDrops,
    WritesTwice,
    /// It tells the second node that there is nothing new.
    HidesEntries,
    NeverAnswers,
}

pub(super) struct PretendedStore {
    pub(super) log: Log,
    pub(super) verdicts: BTreeMap<QuestionId, Verdict>,
    setup: Setup,
    snapshot: Option<Snapshot>,
    is_erased: bool,
    is_contended: bool,
    nodes: [Follower; NODES],
    late_writes: Vec<LateWrite>,
}

#[derive(Default)]
struct Follower {
    follows_until: Option<Instant>,
    cut_off_until: Option<Instant>,
    bells: Vec<Message>,
}

struct LateWrite {
    node: usize,
    append: Append,
    arrives: Instant,
}

impl PretendedStore {
    pub(super) fn new(bench: &Bench, setup: Setup) -> Self {
        Self {
            log: Log::new(bench),
            verdicts: BTreeMap::new(),
            setup,
            snapshot: None,
            is_erased: false,
            is_contended: false,
            nodes: Default::default(),
            late_writes: Vec::new(),
        }
    }

    /// The session as far as the store has vouched for it.
    pub(super) fn latest(&self) -> &Session {
        self.log.latest()
    }

    pub(super) fn take_bells(&mut self, node: usize) -> Vec<Message> {
        std::mem::take(&mut self.nodes[node].bells)
    }

    /// What happens without being asked for.
    pub(super) fn step(&mut self, dice: &mut Dice, clock: Now) {
        let now = clock.instant;
        for node in &mut self.nodes {
            node.follows_until.take_if(|until| *until <= now);
            node.cut_off_until.take_if(|until| *until <= now);
            if dice.strikes(Fault::LateBell, 0.002) {
                node.bells.push(Message::Bell);
            }
            if dice.strikes(Fault::Outage, 0.0007) {
                node.cut_off_until = Some(now + dice.millis(100..4500));
            }
        }
        while let Some(index) = self.late_writes.iter().position(|write| write.arrives <= now) {
            let write = self.late_writes.remove(index);
            self.append(write.node, &write.append, dice, now);
        }
        if dice.strikes(Fault::Trim, 0.01)
            && let Some(session) = self.log.as_of(clock.unix_ms() - TRIM_LAG_MS).cloned()
        {
            self.save_snapshot(&session);
        }
        self.fail_over(dice);
        if dice.chance(0.1) {
            self.classify(dice);
        }
    }

    pub(super) fn perform(&mut self, node: usize, request: StoreRequest, dice: &mut Dice, now: Instant) -> Response {
        let unknown = Err(StoreError::Unknown("no answer".into()));
        if matches!(request, StoreRequest::Pause) {
            return Ok(StoreResponse::Done);
        }
        if self.nodes[node].cut_off_until.is_some() || dice.strikes(Fault::LostRequest, 0.02) {
            return unknown;
        }
        if dice.strikes(Fault::Refusal, 0.02) {
            let errors = [StoreError::Refused("read-only".into()), StoreError::DiskFull];
            return Err(errors[dice.below(2)].clone());
        }
        // A run has only one erasure.
        let is_erasure = matches!(request, StoreRequest::Erase { .. });
        let loses_reply = dice.strikes(Fault::LostReply, if is_erasure { 0.5 } else { 0.06 });
        let response = match request {
            StoreRequest::Append(_) if self.setup.lie == Some(Lie::NeverAnswers) => return unknown,
            StoreRequest::Append(append) if dice.strikes(Fault::LateWrite, 0.02) => {
                let arrives = now + dice.millis(0..200);
                self.late_writes.push(LateWrite { node, append, arrives });
                return unknown;
            }
            StoreRequest::Append(append) => StoreResponse::Appended(self.append(node, &append, dice, now)),
            StoreRequest::Read { after } => StoreResponse::Read(self.read(node, after, dice, now)),
            StoreRequest::Snapshot => StoreResponse::Snapshot(self.snapshot.clone().filter(|_| !self.is_erased)),
            StoreRequest::Presence => StoreResponse::Presence(Vec::new()),
            StoreRequest::Erase { .. } => {
                self.is_erased = true;
                self.ring(Some(node), dice);
                StoreResponse::Done
            }
            StoreRequest::Pause => StoreResponse::Done,
        };
        if loses_reply {
            return unknown;
        }
        if let StoreResponse::Appended(Appended::Stored { .. }) | StoreResponse::Read(_) = response {
            self.log.vouch();
        }
        Ok(response)
    }

    pub(super) fn save_snapshot(&mut self, session: &Session) {
        if self.log.trim_before(session.tail) {
            self.snapshot = Some(Snapshot {
                marker: session.tail,
                chunks: session.snapshot().collect(),
            });
        }
    }

    pub(super) fn clear_verdicts(&mut self, questions: &[QuestionId]) {
        self.verdicts.retain(|question, _| !questions.contains(question));
    }

    fn append(&mut self, node: usize, append: &Append, dice: &mut Dice, now: Instant) -> Appended {
        if self.is_erased || append.after != self.log.tail() {
            dice.note(Fault::Conflict);
            self.is_contended = true;
            return Appended::Conflict;
        }
        match self.setup.lie.filter(|_| dice.chance(0.1)) {
            Some(Lie::AcknowledgesAndDrops) => {}
            Some(Lie::WritesTwice) => {
                self.log.push(append.id, &append.entry);
                self.log.push(append.id.next(&mut dice.rng), &append.entry);
            }
            _ => self.log.push(append.id, &append.entry),
        }
        self.ring(Some(node), dice);
        let mut other_nodes = self.follow(node, now);
        if std::mem::take(&mut self.is_contended) {
            other_nodes = OtherNodes::Contending;
        }
        Appended::Stored {
            other_nodes,
            dropped: 0,
            has_verdicts: !self.verdicts.is_empty(),
        }
    }

    fn read(&mut self, node: usize, after: Cursor, dice: &mut Dice, now: Instant) -> Read {
        if self.is_erased {
            return Read::Missing;
        }
        let other_nodes = self.follow(node, now);
        let Some(mut later) = self.log.after(after) else {
            dice.note(Fault::Divergence);
            return Read::Diverged;
        };
        if self.setup.lie == Some(Lie::HidesEntries) && node == 1 && after != Cursor::default() {
            later = &[];
        }
        let entries = later.iter().take(PAGE_ENTRIES);
        Read::Page(Page {
            entries: entries.map(|entry| (entry.session.tail, entry.bytes.clone())).collect(),
            more: later.len() > PAGE_ENTRIES,
            other_nodes,
            verdicts: self.verdicts.clone().into_iter().collect(),
        })
    }

    fn follow(&mut self, node: usize, now: Instant) -> OtherNodes {
        self.nodes[node].follows_until = Some(now + FOLLOWING);
        let followers = self.nodes.iter().filter(|node| node.follows_until.is_some());
        match followers.count() {
            1 => OtherNodes::None,
            _ => OtherNodes::Following,
        }
    }

    fn ring(&mut self, writer: Option<usize>, dice: &mut Dice) {
        for (index, node) in self.nodes.iter_mut().enumerate() {
            if Some(index) != writer && node.follows_until.is_some() && !dice.strikes(Fault::LostBell, 0.2) {
                node.bells.push(Message::Bell);
            }
        }
    }

    fn fail_over(&mut self, dice: &mut Dice) {
        let (exposed, chance) = match self.setup.durability {
            Durability::Replicated => (self.log.unvouched(), 0.15),
            Durability::PrimaryOnly => (self.log.untrimmed().min(8), 0.004),
        };
        if exposed == 0 || !dice.strikes(Fault::RollBack, chance) {
            return;
        }
        self.log.drop_last(1 + dice.below(exposed));
        for node in &mut self.nodes {
            node.bells.extend(dice.chance(0.5).then_some(Message::MissedBells));
        }
    }

    fn classify(&mut self, dice: &mut Dice) {
        let session = self.log.latest();
        let window = session.window(Visibility::Staff).into_iter();
        let mut waiting = window.filter(|id| session.question(*id).is_some_and(Question::awaits_verdict));
        let Some(question) = waiting.find(|id| !self.verdicts.contains_key(id)) else {
            return;
        };
        let verdicts = [
            Verdict::Allow,
            Verdict::Allow,
            Verdict::Allow,
            Verdict::Hold,
            Verdict::Hide,
        ];
        self.verdicts.insert(question, *verdicts.choose(&mut dice.rng).unwrap());
        dice.note(Fault::HeldVerdict);
        self.ring(None, dice);
    }
}
