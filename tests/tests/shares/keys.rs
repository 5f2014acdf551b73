use plenum_tests::deployment::UNLIMITED;
use plenum_tests::*;

use crate::scene::{Scene, crowd};

/// Returns the question's id.
async fn ask_under(member: &Member, key: &str) -> Result<String, Error> {
    let request = member.request("POST /questions", json!({"text": "Why?"}));
    Ok(text(&request.key(key).send().await?["id"]))
}

#[tokio::test]
async fn a_session_forgets_the_keys_of_those_who_hold_the_most() {
    let scene = Scene::start_with(|command| command.args(UNLIMITED).env("PLENUM_MAX_SESSION_KEYS", "100")).await;
    let mut bystanders = scene.bystanders().await;
    let careful = [
        &bystanders.neighbour.member,
        &bystanders.outsider.member,
        &scene.troubled.owner,
    ];
    let mut asked = Vec::new();
    for member in careful {
        asked.push(ask_under(member, "only").await.unwrap());
    }

    // Each stays far below a caller's own limit.
    let flooders = crowd(&scene.troubled, 4).await;
    for number in 0..80 {
        for flooder in &flooders {
            let id = ask_under(flooder, &number.to_string()).await.unwrap();
            flooder.does(&format!("DELETE /questions/{id}")).await;
        }
    }
    for flooder in &flooders {
        assert_eq!(outcome(&ask_under(flooder, "79").await), "410 gone");
        assert_eq!(
            outcome(&ask_under(flooder, "0").await),
            "ok",
            "the oldest key is forgotten"
        );
    }
    for (member, id) in careful.into_iter().zip(asked) {
        assert_eq!(ask_under(member, "only").await.unwrap(), id);
    }
    bystanders.assert_served().await;
}
