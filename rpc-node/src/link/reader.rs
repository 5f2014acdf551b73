//! Reads one gateway's link, and hands each message to its room. It never waits on a room, so the link always drains.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use plenum_api::SessionId;
use plenum_ops::trace;
use plenum_proto::link::{self, Upstream, UpstreamBatch, downstream, upstream};
use plenum_proto::transport::PING_INTERVAL;
use plenum_proto::{Nothing, Subject};
use tokio::time::{Instant, MissedTickBehavior};
use tonic::Streaming;

use super::capacity::Seat;
use super::{Gateway, Links, admin};
use crate::room::{Call, Message, Peer, Responder, ReturnAddress, StreamRequest};

struct Reader {
    links: Arc<Links>,
    gateway: Arc<Gateway>,
    streams: HashMap<u64, Seat>,
}

pub(super) async fn run(links: Arc<Links>, gateway: Arc<Gateway>, batches: Streaming<UpstreamBatch>) {
    // Also after a panic, so that the gateway starts afresh.
    let closing = gateway.closed.clone().drop_guard();
    let mut reader = Reader {
        links,
        gateway,
        streams: HashMap::default(),
    };
    reader.read(batches).await;
    drop(closing);
    for (id, seat) in std::mem::take(&mut reader.streams) {
        while !reader.tell(seat.session, id, StreamRequest::Unsubscribe) && !reader.links.closing.is_cancelled() {
            tokio::time::sleep(PING_INTERVAL).await;
        }
    }
}

impl Reader {
    async fn read(&mut self, mut batches: Streaming<UpstreamBatch>) {
        let mut reports = tokio::time::interval(PING_INTERVAL);
        reports.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let draining = self.links.draining.clone().cancelled_owned();
        let closed = self.gateway.closed.clone().cancelled_owned();
        tokio::pin!(draining, closed);
        let mut told_draining = false;
        while self.gateway.is_live(Instant::now()) {
            tokio::select! {
                batch = batches.message() => match batch {
                    Ok(Some(batch)) => self.handle_all(batch, Instant::now()),
                    Ok(None) | Err(_) => return,
                },
                _ = reports.tick() => self.report(),
                () = &mut draining, if !told_draining => {
                    told_draining = true;
                    self.report();
                }
                () = &mut closed => return,
            }
        }
    }

    fn report(&self) {
        let status = downstream::Kind::Status(self.links.status());
        self.gateway.send(SessionId::default(), 0, status);
    }

    fn handle_all(&mut self, batch: UpstreamBatch, now: Instant) {
        if !self.gateway.is_live(now) {
            return;
        }
        self.gateway.hear(now);
        for message in batch.messages {
            self.handle(message, now);
        }
    }

    fn handle(&mut self, Upstream { id, kind }: Upstream, now: Instant) {
        let request = match kind {
            Some(upstream::Kind::Ping(ping)) => return self.gateway.set_strained(ping.strained),
            Some(upstream::Kind::Call(call)) => return self.call(id, call, now),
            Some(upstream::Kind::Subscribe(subscribe)) => {
                let session = SessionId(subscribe.session);
                let Some(seat) = self.links.capacity.seat(session, subscribe.insist) else {
                    return self.decline(session, id);
                };
                self.streams.insert(id, seat);
                StreamRequest::Subscribe(subscribe)
            }
            Some(upstream::Kind::Enter(caller)) => StreamRequest::Enter(caller),
            Some(upstream::Kind::Leave(subject)) => StreamRequest::Leave(Subject(subject)),
            Some(upstream::Kind::Refresh(_)) => StreamRequest::Refresh,
            Some(upstream::Kind::Unsubscribe(_)) => StreamRequest::Unsubscribe,
            None => return,
        };
        let Some(seat) = self.streams.get(&id) else { return };
        let is_last = matches!(request, StreamRequest::Unsubscribe);
        if !self.tell(seat.session, id, request) {
            self.gateway.closed.cancel();
        } else if is_last {
            self.streams.remove(&id);
        }
    }

    fn address(&self, session: SessionId, id: u64) -> ReturnAddress {
        let peer = self.gateway.clone();
        ReturnAddress { peer, session, id }
    }

    fn tell(&self, session: SessionId, id: u64, request: StreamRequest) -> bool {
        let message = Message::Stream(self.address(session, id), request);
        self.links.rooms.send(session, message).is_ok()
    }

    fn decline(&self, session: SessionId, id: u64) {
        self.gateway.send(session, id, downstream::Kind::Declined(Nothing {}));
    }

    fn call(&self, id: u64, call: link::Call, received: Instant) {
        let rooms = &self.links.rooms;
        let session = SessionId(call.session);
        if let Some(link::call::Request::Admin(request)) = call.request {
            let store = rooms.store.clone();
            let responder = Responder::gateway(self.address(session, id));
            return rooms.spawn(async move { responder.reply(admin::run(&*store, request).await) });
        }
        if !call.insist && !self.links.capacity.welcomes(session) {
            return self.decline(session, id);
        }
        let context = call.context.clone().unwrap_or_default();
        let request_id = format_args!("{:016x}", context.request_id);
        tracing::debug!(%request_id, %session, "call");
        let span = tracing::info_span!(target: trace::TARGET, "command", %request_id, %session);
        rooms.shared.metrics.calls.inc();
        let responder = Responder::gateway(self.address(session, id));
        let request = match super::request(call) {
            Ok(request) => request,
            Err(problem) => return responder.reply(Err(problem)),
        };
        let call = Call {
            request,
            responder,
            received,
            deadline: received + Duration::from_millis(context.timeout_ms.into()),
            span: trace::follow(span, &context.trace),
        };
        rooms.call(session, call);
    }
}
