//! The API's routes. Most only carry a command to the session and its answer back; the rest also make tokens or links.

mod entry;
mod files;
mod links;
mod operator;
mod streams;

use axum::body::Body;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use plenum_api::answers::*;
use plenum_api::frames::{ClientFrame, ServerFrame};
use plenum_api::operator::*;
use plenum_api::requests::*;
use plenum_api::views::{Poll, Question, Reading, Session};
use plenum_proto::Nothing;
use plenum_proto::command::Action;
use plenum_proto::link::admin_request::Kind as Admin;
use plenum_proto::link::reply::Content;
use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::ToSchema;

use super::body::{Json, NoFields, Query};
use super::openapi::{Api, Route};
use super::{Authorized, Refusal, json_response};
use crate::calls::unexpected_answer;
use crate::fleet::{Download, holding};
use crate::limits::Reader;

type Outcome = Result<Response, Refusal>;

const NOTHING: Nothing = Nothing {};
const BINARY: &str = "application/octet-stream";

#[rustfmt::skip]
pub(super) fn api() -> Api {
    let mut api = Api::default();
    api.route("POST /v1/sessions", "createSession", "Create a session, with the API key").takes::<Create>().creates::<NewSession>().to(entry::create);
    api.route("POST /v1/join", "join", "Join by code or invite").open_to_all().takes::<JoinRequest>().answers::<Joined>().to(entry::join);
    api.route("GET S", "readSession", "Read all that the caller may see").answers::<Reading>().does(Action::Read(NOTHING));
    api.route("PATCH S", "configureSession", "Change a session's settings").answers::<Session>().passes::<Configure>();
    api.route("DELETE S", "eraseSession", "Erase a session").does(Action::Erase(NOTHING));
    api.route("POST S/end", "endSession", "Stop questions, votes and answers").does(Action::End(NOTHING));
    api.route("POST S/heartbeat", "heartbeat", "Count as active").does(Action::Heartbeat(NOTHING));
    api.route("GET S/audience", "readAudience", "The audience, by the minute").answers::<AudienceHistory>().does(Action::ReadAudience(NOTHING));
    api.route("GET S/invite", "readInvite", "The code and the invite").answers::<Invitation>().to(entry::invitation);
    api.route("GET S/qr", "readQrCode", "The QR code that joins").answers_in("image/svg+xml").to(files::qr_code);
    api.route("GET S/export", "exportSession", "Every question and poll").query::<Export>().answers::<Exported>().answers_in("text/csv").to(files::export);

    api.route("GET S/questions", "listQuestions", "Page, filter and search questions").query::<ListQuestions>().answers::<QuestionPage>().to(list_questions);
    api.route("POST S/questions", "ask", "Ask a question").creates::<Question>().passes::<Ask>();
    api.route("GET S/questions/{question}", "readQuestion", "Read a question").answers::<Question>().does(Action::ReadQuestion(NOTHING));
    api.route("PATCH S/questions/{question}", "moderate", "Set a question's status or reply").answers::<Question>().passes::<Moderate>();
    api.route("DELETE S/questions/{question}", "deleteQuestion", "Delete or withdraw a question").does(Action::DeleteQuestion(NOTHING));
    api.route("PUT S/questions/{question}/vote", "vote", "Vote for a question").answers::<Question>().does(Action::Vote(true));
    api.route("DELETE S/questions/{question}/vote", "unvote", "Take a vote back").answers::<Question>().does(Action::Vote(false));
    api.route("PUT S/questions/{question}/highlight", "highlight", "Put a question on the big screen").does(Action::Highlight(true));
    api.route("DELETE S/questions/{question}/highlight", "unhighlight", "Take it off the big screen").does(Action::Highlight(false));
    api.route("POST S/next", "nextQuestion", "Answer the highlighted question, and highlight the next").answers::<Session>().passes::<NextQuestion>();
    api.route("POST S/undo", "undo", "Take back one of the caller's writes").answers::<Changed>().passes::<Undo>();
    api.route("POST S/questions/{question}/merge", "merge", "Merge duplicates into a question").answers::<Question>().passes::<Merge>();
    api.route("PUT S/questions/{question}/mute", "mute", "Mute a question's author").does(Action::Mute(true));
    api.route("DELETE S/questions/{question}/mute", "unmute", "Let a question's author ask again").does(Action::Mute(false));
    api.route("GET S/mutes", "readMutes", "How many mutes stand").answers::<Mutes>().does(Action::ReadMutes(NOTHING));
    api.route("DELETE S/mutes", "unmuteAll", "Unmute everyone").does(Action::UnmuteAll(NOTHING));
    api.route("POST S/bulk", "bulk", "Moderate or delete many questions").answers::<Changed>().passes::<Bulk>();
    api.route("POST S/purge", "purge", "Clear a flood of questions and joins").answers::<Purged>().passes::<Purge>();

    api.route("POST S/polls", "createPoll", "Make a poll").creates::<Poll>().passes::<CreatePoll>();
    api.route("PATCH S/polls/{poll}", "updatePoll", "Open or close a poll, or show or hide its results").answers::<Poll>().passes::<UpdatePoll>();
    api.route("DELETE S/polls/{poll}", "deletePoll", "Delete a poll").does(Action::DeletePoll(NOTHING));
    api.route("PUT S/polls/{poll}/answer", "answerPoll", "Answer a poll").passes::<AnswerPoll>();
    api.route("POST S/reactions", "react", "Send a reaction").passes::<React>();

    api.route("POST S/links", "createLink", "Make a moderator's or a projector's link").takes::<CreateLink>().creates::<AccessLink>().to(links::create);
    api.route("GET S/links", "listLinks", "List the links").answers::<LinkList>().to(links::list);
    api.route("DELETE S/links/{link}", "revokeLink", "Revoke a link, and end its streams").does(Action::RevokeLink(NOTHING));

    api.route("GET S/events", "streamEvents", "The stream, as server-sent ServerFrames").answers_in("text/event-stream").to(streams::events);
    let mut websocket = api.route("GET /v1/ws", "openWebSocket", "A WebSocket of ClientFrames and ServerFrames").open_to_all();
    websocket.status = StatusCode::SWITCHING_PROTOCOLS;
    websocket.to(streams::websocket);
    api.schema::<ClientFrame>();
    api.schema::<ServerFrame>();

    api.route("GET /v1/operator/codes/{code}", "findSession", "For operators: the session that has a code").answers::<FoundSession>().to(operator::find_session);
    api.route("GET /v1/operator/sessions", "listSessionIds", "For operators: a page of every session's id").query::<ListSessions>().answers::<SessionPage>().to(operator::list_sessions);
    api.route("GET /v1/operator/sessions/{id}/backup", "backUpSession", "For operators: a session's backup").answers_in(BINARY).to(operator::back_up);
    api.route("PUT /v1/operator/sessions/{id}", "restoreSession", "For operators: restore a session that is not here").takes_in(BINARY).answers::<Restored>().to(operator::restore);
    api.route("GET /v1/operator/queues", "listQueues", "For operators: the queues").answers::<QueueList>().runs(Admin::ShowQueues(NOTHING));
    api.route("GET /v1/operator/queues/{queue}/dead", "listDeadLetters", "For operators: up to 1,000 dead letters").answers::<DeadLetters>().runs(Admin::ListDead(NOTHING));
    api.route("DELETE /v1/operator/queues/{queue}/dead", "purgeDeadLetters", "For operators: drop up to 1,000").answers::<Changed>().runs(Admin::PurgeDead(NOTHING));
    api.route("POST /v1/operator/queues/{queue}/redrive", "redriveDeadLetters", "For operators: retry up to 1,000").answers::<Changed>().runs(Admin::RedriveDead(NOTHING));
    api
}

