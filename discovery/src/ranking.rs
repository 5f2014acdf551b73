//! Rendezvous hashing: every gateway ranks the nodes alike, and a change of nodes moves only the keys that it must.

use std::net::{IpAddr, SocketAddr};

/// How much `key` likes `node`: the highest score is its home. Gateways of different releases must agree on it.
pub fn score(key: u64, node: SocketAddr) -> u64 {
    let address = match node.ip() {
        IpAddr::V4(address) => address.to_ipv6_mapped(),
        IpAddr::V6(address) => address,
    }
    .to_bits();
    [(address >> 64) as u64, address as u64, u64::from(node.port())]
        .into_iter()
        .fold(mix(key), |hash, part| mix(hash ^ part))
}

/// The finalizer of SplitMix64.
fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEYS: u64 = 20_000;

    fn home(key: u64, nodes: u8) -> u8 {
        (0..nodes)
            .max_by_key(|&node| score(key, SocketAddr::from(([127, 0, 0, node], 7000))))
            .unwrap()
    }

    #[test]
    fn keys_spread_evenly() {
        for node in 0..4 {
            let share = (0..KEYS).filter(|&key| home(key, 4) == node).count();
            assert!((4750..5250).contains(&share), "node {node} has {share}");
        }
    }

    #[test]
    fn a_new_node_takes_its_share_and_nothing_else_moves() {
        let moved: Vec<_> = (0..KEYS).filter(|&key| home(key, 4) != home(key, 5)).collect();
        assert!((3750..4250).contains(&moved.len()));
        assert!(moved.iter().all(|&key| home(key, 5) == 4));
    }
}
