use plenum_tests::*;

use crate::Site;

crate::on_both!(
    ending_a_session_closes_its_open_polls,
    options_must_differ_in_more_than_case_or_spacing,
);

async fn ending_a_session_closes_its_open_polls(site: &Site) {
    let session = site.session(json!({})).await;
    let owner = &session.owner;
    let member = session.join().await;
    let open = [owner.open_poll().await, owner.open_poll().await];
    owner
        .ok("POST /polls", json!({"prompt": "Later?", "options": ["Yes", "No"]}))
        .await;
    member
        .ok(&format!("PUT /polls/{}/answer", open[1]), json!({"choices": [0]}))
        .await;
    let mut viewer = member.watch().await;

    owner.does("POST /end").await;
    let polls = owner.get("/export?format=json").await["polls"].take();
    let statuses: Vec<_> = list(&polls).iter().map(|poll| &poll["status"]).collect();
    assert_eq!(statuses, ["closed", "closed", "draft"]);
    assert_eq!(polls[1]["results"]["voters"], 1);
    viewer
        .until("both close", |screen| {
            open.iter().all(|id| screen.polls[id]["status"] == "closed")
        })
        .await;
}

async fn options_must_differ_in_more_than_case_or_spacing(site: &Site) {
    let owner = site.session(json!({})).await.owner;
    for (options, expected) in [
        (json!(["Tea", " tea "]), "422 invalid"),
        (json!(["Tea", "Coffee", "Tea"]), "422 invalid"),
        (json!(["Green tea", "green \u{a0}tea"]), "422 invalid"),
        (json!(["ЧАЙ", "чай"]), "422 invalid"),
        (json!(["Straße", "STRASSE"]), "422 invalid"),
        (json!(["C", "C#", "C++"]), "ok"),
        (json!(["resume", "résumé"]), "ok"),
    ] {
        let poll = json!({"prompt": "Which?", "options": options});
        assert_eq!(owner.outcome("POST /polls", poll).await, expected, "{options}");
    }
}
