//! The API's routes. Most only carry a command to the session and its answer back; the rest also make tokens or links.

mod entry;
mod files;
mod links;
mod operator;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use plenum_proto::api::{self, to_json};
use plenum_proto::command::Action;
use plenum_proto::frames::{ClientFrame, ServerFrame};
use plenum_proto::link::errand::Kind as Errand;
use plenum_proto::link::reply::Answer;
use plenum_proto::{Code, Create, CreateLink, Export, ListQuestions, Nothing, Problem};
use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::ToSchema;

use super::body::{Json, Query};
use super::openapi::{Api, Route};
use super::{Member, Refusal, json_response};
use crate::socket;

type Outcome = Result<Response, Refusal>;

const NOTHING: Nothing = Nothing {};

#[rustfmt::skip]
pub(super) fn api() -> Api {
    let mut api = Api::default();
    api.route("POST /v1/sessions", "createSession", "Create a session, with the API key").takes::<Create>().creates::<api::NewSession>().to(entry::create);
    api.route("POST /v1/join", "join", "Join by code or invite").open_to_all().takes::<api::JoinRequest>().answers::<api::Joined>().to(entry::join);
    api.route("GET S", "readSession", "Read all that the caller may see").answers::<api::Reading>().does(Action::Read(NOTHING));
    api.route("PATCH S", "configureSession", "Change a session's settings").answers::<api::Session>().passes(Action::Configure);
    api.route("DELETE S", "eraseSession", "Erase a session").to(erase);
    api.route("POST S/end", "endSession", "Stop questions, votes and answers").does(Action::End(NOTHING));
    api.route("POST S/heartbeat", "heartbeat", "Count as active").does(Action::Heartbeat(NOTHING));
    api.route("GET S/audience", "readAudience", "The audience, by the minute").answers::<api::AudienceHistory>().does(Action::ReadAudience(NOTHING));
    api.route("GET S/invite", "readInvite", "The code and the invite").answers::<api::Invitation>().to(entry::invitation);
    api.route("GET S/qr", "readQrCode", "The QR code that joins").answers_in("image/svg+xml").to(files::qr_code);
    api.route("GET S/export", "exportSession", "Every question and poll").query::<Export>().answers::<api::Exported>().answers_in("text/csv").to(files::export);

    api.route("GET S/questions", "listQuestions", "Page, filter and search questions").query::<ListQuestions>().answers::<api::QuestionPage>().to(list_questions);
    api.route("POST S/questions", "ask", "Ask a question").creates::<api::Question>().passes(Action::Ask);
    api.route("GET S/questions/{question}", "readQuestion", "Read a question").answers::<api::Question>().does(Action::ReadQuestion(NOTHING));
    api.route("PATCH S/questions/{question}", "moderate", "Set a question's status or reply").answers::<api::Question>().passes(Action::Moderate);
    api.route("DELETE S/questions/{question}", "deleteQuestion", "Delete or withdraw a question").does(Action::DeleteQuestion(NOTHING));
    api.route("PUT S/questions/{question}/vote", "vote", "Vote for a question").answers::<api::Question>().does(Action::Vote(true));
    api.route("DELETE S/questions/{question}/vote", "unvote", "Take a vote back").answers::<api::Question>().does(Action::Vote(false));
    api.route("PUT S/questions/{question}/highlight", "highlight", "Put a question on the big screen").does(Action::Highlight(true));
    api.route("DELETE S/questions/{question}/highlight", "unhighlight", "Take it off the big screen").does(Action::Highlight(false));
    api.route("POST S/questions/{question}/merge", "merge", "Merge duplicates into a question").answers::<api::Question>().passes(Action::Merge);
    api.route("PUT S/questions/{question}/mute", "mute", "Mute a question's author").does(Action::Mute(true));
    api.route("DELETE S/questions/{question}/mute", "unmute", "Lift the mute made through a question").does(Action::Mute(false));
    api.route("DELETE S/mutes", "unmuteAll", "Unmute everyone").does(Action::UnmuteAll(NOTHING));
    api.route("POST S/bulk", "bulk", "Moderate or delete many questions").answers::<api::Changed>().passes(Action::Bulk);
    api.route("POST S/purge", "purge", "Delete every question since a time").answers::<api::Changed>().passes(Action::Purge);

    api.route("POST S/polls", "createPoll", "Make a poll").creates::<api::Poll>().passes(Action::CreatePoll);
    api.route("PATCH S/polls/{poll}", "updatePoll", "Open or close a poll, or show or hide its results").answers::<api::Poll>().passes(Action::UpdatePoll);
    api.route("DELETE S/polls/{poll}", "deletePoll", "Delete a poll").does(Action::DeletePoll(NOTHING));
    api.route("PUT S/polls/{poll}/answer", "answerPoll", "Answer a poll").passes(Action::AnswerPoll);
    api.route("POST S/reactions", "react", "Send a reaction").passes(Action::React);

    api.route("POST S/links", "createLink", "Make a moderator's or a projector's link").takes::<CreateLink>().creates::<api::Link>().to(links::create);
    api.route("GET S/links", "listLinks", "List the links").answers::<api::LinkList>().to(links::list);
    api.route("DELETE S/links/{link}", "revokeLink", "Revoke a link, and end its streams").does(Action::RevokeLink(NOTHING));

    api.route("GET S/events", "streamEvents", "The stream, as server-sent ServerFrames").answers_in("text/event-stream").to(socket::sse::open);
    let mut websocket = api.route("GET /v1/ws", "openWebSocket", "A WebSocket of ClientFrames and ServerFrames").open_to_all();
    websocket.status = StatusCode::SWITCHING_PROTOCOLS;
    websocket.to(socket::upgrade::open);
    api.schema::<ClientFrame>();
    api.schema::<ServerFrame>();

    api.route("GET /v1/operator/codes/{code}", "findSession", "For operators: the session that has a code").answers::<api::FoundSession>().to(operator::find_session);
    api.route("GET /v1/operator/queues", "listQueues", "For operators: the queues").answers::<api::QueueList>().runs(Errand::ShowQueues(NOTHING));
    api.route("GET /v1/operator/queues/{queue}/dead", "listDeadLetters", "For operators: up to 1,000 dead letters").answers::<api::DeadLetters>().runs(Errand::ListDead(NOTHING));
    api.route("DELETE /v1/operator/queues/{queue}/dead", "purgeDeadLetters", "For operators: drop up to 1,000").answers::<api::Changed>().runs(Errand::PurgeDead(NOTHING));
    api.route("POST /v1/operator/queues/{queue}/redrive", "redriveDeadLetters", "For operators: retry up to 1,000").answers::<api::Changed>().runs(Errand::RedriveDead(NOTHING));
    api
}

