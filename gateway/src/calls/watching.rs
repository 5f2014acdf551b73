//! Opening a stream, on a WebSocket or as server-sent events.

use std::sync::Arc;

use plenum_api::Problem;
use plenum_ops::Token;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::Gateway;
use crate::fanout::{Outlet, Request, Subscription};
use crate::limits::{IdentityShare, Priority};

pub(crate) struct Watch {
    pub(crate) subscription: Subscription,
    _share: IdentityShare,
}

impl Gateway {
    /// A drain waits for the token that this returns.
    pub(crate) fn admit_socket(&self) -> Result<TaskTrackerToken, Problem> {
        let open = self.sockets.admit()?;
        self.pressure.admit(Priority::NewSocket, None)?;
        Ok(open)
    }

    pub(crate) fn watch(&self, token: Token, outlet: Arc<Outlet>, request: Request) -> Result<Watch, Problem> {
        let share = self.sockets.share_for(token.caller)?;
        Ok(Watch {
            subscription: self.hub.subscribe(token, outlet, request),
            _share: share,
        })
    }
}

impl Watch {
    /// Asks for whatever was passed over while the outlet was blocked.
    pub(crate) fn catch_up(&self) {
        self.subscription.catch_up();
    }
}
