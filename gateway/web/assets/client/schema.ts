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
            ids: string[];
        };
        /** @enum {string} */
        BulkAction: "pending" | "visible" | "answered" | "hidden" | "delete";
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
             * @description How long the session outlives its last change: 1 second to 90 days.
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
            session_id: components["schemas"]["SessionId"];
        };
        DeadLetters: {
            jobs: components["schemas"]["DeadLetter"][];
        };
        /**
         * @description The stable name of an error.
         * @enum {string}
         */
        ErrorCode: "malformed" | "unauthorized" | "link_revoked" | "forbidden" | "origin_refused" | "passcode_required" | "wrong_passcode" | "joining_locked" | "muted" | "session_not_found" | "wrong_code" | "question_not_found" | "poll_not_found" | "link_not_found" | "not_found" | "method_not_allowed" | "request_timeout" | "session_ended" | "questions_paused" | "poll_closed" | "session_full" | "gone" | "too_large" | "invalid" | "key_reused" | "rate_limited" | "too_many_streams" | "overloaded" | "unavailable";
        Event: {
            question: components["schemas"]["Question"];
            /** @enum {string} */
            type: "question";
        } | {
            id: components["schemas"]["Ordinal"];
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
            id: components["schemas"]["Ordinal"];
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
                [key: string]: number[];
            };
            asked: components["schemas"]["Ordinal"][];
            merged?: {
                [key: string]: components["schemas"]["Ordinal"];
            };
            muted?: boolean;
            pending: components["schemas"]["Question"][];
            voted: components["schemas"]["Ordinal"][];
        };
        Moderate: {
            /** @description An empty one removes the reply. */
            reply?: string | null;
            status?: components["schemas"]["Status"] | null;
        };
        NewSession: components["schemas"]["Invitation"] & {
            id: components["schemas"]["SessionId"];
            /** @description The owner's token. */
            token: string;
            /** @description The owner's page. */
            url: string;
        };
        /** @description A question's or a poll's number within its session, from 1, spelled in base 36. */
        Ordinal: string;
        Poll: {
            id: components["schemas"]["Ordinal"];
            multiple: boolean;
            options: string[];
            prompt: string;
            results: components["schemas"]["PollResults"] | null;
            show_results: boolean;
            status: components["schemas"]["PollStatus"];
        };
        PollResults: {
            counts: number[];
            /** Format: int32 */
            voters: number;
        };
        /** @enum {string} */
        PollStatus: "draft" | "open" | "closed";
        /** @description An error, as RFC 9457 describes. */
        Problem: {
            code: components["schemas"]["ErrorCode"];
            detail: string;
            /** Format: int32 */
            status: number;
            title: string;
        };
        Purge: {
            /** Format: date-time */
            since: string;
        };
        Question: {
            created_at: components["schemas"]["Time"];
            id: components["schemas"]["Ordinal"];
            /** @description For staff: the question that took this duplicate's place. */
            merged_into?: components["schemas"]["Ordinal"];
            /** @description For staff: its author was muted through this question. */
            muted?: boolean;
            name: string | null;
            reply?: string;
            status: components["schemas"]["Status"];
            text: string;
            /** Format: int32 */
            votes: number;
        };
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
            highlighted: components["schemas"]["Ordinal"] | null;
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
        /** @description All that a role may see of a session. */
        State: {
            audience: components["schemas"]["Audience"];
            polls: components["schemas"]["Poll"][];
            /** @description Encoded beforehand, since many callers share it. */
            questions: components["schemas"]["Question"][];
            session: components["schemas"]["Session"];
        };
        /**
         * @description Where a question stands.
         * @enum {string}
         */
        Status: "pending" | "visible" | "answered" | "hidden";
        /**
         * Format: date-time
         * @description A moment, written as RFC 3339.
         */
        Time: string;
        UpdatePoll: {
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
