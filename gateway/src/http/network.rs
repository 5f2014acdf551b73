//! Which of this machine's addresses phones can reach.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket};

use if_addrs::Interface;

/// A VPN may hold the default route, and no phone is on it.
const TUNNELS: &[&str] = &["tun", "utun", "wg", "tailscale", "zt"];
/// Interfaces of containers and virtual machines.
const VIRTUAL: &[&str] = &["docker", "br-", "bridge", "veth", "virbr", "vmnet", "vbox"];
/// Reserved for documentation, so only the default route leads there.
const ELSEWHERE: Ipv4Addr = Ipv4Addr::new(203, 0, 113, 1);

/// Where phones on the same network may reach a server that listens on `listening`, the likeliest first.
pub fn lan_addresses(listening: SocketAddr) -> Vec<SocketAddr> {
    if !listening.ip().is_unspecified() {
        return Vec::from_iter(Some(listening).filter(|address| !address.ip().is_loopback()));
    }
    let mut interfaces = if_addrs::get_if_addrs().unwrap_or_default();
    interfaces.retain(|interface| interface.is_oper_up() && interface.ip().is_ipv4() && !interface.is_loopback());
    let routed = default_route();
    interfaces.sort_by_cached_key(|interface| unlikeliness(interface, routed));
    let addresses = interfaces
        .iter()
        .map(|interface| SocketAddr::new(interface.ip(), listening.port()));
    addresses.collect()
}

/// Connecting a UDP socket sends nothing. It only has the system choose a source address.
fn default_route() -> Option<IpAddr> {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)).ok()?;
    socket.connect((ELSEWHERE, 9)).ok()?;
    Some(socket.local_addr().ok()?.ip())
}

fn unlikeliness(interface: &Interface, routed: Option<IpAddr>) -> [bool; 5] {
    let name = interface.name.to_lowercase();
    let is_named = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    [
        is_named(TUNNELS),
        routed != Some(interface.ip()),
        interface.is_link_local(),
        is_named(VIRTUAL),
        !matches!(interface.ip(), IpAddr::V4(address) if address.is_private()),
    ]
}
