//! A client that answers the challenge of a 429, written from `docs/api.md` alone.

use aws_lc_rs::digest::{SHA256, digest};
use plenum_tests::deployment::{Server, http};
use plenum_tests::*;

pub struct Attempt {
    /// "status code", or "ok".
    pub outcome: String,
    pub challenge: Value,
}

pub async fn join(server: &Server, body: &Value, proof: Option<&str>) -> Attempt {
    let client = http().build().unwrap();
    let mut request = client.post(format!("{}/v1/join", server.url())).json(body);
    if let Some(proof) = proof {
        request = request.header("plenum-proof", proof);
    }
    let response = request.send().await.unwrap();
    let status = response.status().as_u16();
    let mut answer: Value = response.json().await.unwrap();
    Attempt {
        outcome: match status {
            200 => "ok".into(),
            _ => format!("{status} {}", text(&answer["code"])),
        },
        challenge: answer["challenge"].take(),
    }
}

/// Joins as the pages do, and returns the outcome.
pub async fn join_with_work(server: &Server, body: &Value) -> String {
    let first = join(server, body, None).await;
    if first.challenge.is_null() {
        return first.outcome;
    }
    let proof = solve(first.challenge).await;
    join(server, body, Some(&proof)).await.outcome
}

/// The value of the header `Plenum-Proof`.
pub async fn solve(challenge: Value) -> String {
    assert!(challenge.is_object(), "the refusal holds no challenge");
    let token = text(&challenge["token"]);
    let bits = challenge["bits"].as_u64().unwrap();
    let count = challenge["count"].as_u64().unwrap();
    assert!(
        bits < 32 && (1..=1 << 26).contains(&(count << bits)),
        "no phone could solve {challenge}"
    );
    let search = move || {
        let solutions = (0u64..).filter(|number| zero_bits(&token, *number) >= bits);
        let numbers: Vec<_> = solutions
            .take(count as usize)
            .map(|number| number.to_string())
            .collect();
        format!("{token}:{}", numbers.join(","))
    };
    tokio::task::spawn_blocking(search).await.unwrap()
}

fn zero_bits(token: &str, number: u64) -> u64 {
    let hash = digest(&SHA256, format!("{token}:{number}").as_bytes());
    let start = hash.as_ref().first_chunk().unwrap();
    u64::from_be_bytes(*start).leading_zeros().into()
}
