//! Joining: coming back with a token costs that token, and coming in new costs the address.

use std::sync::Arc;

use plenum_api::requests::JoinRequest;
use plenum_api::{ErrorCode, Invite, Problem, Role, SessionCode, SessionId};
use plenum_ops::Token;
use plenum_proto::command::Action;
use plenum_proto::{Caller, Join, join};

use super::{Gateway, Member, to_the_end};
use crate::limits::{Guesser, Priority, Secret};

enum Credential {
    Code(SessionCode),
    Invite(Invite),
}

impl Gateway {
    /// `held` is the last token that the phone had, which may be another session's.
    pub(crate) async fn join(
        self: &Arc<Self>,
        request: JoinRequest,
        held: Option<Token>,
        guesser: Guesser,
        request_id: u64,
    ) -> Result<Token, Problem> {
        let credential = Credential::parse(&request)?;
        if let Some(token) = held.filter(|token| credential.may_readmit(*token)) {
            let returning = Join {
                returning: true,
                ..credential.to_join()
            };
            match Member::new(self, token, request_id)
                .command(Action::Join(returning))
                .await
            {
                Ok(_) => return Ok(token),
                Err(problem) if problem.code.is_transient() => return Err(problem),
                // The session is another, or has removed them.
                Err(_) => {}
            }
        }
        self.pressure.admit(Priority::Audience, None)?;
        self.allowances.joins.take(&guesser.address)?;
        let token = Token {
            session: SessionId(rand::random()),
            caller: Caller::new(Role::Participant, rand::random()),
        };
        let newcomer = Member::new(self, token, request_id);
        let gateway = self.clone();
        to_the_end(async move {
            let joined = newcomer.join(credential, request.passcode, &guesser).await;
            // Only right joins count, or one guesser could keep out the hall that shares their address.
            joined.inspect_err(|_| gateway.allowances.joins.give_back(&guesser.address))
        })
        .await
    }
}

impl Member {
    async fn join(
        mut self,
        credential: Credential,
        passcode: Option<String>,
        guesser: &Guesser,
    ) -> Result<Token, Problem> {
        let join = credential.to_join();
        match credential {
            Credential::Code(code) => {
                let finding = self.find(code);
                self.token.session = guesser.attempt(Secret::Code, ErrorCode::WrongCode, finding).await?;
                self.enter(join, passcode, guesser).await
            }
            Credential::Invite(invite) => {
                self.token.session = invite.session;
                let is_genuine = self.gateway.keyring.made_invite(&invite);
                let secret = if is_genuine {
                    Secret::InviteOf(invite.session)
                } else {
                    Secret::Invite
                };
                let entering = self.enter(join, passcode, guesser);
                guesser.attempt(secret, ErrorCode::WrongCode, entering).await
            }
        }
    }

    async fn enter(&self, mut join: Join, passcode: Option<String>, guesser: &Guesser) -> Result<Token, Problem> {
        let has_passcode = passcode.is_some();
        join.passcode = passcode.unwrap_or_default();
        self.gateway
            .pressure
            .admit(Priority::Audience, Some(self.token.session))?;
        let entering = self.send(self.call_for(Action::Join(join)));
        if has_passcode {
            let secret = Secret::PasscodeOf(self.token.session);
            guesser.attempt(secret, ErrorCode::WrongPasscode, entering).await?;
        } else {
            entering.await?;
        }
        Ok(self.token)
    }
}

impl Credential {
    fn parse(request: &JoinRequest) -> Result<Self, Problem> {
        match (&request.invite, &request.code) {
            (Some(invite), _) => Invite::parse(invite).map(Self::Invite).ok_or_else(Problem::wrong_code),
            (None, Some(code)) => SessionCode::parse(code).map(Self::Code),
            (None, None) => Err(ErrorCode::Invalid.because("Give a `code` or an `invite`.")),
        }
    }

    fn may_readmit(&self, token: Token) -> bool {
        let may_be_its_session = match self {
            Self::Code(code) => code.partition() == token.session.partition(),
            Self::Invite(invite) => invite.session == token.session,
        };
        may_be_its_session && token.caller.role() == Role::Participant
    }

    fn to_join(&self) -> Join {
        let credential = match self {
            Self::Code(code) => join::Credential::Code(code.0),
            Self::Invite(invite) => join::Credential::Invite(invite.secret.clone()),
        };
        Join {
            credential: Some(credential),
            ..Join::default()
        }
    }
}
