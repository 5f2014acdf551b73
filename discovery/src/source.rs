//! The ways to say where the nodes are.

use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// `HOST:PORT,HOST:PORT`: each is one node.
    Fixed(Vec<(String, u16)>),
    /// `dns:NAME:PORT`: each A record is a node, or each AAAA record if there are none.
    Addresses(String, u16),
    /// `srv:NAME`: each SRV record is a node.
    Service(String),
}

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
#[error("\"{0}\" is not HOST:PORT; write HOST:PORT,HOST:PORT or dns:NAME:PORT or srv:NAME")]
pub struct SourceError(String);

impl FromStr for Source {
    type Err = SourceError;

    fn from_str(text: &str) -> Result<Self, SourceError> {
        let text = text.trim();
        if let Some(name) = text.strip_prefix("srv:").filter(|name| !name.is_empty()) {
            return Ok(Self::Service(name.to_owned()));
        }
        if let Some(rest) = text.strip_prefix("dns:") {
            return host_and_port(rest).map(|(name, port)| Self::Addresses(name, port));
        }
        text.trim_end_matches(',')
            .split(',')
            .map(host_and_port)
            .collect::<Result<_, _>>()
            .map(Self::Fixed)
    }
}

fn host_and_port(text: &str) -> Result<(String, u16), SourceError> {
    let parse = || {
        let (host, port) = text
            .trim()
            .rsplit_once(':')
            .filter(|(host, _)| !host.is_empty() && !host.contains('/'))?;
        Some((host.trim_matches(['[', ']']).to_owned(), port.parse().ok()?))
    };
    parse().ok_or_else(|| SourceError(text.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_read() {
        assert_eq!(
            "a:1, [::1]:2,".parse(),
            Ok(Source::Fixed(vec![("a".into(), 1), ("::1".into(), 2)]))
        );
        assert_eq!(
            "dns:nodes.test:7".parse(),
            Ok(Source::Addresses("nodes.test".into(), 7))
        );
        assert_eq!(
            "srv:_plenum._tcp.test".parse(),
            Ok(Source::Service("_plenum._tcp.test".into()))
        );
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", "a", "a:x", ":1", "dns:nodes.test", "srv:", "http://a:1", "a:1,,b:2"] {
            assert!(text.parse::<Source>().is_err(), "{text}");
        }
    }
}
