//! Who is calling, and at what address others can reach this gateway.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use axum::http::HeaderMap;
use axum::http::header::HOST;
use axum::http::uri::{Authority, PathAndQuery};

use super::{Visit, lan_addresses};
use crate::calls::Gateway;

impl Gateway {
    fn trusts(&self, address: IpAddr) -> bool {
        self.options
            .trusted_proxies
            .iter()
            .any(|network| network.contains(&address))
    }

    /// The client's address as limits count it: the last that no trusted proxy vouches past, and for IPv6 its /64.
    pub(super) fn client(&self, visit: &Visit, headers: &HeaderMap) -> IpAddr {
        let lines = headers.get_all("x-forwarded-for").iter().rev();
        let mut hops = lines
            .flat_map(|line| line.to_str().unwrap_or_default().rsplit(','))
            .map(parse_hop);
        let mut client = visit.peer;
        while self.trusts(client)
            && let Some(Some(hop)) = hops.next()
        {
            client = hop.to_canonical();
        }
        match client {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        }
    }

    fn forwarded<'a>(&self, visit: &Visit, headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
        let value = headers.get(name).filter(|_| self.trusts(visit.peer))?;
        value.to_str().ok()?.split(',').next().map(str::trim)
    }

    /// The host that the browser asked for.
    pub(super) fn host(&self, visit: &Visit, headers: &HeaderMap) -> Option<Authority> {
        let host = self
            .forwarded(visit, headers, "x-forwarded-host")
            .or_else(|| headers.get(HOST)?.to_str().ok())?;
        host.parse().ok().filter(|_| !host.contains('@'))
    }

    /// The address of the site as the caller sees it, with no slash at its end.
    pub(super) fn site(&self, visit: &Visit, headers: &HeaderMap) -> String {
        self.site_at(
            self.host(visit, headers)
                .map_or(self.listening.to_string(), |host| host.to_string()),
            visit,
            headers,
        )
    }

    /// The same for other people's devices, to which "localhost" means themselves.
    pub(super) fn site_for_others(&self, visit: &Visit, headers: &HeaderMap) -> String {
        let is_local = |host: Authority| {
            let name = host.host().trim_matches(['[', ']']);
            name == "localhost"
                || name
                    .parse::<IpAddr>()
                    .is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified())
        };
        if self.host(visit, headers).is_none_or(is_local)
            && let Some(address) = lan_addresses(self.listening).first()
        {
            return self.site_at(address.to_string(), visit, headers);
        }
        self.site(visit, headers)
    }

    fn site_at(&self, host: String, visit: &Visit, headers: &HeaderMap) -> String {
        if let Some(url) = &self.options.public_url {
            return url.as_str().trim_end_matches('/').to_owned();
        }
        let secure =
            self.options.tls_cert.is_some() || self.forwarded(visit, headers, "x-forwarded-proto") == Some("https");
        let prefix = self
            .forwarded(visit, headers, "x-forwarded-prefix")
            .and_then(|prefix| prefix.parse::<PathAndQuery>().ok());
        let prefix = prefix.as_ref().map_or("", |prefix| prefix.path().trim_end_matches('/'));
        format!("{}://{host}{prefix}", if secure { "https" } else { "http" })
    }
}

/// Some proxies add the port.
fn parse_hop(hop: &str) -> Option<IpAddr> {
    let hop = hop.trim();
    hop.parse().ok().or_else(|| Some(hop.parse::<SocketAddr>().ok()?.ip()))
}
