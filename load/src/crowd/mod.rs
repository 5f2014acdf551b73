//! An audience of viewers, the pace of its actions, and the measurement of what it sees. Knows no server's protocol.

mod meter;
mod outcome;
mod pace;
mod viewer;

use std::{
    cell::{Cell, RefCell, RefMut},
    pin::pin,
    rc::Rc,
    time::Duration,
};

use anyhow::ensure;
pub use meter::Meter;
pub use outcome::{Counts, Latency, Measure, Outcome, Second};
pub use pace::{Schedule, side_by_side};
use tokio::{sync::Semaphore, task::JoinSet, time};
pub use viewer::{Dialect, Heard, Viewer};

use crate::{
    check::{Audit, Fault, Ledger},
    clock::{self, Micros},
    net::{Endpoint, Pool},
};

/// Handshakes in flight: few enough for a listener's backlog, whose overflow costs a second in the kernel.
const DIALS: usize = 1024;
/// About this many viewers parse everything that they receive.
const SAMPLE: usize = 16;
/// Few enough that set-up adds no peak of its own to the server's memory.
pub const SET_UP_WIDTH: usize = 64;

/// One session's ledger, shared by those who write to it and those who watch it.
pub type Room = Rc<RefCell<Ledger>>;

/// Everyone whom the simulator plays. It lives on one thread.
pub struct Crowd {
    pub http: Pool,
    endpoints: Rc<[Endpoint]>,
    patience: Duration,
    meter: RefCell<Meter>,
    rooms: RefCell<Vec<(Room, Vec<Rc<Viewer>>)>>,
    admitted: Cell<usize>,
    dials: Semaphore,
    last_dial_error: RefCell<String>,
    stopped: Cell<bool>,
    abandoned: Cell<bool>,
}

impl Crowd {
    /// `patience` bounds each request, each first subscription, and the wait for the last deliveries.
    pub fn new(endpoints: Rc<[Endpoint]>, connections: usize, patience: Duration) -> Rc<Self> {
        Rc::new(Self {
            http: Pool::new(endpoints.clone(), connections, patience),
            endpoints,
            patience,
            meter: RefCell::new(Meter::new()),
            rooms: RefCell::default(),
            admitted: Cell::new(0),
            dials: Semaphore::new(DIALS),
            last_dial_error: RefCell::new("the server sent nothing".to_owned()),
            stopped: Cell::new(false),
            abandoned: Cell::new(false),
        })
    }

    /// Raises the limit on open files, or says why `sockets` won't fit.
    pub fn make_room_for(sockets: usize) -> anyhow::Result<()> {
        let (needed, limit) = (sockets as u64 + 64, rlimit::increase_nofile_limit(u64::MAX)?);
        ensure!(
            needed <= limit,
            "this run needs {needed} open files and may have {limit}; raise `ulimit -n`, or split it"
        );
        Ok(())
    }

    /// Whether viewer `index` of `audience` is one of those who parse everything.
    pub fn is_sampled(index: usize, audience: usize) -> bool {
        // An odd stride doesn't keep landing on the same gateway or session.
        index.is_multiple_of((audience / SAMPLE) | 1)
    }

    /// Adds a session, and gives its number.
    pub fn open_room(&self) -> usize {
        self.rooms.borrow_mut().push(Default::default());
        self.rooms.borrow().len() - 1
    }

    /// The ledger of a session.
    pub fn room(&self, number: usize) -> Room {
        self.rooms.borrow()[number].0.clone()
    }

    /// Adds a viewer to a session, not yet connected.
    pub fn admit(&self, room: usize, dialect: Box<dyn Dialect>) -> Rc<Viewer> {
        let viewer = Rc::new(Viewer::new(
            self.room(room),
            dialect,
            self.admitted.replace(self.admitted.get() + 1),
        ));
        self.rooms.borrow_mut()[room].1.push(viewer.clone());
        viewer
    }

    /// Disconnects everyone.
    pub fn dismiss(&self) {
        self.each_viewer(|viewer| viewer.leave());
    }

    /// Starts no more actions in this measurement.
    pub fn stop(&self) {
        self.stopped.set(true);
    }

