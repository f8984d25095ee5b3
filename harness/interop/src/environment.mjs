/**
 * A variable that `stellarsight-sim exec` sets. There are no defaults: the packages' are public hosts.
 * @param {string} name
 * @returns {string}
 */
export function variable(name) {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set; run this under \`stellarsight-sim exec\``);
  return value;
}

/**
 * The local network has testnet's passphrase.
 * @type {"stellar:testnet"}
 */
export const NETWORK = "stellar:testnet";
