//! How much of a session a role sees.

use plenum_api::View;
use plenum_proto::Caller;

/// Projectors show their page to the audience, so they see no more than it does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Visibility {
    Audience,
    Staff,
}

impl Visibility {
    pub(crate) const BOTH: [Self; 2] = [Self::Audience, Self::Staff];

    pub(crate) fn of(view: View) -> Self {
        match view {
            View::Participant | View::Projector => Self::Audience,
            View::Staff => Self::Staff,
        }
    }

    pub(crate) fn of_caller(caller: Caller) -> Self {
        Self::of(caller.role().view())
    }
}
