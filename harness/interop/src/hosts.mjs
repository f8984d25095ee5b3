import { isIPv4 } from "node:net";

/**
 * Whether a host, as it is given to a socket, can only be this machine.
 * @param {string} host
 * @returns {boolean}
 */
export function isLoopback(host) {
  return host === "localhost" || host === "::1" || (isIPv4(host) && host.startsWith("127."));
}
