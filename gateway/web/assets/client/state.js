// What a stream has said so far. Events carry results, so no rule of the server's is repeated here.
/** @import { Audience, Event, Mine, Poll, Question, State } from "./types.js" */

/** @type {(a: { id: string }, b: { id: string }) => number} */
export const byAge = ({ id: a }, { id: b }) => a.length - b.length || (a < b ? -1 : a > b ? 1 : 0);

/** @type {typeof byAge} */
export const byNewest = (a, b) => byAge(b, a);

/** @type {(a: Question, b: Question) => number} */
export const byVotes = (a, b) => b.votes - a.votes || byAge(a, b);

/** A question or poll is replaced when it changes, never altered, so `===` tells whether to redraw it. */
export class LiveState {
  /** @type {Required<Mine>} */
  mine = { asked: [], voted: [], pending: [], merged: {}, answers: {}, muted: false };

  /** @param {State} snapshot */
  constructor({ session, questions, polls, audience }) {
    this.session = session;
    /** @type {Map<string, Question>} */
    this.questions = new Map(questions.map((question) => [question.id, question]));
    /** @type {Map<string, Poll>} */
    this.polls = new Map(polls.map((poll) => [poll.id, poll]));
    /** @type {Audience} */
    this.audience = audience;
  }

  /** @param {Event} event */
  apply(event) {
    switch (event.type) {
      case "question":
        this.questions.set(event.question.id, event.question);
        break;
      case "removed":
        this.questions.delete(event.id);
        break;
      case "votes":
        for (const [id, votes] of Object.entries(event.votes)) {
          const question = this.questions.get(id);
          if (question) this.questions.set(id, { ...question, votes });
        }
        break;
      case "audience":
        this.audience = { active: event.active, joined: event.joined };
        break;
      case "session":
        this.session = event.session;
        break;
      case "poll":
        this.polls.set(event.poll.id, event.poll);
        break;
      case "poll_removed":
        this.polls.delete(event.id);
        break;
      case "mine": {
        const { asked, voted, pending, merged = {}, answers = {}, muted = false } = event;
        this.mine = { asked, voted, pending, merged, answers, muted };
      }
    }
  }
}
