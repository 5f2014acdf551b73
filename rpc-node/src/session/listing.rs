//! Pages of questions, sorted, filtered and searched.

use std::cmp::Reverse;

use icu_normalizer::DecomposingNormalizer;
use itertools::Itertools;
use plenum_proto::api::QuestionPage;
use plenum_proto::{Caller, Code, ListQuestions, Ordinal, Problem, Role, Sort, Status};

use super::questions::Rank;
use super::{Question, Session, Sight};

const PAGE: usize = 100;
const MOST_WORDS: usize = 20;

impl Session {
    /// A page is named by the last question before it, so that finding it costs the same however deep it is.
    pub(super) fn list(&self, caller: Caller, query: &ListQuestions) -> Result<QuestionPage<'_>, Problem> {
        let sight = Sight::of(caller.role().view());
        let after = query
            .page
            .as_deref()
            .filter(|page| !page.is_empty())
            .map(parse_page)
            .transpose()?;
        let wanted = |status: &Status| query.status.is_none() || *status == query.status();
        let order = |(votes, id): Rank| match query.sort() {
            Sort::Top => (votes, id),
            Sort::Newest => (Reverse(id), 0),
            Sort::Oldest => (Reverse(0), id),
        };

        let statuses = sight
            .statuses()
            .iter()
            .copied()
            .filter(|status| wanted(status) && !query.mine())
            .collect_vec();
        let shared: Box<dyn Iterator<Item = u32>> = match query.sort() {
            Sort::Top => Box::new(self.questions.top(&statuses, after)),
            Sort::Newest => Box::new(self.questions.newest(&statuses, after.map(|(_, id)| id))),
            Sort::Oldest => Box::new(self.questions.oldest(&statuses, after.map(|(_, id)| id))),
        };
        // The caller's own: all of them when asked for, and otherwise those that only they can see.
        let own = (query.mine() || caller.role() == Role::Participant && wanted(&Status::Pending))
            .then(|| self.questions.asked_by(caller.subject))
            .into_iter()
            .flatten()
            .filter(|(_, status)| wanted(status) && (query.mine() || *status == Status::Pending))
            .filter_map(|(id, _)| self.question(id).filter(|own| own.is_seen_by(caller)))
            .filter(|own| after.is_none_or(|after| order(own.rank()) > order(after)))
            .sorted_by_key(|own| order(own.rank()));

        let mut search = Search::new(query.search())?;
        let mut found = shared
            .filter_map(|id| self.question(id))
            .merge_by(own, |a, b| order(a.rank()) < order(b.rank()))
            .filter(|question| search.matches(question, sight));
        let page = found.by_ref().take(PAGE).collect_vec();
        let next_page = found
            .next()
            .and(page.last())
            .map(|last| format!("{}-{}", last.votes, Ordinal(last.id())));
        Ok(QuestionPage {
            questions: page.iter().map(|question| question.view(sight)).collect(),
            next_page,
        })
    }
}

fn parse_page(page: &str) -> Result<Rank, Problem> {
    page.split_once('-')
        .and_then(|(votes, id)| Some((Reverse(votes.parse().ok()?), Ordinal::parse(id)?.0)))
        .ok_or_else(|| Code::Invalid.because("`page` must be the `next_page` of an earlier answer."))
}

struct Search {
    words: Vec<memchr::memmem::Finder<'static>>,
    folded: String,
}

impl Search {
    fn new(query: &str) -> Result<Self, Problem> {
        let mut folded = String::new();
        fold(query, &mut folded);
        let words = folded
            .split_whitespace()
            .map(|word| memchr::memmem::Finder::new(word).into_owned())
            .collect_vec();
        if words.len() > MOST_WORDS {
            return Err(Code::Invalid.because(format!("A search may have {MOST_WORDS} words.")));
        }
        Ok(Self { words, folded })
    }

    fn matches(&mut self, question: &Question, sight: Sight) -> bool {
        if self.words.is_empty() {
            return true;
        }
        let view = question.view(sight);
        self.folded.clear();
        for text in [Some(view.text), view.name, view.reply].into_iter().flatten() {
            fold(text, &mut self.folded);
            self.folded.push(' ');
        }
        self.words
            .iter()
            .all(|word| word.find(self.folded.as_bytes()).is_some())
    }
}

/// Appends `text` in lower case and without accents.
fn fold(text: &str, out: &mut String) {
    if text.is_ascii() {
        let start = out.len();
        out.push_str(text);
        out[start..].make_ascii_lowercase();
        return;
    }
    let letters = DecomposingNormalizer::new_nfkd()
        .normalize_iter(text.chars())
        .flat_map(char::to_lowercase);
    out.extend(letters.filter_map(|letter| match letter {
        // Only the accents of Latin, Greek and Cyrillic: other scripts' marks are part of their words.
        '\u{300}'..='\u{36f}' => None,
        // These have no decomposition, but people search for them without the stroke or curl.
        'ł' => Some('l'),
        'ø' => Some('o'),
        'đ' => Some('d'),
        'ı' => Some('i'),
        'ς' => Some('σ'),
        '’' => Some('\''),
        letter => Some(letter),
    }));
}
