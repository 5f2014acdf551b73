use futures_util::{StreamExt, stream};
use plenum_tests::*;

use crate::Site;

crate::on_both!(no_invite_or_link_ends_in_what_mail_programs_drop);

/// One in 32 random endings would be bad, so chance passes this once in 500 runs for each kind.
const SESSIONS: usize = 200;

async fn no_invite_or_link_ends_in_what_mail_programs_drop(site: &Site) {
    let check = async |_| {
        let session = site.session(json!({})).await;
        let made = &session.made;
        let link = session.owner.ok("POST /links", json!({"role": "moderator"})).await;
        for shared in [
            &made["invite"],
            &made["join_url"],
            &made["token"],
            &made["url"],
            &link["token"],
            &link["url"],
        ] {
            assert!(!text(shared).ends_with(['-', '_']), "{shared}");
        }
        session.join().await;
    };
    stream::iter(0..SESSIONS).for_each_concurrent(10, check).await;
}
