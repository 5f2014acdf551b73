// An audience in k6: each person joins, opens a socket, asks, and waits to see their own question arrive.
//
//   PLENUM_URL=http://localhost:8080 PLENUM_API_KEY=… k6 run --vus 100 --iterations 1000 examples/audience.k6.js
import { check, fail } from "k6";
import http from "k6/http";
import { Trend } from "k6/metrics";
import ws from "k6/ws";

/** @typedef {{id: string, code: string, token: string}} Session */

const url = __ENV.PLENUM_URL ?? "http://localhost:8080";
const askToScreen = new Trend("ask_to_screen", true);

export const options = { vus: 10, iterations: 50, thresholds: { checks: ["rate==1"] } };

/**
 * @param {string} method
 * @param {string} path
 * @param {string | null} token
 * @param {object} [body]
 * @returns {any} the answer, if it has a body
 */
function call(method, path, token, body) {
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const answer = http.request(method, url + path, body && JSON.stringify(body), { headers });
  if (!check(answer, { "a request succeeds": ({ status }) => status >= 200 && status < 300 })) {
    fail(`${method} ${path}: ${answer.status} ${answer.body}`);
  }
  return answer.body ? answer.json() : undefined;
}

/** @returns {Session} */
export function setup() {
  return call("POST", "/v1/sessions", __ENV.PLENUM_API_KEY, { title: "k6", ttl_seconds: 3600 });
}

/** @param {Session} session */
export default function (session) {
  const { token } = call("POST", "/v1/join", null, { code: session.code });
  const text = `Question ${__ITER} from seat ${__VU}?`;
  let askedAt = 0;
  let seen = false;

  ws.connect(`${url.replace("http", "ws")}/v1/ws`, {}, (socket) => {
    socket.on("open", () => socket.send(JSON.stringify({ type: "subscribe", token })));
    socket.on("message", (message) => {
      const frame = JSON.parse(message);
      if (frame.type === "snapshot" && !askedAt) {
        askedAt = Date.now();
        call("POST", `/v1/sessions/${session.id}/questions`, token, { text });
      } else if (!seen && frame.events?.some((event) => event.question?.text === text)) {
        askToScreen.add(Date.now() - askedAt);
        seen = true;
        socket.close();
      }
    });
    socket.setTimeout(() => socket.close(), 10_000);
  });
  check(seen, { "the question reaches its author's screen": Boolean });
}

/** @param {Session} session */
export function teardown(session) {
  call("DELETE", `/v1/sessions/${session.id}`, session.token);
}
