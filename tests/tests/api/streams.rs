use plenum_client::{Socket, SocketError};
use plenum_tests::viewer::{Screen, by_id};
use plenum_tests::*;

use crate::Site;

crate::on_both!(
    a_sleeping_phone_resumes_on_any_gateway,
    a_cursor_is_honoured_if_it_can_be,
    one_socket_carries_many_streams,
    a_bad_frame_is_answered_and_the_socket_lives,
    a_new_stream_holds_all_that_was_acknowledged,
);

async fn a_sleeping_phone_resumes_on_any_gateway(site: &Site) {
    for sse in [false, true] {
        let session = site.session(json!({})).await;
        let member = session.join().await;
        let (deleted, voted) = (member.ask("Deleted later").await, member.ask("Voted for later").await);
        let asleep = member.watch().await.screen;
        for question in ["One", "Two", "Three"] {
            session.owner.ask(question).await;
        }
        session.owner.does(&format!("DELETE /questions/{deleted}")).await;
        session.join().await.does(&format!("PUT /questions/{voted}/vote")).await;

        let member = member.through(session.next_gateway());
        let mut awake = if sse {
            Viewer::open_sse(&member, Some(asleep)).await
        } else {
            Viewer::open(&member, Some(asleep)).await
        };
        let truth = by_id(&member.state().await["questions"]);
        awake
            .until("its list is the server's", |screen| {
                screen.questions == truth && screen.mine["asked"] == json!([voted])
            })
            .await;
        assert!(awake.screen.frames.iter().all(|frame| frame["type"] == "events"));
        assert_eq!(awake.screen.events("question").len(), 3);
    }
}

async fn a_cursor_is_honoured_if_it_can_be(site: &Site) {
    let session = site.session(json!({})).await;
    let current = text(&session.owner.get("").await["cursor"]);
    for (cursor, expected) in [
        (&*current, "events"),
        ("1-1", "snapshot"),
        ("999-1", "snapshot"),
        ("nonsense", "snapshot"),
    ] {
        let screen = Screen {
            cursor: Some(cursor.into()),
            ..Screen::default()
        };
        assert_eq!(
            Viewer::open(&session.owner, Some(screen)).await.screen.frames[0]["type"],
            expected,
            "{cursor}"
        );
    }
}

/// Sends a frame, and returns the next one of this type.
async fn exchange(socket: &mut Socket, frame: Value, answer: &str) -> Value {
    socket.send(frame.to_string()).await.unwrap();
    next_of(socket, |frame| frame["type"] == answer).await
}

async fn next_of(socket: &mut Socket, wanted: impl Fn(&Value) -> bool) -> Value {
    loop {
        let frame = tokio::time::timeout(PATIENCE, socket.next()).await.unwrap().unwrap();
        if wanted(&frame) {
            return frame;
        }
    }
}

async fn one_socket_carries_many_streams(site: &Site) {
    let (mut socket, mut sessions, mut streams) = (site.gateways[0].socket().await.unwrap(), Vec::new(), Vec::new());
    for number in 0..101 {
        let session = site.session(json!({})).await;
        let subscribe = json!({"type": "subscribe", "token": session.owner.token, "ref": number.to_string()});
        let answer = exchange(
            &mut socket,
            subscribe,
            if number < 100 { "subscribed" } else { "error" },
        )
        .await;
        assert_eq!(
            (&answer["ref"], answer["code"] == "too_many_streams"),
            (&json!(number.to_string()), number == 100)
        );
        streams.push(answer["stream"].clone());
        sessions.push(session);
    }
    // Subscribing again replaces, and unsubscribing ends.
    let again = exchange(
        &mut socket,
        json!({"type": "subscribe", "token": sessions[1].owner.token, "ref": "again"}),
        "subscribed",
    )
    .await;
    assert_eq!(again["stream"], streams[1]);
    socket
        .send(json!({"type": "unsubscribe", "stream": streams[0]}).to_string())
        .await
        .unwrap();
    exchange(&mut socket, json!({"type": "ping"}), "pong").await;
    sessions[0].owner.ask("Unheard").await;
    for index in [1, 2] {
        sessions[index].owner.ask("Heard").await;
        assert_eq!(
            next_of(&mut socket, |frame| frame.to_string().contains("eard")).await["stream"],
            streams[index]
        );
    }
}

async fn a_bad_frame_is_answered_and_the_socket_lives(site: &Site) {
    let mut socket = site.gateways[0].socket().await.unwrap();
    for (frame, code) in [
        (json!("text"), "malformed"),
        (json!({"type": "dance", "ref": "r"}), "invalid"),
        (json!({"type": "subscribe", "ref": "r"}), "invalid"),
        (
            json!({"type": "subscribe", "token": "forged", "ref": "r"}),
            "unauthorized",
        ),
    ] {
        let error = exchange(&mut socket, frame.clone(), "error").await;
        assert_eq!(
            [&error["code"], &error["ref"], &error["retry"]],
            [&json!(code), &frame["ref"], &json!(false)]
        );
    }
    let token = site.session(json!({})).await.owner.token;
    exchange(
        &mut socket,
        json!({"type": "subscribe", "token": token, "unknown": 1}),
        "snapshot",
    )
    .await;
    socket.send("x".repeat(17 << 10)).await.unwrap();
    let closed = loop {
        if let Err(closed) = socket.next().await {
            break closed;
        }
    };
    assert!(matches!(closed, SocketError::Closed(1009)), "{closed}");
}

async fn a_new_stream_holds_all_that_was_acknowledged(site: &Site) {
    let session = site.session(json!({})).await;
    let (member, mut earlier) = (session.join().await, Vec::new());
    for count in 1..30 {
        session.owner.ask("Why?").await;
        earlier.push(member.watch().await);
        assert_eq!(earlier[count - 1].screen.questions.len(), count);
    }
}
