//! One connection to one primary. Whatever has queued up goes as one pipeline, behind which one WAIT covers it all.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{Cmd, RedisResult, Value};
use tokio::sync::{mpsc, oneshot};

use super::options::{Server, answering_within, explain};
use super::scripts::SCRIPTS;
use crate::store::{StoreError, Stored};

/// A second in all. It is cut up, so that a write stops waiting for a replica that the shard no longer lists.
const WAIT_MS: u64 = 200;
const MOST_WAITS: usize = 5;
/// Above the WAIT, so that only a primary that has stopped answering loses its connection.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(3000);
const MOST_CALLS: usize = 1024;

pub(super) struct Call {
    pub(super) command: Cmd,
    /// Whether its answer counts only once the replicas have what it wrote or read.
    pub(super) fenced: bool,
    /// Whether it was redirected here while its slot moves.
    pub(super) asking: bool,
    pub(super) answer: oneshot::Sender<Stored<Value>>,
}

/// Serves `calls` until their sender is dropped. `awaited` is how many replicas must confirm.
pub(super) async fn run(server: Server, awaited: Arc<AtomicUsize>, mut calls: mpsc::Receiver<Call>) {
    let mut connection = None;
    let mut batch = Vec::new();
    while calls.recv_many(&mut batch, MOST_CALLS).await > 0 {
        let replicas = if batch.iter().any(|call| call.fenced) {
            awaited.load(Ordering::Relaxed)
        } else {
            0
        };
        let mut answers = match exchange(&server, &mut connection, &mut batch, replicas).await {
            Ok(answers) => answers,
            Err(error) => {
                let error = StoreError::Unknown(format!("Redis at {server}: {}", explain(&error)));
                batch
                    .drain(..)
                    .for_each(|call| _ = call.answer.send(Err(error.clone())));
                continue;
            }
        };
        let confirmation = match answers.pop_if(|_| replicas > 0) {
            Some(waited) => confirm(&server, &mut connection, waited, replicas, &awaited).await,
            None => Ok(()),
        };
        let mut answers = answers.into_iter();
        for call in batch.drain(..) {
            let answer = match answers.nth(usize::from(call.asking)).unwrap_or_default() {
                Value::ServerError(error) => {
                    // Connecting loads the scripts, and follows a name to the server that is now the primary.
                    connection.take_if(|_| matches!(error.code(), "NOSCRIPT" | "READONLY" | "MASTERDOWN"));
                    Ok(Value::ServerError(error))
                }
                value if call.fenced => confirmation.clone().map(|()| value),
                value => Ok(value),
            };
            let _ = call.answer.send(answer);
        }
    }
}

/// `waited` is the answer to a first WAIT for `replicas`. Any more go on the same connection.
async fn confirm(
    server: &Server,
    kept: &mut Option<MultiplexedConnection>,
    mut waited: Value,
    mut replicas: usize,
    awaited: &AtomicUsize,
) -> Stored<()> {
    let is_enough = |waited: &Value, replicas: usize| matches!(waited, Value::Int(count) if *count >= replicas as i64);
    for _ in 1..MOST_WAITS {
        if !matches!(waited, Value::Int(_)) || is_enough(&waited, replicas) {
            break;
        }
        let Some(connection) = kept else { break };
        replicas = awaited.load(Ordering::Relaxed);
        let mut wait = redis::cmd("WAIT");
        match connection.send_packed_command(wait.arg(replicas).arg(WAIT_MS)).await {
            Ok(answer) => waited = answer,
            Err(_) => {
                *kept = None;
                waited = Value::Nil;
            }
        }
    }
    let reason = match waited {
        _ if is_enough(&waited, replicas) => return Ok(()),
        Value::ServerError(error) => {
            format!("Redis at {server} refused WAIT ({error}): allow it, or set --durability primary-only")
        }
        _ => format!("the replicas of {server} did not confirm a write"),
    };
    Err(StoreError::Unknown(reason))
}

/// The write and its WAIT must share a socket, so nothing is sent again after an error.
async fn exchange(
    server: &Server,
    kept: &mut Option<MultiplexedConnection>,
    batch: &mut [Call],
    replicas: usize,
) -> RedisResult<Vec<Value>> {
    let mut connection = match kept.take() {
        Some(connection) => connection,
        None => prepare(server).await?,
    };
    let mut pipeline = redis::Pipeline::with_capacity(batch.len() + 1);
    pipeline.ignore_errors();
    for call in batch {
        if call.asking {
            pipeline.cmd("ASKING");
        }
        pipeline.add_command(std::mem::take(&mut call.command));
    }
    if replicas > 0 {
        pipeline.cmd("WAIT").arg(replicas).arg(WAIT_MS);
    }
    let answers = connection.send_packed_commands(&pipeline, 0, pipeline.len()).await?;
    *kept = Some(connection);
    Ok(answers)
}

async fn prepare(server: &Server) -> RedisResult<MultiplexedConnection> {
    let mut connection = server.connect(answering_within(ANSWER_TIMEOUT)).await?;
    let mut loads = redis::pipe();
    for script in SCRIPTS.all() {
        loads.cmd("SCRIPT").arg("LOAD").arg(&script.source);
    }
    loads.exec_async(&mut connection).await?;
    Ok(connection)
}
