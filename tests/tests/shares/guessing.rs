use std::time::Instant;

use plenum_tests::deployment::{API_KEY, Server};
use plenum_tests::*;

use crate::proof::{join, join_with_work, solve};
use crate::scene::Scene;
use crate::{alone, count};

const FIVE_GUESSES: &[&str] = &["--wrong-guesses", "5", "--wrong-guesses-per-minute", "1"];

fn by_code(session: &Session) -> Value {
    json!({"code": session.made["code"]})
}

fn mistyped(session: &Session) -> Value {
    let code: u32 = text(&session.made["code"]).parse().unwrap();
    json!({"code": format!("{:09}", code ^ 1)})
}

/// The real invite with one character changed.
fn altered_invite(session: &Session, place: usize) -> Value {
    let mut invite = text(&session.made["invite"]);
    let other = if invite[place..].starts_with('A') { "B" } else { "A" };
    invite.replace_range(place..=place, other);
    json!({"invite": invite})
}

async fn create(server: &Server, key: &str) -> String {
    let request = server.client().as_bearer(key).request(Method::POST, "/v1/sessions");
    outcome(&request.json(&json!({"title": "A talk"})).send().await)
}

async fn use_up_codes(scene: &Scene) {
    for _ in 0..5 {
        let attempt = join(&scene.server, &mistyped(&scene.troubled), None).await;
        assert_eq!(attempt.outcome, "404 wrong_code");
    }
}

#[tokio::test]
async fn the_hall_gets_in_while_someone_guesses_the_passcode() {
    let _alone = alone().await;
    let scene = Scene::start(&[]).await;
    let mut bystanders = scene.bystanders().await;
    scene.troubled.owner.ok("PATCH", json!({"passcode": "right"})).await;
    let with = |passcode| json!({"invite": scene.troubled.made["invite"], "passcode": passcode});
    let started = Instant::now();
    let mut guesses = Vec::new();
    for _ in 0..520 {
        guesses.push(outcome(&scene.troubled.join_with(with("wrong")).await));
    }

    let guesser = async {
        for _ in 0..2000 {
            guesses.push(outcome(&scene.troubled.join_with(with("wrong")).await));
            pause(50).await;
        }
    };
    let hall = async {
        for _ in 0..3 {
            assert_eq!(join_with_work(&scene.server, &with("right")).await, "ok");
        }
    };
    tokio::select! {
        () = guesser => panic!("the hall is still outside"),
        () = hall => {}
    }
    let answered = count(&guesses, "403 wrong_passcode");
    let allowed = 501 + started.elapsed().as_secs() as usize / 2;
    assert!((500..=allowed).contains(&answered), "{answered} guesses were answered");
    assert_eq!(join(&scene.server, &by_code(&scene.other), None).await.outcome, "ok");
    bystanders.assert_served().await;
}

#[tokio::test]
async fn wrong_codes_shut_nobody_out_of_any_session() {
    let _alone = alone().await;
    let scene = Scene::start(FIVE_GUESSES).await;
    let mut bystanders = scene.bystanders().await;
    use_up_codes(&scene).await;

    for session in [&scene.other, &scene.troubled] {
        assert_eq!(join_with_work(&scene.server, &by_code(session)).await, "ok");
    }
    let returning = bystanders.outsider.member.client.request(Method::POST, "/v1/join");
    let rejoined = returning.json(&by_code(&scene.other)).send().await;
    assert_eq!(outcome(&rejoined), "ok", "a returning participant needs no proof");
    bystanders.assert_served().await;
}

#[tokio::test]
async fn a_proof_buys_one_guess_and_a_false_one_buys_none() {
    let _alone = alone().await;
    let scene = Scene::start(FIVE_GUESSES).await;
    let mut bystanders = scene.bystanders().await;
    use_up_codes(&scene).await;
    let right = by_code(&scene.other);
    let refused = join(&scene.server, &right, None).await;
    assert_eq!(refused.outcome, "429 rate_limited");
    let proof = solve(refused.challenge).await;

    let (token, numbers) = proof.rsplit_once(':').unwrap();
    let numbers: Vec<_> = numbers.split(',').collect();
    let unworked: Vec<_> = (0..numbers.len()).map(|number| number.to_string()).collect();
    let mut false_proofs = vec![
        format!("{token}:{}", unworked.join(",")),
        format!("{token}:{}", numbers[1..].join(",")),
        solve(json!({"token": "homemade", "bits": 1, "count": numbers.len()})).await,
    ];
    if numbers.len() > 1 {
        false_proofs.push(format!("{token}:{}", vec![numbers[0]; numbers.len()].join(",")));
    }
    for false_proof in false_proofs {
        let refusal = join(&scene.server, &right, Some(&false_proof)).await.outcome;
        assert!(refusal.starts_with('4'), "{false_proof}: {refusal}");
    }

    let wrong = mistyped(&scene.troubled);
    let proof = solve(join(&scene.server, &wrong, None).await.challenge).await;
    assert_eq!(
        join(&scene.server, &wrong, Some(&proof)).await.outcome,
        "404 wrong_code"
    );
    for body in [&wrong, &right] {
        assert_eq!(
            join(&scene.server, body, Some(&proof)).await.outcome,
            "429 rate_limited"
        );
    }
    bystanders.assert_served().await;
}

#[tokio::test]
async fn wrong_invites_are_limited_and_real_ones_still_join() {
    let scene = Scene::start(FIVE_GUESSES).await;
    let mut bystanders = scene.bystanders().await;
    let mut outcomes = Vec::new();
    for place in 0..20 {
        outcomes.push(outcome(
            &scene.troubled.join_with(altered_invite(&scene.troubled, place)).await,
        ));
    }
    assert_eq!(count(&outcomes, "404 wrong_code"), 5, "{outcomes:?}");
    assert_eq!(count(&outcomes, "429 rate_limited"), 15);

    for session in [&scene.troubled, &scene.other] {
        session.join().await;
        assert_eq!(outcome(&session.join_with(by_code(session)).await), "ok");
    }
    bystanders.assert_served().await;
}

#[tokio::test]
async fn wrong_api_keys_are_limited_and_only_a_long_key_is_spared() {
    for (key, expected) in [(API_KEY, "ok"), ("a-short-key", "429 rate_limited")] {
        let prepared = Server::spawn("plenum", |it| {
            it.arg("--in-memory").args(FIVE_GUESSES).env("PLENUM_API_KEY", key)
        });
        let server = prepared.ready().await;
        let request = server.client().as_bearer(key).request(Method::POST, "/v1/sessions");
        let made = request.json(&json!({"title": "A talk"})).send().await.unwrap();
        let mut outcomes = Vec::new();
        for number in 0..20 {
            outcomes.push(create(&server, &format!("guess-{number}")).await);
        }
        assert_eq!(count(&outcomes, "401 unauthorized"), 5, "{outcomes:?}");
        assert_eq!(count(&outcomes, "429 rate_limited"), 15);

        assert_eq!(create(&server, key).await, expected);
        assert_eq!(join(&server, &json!({"code": made["code"]}), None).await.outcome, "ok");
        Member::new(&server.client(), &text(&made["id"]), &made["token"])
            .ask("Still there?")
            .await;
    }
}
