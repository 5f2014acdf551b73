//! Runs a fleet in virtual time. Each worker is the crate's real [`Throttle`], polled as the tokio worker polls it.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
    time::Duration,
};

use backpressure::{Admission, Attempts, Job, Outcome, Permit, Settlement, Throttle};
use rand::{RngExt, SeedableRng, rngs::SmallRng};

use crate::{
    record::Record,
    strategy::{Gate, Strategy},
    world::{Dependency, Supply, World},
};

pub(crate) fn simulate(world: &World, strategy: Strategy, fleet: usize, seed: u64) -> Record {
    let mut rng = SmallRng::seed_from_u64(seed);
    let worker = |_| {
        let (throttle, gate) = strategy.build(world, fleet, rng.random());
        Worker {
            throttle,
            gate,
            wakes_at: f64::INFINITY,
            is_idle: false,
        }
    };
    let workers = (0..fleet).map(worker).collect();
    let mut engine = Engine {
        world,
        dependency: Dependency::new(world, fleet),
        workers,
        idle: VecDeque::new(),
        due: VecDeque::new(),
        backlog: 0,
        agenda: Agenda::default(),
        record: Record::new(world.seconds),
        now: 0.0,
        rng,
    };
    engine.run();
    engine.record
}

struct Engine<'a> {
    world: &'a World,
    dependency: Dependency<'a>,
    workers: Vec<Worker>,
    /// Workers whose last claim found nothing, longest waiting first.
    idle: VecDeque<usize>,
    /// Arrivals and retries that can be claimed. They go before the backlog.
    due: VecDeque<Message>,
    backlog: u64,
    agenda: Agenda,
    record: Record,
    now: f64,
    rng: SmallRng,
}

struct Worker {
    throttle: Throttle,
    gate: Option<Box<dyn Gate>>,
    wakes_at: f64,
    is_idle: bool,
}

#[derive(Clone, Copy)]
struct Message {
    enqueued: f64,
    attempts: Attempts,
    is_bad: bool,
}

/// A message as the retry rule sees it, with its age.
struct Handled(Attempts, Duration);

impl Job for Handled {
    fn age(&self) -> Duration {
        self.1
    }

    fn attempts(&self) -> Attempts {
        self.0
    }
}

enum Event {
    Arrival,
    RetryDue(Message),
    Wake(usize),
    Answer {
        worker: usize,
        message: Message,
        permit: Permit,
        status: u16,
    },
}

impl Engine<'_> {
    fn run(&mut self) {
        match self.world.supply {
            Supply::Backlog(jobs) => self.backlog = jobs,
            Supply::Arrivals(_) => self.agenda.add(0.0, Event::Arrival),
        }
        for worker in 0..self.workers.len() {
            self.poll(worker);
        }
        while let Some((now, event)) = self.agenda.next().filter(|(time, _)| *time < self.world.seconds as f64) {
            self.now = now;
            match event {
                Event::Arrival => self.arrive(),
                Event::RetryDue(message) => self.offer(message),
                Event::Wake(worker) if self.workers[worker].wakes_at == now => {
                    self.workers[worker].wakes_at = f64::INFINITY;
                    self.poll(worker);
                }
                Event::Wake(_) => {}
                Event::Answer {
                    worker,
                    message,
                    permit,
                    status,
                } => self.finish(worker, message, permit, status),
            }
        }
    }

    fn arrive(&mut self) {
        let Supply::Arrivals(rate) = self.world.supply else {
            return;
        };
        let gap = -(1.0 - self.rng.random::<f64>()).ln() / rate;
        self.agenda.add(self.now + gap, Event::Arrival);
        let message = self.new_message(self.now);
        self.offer(message);
        self.record.waiting(self.now, self.due.len());
    }

    fn new_message(&mut self, enqueued: f64) -> Message {
        Message {
            enqueued,
            attempts: Attempts::default(),
            is_bad: self.rng.random_bool(self.world.bad_messages.0),
        }
    }

    fn offer(&mut self, message: Message) {
        self.due.push_back(message);
        while !self.due.is_empty()
            && let Some(worker) = self.idle.pop_front()
        {
            self.workers[worker].is_idle = false;
            self.poll(worker);
        }
    }

    fn poll(&mut self, index: usize) {
        let clock = clock(self.now);
        loop {
            let worker = &mut self.workers[index];
            match worker.throttle.admit(clock) {
                Admission::Claim(_) => {}
                Admission::WaitUntil(time) => return self.wake(index, time.as_secs_f64()),
                Admission::Full => return,
            }
            if self.due.is_empty() && self.backlog == 0 {
                if !std::mem::replace(&mut worker.is_idle, true) {
                    self.idle.push_back(index);
                }
                return;
            }
            if let Some(time) = worker
                .gate
                .as_mut()
                .and_then(|gate| gate.closed_until(self.now, &mut self.rng))
            {
                return self.wake(index, time);
            }
            let permit = worker.throttle.start(clock);
            let message = self.due.pop_front().unwrap_or_else(|| {
                self.backlog -= 1;
                self.new_message(0.0)
            });
            let (status, latency) = self.dependency.answer(self.now, index, message.is_bad, &mut self.rng);
            self.agenda.add(
                self.now + latency,
                Event::Answer {
                    worker: index,
                    message,
                    permit,
                    status,
                },
            );
        }
    }

    /// Timers fire on the next millisecond, as tokio's do. The added microsecond keeps rounding from making that now.
    fn wake(&mut self, worker: usize, time: f64) {
        let time = ((time * 1e3 + 1e-3) as u64 + 1) as f64 / 1e3;
        if time < self.workers[worker].wakes_at {
            self.workers[worker].wakes_at = time;
            self.agenda.add(time, Event::Wake(worker));
        }
    }

    fn finish(&mut self, index: usize, message: Message, permit: Permit, status: u16) {
        let outcome = Outcome::from_http(status, None);
        let worker = &mut self.workers[index];
        if let Some(gate) = &mut worker.gate {
            gate.observe(self.now, matches!(outcome, Outcome::Failure { .. }), &mut self.rng);
        }
        let job = Handled(message.attempts, clock(self.now - message.enqueued));
        let settlement = worker.throttle.finish(clock(self.now), permit, &job, outcome);
        self.record
            .settled(self.now, message.is_bad, message.attempts, settlement);
        if let Settlement::Retry { delay, attempts } = settlement {
            self.agenda.add(
                self.now + delay.as_secs_f64(),
                Event::RetryDue(Message { attempts, ..message }),
            );
        }
        self.poll(index);
    }
}

fn clock(seconds: f64) -> Duration {
    Duration::from_nanos((seconds * 1e9) as u64)
}

/// Events by time. The heap holds only small keys, which is most of the simulator's speed.
#[derive(Default)]
struct Agenda {
    /// The bits of a positive float sort as the float does.
    order: BinaryHeap<Reverse<u128>>,
    events: Vec<Option<Event>>,
    vacant: Vec<usize>,
}

impl Agenda {
    fn add(&mut self, time: f64, event: Event) {
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.events.push(None);
            self.events.len() - 1
        });
        self.events[slot] = Some(event);
        self.order
            .push(Reverse(u128::from(time.to_bits()) << 64 | slot as u128));
    }

    fn next(&mut self) -> Option<(f64, Event)> {
        let Reverse(key) = self.order.pop()?;
        let slot = key as u64 as usize;
        self.vacant.push(slot);
        Some((f64::from_bits((key >> 64) as u64), self.events[slot].take()?))
    }
}
