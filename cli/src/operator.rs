//! What the operator's commands share: a gateway to call, and the secrets to call it with.

use anyhow::anyhow;
use plenum_client::{Client, Error};
use plenum_ops::secrets;
use plenum_proto::{SessionId, Token};

use crate::data_folder::DataFolder;

#[derive(clap::Args)]
pub(crate) struct Deployment {
    /// A gateway, or the all-in-one
    #[arg(long, env = "PLENUM_URL", default_value = "http://localhost:8080", global = true)]
    url: String,
    #[command(flatten)]
    folder: DataFolder,
}

impl Deployment {
    pub(crate) fn as_creator(&self) -> anyhow::Result<Client> {
        Ok(self
            .client()?
            .as_bearer(&self.folder.existing_secret(secrets::API_KEY)?))
    }

    /// The secret itself never leaves this machine: it signs a token that soon lapses.
    pub(crate) fn as_operator(&self, session: SessionId) -> anyhow::Result<Client> {
        let keyring = secrets::keyring(&self.folder.existing_secret(secrets::FLEET)?)?;
        Ok(self.client()?.as_bearer(&keyring.sign(Token::operator(session))))
    }

    fn client(&self) -> anyhow::Result<Client> {
        Ok(Client::new(&if self.url.contains("://") {
            self.url.clone()
        } else {
            format!("http://{}", self.url)
        })?)
    }
}

/// Runs a command, and turns the usual failures into advice.
pub(crate) fn block_on(command: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let outcome = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(command);
    outcome.map_err(|error| match error.downcast_ref() {
        Some(Error::Unanswered(_)) => {
            anyhow!(
                "cannot reach Plenum ({}): start it, or correct --url",
                error.root_cause()
            )
        }
        Some(Error::Refused { status: 401, .. }) => {
            anyhow!("the server has other secrets: set its PLENUM_SECRET or PLENUM_API_KEY, or pass its --data-dir")
        }
        _ => error,
    })
}
