//! Every feature's time, one request at a time, as a session and the number of sessions grow.

use anyhow::{Context, ensure};
use plenum_load::{
    clock,
    crowd::{SET_UP_WIDTH, side_by_side},
    plenum::{Person, Stage, TEXT_LENGTH},
    report::number,
};
use serde_json::{Value, json};

use crate::{
    Settings,
    results::{Cell, Results},
    rig,
    servers::Servers,
    system::System,
};

const LONGEST_TEXT: usize = 500;
const SAMPLES: usize = 15;
/// For what is slow, or uses up a small session's questions.
const FEW_SAMPLES: usize = 3;
const ASKERS: usize = 200;

struct Size {
    sessions: usize,
    questions: usize,
    text: usize,
}

pub(crate) async fn measure(settings: &Settings, system: &System, results: &mut Results) {
    let most = if settings.quick { 10_000 } else { 100_000 };
    let sized = |text| {
        [10, most / 10, most].map(|questions| Size {
            sessions: 1,
            questions,
            text,
        })
    };
    let many = Size {
        sessions: most / 10,
        questions: 10,
        text: TEXT_LENGTH,
    };
    for size in [TEXT_LENGTH, LONGEST_TEXT].into_iter().flat_map(sized).chain([many]) {
        let [sessions, questions] = [size.sessions, size.questions].map(|count| number(count as f64));
        let label = format!("{}: {sessions} × {questions} × {} B", system.name, size.text);
        eprintln!("{label}");
        let measured = async {
            ensure!(system.peer.is_none(), "wide measures only Plenum");
            let (mut servers, stage) = rig::start_stage(settings, system).await?;
            let mut note = |column: &str, value| results.add(None, label.clone(), column, Cell::of(value));
            let timed = time_features(&mut servers, &stage, size, &mut note).await;
            stage.crowd.dismiss();
            timed
        };
        let measured = measured.await;
        results.note_error(&label, "wide", measured);
    }
}

async fn time_features(
    servers: &mut Servers,
    stage: &Stage,
    size: Size,
    note: &mut impl FnMut(&str, f64),
) -> anyhow::Result<()> {
    let empty = servers.memory_bytes();
    stage.text_length.set(size.text);
    let sessions = stage.open_sessions(size.sessions).await?;
    let (session, presenter) = (&sessions[0], sessions[0].presenter());
    let others: Vec<_> = sessions[1..].iter().map(|session| session.presenter()).collect();
    stage.fill(&others, others.len() * size.questions).await?;
    let people = side_by_side(ASKERS, SET_UP_WIDTH, async |_| stage.join(session).await).await?;

    // The timed questions are the session's last, because a full one takes no more.
    let asks = SAMPLES.min(size.questions);
    stage.fill(&people, size.questions - asks).await?;
    note(
        "ask",
        median_ms(asks, async |turn| stage.ask(&people[turn], clock::now()).await).await?,
    );
    let spread = |turn: usize| turn * size.questions / SAMPLES;
    note(
        "vote",
        median_ms(SAMPLES, async |turn| {
            stage.vote(&people[turn], spread(turn), clock::now()).await
        })
        .await?,
    );
    note("join", median_ms(SAMPLES, async |_| stage.join(session).await).await?);
    note(
        "GET S",
        median_ms(SAMPLES, async |turn| get(stage, &people[turn], "").await).await?,
    );
    note(
        "subscribe",
        median_ms(SAMPLES, async |turn| stage.watch(&people[turn], false).await).await?,
    );
    note("MB", (servers.memory_bytes() - empty) / 1e6);

    for sort in ["top", "newest"] {
        let mut page = String::new();
        let turn_page = async |_| {
            let listed: Value =
                serde_json::from_slice(&get(stage, &presenter, &format!("/questions?sort={sort}{page}")).await?)?;
            page = listed["next_page"]
                .as_str()
                .map(|next| format!("&page={}", percent_encode(next)))
                .unwrap_or_default();
            Ok(())
        };
        note(&format!("page {sort}"), median_ms(SAMPLES, turn_page).await?);
    }
    // A question's number is in no other text, so the search must consider them all.
    let search = async |turn| {
        let found = get(stage, &presenter, &format!("/questions?search={:07}", spread(turn))).await?;
        ensure!(found.contains(&b'~'), "a search missed its question");
        Ok(())
    };
    note("search", median_ms(FEW_SAMPLES, search).await?);
    for format in ["json", "csv"] {
        let export = async |_| get(stage, &presenter, &format!("/export?format={format}")).await;
        note(&format!("export {format}"), median_ms(FEW_SAMPLES, export).await?);
    }
    stage.verify().await;
    let faults = std::mem::take(&mut stage.crowd.meter().faults);
    ensure!(faults.is_clean(), "{faults:?}");

    let merge = async |turn: usize| {
        let id = |offset: usize| {
            session
                .question_id(spread(turn * 5) + offset)
                .context("a question has no id")
        };
        let (route, body) = (
            format!("/questions/{}/merge", id(2)?),
            json!({"from": [id(0)?, id(1)?]}).to_string(),
        );
        stage.call(&presenter, "POST", &route, &body).await?.success()
    };
    note("merge", median_ms(FEW_SAMPLES, merge).await?);

    stage.crowd.dismiss();
    stage.crowd.http.close_idle();
    servers.restart().await?;
    note(
        "cold load",
        median_ms(1, async |_| get(stage, &presenter, "/questions").await).await?,
    );
    Ok(())
}

async fn get(stage: &Stage, person: &Person, route: &str) -> anyhow::Result<Vec<u8>> {
    Ok(stage.call(person, "GET", route, "").await?.success()?.body)
}

async fn median_ms<T>(samples: usize, mut request: impl AsyncFnMut(usize) -> anyhow::Result<T>) -> anyhow::Result<f64> {
    let mut times = Vec::new();
    for turn in 0..samples {
        let start = clock::now();
        request(turn).await?;
        times.push(clock::now() - start);
    }
    times.sort_unstable();
    Ok(times[samples / 2] as f64 / 1e3)
}

fn percent_encode(text: &str) -> String {
    text.bytes().map(|byte| format!("%{byte:02X}")).collect()
}
