//! One participant's own part of a session.

use plenum_api::Status;
use plenum_api::views::Mine;
use plenum_proto::Subject;

use super::{Session, Visibility};

impl Session {
    pub(crate) fn mine(&self, participant: Subject) -> Mine<'_> {
        let mut mine = Mine {
            voted: self.questions.voted_by(participant).collect(),
            answers: self.polls.answers_of(participant),
            muted: self.mutes.holds(participant),
            ..Mine::default()
        };
        let mut pending = Vec::new();
        for (id, status) in self.questions.asked_by(participant) {
            match status {
                Status::Hidden => mine.merged.extend(self.successor(id).map(|successor| (id, successor))),
                Status::Pending => {
                    mine.asked.push(id);
                    pending.push(id);
                }
                Status::Visible | Status::Answered => mine.asked.push(id),
            }
        }
        let too_old = pending.len().saturating_sub(Visibility::Audience.window_size());
        let newest = pending[too_old..].iter().filter_map(|id| self.question(*id));
        mine.pending = newest.map(|question| question.view(Visibility::Audience)).collect();
        mine
    }
}