impl Route<'_> {
    /// A route whose command is always the same.
    fn does(self, action: Action) {
        let status = self.status;
        self.to(async move |member: Member| relay(status, member.command(action).await?));
    }

    /// A route whose body is its command.
    fn passes<T: DeserializeOwned + ToSchema + Send + 'static>(self, action: fn(T) -> Action) {
        let status = self.status;
        self.takes::<T>()
            .to(async move |member: Member, Json(body): Json<T>| relay(status, member.command(action(body)).await?));
    }

    fn runs(self, errand: Errand) {
        self.to(async move |member: Member| relay(StatusCode::OK, operator::run(&member, errand).await?));
    }
}

/// Erasing takes the session's keys with it, so a retry is known only by having a key.
async fn erase(member: Member) -> Outcome {
    match member.command(Action::Erase(NOTHING)).await {
        Err(problem) if problem.code == Code::SessionNotFound && member.key.is_some() => {
            Err(Code::Gone.because("This session is gone already.").into())
        }
        outcome => relay(StatusCode::NO_CONTENT, outcome?),
    }
}

async fn list_questions(member: Member, Query(query): Query<ListQuestions>) -> Outcome {
    relay(StatusCode::OK, member.command(Action::ListQuestions(query)).await?)
}

fn relay(status: StatusCode, answer: Answer) -> Outcome {
    match answer {
        Answer::Body(body) if body.is_empty() => Ok(StatusCode::NO_CONTENT.into_response()),
        Answer::Body(body) => Ok(json_response(status, body)),
        _ => Err(unexpected().into()),
    }
}

fn respond(status: StatusCode, value: &impl Serialize) -> Outcome {
    Ok(json_response(status, to_json(value)))
}

fn unexpected() -> Problem {
    Code::Unavailable
        .because("The node's answer is not one that this gateway knows. Try again once the upgrade is over.")
}
