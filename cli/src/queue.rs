//! `plenum queue`: the background queues and their dead letters.

use plenum_client::{Client, Method};
use plenum_proto::SessionId;

use crate::operator::Deployment;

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
    /// Print up to 1,000 dead letters, as a line of JSON each
    List(Named),
    /// Queue the dead letters again
    Redrive(Named),
    /// Drop the dead letters
    Purge(Named),
}

#[derive(clap::Args)]
struct Named {
    /// The queue whose dead letters are meant
    #[arg(value_parser = ["webhooks", "screening"], default_value = "webhooks")]
    queue: String,
}

impl Queues {
    pub(crate) async fn run(self) -> anyhow::Result<()> {
        let client = self.deployment.as_operator(SessionId::default())?;
        let path = |named: &Named, last| format!("/v1/operator/queues/{}/{last}", named.queue);
        match self.command.unwrap_or(Command::Show) {
            Command::Show => {
                let shown = client.request(Method::GET, "/v1/operator/queues").send().await?;
                println!(
                    "{:<10} {:>10} {:>12} {:>12}",
                    "queue", "backlog", "oldest (s)", "dead letters"
                );
                for queue in shown["queues"].as_array().into_iter().flatten() {
                    let [backlog, oldest, dead] =
                        ["backlog", "oldest_seconds", "dead"].map(|field| queue[field].to_string());
                    println!(
                        "{:<10} {backlog:>10} {oldest:>12} {dead:>12}",
                        queue["name"].as_str().unwrap_or_default()
                    );
                }
            }
            Command::List(named) => {
                let listed = client.request(Method::GET, &path(&named, "dead")).send().await?;
                listed["jobs"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .for_each(|job| println!("{job}"));
            }
            Command::Redrive(named) => {
                println!(
                    "Redrove {}.",
                    clear(&client, Method::POST, &path(&named, "redrive")).await?
                )
            }
            Command::Purge(named) => {
                println!(
                    "Purged {}.",
                    clear(&client, Method::DELETE, &path(&named, "dead")).await?
                )
            }
        }
        Ok(())
    }
}

async fn clear(client: &Client, method: Method, path: &str) -> anyhow::Result<u64> {
    let mut total = 0;
    loop {
        let changed = client.request(method.clone(), path).send().await?["changed"]
            .as_u64()
            .unwrap_or(0);
        total += changed;
        if changed < BATCH {
            return Ok(total);
        }
    }
}
