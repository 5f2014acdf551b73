import type { PlenumError } from "./http.js";
import type { components } from "./schema.js";

// The API's objects, as the server describes them.

type Schemas = components["schemas"];
export type Role = Schemas["Role"];
export type QuestionStatus = Schemas["Status"];
export type Reaction = Schemas["Reaction"];
export type Session = Schemas["Session"];
export type Question = Schemas["Question"];
export type Poll = Schemas["Poll"];
export type Audience = Schemas["Audience"];
export type State = Schemas["State"];
export type Mine = Schemas["Mine"];
export type Event = Schemas["Event"];
export type ServerFrame = Schemas["ServerFrame"];
export type ClientFrame = Schemas["ClientFrame"];
export type ErrorCode = Schemas["ErrorCode"];
export type Link = Schemas["Link"];
export type Invite = Schemas["Invitation"];
export type NewSession = Schemas["Create"];
export type CreatedSession = Schemas["NewSession"];
export type Join = Schemas["JoinRequest"];
export type Joined = Schemas["Joined"];
export type View = Schemas["Reading"];
export type SessionChange = Schemas["Configure"];
export type Sample = Schemas["AudienceSample"];
export type Surge = Schemas["Surge"];
export type AudienceHistory = Schemas["AudienceHistory"];
export type QuestionPage = Schemas["QuestionPage"];
export type NewQuestion = Schemas["Ask"];
export type QuestionChange = Schemas["Moderate"];
export type ExpectedQuestion = Schemas["ExpectedQuestion"];
export type BulkAction = Schemas["BulkAction"];
export type Changed = Schemas["Changed"];
export type Purge = Schemas["Purge"];
export type Purged = Schemas["Purged"];
export type Mutes = Schemas["Mutes"];
export type Challenge = Schemas["Challenge"];
export type NewPoll = Schemas["CreatePoll"];
export type PollChange = Schemas["UpdatePoll"];

// The client's own types.

export interface QuestionQuery {
  status?: QuestionStatus;
  sort?: "top" | "newest" | "oldest";
  search?: string;
  mine?: boolean;
  page?: string;
}

export interface Options {
  /** Where Plenum is served, with any path prefix. */
  url: string | URL;
  /** The global one by default. With none, or `null`, streams use server-sent events. */
  WebSocket?: (new (url: string) => any) | null;
  fetch?: typeof fetch;
  /** Runs `task` after `ms` milliseconds, and returns a function that cancels it. */
  schedule?: (task: () => void, ms: number) => () => void;
  /** The source of jitter, from 0 up to 1. */
  random?: () => number;
}

export type Environment = Required<Options>;

export interface RetryOptions {
  /** The idempotency key. Pass one to repeat a write safely after a reload, or to undo it. */
  key?: string;
  /** How often to repeat a request whose outcome is unknown: 4 by default, and `Infinity` is allowed. */
  retries?: number;
  onRetry?: (error: PlenumError) => void;
  /** Called as a proof of work begins, which takes a phone a few seconds. */
  onChallenge?: () => void;
  signal?: AbortSignal;
}

export interface BulkOptions extends RetryOptions {
  expect?: ExpectedQuestion;
}

export type Update = Extract<ServerFrame, { type: "snapshot" | "events" }>;

/** What a transport is to carry, and whom it tells. It calls nothing after `lost`, or once closed. */
export interface Subscriber {
  sessionId: string;
  token: string;
  after: string | undefined;
  update(frame: Update): void;
  lost(error: PlenumError): void;
}

export interface Subscription {
  close(): void;
  /** Finds out soon whether the connection still works. */
  check?(): void;
}

export interface Transport {
  name: "websocket" | "sse" | "polling";
  open(subscriber: Subscriber): Subscription;
}
