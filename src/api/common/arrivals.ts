/** Keeps the calls that change a session in the order in which they arrived, when one must read a file before it can queue. */
import type { Caller } from '../../config/caller.js';
import { deferred } from '../../util/time.js';

export function sessionKey({ options }: Caller, name: string): string {
  return JSON.stringify([options.workspace, name.normalize('NFC').trim()]);
}

export class Arrivals {
  private readonly holds = new Map<string, Promise<true>>();

  /** Resolves when the call that holds this session lets go. Undefined if none does. */
  ahead(key: string): Promise<true> | undefined {
    return this.holds.get(key);
  }

  /** Later calls wait until the returned function is called. */
  hold(key: string): () => void {
    const released = deferred<true>();
    this.holds.set(key, released.promise);
    return () => {
      this.holds.delete(key);
      released.resolve(true);
    };
  }
}
