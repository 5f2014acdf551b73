//! Pages of questions, sorted, filtered and searched.

use std::cmp::Reverse;

use itertools::Itertools;
use memchr::memmem::Finder;
use plenum_api::answers::QuestionPage;
use plenum_api::{ErrorCode, Problem, QuestionId, Role, Sort, Status};
use plenum_proto::{Caller, ListQuestions};

use super::Question;
use super::index::Rank;
use crate::session::text::fold_for_search;
use crate::session::{Session, Visibility};

const PAGE: usize = 100;
const MOST_WORDS: usize = 20;

/// A query, and whose it is.
struct Listing<'a> {
    session: &'a Session,
    caller: Caller,
    sort: Sort,
    status: Option<Status>,
    only_own: bool,
    /// A page is named by the last question before it, so that finding it costs the same however deep it is.
    after: Option<Rank>,
}

impl Session {
    pub(in crate::session) fn list(&self, caller: Caller, query: &ListQuestions) -> Result<QuestionPage<'_>, Problem> {
        let visibility = Visibility::of_caller(caller);
        let page = query.page.as_deref().filter(|page| !page.is_empty());
        let listing = Listing {
            session: self,
            caller,
            sort: query.sort(),
            status: query.status.map(|_| query.status()),
            only_own: query.mine(),
            after: page.map(parse_page).transpose()?,
        };
        let mut search = Search::new(query.search())?;
        let statuses = listing.shared_statuses();
        let mut found = listing
            .shared(&statuses)
            .merge_by(listing.own(), |a, b| listing.place(a.rank()) < listing.place(b.rank()))
            .filter(|question| search.matches(question, visibility));
        let page = found.by_ref().take(PAGE).collect_vec();
        let last = found.next().and(page.last());
        Ok(QuestionPage {
            next_page: last.map(|last| format!("{}-{}", last.votes, last.id)),
            questions: page.iter().map(|question| question.view(visibility)).collect(),
        })
    }
}

impl<'a> Listing<'a> {
    fn wants(&self, status: Status) -> bool {
        self.status.is_none_or(|wanted| wanted == status)
    }

    /// Smaller comes first.
    fn place(&self, (votes, id): Rank) -> Rank {
        match self.sort {
            Sort::Top => (votes, id),
            Sort::Newest => (Reverse(id.0), QuestionId::MIN),
            Sort::Oldest => (Reverse(0), id),
        }
    }

    fn shared_statuses(&self) -> Vec<Status> {
        let seen = Visibility::of_caller(self.caller).statuses().iter().copied();
        seen.filter(|status| !self.only_own && self.wants(*status)).collect()
    }

    /// Those that everyone in the caller's role sees.
    fn shared<'b>(&self, statuses: &'b [Status]) -> impl Iterator<Item = &'a Question> + use<'a, 'b>
    where
        'a: 'b,
    {
        let questions = &self.session.questions;
        let after_id = self.after.map(|(_, id)| id);
        let ids: Box<dyn Iterator<Item = QuestionId>> = match self.sort {
            Sort::Top => Box::new(questions.top(statuses, self.after)),
            Sort::Newest => Box::new(questions.newest(statuses, after_id)),
            Sort::Oldest => Box::new(questions.oldest(statuses, after_id)),
        };
        ids.filter_map(|id| questions.get(id))
    }

    /// The caller's own: all of them when asked for, and otherwise those that only they can see.
    fn own(&self) -> Vec<&'a Question> {
        let may_have_pending = self.caller.role() == Role::Participant && self.wants(Status::Pending);
        if !self.only_own && !may_have_pending {
            return Vec::new();
        }
        let asked = self.session.questions.asked_by(self.caller.who());
        asked
            .filter(|(_, status)| self.wants(*status) && (self.only_own || *status == Status::Pending))
            .filter_map(|(id, _)| self.session.question(id))
            .filter(|own| own.is_seen_by(self.caller))
            .filter(|own| {
                self.after
                    .is_none_or(|after| self.place(own.rank()) > self.place(after))
            })
            .sorted_by_key(|own| self.place(own.rank()))
            .collect()
    }
}

fn parse_page(page: &str) -> Result<Rank, Problem> {
    page.split_once('-')
        .and_then(|(votes, id)| Some((Reverse(votes.parse().ok()?), QuestionId::parse(id)?)))
        .ok_or_else(|| ErrorCode::Invalid.because("`page` must be the `next_page` of an earlier answer."))
}

struct Search {
    words: Vec<Finder<'static>>,
    /// Used again for each question.
    folded: String,
}

impl Search {
    fn new(query: &str) -> Result<Self, Problem> {
        let mut folded = String::new();
        fold_for_search(query, &mut folded);
        let words = folded
            .split_whitespace()
            .map(|word| Finder::new(word).into_owned())
            .collect_vec();
        if words.len() > MOST_WORDS {
            return Err(ErrorCode::Invalid.because(format!("A search may have {MOST_WORDS} words.")));
        }
        Ok(Self { words, folded })
    }

    fn matches(&mut self, question: &Question, visibility: Visibility) -> bool {
        if self.words.is_empty() {
            return true;
        }
        let view = question.view(visibility);
        self.folded.clear();
        for text in [Some(view.text), view.name, view.reply].into_iter().flatten() {
            fold_for_search(&text, &mut self.folded);
            self.folded.push(' ');
        }
        self.words
            .iter()
            .all(|word| word.find(self.folded.as_bytes()).is_some())
    }
}
