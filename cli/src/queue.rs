//! `plenum queue`: the background queues and their dead letters.

use plenum_api::answers::Changed;
use plenum_api::operator::{DeadLetters, QueueList};
use plenum_api::text::printable;
use plenum_client::Method;

use crate::operator::{Deployment, Operator};
use crate::output::print_json;

/// The most dead letters that one request deals with.
const BATCH: u64 = 1000;

#[derive(clap::Args)]
pub(crate) struct Queues {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    deployment: Deployment,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show each queue's backlog, oldest job and dead letters (the default)
    Show,
    /// Print up to 1,000 dead letters, as a line of JSON each, with its last failure
    List(Named),
    /// Queue the dead letters again
    Redrive(Named),
    /// Drop the dead letters
    Purge(Named),
}

#[derive(clap::Args)]
struct Named {
    /// The queue whose dead letters are meant, as `plenum queue` names it
    #[arg(default_value = "webhooks")]
    queue: String,
}

impl Queues {
    pub(crate) async fn run(self) -> anyhow::Result<()> {
        let operator = self.deployment.operator()?;
        match self.command.unwrap_or(Command::Show) {
            Command::Show => show(&operator).await?,
            Command::List(named) => {
                let request = operator.for_deployment().request(Method::GET, &named.path("dead"));
                let letters: DeadLetters = request.parse().await?;
                for letter in &letters.jobs {
                    print_json(letter)?;
                }
            }
            Command::Redrive(named) => {
                let count = clear(&operator, Method::POST, &named.path("redrive")).await?;
                println!("Redrove {count}.");
            }
            Command::Purge(named) => {
                let count = clear(&operator, Method::DELETE, &named.path("dead")).await?;
                println!("Purged {count}.");
            }
        }
        Ok(())
    }
}

impl Named {
    fn path(&self, last: &str) -> String {
        format!("/v1/operator/queues/{}/{last}", self.queue)
    }
}

async fn show(operator: &Operator) -> anyhow::Result<()> {
    let request = operator.for_deployment().request(Method::GET, "/v1/operator/queues");
    let list: QueueList = request.parse().await?;
    println!(
        "{:<10} {:>10} {:>12} {:>12}",
        "queue", "backlog", "oldest (s)", "dead letters"
    );
    for queue in list.queues {
        let name = printable(&queue.name);
        println!(
            "{name:<10} {:>10} {:>12} {:>12}",
            queue.backlog, queue.oldest_seconds, queue.dead
        );
    }
    Ok(())
}

async fn clear(operator: &Operator, method: Method, path: &str) -> anyhow::Result<u64> {
    let mut total = 0;
    loop {
        let request = operator.for_deployment().request(method.clone(), path);
        let Changed { changed } = request.parse().await?;
        total += changed;
        if changed < BATCH {
            return Ok(total);
        }
    }
}