impl Route<'_> {
    /// A route whose command is always the same.
    fn does(self, action: Action) {
        let status = self.status;
        self.to(async move |request: Authorized, _: NoFields| request.command(status, action).await);
    }

    /// A route whose body is its command.
    fn passes<T: Into<Action> + DeserializeOwned + ToSchema + Send + 'static>(self) {
        let status = self.status;
        let handler = async move |request: Authorized, Json(body): Json<T>| request.command(status, body.into()).await;
        self.takes::<T>().to(handler);
    }

    fn runs(self, kind: Admin) {
        self.to(async move |request: Authorized, _: NoFields| {
            request.relay(StatusCode::OK, request.member.administer(kind).await?)
        });
    }
}

impl Authorized {
    async fn command(self, status: StatusCode, action: Action) -> Outcome {
        self.relay(status, self.member.command(action).await?)
    }

    fn stream(&self, download: Download) -> Body {
        Body::from_stream(holding(download, self.visit.connection.start_use()))
    }

    fn relay(&self, status: StatusCode, content: Content) -> Outcome {
        let token = self.member.token;
        let reader = Reader {
            session: token.session,
            subject: token.caller.who(),
        };
        match content {
            Content::Body(body) if body.is_empty() => Ok(StatusCode::NO_CONTENT.into_response()),
            Content::Body(body) => Ok(json_response(status, self.visit.connection.hold(reader, body))),
            _ => Err(unexpected_answer().into()),
        }
    }
}

async fn list_questions(request: Authorized, Query(query): Query<ListQuestions>) -> Outcome {
    request.command(StatusCode::OK, query.into()).await
}

fn respond(status: StatusCode, value: &impl Serialize) -> Outcome {
    Ok(json_response(status, plenum_api::json::to_bytes(value)))
}