    /// Fails this measurement, and ends it within a second, whatever it is waiting for.
    pub(crate) fn abandon(&self, reason: &str) {
        self.fault(Fault::Failed, || reason.to_owned());
        self.abandoned.set(true);
    }

    /// The measurement under way.
    pub fn meter(&self) -> RefMut<'_, Meter> {
        self.meter.borrow_mut()
    }

    /// Records the delay from `due` until now.
    pub fn record(&self, measure: Measure, due: Micros) {
        self.meter().record(measure, clock::now().saturating_sub(due));
    }

    /// Records how an action ended: its delay, or a fault.
    pub fn conclude<T>(&self, measure: Measure, due: Micros, result: anyhow::Result<T>) -> Option<T> {
        match &result {
            Ok(_) => self.record(measure, due),
            Err(error) => self.fault(Fault::Failed, || format!("no {}: {error:#}", measure.label())),
        }
        result.ok()
    }

    /// Counts a fault.
    pub fn fault(&self, fault: Fault, describe: impl FnOnce() -> String) {
        self.meter().faults.add(fault, describe);
    }

    /// Runs `actions`, waits for the last deliveries, runs `checks`, and audits every viewer. `progress` hears each
    /// second.
    pub async fn measure(
        self: &Rc<Self>,
        actions: impl Future<Output = ()>,
        checks: impl Future<Output = ()>,
        mut progress: impl FnMut(&Second),
    ) -> Outcome {
        self.stopped.set(false);
        self.abandoned.set(false);
        self.http.take_counts();
        // A fault during set-up is still a fault.
        let earlier = self.meter.replace(Meter::new()).faults;
        self.meter().faults = earlier;
        let mut work = pin!(async {
            let mut probe = JoinSet::new();
            probe.spawn_local(self.clone().probe());
            actions.await;
            drop(probe);
            self.meter().actions_ended();
            clock::eventually(self.patience, async || self.is_settled()).await;
            checks.await;
        });
        let second = Duration::from_secs(1);
        let mut ticks = time::interval_at(time::Instant::now() + second, second);
        ticks.set_missed_tick_behavior(time::MissedTickBehavior::Delay);
        while !self.abandoned.get() {
            tokio::select! {
                () = &mut work => break,
                _ = ticks.tick() => {
                    let connected = self.roll_call();
                    progress(self.meter().tick(connected));
                }
            }
        }
        let mut meter = self.meter.replace(Meter::new());
        for (room, viewers) in self.rooms.borrow().iter() {
            let audit = Audit::take(&mut room.borrow_mut());
            for viewer in viewers {
                meter.counts.skipped += audit.judge(&viewer.tracker.borrow(), &mut meter.faults);
                if viewer.is_redialling() {
                    let reason = self.last_dial_error.borrow();
                    meter
                        .faults
                        .add(Fault::Failed, || format!("a viewer ended disconnected: {reason}"));
                }
            }
        }
        (meter.counts.retries, meter.counts.queued) = self.http.take_counts();
        meter.finish()
    }

    /// Whether everyone present is connected and has reached their session's last question.
    pub(crate) fn is_settled(&self) -> bool {
        self.rooms.borrow().iter().all(|(room, viewers)| {
            let goal = room.borrow().goal();
            viewers.iter().all(|viewer| {
                let tracker = viewer.tracker.borrow();
                tracker.left || (tracker.reached() >= goal && !viewer.is_redialling())
            })
        })
    }

    pub(crate) fn each_viewer(&self, visit: impl FnMut(&Rc<Viewer>)) {
        self.rooms
            .borrow()
            .iter()
            .flat_map(|(_, viewers)| viewers)
            .for_each(visit);
    }

    /// Counts the connected, and cuts those whose connection has gone quiet.
    fn roll_call(self: &Rc<Self>) -> usize {
        let (now, mut connected) = (clock::now(), 0);
        self.each_viewer(|viewer| {
            if viewer.is_silent(now) {
                viewer.cut(self);
            }
            connected += usize::from(viewer.is_connected());
        });
        connected
    }
}
