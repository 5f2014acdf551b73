//! Secrets come from the environment or from a file, never from a flag that `ps` would show.

use std::sync::Arc;

use anyhow::{Context, bail, ensure};

use crate::Keyring;

pub const FLEET: &str = "PLENUM_SECRET";
pub const ALSO_ACCEPTED: &str = "PLENUM_ACCEPTED_SECRETS";
pub const API_KEY: &str = "PLENUM_API_KEY";
pub const WEBHOOK: &str = "PLENUM_WEBHOOK_SECRET";

const SHORTEST_FLEET_SECRET: usize = 32;

/// The value of the variable `name`, or of the file that `<name>_FILE` names, less the white space around it.
pub fn optional(name: &str) -> anyhow::Result<Option<String>> {
    let set = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let value = match (set(name), set(&format!("{name}_FILE"))) {
        (Some(_), Some(_)) => bail!("both {name} and {name}_FILE are set: keep one"),
        (Some(value), None) => value,
        (None, Some(path)) => {
            std::fs::read_to_string(&path).with_context(|| format!("cannot read {name}_FILE ({path})"))?
        }
        (None, None) => return Ok(None),
    };
    let value = value.trim_matches(|character: char| character.is_whitespace() || character == '\u{feff}');
    ensure!(!value.is_empty(), "{name} is empty: give it a value");
    Ok(Some(value.to_owned()))
}

pub fn required(name: &str) -> anyhow::Result<String> {
    optional(name)?.with_context(|| format!("{name} is not set: set it, or name a file that holds it in {name}_FILE"))
}

/// A browser can't send other characters in a header, so such a key would work everywhere but on the pages.
pub fn checked_api_key(key: String) -> anyhow::Result<String> {
    ensure!(
        key.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic()),
        "{API_KEY} may hold only printable ASCII: make one with `openssl rand -hex 32`"
    );
    Ok(key)
}

/// Signs with `secret`, and also accepts those that the environment lists for a rotation.
pub fn keyring(secret: &str) -> anyhow::Result<Arc<Keyring>> {
    let others = optional(ALSO_ACCEPTED)?.unwrap_or_default();
    for (name, secret) in others
        .split_whitespace()
        .map(|other| (ALSO_ACCEPTED, other))
        .chain([(FLEET, secret)])
    {
        ensure!(
            secret.len() >= SHORTEST_FLEET_SECRET,
            "{name} must be {SHORTEST_FLEET_SECRET} bytes or more: make one with `openssl rand -hex 32`"
        );
    }
    Ok(Arc::new(Keyring::new(secret, others.split_whitespace())))
}
