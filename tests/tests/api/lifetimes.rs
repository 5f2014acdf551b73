use jiff::Timestamp;
use plenum_tests::deployment::API_KEY;
use plenum_tests::*;

use crate::Site;

crate::on_both!(
    a_session_lasts_thirty_days_by_default,
    a_session_may_last_four_hundred_days
);

const DAY: i64 = 86_400;

async fn assert_lasts(session: &Session, days: i64) {
    let settings = session.owner.state().await["session"].take();
    assert_eq!(settings["ttl_seconds"], days * DAY);
    let expiry: Timestamp = text(&settings["expires_at"]).parse().unwrap();
    let left = expiry.as_second() - Timestamp::now().as_second();
    assert!((left - days * DAY).abs() < 600, "{expiry}");
}

async fn a_session_lasts_thirty_days_by_default(site: &Site) {
    assert_lasts(&site.session(json!({})).await, 30).await;
}

async fn a_session_may_last_four_hundred_days(site: &Site) {
    assert_lasts(&site.session(json!({"ttl_seconds": 400 * DAY})).await, 400).await;
    let session = site.session(json!({"ttl_seconds": DAY})).await;
    session.owner.ok("PATCH", json!({"ttl_seconds": 400 * DAY})).await;

    let creator = site.gateways[0].as_bearer(API_KEY);
    let too_long = json!({"title": "A talk", "ttl_seconds": 400 * DAY + 1});
    let create = creator.request(Method::POST, "/v1/sessions").json(&too_long);
    assert_eq!(outcome(&create.send().await), "422 invalid");
    assert_eq!(session.owner.outcome("PATCH", too_long).await, "422 invalid");
    assert_lasts(&session, 400).await;
}
