// The network between a client and a server on loopback, with faults on demand.
import { once } from "node:events";
import { connect, createServer } from "node:net";

export async function startRelay(t, server) {
  const pairs = new Set();
  const listener = createServer((client) => {
    if (relay.down) return client.destroy();
    const upstream = connect({ port: server.port, host: "127.0.0.1" });
    const pair = { client, upstream, frozen: false };
    pairs.add(pair);
    client.on("data", (bytes) => pair.frozen || upstream.write(bytes));
    upstream.on("data", (bytes) => {
      if (pair.frozen) return;
      if (relay.loseAnswer?.test(bytes.toString())) return client.destroy();
      relay.received.push(bytes);
      client.write(bytes);
    });
    client.on("close", () => pair.frozen || upstream.end()).on("error", () => {});
    upstream.on("close", () => pair.frozen || client.end()).on("error", () => {});
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");

  const relay = {
    url: `http://127.0.0.1:${listener.address().port}/`,
    /** Every byte that the client has received. */
    received: [],
    /** Refuses new connections. */
    down: false,
    /** Breaks the connection in place of an answer that matches. */
    loseAnswer: undefined,
    /** The same address, by way of the relay. */
    via: (url) => url.replace(server.url, relay.url),
    /** The open connections lose every packet, and neither end is told. */
    freeze: () => pairs.forEach((pair) => (pair.frozen = true)),
    cut: () => pairs.forEach(({ client, upstream }) => (client.destroy(), upstream.destroy())),
    goDown() {
      relay.down = true;
      relay.cut();
    },
  };
  t.after(() => {
    listener.close();
    relay.cut();
  });
  return relay;
}
