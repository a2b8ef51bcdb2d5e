import type { Runtime } from '../../envs/libraries.js';
import type { Call } from '../call.js';

/** Each language that can be run here, with its packages. */
export function listLibraries({ envs, caller }: Call): Promise<Record<string, Runtime>> {
  return envs.libraries(caller);
}
