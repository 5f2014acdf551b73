//! A queue in which callers take turns, so that one who asks for much delays only themselves.

use std::collections::VecDeque;

use foldhash::HashMap;
use plenum_proto::{Caller, Subject};

pub(super) struct FairQueue<T> {
    /// Those who have something waiting, the next to be served first.
    order: VecDeque<Subject>,
    waiting: HashMap<Subject, VecDeque<T>>,
}

impl<T> FairQueue<T> {
    /// Staff's first item goes before the audience's.
    pub(super) fn push(&mut self, caller: Caller, item: T) {
        let items = self.waiting.entry(caller.who()).or_default();
        if items.is_empty() && caller.role().is_staff() {
            self.order.push_front(caller.who());
        } else if items.is_empty() {
            self.order.push_back(caller.who());
        }
        items.push_back(item);
    }

    pub(super) fn pop(&mut self) -> Option<T> {
        let subject = self.order.pop_front()?;
        let items = self.waiting.get_mut(&subject)?;
        let item = items.pop_front();
        if items.is_empty() {
            self.waiting.remove(&subject);
        } else {
            self.order.push_back(subject);
        }
        item
    }

    pub(super) fn count_of(&self, caller: Caller) -> usize {
        self.waiting.get(&caller.who()).map_or(0, VecDeque::len)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    pub(super) fn into_items(self) -> impl Iterator<Item = T> {
        self.waiting.into_values().flatten()
    }
}

impl<T> Default for FairQueue<T> {
    fn default() -> Self {
        Self {
            order: VecDeque::new(),
            waiting: HashMap::default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use plenum_api::Role;

    use super::*;

    #[test]
    fn callers_take_turns_and_staff_go_first_once() {
        let mut queue = FairQueue::default();
        for (role, subject, item) in [
            (Role::Participant, 1, "greedy 1"),
            (Role::Participant, 1, "greedy 2"),
            (Role::Participant, 2, "modest"),
            (Role::Owner, 3, "staff 1"),
            (Role::Owner, 3, "staff 2"),
        ] {
            queue.push(Caller::new(role, subject), item);
        }
        let order: Vec<_> = std::iter::from_fn(|| queue.pop()).collect();
        assert_eq!(order, ["staff 1", "greedy 1", "modest", "staff 2", "greedy 2"]);
        assert!(queue.is_empty());
    }
}
