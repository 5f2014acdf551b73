//! Far more questions than the gateway can deliver, while staff go on working.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use plenum_tests::deployment::{Server, UNLIMITED};
use plenum_tests::process::program;
use plenum_tests::redis::Redis;
use plenum_tests::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

const FLOOD: Duration = Duration::from_secs(15);

/// Reads an event stream as cheaply as can be.
async fn listen(gateway: &Server, member: &Member) {
    let mut stream = tokio::net::TcpStream::connect(gateway.address).await.unwrap();
    let request = format!(
        "GET /v1/sessions/{}/events HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {}\r\n\r\n",
        member.session, member.token
    );
    stream.write_all(request.as_bytes()).await.unwrap();
    assert_eq!(stream.read_u8().await.unwrap(), b'H');
    tokio::spawn(async move {
        tokio::io::copy_buf(&mut tokio::io::BufReader::with_capacity(1 << 18, stream), &mut tokio::io::sink()).await
    });
}

#[tokio::test(flavor = "multi_thread")]
async fn the_audience_is_refused_quickly_and_staff_are_served() {
    let redis = Redis::single().await;
    let node = Server::node(&redis, &["--max-session-bytes", "1000000000"]).await;
    let mut pinned = std::process::Command::new("taskset");
    pinned.args(["-c", "0"]).arg(program("plenum-gateway").get_program());
    let gateway =
        Server::spawn_with(pinned, |it| it.args(["--nodes", &node.address.to_string()]).args(UNLIMITED)).ready().await;
    let (session, longest) = (gateway.session().await, json!({"text": "👨‍👩‍👧‍👦".repeat(40)}));
    stream::iter(0..5000).for_each_concurrent(50, async |_| listen(&gateway, &session.join().await).await).await;
    let (member, first, started) = (session.join().await, session.owner.ask("First").await, Instant::now());

    let (refusals, accepted) = (Mutex::new(Vec::new()), Mutex::new(0));
    let flood = join_all((0..500).map(async |_| {
        while started.elapsed() < FLOOD {
            let sent = Instant::now();
            match member.outcome("POST /questions", longest.clone()).await.as_str() {
                "ok" => *accepted.lock() += 1,
                "503 overloaded" => refusals.lock().push(sent.elapsed()),
                other => panic!("{other}"),
            }
            pause(20).await;
        }
    }));
    let moderate = async {
        let (mut slowest, mut most_memory) = (Duration::ZERO, 0.0_f64);
        for status in ["answered", "visible"].into_iter().cycle().take_while(|_| started.elapsed() < FLOOD) {
            let sent = Instant::now();
            session.owner.set_status(&first, status).await;
            (slowest, most_memory) = (slowest.max(sent.elapsed()), most_memory.max(gateway.process.memory_megabytes()));
            pause(200).await;
        }
        (slowest, most_memory)
    };
    let (_, (slowest, most_memory)) = tokio::join!(flood, moderate);
    let recovered = within(Duration::from_secs(5), "it is normal", async || {
        gateway.metric("gateway_pressure_percent").await < 25.0
    })
    .await;
    member.watch().await.until_shown(&member.ask("And now?").await).await;

    let mut refusals = refusals.into_inner();
    refusals.sort();
    let (accepted, p99) = (accepted.into_inner(), refusals[refusals.len() * 99 / 100]);
    println!(
        "{accepted} accepted and {} refused (p99 {p99:.0?}); staff within {slowest:.0?}; {most_memory:.0} MB; normal in {recovered:.1?}",
        refusals.len()
    );
    assert!(
        refusals.len() > 1000
            && p99 < Duration::from_secs(1)
            && slowest < Duration::from_secs(2)
            && most_memory < 1000.0
    );
    assert_eq!(session.exported().await.len(), accepted + 2);
}
