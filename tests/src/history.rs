//! Judges a run from what was sent, acknowledged, delivered and stored.

use std::collections::{BTreeMap, BTreeSet, HashSet};

/// Each question is known by its text, which is unique.
#[derive(Clone, Debug, Default)]
pub struct History {
    pub sent: BTreeSet<String>,
    pub acknowledged: BTreeSet<String>,
    /// For each question, the acknowledged votes that stand.
    pub votes: BTreeMap<String, u64>,
    /// The export at the end, in the order asked, with each question's votes.
    pub stored: Vec<(String, u64)>,
    pub viewers: Vec<Seen>,
}

#[derive(Clone, Debug, Default)]
pub struct Seen {
    /// In the order of arrival.
    pub delivered: Vec<String>,
    /// What its screen shows at the end.
    pub screen: BTreeMap<String, u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Lost,
    Duplicated,
    Reordered,
    /// Shown but never stored, or stored but never sent.
    Phantom,
    Diverged,
}

impl History {
    /// Each kind of fault that the run shows, with a question that shows it.
    pub fn faults(&self) -> BTreeMap<Fault, &str> {
        let mut faults = BTreeMap::new();
        let stored: Vec<&String> = self.stored.iter().map(|(text, _)| text).collect();
        let places: BTreeMap<&String, usize> = stored.iter().copied().zip(0..).collect();
        let mut note =
            |fault, example: Option<_>| faults.extend(example.map(|text: &'_ String| (fault, text.as_str())));

        note(
            Fault::Lost,
            self.acknowledged.iter().find(|text| !places.contains_key(text)),
        );
        note(Fault::Duplicated, first_repeat(stored.iter().copied()));
        note(
            Fault::Phantom,
            stored.iter().copied().find(|text| !self.sent.contains(*text)),
        );
        for (text, votes) in &self.stored {
            let cast = self.votes.get(text).copied().unwrap_or(0);
            note(
                if *votes < cast { Fault::Lost } else { Fault::Duplicated },
                (*votes != cast).then_some(text),
            );
        }
        for Seen { delivered, screen } in &self.viewers {
            let arrived: HashSet<_> = delivered.iter().collect();
            note(
                Fault::Lost,
                self.acknowledged.iter().find(|text| !arrived.contains(text)),
            );
            note(Fault::Duplicated, first_repeat(delivered));
            note(Fault::Phantom, delivered.iter().find(|text| !places.contains_key(text)));
            let known: Vec<_> = delivered.iter().filter(|text| places.contains_key(text)).collect();
            note(
                Fault::Reordered,
                known
                    .windows(2)
                    .find(|pair| places[pair[0]] > places[pair[1]])
                    .map(|pair| pair[1]),
            );
            // A snapshot may have left only the newest hundred on the screen.
            let missing = stored
                .iter()
                .copied()
                .rev()
                .take(100)
                .find(|text| !screen.contains_key(*text));
            let wrong = screen
                .iter()
                .find(|(text, votes)| places.get(text).is_none_or(|at| self.stored[*at].1 != **votes));
            note(Fault::Diverged, missing.or(wrong.map(|(text, _)| text)));
        }
        faults
    }
}

fn first_repeat<'a>(texts: impl IntoIterator<Item = &'a String>) -> Option<&'a String> {
    let mut seen = HashSet::new();
    texts.into_iter().find(|text| !seen.insert(*text))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn faults_after(plant: impl FnOnce(&mut History)) -> Vec<Fault> {
        let texts = ["a", "b", "c"].map(String::from);
        let stored: Vec<_> = texts.iter().cloned().zip([2, 0, 0]).collect();
        let seen = Seen {
            delivered: texts.to_vec(),
            screen: stored.iter().cloned().collect(),
        };
        let (sent, votes) = (BTreeSet::from(texts), [("a".into(), 2)].into());
        let mut history = History {
            acknowledged: sent.clone(),
            sent,
            votes,
            stored,
            viewers: vec![seen.clone(), seen],
        };
        plant(&mut history);
        history.faults().into_keys().collect()
    }

    #[test]
    fn a_clean_run_passes_even_with_a_write_whose_outcome_was_unknown() {
        assert_eq!(faults_after(|history| _ = history.acknowledged.remove("b")), []);
        assert_eq!(
            faults_after(|history| _ = history.sent.insert("never stored".into())),
            []
        );
    }

    #[test]
    fn each_planted_fault_is_caught() {
        use Fault::*;
        assert_eq!(
            faults_after(|history| _ = history.viewers[1].delivered.remove(1)),
            [Lost]
        );
        assert_eq!(
            faults_after(|history| _ = history.stored.pop()),
            [Lost, Phantom, Diverged]
        );
        assert_eq!(faults_after(|history| _ = history.votes.insert("b".into(), 1)), [Lost]);
        assert_eq!(
            faults_after(|history| history.viewers[0].delivered.push("c".into())),
            [Duplicated]
        );
        assert_eq!(
            faults_after(|history| history.stored.push(("c".into(), 0))),
            [Duplicated]
        );
        assert_eq!(
            faults_after(|history| history.viewers[1].delivered.swap(0, 1)),
            [Reordered]
        );
        assert_eq!(
            faults_after(|history| history.viewers[1].delivered.push("ghost".into())),
            [Phantom]
        );
        assert_eq!(
            faults_after(|history| _ = history.viewers[1].screen.insert("a".into(), 1)),
            [Diverged]
        );
        assert_eq!(
            faults_after(|history| _ = history.viewers[1].screen.remove("b")),
            [Diverged]
        );
    }
}
