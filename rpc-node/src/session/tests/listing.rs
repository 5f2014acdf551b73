use itertools::{Itertools, iproduct};
use plenum_api::{QuestionId, Sort, Status};
use plenum_proto::ListQuestions;
use plenum_proto::command::Action;

use super::{after_random_commands, with_questions};
use crate::session::Visibility;
use crate::session::testing::{Bench, ask, participant, seeds, set_status};

#[test]
fn a_window_is_the_top_the_newest_and_the_highlighted() {
    let mut bench = with_questions(400);
    let [voted, highlighted] = [150, 200].map(|id| QuestionId(id).to_string());
    bench.run(participant(0), &voted, Action::Vote(true)).unwrap();
    bench.staff(&highlighted, Action::Highlight(true));
    let expected = (1..100).chain([150, 200]).chain(301..=400).map(QuestionId);
    assert_eq!(bench.session.window(Visibility::Audience), expected.collect_vec());
    bench.staff(&highlighted, set_status(Status::Hidden));
    assert_eq!(bench.session.view().highlighted, None);
}

#[test]
fn search_ignores_case_and_accents() {
    let mut bench = Bench::new(1, &[]);
    for text in ["Zgłoszenia na CAFÉ?", "请问什么时候发布？", "Is the cafeteria open?"] {
        bench.run(participant(0), "", ask(text)).unwrap();
    }
    for (search, expected) in [
        ("cafe", vec![1, 3]),
        (" café  zgloszenia", vec![1]),
        ("发布", vec![2]),
        ("tea", vec![]),
    ] {
        let query = ListQuestions {
            search: Some(search.into()),
            ..ListQuestions::default()
        };
        let page = bench.session.list(participant(0), &query).unwrap();
        let found = page.questions.iter().map(|question| question.id.0);
        assert_eq!(found.collect_vec(), expected, "{search}");
    }
}

#[test]
fn pages_hold_each_question_that_the_caller_may_see_once_and_in_order() {
    for (seed, mut rng) in seeds(5) {
        let bench = after_random_commands(2500, &mut rng);
        for (caller, sort) in iproduct!([bench.owner, participant(0)], [Sort::Top, Sort::Newest, Sort::Oldest]) {
            let questions = bench.session.questions.iter();
            let mut expected = questions.filter(|question| question.is_seen_by(caller)).collect_vec();
            match sort {
                Sort::Top => expected.sort_by_key(|question| question.rank()),
                Sort::Newest => expected.reverse(),
                Sort::Oldest => {}
            }
            let mut listed = Vec::new();
            let mut query = ListQuestions {
                sort: Some(sort.into()),
                page: Some(String::new()),
                ..ListQuestions::default()
            };
            while query.page.is_some() {
                let page = bench.session.list(caller, &query).unwrap();
                listed.extend(page.questions.iter().map(|question| question.id));
                query.page = page.next_page;
            }
            assert!(listed.len() > 100, "seed {seed}");
            let expected = expected.iter().map(|question| question.id);
            assert_eq!(listed, expected.collect_vec(), "seed {seed}");
        }
    }
}
