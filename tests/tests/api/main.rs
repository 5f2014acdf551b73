//! The public contract, end to end. Every case runs on the all-in-one, and on two gateways and two nodes over a
//! six-process Redis cluster, where its members use different gateways.

mod expectations;
mod exports;
mod fields;
mod highlights;
mod invites;
mod lifetimes;
mod merges;
mod moderation;
mod mutes;
mod poll_rules;
mod polls;
mod purges;
mod questions;
mod restoring;
mod retries;
mod search;
mod sessions;
mod streams;
mod texts;
mod undo;
mod withdrawals;

use std::sync::{Arc, Weak};

use plenum_tests::redis::Redis;
use plenum_tests::{AllInOne, Client, Fleet, Session, Value};
use tokio::sync::Mutex;

enum Deployment {
    AllInOne(Box<AllInOne>),
    Fleet(Fleet),
}

/// A deployment, shared by the cases that are running and stopped when none is.
struct Site {
    gateways: Vec<Client>,
    _deployment: Arc<Deployment>,
}

impl Site {
    async fn get(fleet: bool) -> Self {
        static RUNNING: [Mutex<Weak<Deployment>>; 2] = [const { Mutex::const_new(Weak::new()) }; 2];
        let mut running = RUNNING[usize::from(fleet)].lock().await;
        let deployment = match running.upgrade() {
            Some(deployment) => deployment,
            None if fleet => Arc::new(Deployment::Fleet(Fleet::start(Redis::cluster().await, 2, 2, &[]).await)),
            None => Arc::new(Deployment::AllInOne(AllInOne::start(&[]).await.into())),
        };
        *running = Arc::downgrade(&deployment);
        let gateways = match &*deployment {
            Deployment::AllInOne(plenum) => vec![plenum.server.client()],
            Deployment::Fleet(fleet) => fleet.clients(),
        };
        Self {
            gateways,
            _deployment: deployment,
        }
    }

    async fn session(&self, settings: Value) -> Session {
        Session::create(&self.gateways, settings).await
    }
}

/// Makes two tests of each case.
macro_rules! on_both {
    ($($case:ident),* $(,)?) => {$(
        mod $case {
            #[tokio::test]
            async fn all_in_one() {
                super::$case(&crate::Site::get(false).await).await;
            }

            #[tokio::test]
            async fn fleet() {
                super::$case(&crate::Site::get(true).await).await;
            }
        }
    )*};
}
use on_both;
