// Generated from /v1/openapi.json by `npm run types`. Do not edit.
export type paths = Record<string, never>;
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        AnswerPoll: {
            /** @description Positions among the poll's options, from 0. */
            choices: number[];
        };
        Ask: {
            name?: string | null;
            text: string;
        };
        Audience: {
            /** Format: int32 */
            active: number;
            /** Format: int32 */
            joined: number;
        };
        AudienceHistory: {
            samples: components["schemas"]["AudienceSample"][];
            surge: components["schemas"]["Surge"] | null;
        };
        AudienceSample: {
            /** Format: int32 */
            active: number;
            at: components["schemas"]["Time"];
            /** Format: int32 */
            joined: number;
        };
        Bulk: {
            action: components["schemas"]["BulkAction"];
            expect?: components["schemas"]["ExpectedQuestion"] | null;
            ids: string[];
        };
        /** @enum {string} */
        BulkAction: "pending" | "visible" | "answered" | "hidden" | "delete" | "restore";
        /** @description Find `count` rising numbers N for which the SHA-256 of `TOKEN:N` starts with `bits` zero bits. */
        Challenge: {
            /** Format: int32 */
            bits: number;
            /**
             * Format: int32
             * @description Many small searches take a more even time than one large one.
             */
            count: number;
            token: string;
        };
        Changed: {
            /** Format: int64 */
            changed: number;
        };
        ClientFrame: {
            after?: string | null;
            ref?: string | null;
            token: string;
            /** @enum {string} */
            type: "subscribe";
        } | {
            stream: string;
            /** @enum {string} */
            type: "unsubscribe";
        } | {
            /** @enum {string} */
            type: "ping";
        };
        Configure: {
            expect?: components["schemas"]["ExpectedSession"] | null;
            locked?: boolean | null;
            moderation?: boolean | null;
            /** @description An empty one removes the passcode. */
            passcode?: string | null;
            paused?: boolean | null;
            show_count?: boolean | null;
            title?: string | null;
            /** Format: int32 */
            ttl_seconds?: number | null;
        };
        Create: {
            /** @description Whether questions wait for approval. */
            moderation?: boolean | null;
            passcode?: string | null;
            title: string;
            /**
             * Format: int32
             * @description How long the session outlives its last change: 1 second to 400 days.
             */
            ttl_seconds?: number | null;
        };
        CreateLink: {
            role: components["schemas"]["LinkRole"];
        };
        CreatePoll: {
            multiple?: boolean | null;
            open?: boolean | null;
            options: string[];
            prompt: string;
            show_results?: boolean | null;
        };
        DeadLetter: {
            body: string;
            created_at: components["schemas"]["Time"];
            id: string;
            /** @description The status or cause of its last try. */
            last_failure: string;
            session_id: components["schemas"]["SessionId"];
        };
        DeadLetters: {
            jobs: components["schemas"]["DeadLetter"][];
        };
        /**
         * @description The stable name of an error.
         * @enum {string}
         */
        ErrorCode: "malformed" | "unauthorized" | "link_revoked" | "forbidden" | "origin_refused" | "passcode_required" | "wrong_passcode" | "joining_locked" | "muted" | "session_not_found" | "wrong_code" | "question_not_found" | "poll_not_found" | "link_not_found" | "not_found" | "method_not_allowed" | "request_timeout" | "session_ended" | "questions_paused" | "poll_closed" | "session_full" | "conflict" | "gone" | "too_large" | "invalid" | "key_reused" | "rate_limited" | "too_many_streams" | "overloaded" | "unavailable" | "session_damaged";
        Event: {
            question: components["schemas"]["Question"];
            /** @enum {string} */
            type: "question";
        } | {
            id: components["schemas"]["QuestionId"];
            /** @enum {string} */
            type: "removed";
        } | {
            /** @enum {string} */
            type: "votes";
            votes: {
                [key: string]: number;
            };
        } | (components["schemas"]["Audience"] & {
            /** @enum {string} */
            type: "audience";
        }) | {
            session: components["schemas"]["Session"];
            /** @enum {string} */
            type: "session";
        } | {
            poll: components["schemas"]["Poll"];
            /** @enum {string} */
            type: "poll";
        } | {
            id: components["schemas"]["PollId"];
            /** @enum {string} */
            type: "poll_removed";
        } | {
            counts: {
                [key: string]: number;
            };
            /** @enum {string} */
            type: "reactions";
        } | (components["schemas"]["Mine"] & {
            /** @enum {string} */
            type: "mine";
        });
        /** @description What a write expects of a poll. It gets a 409 if any of this is not so. */
        ExpectedPoll: {
            show_results?: boolean | null;
            status?: components["schemas"]["PollStatus"] | null;
        };
        /** @description What a write expects of a question. It gets a 409 if any of this is not so. */
        ExpectedQuestion: {
            /** @description `null` expects none. */
            reply?: string | null;
            status?: components["schemas"]["Status"] | null;
        };
        /** @description What a write expects of the session. It gets a 409 if any of this is not so. */
        ExpectedSession: {
            /** @description `null` expects none. */
            highlighted?: string | null;
            locked?: boolean | null;
            moderation?: boolean | null;
            paused?: boolean | null;
            show_count?: boolean | null;
            title?: string | null;
        };
        Exported: {
            polls: components["schemas"]["Poll"][];
            questions: components["schemas"]["Question"][];
            session: components["schemas"]["Session"];
        };
        FoundSession: {
            session_id: components["schemas"]["SessionId"];
        };
        Invitation: {
            code: components["schemas"]["SessionCode"];
            invite: string;
            join_url: string;
        };
        /** @description Give `code` or `invite`. */
        JoinRequest: {
            code?: string | null;
            invite?: string | null;
            passcode?: string | null;
        };
        Joined: {
            session_id: components["schemas"]["SessionId"];
            token: string;
        };
        Link: {
            created_at: components["schemas"]["Time"];
            id: components["schemas"]["LinkId"];
            role: components["schemas"]["LinkRole"];
            token: string;
            url: string;
        };
        LinkId: string;
        LinkList: {
            links: components["schemas"]["Link"][];
        };
        /**
         * @description The roles for which an owner makes links. Only an operator may make one for `owner`.
         * @enum {string}
         */
        LinkRole: "projector" | "moderator" | "owner";
        Merge: {
            /** @description The duplicates. */
            from: string[];
        };
        /** @description One participant's own part. */
        Mine: {
            answers?: {
                [key: string]: components["schemas"]["OwnAnswer"];
            };
            asked: components["schemas"]["QuestionId"][];
            merged?: {
                [key: string]: components["schemas"]["QuestionId"];
            };
            muted?: boolean;
            pending: components["schemas"]["Question"][];
            voted: components["schemas"]["QuestionId"][];
        };
        Moderate: {
            expect?: components["schemas"]["ExpectedQuestion"] | null;
            /** @description An empty one removes the reply. */
            reply?: string | null;
            status?: components["schemas"]["Status"] | null;
        };
        Mutes: {
            /** Format: int32 */
            mutes: number;
        };
        NewSession: components["schemas"]["Invitation"] & {
            id: components["schemas"]["SessionId"];
            /** @description The owner's token. */
            token: string;
            /** @description The owner's page. */
            url: string;
        };
        NextQuestion: {
            /** @description It must hold `highlighted`, so that a second press does not answer a second question. */
            expect: components["schemas"]["ExpectedSession"];
        };
        /** @description One participant's answer to a poll. */
        OwnAnswer: number[];
        Poll: {
            id: components["schemas"]["PollId"];
            multiple: boolean;
            options: string[];
            prompt: string;
            results: components["schemas"]["PollResults"] | null;
            show_results: boolean;
            status: components["schemas"]["PollStatus"];
        };
        PollId: string;
        PollResults: {
            counts: number[];
            /** Format: int32 */
            voters: number;
        };
        /** @enum {string} */
        PollStatus: "draft" | "open" | "closed";
        /** @description An error, as RFC 9457 describes. */
        Problem: {
            challenge?: components["schemas"]["Challenge"];
            code: components["schemas"]["ErrorCode"];
            detail: string;
            /** Format: int32 */
            status: number;
            title: string;
        };
        /** @description Give `since` or `from`. */
        Purge: {
            /** @description The first question to delete. */
            from?: string | null;
            /** @description Also remove those who joined from then on. */
            joined?: boolean | null;
            since?: components["schemas"]["Time"] | null;
        };
        Purged: {
            /**
             * Format: int32
             * @description Questions deleted.
             */
            changed: number;
            /**
             * Format: int32
             * @description Participants removed, if that was asked for.
             */
            removed?: number;
        };
        Question: {
            created_at: components["schemas"]["Time"];
            id: components["schemas"]["QuestionId"];
            /** @description For staff: the question that took this duplicate's place. */
            merged_into?: components["schemas"]["QuestionId"];
            /** @description For staff: its author was muted through this question. */
            muted?: boolean;
            name: string | null;
            reply?: string;
            status: components["schemas"]["Status"];
            text: string;
            /** Format: int32 */
            votes: number;
        };
        QuestionId: string;
        QuestionPage: {
            next_page: string | null;
            questions: components["schemas"]["Question"][];
        };
        QueueList: {
            queues: components["schemas"]["QueueSummary"][];
        };
        QueueSummary: {
            /** Format: int64 */
            backlog: number;
            /** Format: int64 */
            dead: number;
            name: string;
            /** Format: int64 */
            oldest_seconds: number;
        };
        React: {
            kind: components["schemas"]["Reaction"];
        };
        /** @enum {string} */
        Reaction: "clap" | "heart" | "laugh" | "think" | "wow";
        Reading: {
            cursor: string;
            mine: components["schemas"]["Mine"] | null;
            role: components["schemas"]["Role"];
            state: components["schemas"]["State"];
        };
        /** @enum {string} */
        RestoreOutcome: "restored" | "exists" | "expired";
        Restored: {
            outcome: components["schemas"]["RestoreOutcome"];
        };
        /**
         * @description What a token may do.
         * @enum {string}
         */
        Role: "participant" | "projector" | "moderator" | "owner" | "operator" | "exporter" | "creator";
        ServerFrame: {
            ref: string;
            stream: string;
            /** @enum {string} */
            type: "subscribed";
        } | {
            cursor: string;
            state: components["schemas"]["State"];
            stream: string;
            /** @enum {string} */
            type: "snapshot";
        } | {
            cursor: string;
            events: components["schemas"]["Event"][];
            stream: string;
            /** @enum {string} */
            type: "events";
        } | {
            code: components["schemas"]["ErrorCode"];
            detail: string;
            ref?: string;
            retry: boolean;
            stream?: string;
            /** @enum {string} */
            type: "error";
        } | {
            /** @enum {string} */
            type: "pong";
        };
        Session: {
            ended: boolean;
            expires_at: components["schemas"]["Time"];
            has_passcode: boolean;
            highlighted: components["schemas"]["QuestionId"] | null;
            id: components["schemas"]["SessionId"];
            locked: boolean;
            moderation: boolean;
            paused: boolean;
            show_count: boolean;
            title: string;
            /** Format: int32 */
            ttl_seconds: number;
        };
        SessionCode: string;
        SessionId: string;
        /** @description A page may be empty, and a session may be on two. */
        SessionPage: {
            next_page: string | null;
            sessions: components["schemas"]["SessionId"][];
        };
        /** @description All that a role may see of a session. */
        State: {
            audience: components["schemas"]["Audience"];
            polls: components["schemas"]["Poll"][];
            questions: components["schemas"]["Question"][];
            session: components["schemas"]["Session"];
        };
        /**
         * @description Where a question stands.
         * @enum {string}
         */
        Status: "pending" | "visible" | "answered" | "hidden";
        /** @description The last time that many people joined quickly. */
        Surge: {
            /**
             * Format: int32
             * @description All who joined from then on.
             */
            joined: number;
            since: components["schemas"]["Time"];
        };
        /**
         * Format: date-time
         * @description A moment, written as RFC 3339.
         */
        Time: string;
        Undo: {
            /** @description The `Idempotency-Key` of the write to take back. */
            key: string;
        };
        UpdatePoll: {
            expect?: components["schemas"]["ExpectedPoll"] | null;
            show_results?: boolean | null;
            status?: components["schemas"]["PollStatus"] | null;
        };
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export type operations = Record<string, never>;
