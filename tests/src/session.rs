//! A session and its members, over the HTTP API.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use plenum_client::Request;

use crate::deployment::API_KEY;
use crate::{Client, Error, Method, Value, Viewer, json, list, text};

pub struct Session {
    pub id: String,
    /// The answer to its creation.
    pub made: Value,
    pub owner: Member,
    gateways: Vec<Client>,
    turn: AtomicUsize,
}

#[derive(Clone)]
pub struct Member {
    pub client: Client,
    pub session: String,
    pub token: String,
}

impl Session {
    /// Its members take the gateways in turn.
    pub async fn create(gateways: &[Client], mut settings: Value) -> Self {
        settings
            .as_object_mut()
            .unwrap()
            .entry("title")
            .or_insert("A talk".into());
        let made = gateways[0]
            .as_bearer(API_KEY)
            .request(Method::POST, "/v1/sessions")
            .json(&settings)
            .send()
            .await
            .unwrap();
        let (id, gateways) = (text(&made["id"]), gateways.to_vec());
        Self {
            owner: Member::new(&gateways[0], &id, &made["token"]),
            id,
            made,
            gateways,
            turn: 1.into(),
        }
    }

    pub fn next_gateway(&self) -> &Client {
        &self.gateways[self.turn.fetch_add(1, Relaxed) % self.gateways.len()]
    }

    pub async fn join(&self) -> Member {
        self.join_with(json!({"invite": self.made["invite"]})).await.unwrap()
    }

    pub async fn join_with(&self, body: Value) -> Result<Member, Error> {
        let gateway = self.next_gateway();
        let joined = gateway.request(Method::POST, "/v1/join").json(&body).send().await?;
        Ok(Member::new(gateway, &text(&joined["session_id"]), &joined["token"]))
    }

    /// A moderator or a projector, and their link's id.
    pub async fn link(&self, role: &str) -> (Member, String) {
        let link = self.owner.ok("POST /links", json!({"role": role})).await;
        (
            Member::new(self.next_gateway(), &self.id, &link["token"]),
            text(&link["id"]),
        )
    }

    pub async fn exported(&self) -> Vec<Value> {
        list(&self.owner.get("/export?format=json").await["questions"]).to_vec()
    }
}

impl Member {
    pub fn new(gateway: &Client, session: &str, token: &Value) -> Self {
        Self {
            client: gateway.as_bearer(&text(token)),
            session: session.into(),
            token: text(token),
        }
    }

    pub fn through(&self, gateway: &Client) -> Self {
        Self {
            client: gateway.as_bearer(&self.token),
            ..self.clone()
        }
    }

    /// `line` is a method and a path within the session. A `null` body is not sent.
    pub fn request(&self, line: &str, body: Value) -> Request {
        let (method, path) = line.split_once(' ').unwrap_or((line, ""));
        let request = self
            .client
            .request(method.parse().unwrap(), &format!("/v1/sessions/{}{path}", self.session));
        if body.is_null() { request } else { request.json(&body) }
    }

    pub async fn ok(&self, line: &str, body: Value) -> Value {
        self.request(line, body)
            .send()
            .await
            .unwrap_or_else(|error| panic!("{line}: {error:?}"))
    }

    /// A request with no body that must succeed.
    pub async fn does(&self, line: &str) -> Value {
        self.ok(line, Value::Null).await
    }

    pub async fn outcome(&self, line: &str, body: Value) -> String {
        crate::outcome(&self.request(line, body).response().await)
    }

    pub async fn get(&self, path: &str) -> Value {
        self.does(&format!("GET {path}")).await
    }

    pub async fn state(&self) -> Value {
        self.get("").await["state"].take()
    }

    /// Returns the question's id.
    pub async fn ask(&self, question: &str) -> String {
        text(&self.ok("POST /questions", json!({"text": question})).await["id"])
    }

    pub async fn set_status(&self, question: &str, status: &str) {
        self.ok(&format!("PATCH /questions/{question}"), json!({"status": status}))
            .await;
    }

    /// A viewer that has had its first frame.
    pub async fn watch(&self) -> Viewer {
        Viewer::open(self, None).await
    }
}
