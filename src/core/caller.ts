import type { Machine } from './platform.js';
import type { Options } from './settings.js';

/** One connected client. A kernel gets the options and variables of the caller that starts it. */
export interface Caller {
  options: Options;
  machine: Machine;
  /** A person's calls read output without using it up for the model. */
  kind: 'model' | 'person';
  /** The ids of the sessions that it has used. */
  seen: Set<string>;
}
