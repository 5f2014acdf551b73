//! What people do. Each action is timed from when it was due, and leaves a record for the checks.

use std::{cell::RefCell, rc::Rc};

use anyhow::Context;
use plenum_api::{PollId, QuestionId, Status};
use serde::Deserialize;
use serde_json::json;

use super::{Person, Session, Stage};
use crate::{
    check::{
        marker::{self, Marker},
        store::{Asked, Fate},
    },
    clock::{self, Micros},
    crowd::{Measure, Schedule, Viewer, side_by_side},
    net::{Request, Response},
};

const OPTIONS: [&str; 4] = ["Strongly agree", "Agree", "Disagree", "Strongly disagree"];

#[derive(Deserialize)]
struct Created<Id> {
    id: Id,
}

/// An open poll, and the answers that the server acknowledged for each option.
pub(crate) struct Ballot {
    pub(super) id: PollId,
    pub(super) session: Rc<Session>,
    pub(super) counts: RefCell<Vec<u32>>,
}

impl Stage {
    /// Has `people` ask in turn, on schedule.
    pub async fn ask_in_turn(&self, people: &[Person], schedule: Schedule) {
        // Starting anywhere keeps repeated measurements from leaning on the same people's allowances.
        let first = rand::random_range(0..people.len());
        let ask = async |index: usize, due| {
            self.crowd.conclude(
                Measure::Ask,
                due,
                self.ask(&people[(first + index) % people.len()], due).await,
            );
        };
        self.crowd.pace(schedule, ask).await;
    }

    /// Has `people` ask `count` questions as fast as they are taken, untimed.
    pub async fn fill(&self, people: &[Person], count: usize) -> anyhow::Result<()> {
        let ask = async |index: usize| self.ask(&people[index % people.len()], clock::now()).await;
        side_by_side(count, 256, ask)
            .await
            .map(drop)
            .context("cannot fill a session with questions")
    }

    /// Casts votes `first..` of a sequence in which nobody votes twice for one of their session's first `questions`.
    pub async fn vote_in_turn(&self, people: &[Person], questions: usize, first: usize, schedule: Schedule) {
        let vote = async |index: usize, due| {
            let (round, voter) = ((first + index) / people.len(), (first + index) % people.len());
            self.crowd.conclude(
                Measure::Vote,
                due,
                self.vote(&people[voter], (round + voter) % questions, due).await,
            );
        };
        self.crowd.pace(schedule, vote).await;
    }

    /// Asks one question.
    pub async fn ask(&self, person: &Person, due: Micros) -> anyhow::Result<()> {
        let (session, length) = (&person.session, self.text_length.get());
        let marker = session.room.borrow_mut().open(due);
        session.asked.borrow_mut().push(Asked {
            length,
            ..Asked::default()
        });
        session.votes_due.borrow_mut().push(Vec::new());
        let body = format!(r#"{{"text":"{}"}}"#, marker::text(marker, length));
        let Created::<QuestionId> { id } = self.call(person, "POST", "/questions", &body).await?.json()?;
        session.room.borrow_mut().accept(marker, Some(id.into()));
        session.asked.borrow_mut()[marker].id = Some(id);
        Ok(())
    }

    /// Votes for an acknowledged question that this person has not voted for.
    pub async fn vote(&self, person: &Person, marker: Marker, due: Micros) -> anyhow::Result<()> {
        let session = &person.session;
        let route = question_route(session, marker, "/vote")?;
        session.room.borrow_mut().stir();
        session.asked.borrow_mut()[marker].votes_sent += 1;
        session.votes_due.borrow_mut()[marker].push(due);
        let response = self.call(person, "PUT", &route, "").await?;
        let asked = &mut session.asked.borrow_mut()[marker];
        // A presenter may remove the question while the vote is on its way.
        if !(response.status == 404 && matches!(asked.fate, Fate::Hidden | Fate::Deleted | Fate::Unknown)) {
            response.success()?;
            asked.votes_accepted += 1;
        }
        Ok(())
    }

    /// Gives a question its fate. One that is to be answered is highlighted first, and gets a written reply.
    pub(crate) async fn moderate(&self, presenter: &Person, marker: Marker, fate: Fate) -> anyhow::Result<()> {
        let session = &presenter.session;
        let route = question_route(session, marker, "")?;
        session.room.borrow_mut().change(marker, fate != Fate::Answered);
        session.asked.borrow_mut()[marker].fate = Fate::Unknown;
        let (method, body) = match fate.status() {
            Some(status @ Status::Answered) => {
                self.call(presenter, "PUT", &format!("{route}/highlight"), "")
                    .await?
                    .success()?;
                (
                    "PATCH",
                    json!({"status": status, "reply": "Yes, from next quarter."}).to_string(),
                )
            }
            Some(status) => ("PATCH", json!({"status": status}).to_string()),
            None => ("DELETE", String::new()),
        };
        let path = format!("{}{route}", session.path);
        self.crowd
            .http
            .send(Request::new(method, &path, &presenter.token).json(&body))
            .await?
            .success()?;
        session.asked.borrow_mut()[marker].fate = fate;
        Ok(())
    }

    pub(crate) async fn react(&self, person: &Person) -> anyhow::Result<()> {
        self.call(person, "POST", "/reactions", r#"{"kind":"clap"}"#)
            .await?
            .success()
            .map(drop)
    }

    /// Fetches the session's state, as a page with no live stream does.
    pub(crate) async fn refresh(&self, person: &Person, viewer: &Viewer) -> anyhow::Result<()> {
        viewer.refresh(&self.crowd, &self.call(person, "GET", "", "").await?.success()?.body);
        Ok(())
    }

    /// Opens a poll whose results everyone sees.
    pub(crate) async fn open_poll(&self, session: &Rc<Session>) -> anyhow::Result<Ballot> {
        let body = json!({"prompt": "Is the plan clear?", "options": OPTIONS, "open": true, "show_results": true});
        let Created { id } = self
            .call(&session.presenter(), "POST", "/polls", &body.to_string())
            .await?
            .json()?;
        Ok(Ballot {
            id,
            session: session.clone(),
            counts: vec![0; OPTIONS.len()].into(),
        })
    }

    /// Has each of `people` answer once, at `per_second`.
    pub(crate) async fn answer_in_turn(&self, ballot: &Ballot, people: &[Person], per_second: f64) {
        let route = format!("/polls/{}/answer", ballot.id);
        let answer = async |index: usize, due| {
            let choice = rand::random_range(0..OPTIONS.len());
            let answered = self
                .call(&people[index], "PUT", &route, &format!(r#"{{"choices":[{choice}]}}"#))
                .await;
            if self
                .crowd
                .conclude(Measure::Answer, due, answered.and_then(Response::success))
                .is_some()
            {
                ballot.counts.borrow_mut()[choice] += 1;
            }
        };
        self.crowd
            .pace(
                Schedule {
                    per_second,
                    count: people.len(),
                },
                answer,
            )
            .await;
    }

    /// Sends a request to `route` under the person's session. One with a body carries an `Idempotency-Key`.
    pub async fn call(&self, person: &Person, method: &str, route: &str, body: &str) -> anyhow::Result<Response> {
        let path = [&person.session.path, route].concat();
        let request = Request::new(method, &path, &person.token);
        self.crowd
            .http
            .send(if body.is_empty() { request } else { request.json(body) })
            .await
    }
}

fn question_route(session: &Session, marker: Marker, suffix: &str) -> anyhow::Result<String> {
    let id = session
        .question_id(marker)
        .context("the question was never acknowledged")?;
    Ok(["/questions/", &id, suffix].concat())
}
