// A preload (`node --import`) that confines unmodified packages to this machine.

import { Socket } from "node:net";
import { isLoopback } from "./hosts.mjs";

// A proxy on loopback would carry a request anywhere.
for (const name of Object.keys(process.env)) {
  if (/^(https?|all)_proxy$|^npm_config_.*proxy$/i.test(name)) delete process.env[name];
}

// fetch, http, https and tls all connect through this one method.
Socket.prototype.connect = new Proxy(Socket.prototype.connect, {
  apply(connect, socket, given) {
    const [first, second] = given.flat();
    const host = (typeof first === "object" ? first.host : second) ?? "localhost";
    if (typeof host !== "string" || isLoopback(host)) return Reflect.apply(connect, socket, given);
    process.nextTick(() => socket.destroy(new Error(`${host} is not on loopback`)));
    return socket;
  },
});

// @x402/stellar has the public Horizon's address built in.
if (process.env.HORIZON_URL) {
  const { Horizon } = await import("@stellar/stellar-sdk");
  const local = new Horizon.Server(process.env.HORIZON_URL, { allowHttp: true });
  Horizon.Server.prototype.ledgers = local.ledgers.bind(local);
}
