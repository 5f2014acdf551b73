//! Which of the machine's addresses phones are sent to.

use plenum_tests::deployment::Server;
use plenum_tests::process::program;
use plenum_tests::*;

use crate::support::commands::{finish, plenum};
use crate::support::namespace::Namespace;

/// No name or address shows which adapter is the virtual one. Both ends of each cable are inside the namespace.
const TWO_ADAPTERS: &str = r#"
    PATH=$PATH:/usr/sbin
    ip link set lo up
    adapter() {
        ip link add name "$1" type veth peer name "$1-far"
        ip address add "$2" dev "$1"
        ip link set "$1-far" up
        ip link set "$1" up
        timeout 10 sh -c "until ip link show $1 | grep -q 'state UP'; do sleep 0.05; done"
    }
    adapter ethernet1 192.168.56.1/24
    adapter ethernet2 192.168.178.20/24
    ip route add default via 192.168.178.1
"#;

#[tokio::test]
async fn phones_are_sent_to_the_default_routes_address_and_the_others_are_printed() {
    let network = Namespace::new("--net", TWO_ADAPTERS).await;
    let server = Server::spawn_with(network.enter(&program("plenum")), |command| {
        command.args(["--in-memory", "--listen", "0.0.0.0:8080"])
    });
    let line_with = |words: &str| {
        server
            .process
            .log()
            .lines()
            .find(|line| line.contains(words))
            .map(String::from)
    };
    until("it prints its welcome", async || line_with("Phones join at").is_some()).await;
    let phones = line_with("Phones join at").unwrap();
    assert!(phones.contains("http://192.168.178.20:8080"), "{phones}");
    assert!(!phones.contains("192.168.56.1"), "{phones}");
    until("it prints the other", async || line_with("192.168.56.1").is_some()).await;

    let create = plenum(&["session", "create", "A talk", "--json"], "http://127.0.0.1:8080");
    let finished = finish(network.enter(&create)).await;
    let made: Value = serde_json::from_str(&finished.assert_code(0).stdout).unwrap();
    assert!(text(&made["join_url"]).starts_with("http://192.168.178.20:8080/"));
}
