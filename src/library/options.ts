/** Turns the options of `connect` into the flags of the command line, and checks them. */
import { newConnection } from '../config/caller.js';
import { OPTION_KEYS, readOptions } from '../config/options.js';
import { thisMachine } from '../config/platform.js';
import { flagOf, MAX_TIMEOUT_S, TOOLSETS, type Options } from '../config/settings.js';
import { fail, problems } from '../replies/errors/index.js';
import { SELF } from '../config/installation.js';
import type { Hello } from '../relay/handshake.js';
import { isRecord } from '../util/values.js';

/** These win over variables and `config.json`, whose values are chosen for a model's client. */
const DEFAULTS = {
  toolsets: TOOLSETS,
  // No call of the library times out, so an abort is always meant and should interrupt the cell.
  clientTimeoutS: MAX_TIMEOUT_S,
};

/** The folder and the environment variables are copied now, so that later changes do not move the connection. */
export function readConnectOptions(given: unknown): { options: Options; hello: Hello } {
  if (!isRecord(given)) fail(problems.badOption('The options of connect', 'must be an object'));
  const entries = Object.entries(given).filter(([, value]) => value !== undefined);
  for (const [name] of entries)
    if (!OPTION_KEYS.some((key) => key === name))
      fail(problems.badOption(name, 'is not an option', name, OPTION_KEYS));

  const flags = Object.fromEntries(
    [...Object.entries(DEFAULTS), ...entries].map(([key, value]) => [flagOf(key), value]),
  );
  const [variables, cwd] = [{ ...process.env }, process.cwd()];
  return {
    options: readOptions(flags, thisMachine(variables), cwd, (key) => key),
    // As a model's client, it gets images, and a wait that ends after `wait_s`.
    hello: {
      from: SELF,
      kind: 'model',
      connection: newConnection(),
      flags: { ...flags, results: 'structured' },
      cwd,
      variables,
    },
  };
}
