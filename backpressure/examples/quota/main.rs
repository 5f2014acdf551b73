//! A worker that could do 3,200 jobs a second finds a quota of 200 by itself.
//!
//! `cargo run -p backpressure --example quota`

mod bucket;
mod memory_queue;

use std::time::Duration;

use backpressure::{Outcome, Worker};
use tokio::time::sleep;

use crate::{
    bucket::Bucket,
    memory_queue::{MemoryQueue, Message},
};

const JOBS: u64 = 2000;

#[tokio::main]
async fn main() {
    let queue = MemoryQueue::default();
    queue.push(0..JOBS);

    let service = Bucket::full();
    let handler = move |_: &Message| {
        let status = service.status();
        async move {
            sleep(Duration::from_millis(20)).await;
            Outcome::from_http(status, None)
        }
    };

    let worker = Worker::new(queue, handler, 64);
    let stats = worker.stats();
    let report_until_done = async {
        println!("factor  permits  delivered  refused");
        while stats.snapshot().successes < JOBS {
            sleep(Duration::from_secs(1)).await;
            let now = stats.snapshot();
            println!(
                "{:6.3}  {:7.2}  {:9}  {:7}",
                now.factor, now.permits, now.successes, now.failures
            );
        }
    };
    worker.run(report_until_done).await;
}
