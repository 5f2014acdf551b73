//! `plenum session`: what an operator does to sessions.

use std::io::Write;

use anyhow::Context;
use plenum_client::{Client, Method};
use plenum_proto::{SessionCode, SessionId};
use serde_json::{Value, json};

use crate::operator::Deployment;

#[derive(clap::Args)]
pub(crate) struct Sessions {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    deployment: Deployment,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Create a session, and print its code and links; needs PLENUM_API_KEY
    Create {
        /// What the audience sees at the top of the page
        title: String,
        /// Hold questions for approval
        #[arg(long)]
        moderation: bool,
        /// How long the session outlives its last change
        #[arg(long, value_name = "SECONDS")]
        ttl_seconds: Option<u32>,
        /// Print the API's answer
        #[arg(long)]
        json: bool,
    },
    /// Write every question to standard output; needs PLENUM_SECRET
    Export {
        #[command(flatten)]
        session: Named,
        /// JSON also holds the session and its polls
        #[arg(long, value_parser = ["csv", "json"], default_value = "csv")]
        format: String,
    },
    /// Erase a session for good; needs PLENUM_SECRET
    Erase(Named),
    /// Print a new owner's link, and revoke the old one; needs PLENUM_SECRET
    Reissue(Named),
}

#[derive(clap::Args)]
struct Named {
    /// The session's code, or its id
    #[arg(required = true, value_name = "SESSION")]
    parts: Vec<String>,
}

impl Sessions {
    pub(crate) async fn run(self) -> anyhow::Result<()> {
        match self.command {
            Command::Create {
                title,
                moderation,
                ttl_seconds,
                json,
            } => {
                let body = json!({"title": title, "moderation": moderation, "ttl_seconds": ttl_seconds});
                let made = self
                    .deployment
                    .as_creator()?
                    .request(Method::POST, "/v1/sessions")
                    .json(&body)
                    .send()
                    .await?;
                if json {
                    println!("{made:#}");
                } else {
                    for (label, field) in [("Id", "id"), ("Code", "code"), ("Join", "join_url"), ("Owner", "url")] {
                        println!("{label:6} {}", text(&made, field)?);
                    }
                }
            }
            Command::Export { session, format } => {
                let (client, path) = session.open(&self.deployment).await?;
                let mut file = client
                    .request(Method::GET, &format!("{path}/export?format={format}"))
                    .response()
                    .await?;
                while let Some(piece) = file.chunk().await.context("the export was cut short; run it again")? {
                    std::io::stdout().write_all(&piece)?;
                }
                std::io::stdout().flush()?;
            }
            Command::Erase(session) => {
                let (client, path) = session.open(&self.deployment).await?;
                client.request(Method::DELETE, &path).send().await?;
                println!("Erased.");
            }
            Command::Reissue(session) => {
                let (client, path) = session.open(&self.deployment).await?;
                let link = client
                    .request(Method::POST, &format!("{path}/links"))
                    .json(&json!({"role": "owner"}))
                    .send()
                    .await?;
                println!("{}", text(&link, "url")?);
            }
        }
        Ok(())
    }
}

impl Named {
    /// A client that may act on the session, and the session's path. A code may be typed with spaces and no quotes.
    async fn open(&self, deployment: &Deployment) -> anyhow::Result<(Client, String)> {
        let typed = self.parts.concat();
        let id = match SessionId::parse(&typed.trim().to_lowercase()) {
            Some(id) => id,
            None => {
                let code = SessionCode::parse(&typed)
                    .map_err(|problem| anyhow::anyhow!("give a session's id or code. {}", problem.detail))?;
                let finder = deployment.as_operator(SessionId::default())?;
                let found = finder
                    .request(Method::GET, &format!("/v1/operator/codes/{code}"))
                    .send()
                    .await?;
                SessionId::parse(text(&found, "session_id")?).context("the server gave a strange id")?
            }
        };
        Ok((deployment.as_operator(id)?, format!("/v1/sessions/{id}")))
    }
}

fn text<'a>(answer: &'a Value, field: &str) -> anyhow::Result<&'a str> {
    answer[field]
        .as_str()
        .with_context(|| format!("the answer has no `{field}`; is --url a Plenum server?"))
}
