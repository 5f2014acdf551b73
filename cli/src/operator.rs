//! What the operator's commands share: a gateway to call, and the secrets to call it with.

use std::sync::Arc;

use anyhow::anyhow;
use plenum_api::SessionId;
use plenum_api::text::printable;
use plenum_client::{Client, Error};
use plenum_ops::{Keyring, Token, secrets};

use crate::data_folder::DataFolder;

#[derive(clap::Args)]
pub(crate) struct Deployment {
    /// A gateway, or the all-in-one
    #[arg(long, env = "PLENUM_URL", default_value = "http://localhost:8080", global = true)]
    url: String,
    #[command(flatten)]
    folder: DataFolder,
}

/// The holder of the fleet's secret, which never leaves this machine. It signs tokens that soon lapse, so a long
/// command takes a new client for each request.
#[derive(Clone)]
pub(crate) struct Operator {
    client: Client,
    keyring: Arc<Keyring>,
}

impl Deployment {
    pub(crate) fn creator(&self) -> anyhow::Result<Client> {
        let api_key = self.folder.existing_secret(secrets::API_KEY)?;
        Ok(self.client()?.as_bearer(&api_key))
    }

    pub(crate) fn operator(&self) -> anyhow::Result<Operator> {
        let secret = self.folder.existing_secret(secrets::FLEET)?;
        Ok(Operator {
            keyring: secrets::keyring(&secret)?,
            client: self.client()?,
        })
    }

    fn client(&self) -> anyhow::Result<Client> {
        let scheme = if self.url.contains("://") { "" } else { "http://" };
        Ok(Client::new(&format!("{scheme}{}", self.url))?)
    }
}

impl Operator {
    pub(crate) fn for_session(&self, session: SessionId) -> Client {
        self.client.as_bearer(&self.keyring.sign(Token::operator(session)))
    }

    /// For the routes that name no session.
    pub(crate) fn for_deployment(&self) -> Client {
        self.for_session(SessionId::default())
    }
}

/// Runs a command, and turns the usual failures into advice.
pub(crate) fn block_on<T>(command: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(command).map_err(|error| {
        let advice = advice(&error);
        // A refusal may quote what a user wrote.
        anyhow!("{}", printable(&advice))
    })
}

fn advice(error: &anyhow::Error) -> String {
    let cause = error.root_cause();
    match error.downcast_ref() {
        Some(Error::Unanswered(error)) if error.is_decode() => {
            format!("the answer cannot be read ({cause}); is --url a Plenum server?")
        }
        Some(Error::Unanswered(_)) => format!("cannot reach Plenum ({cause}): start it, or correct --url"),
        Some(Error::Refused { status: 401, .. }) => {
            "the server has other secrets: set its PLENUM_SECRET or PLENUM_API_KEY, or pass its --data-dir".into()
        }
        _ => format!("{error:#}"),
    }
}
