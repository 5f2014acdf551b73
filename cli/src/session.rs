//! `plenum session`: what an operator does to sessions.

use anyhow::{Context, anyhow};
use plenum_api::answers::{AccessLink, NewSession};
use plenum_api::operator::FoundSession;
use plenum_api::text::printable;
use plenum_api::{SessionCode, SessionId};
use plenum_client::{Method, Request};
use serde_json::json;

use crate::operator::{Deployment, Operator};
use crate::output::{Format, Printer};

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
        #[arg(long, value_enum, default_value = "csv")]
        format: Format,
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
                let request = self.deployment.creator()?.request(Method::POST, "/v1/sessions");
                let made = request.json(&body).solving_challenges().parse().await?;
                print_new(&made, json)?;
            }
            Command::Export { session, format } => {
                let route = match format {
                    Format::Csv => "/export?format=csv",
                    Format::Json => "/export?format=json",
                };
                let request = session.request(&self.deployment, Method::GET, route).await?;
                let mut file = request.response().await?;
                let mut printer = Printer::new(std::io::stdout(), format);
                while let Some(piece) = file.chunk().await.context("the export was cut short; run it again")? {
                    printer.print(&piece)?;
                }
                printer.finish()?;
            }
            Command::Erase(session) => {
                let request = session.request(&self.deployment, Method::DELETE, "").await?;
                request.send().await?;
                println!("Erased.");
            }
            Command::Reissue(session) => {
                let request = session.request(&self.deployment, Method::POST, "/links").await?;
                let link: AccessLink = request.json(&json!({"role": "owner"})).parse().await?;
                println!("{}", printable(&link.url));
            }
        }
        Ok(())
    }
}

impl Named {
    /// A request for a route under the session.
    async fn request(&self, deployment: &Deployment, method: Method, route: &str) -> anyhow::Result<Request> {
        let operator = deployment.operator()?;
        let id = self.id(&operator).await?;
        Ok(operator
            .for_session(id)
            .request(method, &format!("/v1/sessions/{id}{route}")))
    }

    /// A code may be typed with spaces and no quotes.
    async fn id(&self, operator: &Operator) -> anyhow::Result<SessionId> {
        let typed = self.parts.concat();
        if let Some(id) = SessionId::parse(&typed.trim().to_lowercase()) {
            return Ok(id);
        }
        let code = SessionCode::parse(&typed);
        let code = code.map_err(|problem| anyhow!("give a session's id or code. {}", problem.detail))?;
        let path = format!("/v1/operator/codes/{code}");
        let found: FoundSession = operator.for_deployment().request(Method::GET, &path).parse().await?;
        Ok(found.session_id)
    }
}

fn print_new(made: &NewSession, as_json: bool) -> anyhow::Result<()> {
    if as_json {
        println!("{}", printable(&serde_json::to_string_pretty(made)?));
        return Ok(());
    }
    println!("Id     {}", made.id);
    println!("Code   {}", made.invitation.code);
    println!("Join   {}", printable(&made.invitation.join_url));
    println!("Owner  {}", printable(&made.url));
    Ok(())
}
