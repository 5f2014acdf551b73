//! What the all-in-one tells the person who started it.

use std::net::SocketAddr;
use std::time::Duration;

use plenum_gateway::lan_addresses;
use plenum_ops::{Admin, Health};

pub(crate) struct Welcome {
    scheme: &'static str,
    public_url: Option<String>,
    /// Absent for a key that was supplied, which is never printed.
    made_key: Option<String>,
}

impl Welcome {
    pub(crate) fn new(options: &plenum_gateway::Options, made_key: Option<String>) -> Self {
        let public_url = options.public_url.as_ref();
        Self {
            scheme: if options.tls_cert.is_some() { "https" } else { "http" },
            public_url: public_url.map(|url| url.as_str().trim_end_matches('/').to_owned()),
            made_key,
        }
    }

    pub(crate) async fn print_when_ready(self, admin: &Admin, listening: SocketAddr) {
        while matches!(admin.survey().0, Health::Unready(_)) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        let key = match &self.made_key {
            Some(key) => format!("#key={key}"),
            None => " (it asks for your API key)".into(),
        };
        let mut text = format!(
            "\nPlenum is ready.\n\n  Create a session:  {}/create{key}\n",
            self.here(listening)
        );
        match self.for_phones(listening).as_slice() {
            [] => text += "  Phones join at:    nowhere yet: this machine is on no network, or --listen is loopback\n",
            [first, others @ ..] => {
                text += &format!("  Phones join at:    {first}\n");
                if !others.is_empty() {
                    text += &format!(
                        "  If they can't, pass one of these as --public-url: {}\n",
                        others.join(" ")
                    );
                }
            }
        }
        println!("{text}");
    }

    fn here(&self, listening: SocketAddr) -> String {
        match &self.public_url {
            Some(url) => url.clone(),
            None if listening.ip().is_unspecified() => format!("{}://localhost:{}", self.scheme, listening.port()),
            None => format!("{}://{listening}", self.scheme),
        }
    }

    fn for_phones(&self, listening: SocketAddr) -> Vec<String> {
        if let Some(url) = &self.public_url {
            return vec![url.clone()];
        }
        let addresses = lan_addresses(listening).into_iter();
        addresses
            .map(|address| format!("{}://{address}", self.scheme))
            .collect()
    }
}
