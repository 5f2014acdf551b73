//! Reads one gateway's link, and hands each message to its room. It never waits on a room, so the link always drains.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use plenum_ops::trace;
use plenum_proto::link::{self, Upstream, UpstreamBatch, downstream, upstream};
use plenum_proto::transport::PING_INTERVAL;
use plenum_proto::{Nothing, SessionId};
use tokio::time::{Instant, MissedTickBehavior};
use tonic::Streaming;

use super::capacity::Seat;
use super::{Links, Peer};
use crate::errands;
use crate::room::{Call, Message, Responder, StreamKey, StreamRequest};

struct Reader {
    links: Arc<Links>,
    peer: Arc<Peer>,
    streams: HashMap<u64, Seat>,
}

pub(super) async fn run(links: Arc<Links>, peer: Arc<Peer>, mut batches: Streaming<UpstreamBatch>) {
    let mut reader = Reader {
        links: links.clone(),
        peer: peer.clone(),
        streams: HashMap::default(),
    };
    let mut reports = tokio::time::interval(PING_INTERVAL);
    reports.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (draining, closed) = (links.draining.cancelled(), peer.closed.cancelled());
    tokio::pin!(draining, closed);
    let mut told_draining = false;
    let report = || peer.send(0, downstream::Kind::Status(links.status()));
    while peer.is_live(Instant::now()) {
        tokio::select! {
            batch = batches.message() => {
                let (Ok(Some(batch)), now) = (batch, Instant::now()) else { break };
                if peer.is_live(now) {
                    peer.hear(now);
                    batch.messages.into_iter().for_each(|message| reader.handle(message, now));
                }
            }
            _ = reports.tick() => report(),
            () = &mut draining, if !told_draining => {
                told_draining = true;
                report();
            }
            () = &mut closed => break,
        }
    }
    peer.closed.cancel();
    for (id, seat) in std::mem::take(&mut reader.streams) {
        while !reader.tell(seat.session, id, StreamRequest::Unsubscribe) && !links.closing.is_cancelled() {
            tokio::time::sleep(PING_INTERVAL).await;
        }
    }
}

impl Reader {
    fn handle(&mut self, Upstream { id, kind }: Upstream, now: Instant) {
        let request = match kind {
            Some(upstream::Kind::Ping(ping)) => return self.peer.set_strained(ping.strained),
            Some(upstream::Kind::Call(call)) => return self.call(id, call, now),
            Some(upstream::Kind::Subscribe(subscribe)) => {
                let Some(seat) = self.links.capacity.seat(SessionId(subscribe.session), subscribe.insist) else {
                    return self.decline(id);
                };
                self.streams.insert(id, seat);
                StreamRequest::Subscribe(subscribe)
            }
            Some(upstream::Kind::Enter(caller)) => StreamRequest::Enter(caller),
            Some(upstream::Kind::Leave(subject)) => StreamRequest::Leave(subject),
            Some(upstream::Kind::Refresh(_)) => StreamRequest::Refresh,
            Some(upstream::Kind::Unsubscribe(_)) => StreamRequest::Unsubscribe,
            None => return,
        };
        let Some(seat) = self.streams.get(&id) else { return };
        let last = matches!(request, StreamRequest::Unsubscribe);
        if !self.tell(seat.session, id, request) {
            self.peer.closed.cancel();
        } else if last {
            self.streams.remove(&id);
        }
    }

    fn tell(&self, session: SessionId, id: u64, request: StreamRequest) -> bool {
        self.links
            .rooms
            .send(session, Message::Stream(StreamKey(self.peer.clone(), id), request))
            .is_ok()
    }

    fn decline(&self, id: u64) {
        self.peer.send(id, downstream::Kind::Declined(Nothing {}));
    }

    fn call(&self, id: u64, call: link::Call, received: Instant) {
        let (rooms, session) = (&self.links.rooms, SessionId(call.session));
        let responder = Responder::Link(self.peer.clone(), id);
        if let Some(link::call::Request::Errand(errand)) = call.request {
            let store = rooms.store.clone();
            return rooms.spawn(async move { responder.reply(errands::run(&*store, errand).await, false) });
        }
        if !call.insist && !self.links.capacity.welcomes(session) {
            return self.decline(id);
        }
        let context = call.context.clone().unwrap_or_default();
        let request_id = format_args!("{:016x}", context.request_id);
        tracing::debug!(%request_id, %session, "call");
        let span = trace::follow(
            tracing::info_span!(target: trace::TARGET, "command", %request_id, %session),
            &context.trace,
        );
        let deadline = received + Duration::from_millis(context.timeout_ms.into());
        rooms.metrics.calls.inc();
        match super::request(call) {
            Ok(request) => rooms.call(
                session,
                Call {
                    request,
                    responder,
                    received,
                    deadline,
                    span,
                },
            ),
            Err(problem) => responder.reply(Err(problem), false),
        }
    }
}
