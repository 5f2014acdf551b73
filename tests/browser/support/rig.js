// A client on a clock, sockets and a fetch that the test works by hand.
import { setImmediate as settle } from "node:timers/promises";
import { Plenum } from "../../../gateway/web/assets/client/index.js";

export const question = (id, more) => ({
  id,
  text: `Question ${id}`,
  name: null,
  votes: 0,
  status: "visible",
  ...more,
});
export const state = (...questions) => ({
  session: { id: "s" },
  questions,
  polls: [],
  audience: { active: 0, joined: 0 },
});

export const problem = (status, code, headers, more) =>
  Response.json(
    { code, detail: code, ...more },
    { status, headers: { "content-type": "application/problem+json", ...headers } },
  );

export function newRig({ seed = 1, ...options } = {}) {
  const timers = new Set();
  const rig = {
    now: 0,
    sockets: [],
    requests: [],
    /** Answers each request. By default the network is down. */
    answer: () => Promise.reject(new TypeError("fetch failed")),
    pendingTimers: () => timers.size,
    async pass(ms) {
      const end = rig.now + ms;
      for (;;) {
        await settle();
        const [next] = [...timers].filter(({ at }) => at <= end).sort((a, b) => a.at - b.at);
        if (!next) break;
        timers.delete(next);
        rig.now = next.at;
        next.task();
      }
      rig.now = end;
    },
    watch: (id = "s", token = `token-${id}`) => rig.client.session(id, token).watch(),
  };

  class Socket {
    readyState = 0;
    sent = [];
    constructor(url) {
      Object.assign(this, { url, at: rig.now });
      rig.sockets.push(this);
      if (rig.onDial) queueMicrotask(() => rig.onDial(this));
    }
    send = (text) => this.sent.push(JSON.parse(text));
    close = () => (this.readyState = 3);
    say = (frame) => this.onmessage({ data: JSON.stringify(frame) });
    open() {
      this.readyState = 1;
      this.onopen();
    }
    /** Opens, and grants the latest subscription with a snapshot. */
    accept(stream = "s", ...questions) {
      if (this.readyState === 0) this.open();
      this.say({ type: "subscribed", ref: this.sent.at(-1).ref, stream });
      this.say({ type: "snapshot", stream, cursor: "c1", state: state(...questions) });
    }
    hangUp() {
      this.close();
      this.onclose();
    }
  }

  rig.client = new Plenum({
    url: "https://plenum.test/qa",
    WebSocket: Socket,
    random: () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647,
    schedule(task, ms) {
      const timer = { task, at: rig.now + ms };
      timers.add(timer);
      return () => timers.delete(timer);
    },
    fetch(url, init) {
      const request = { path: url.pathname, at: rig.now, ...init, headers: new Headers(init.headers) };
      rig.requests.push(request);
      const aborted = new Promise((_, reject) =>
        init.signal.addEventListener("abort", () => reject(init.signal.reason)),
      );
      return Promise.race([rig.answer(request), aborted]);
    },
    ...options,
  });
  return rig;
}
