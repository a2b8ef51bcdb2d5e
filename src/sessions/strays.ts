/** Ends the kernels that earlier supervisors left and that no session has. */
import { kernelsFolder } from '../store/layout.js';
import { namesIn } from '../util/files.js';
import { within } from '../util/time.js';

const END_MS = 10_000;

export class Strays {
  /** The kernels that were there at the start, and that no session is known to have. */
  private readonly unclaimed = new Set<string>();
  private readonly ending = new Set<Promise<unknown>>();

  constructor(private readonly home: string) {}

  /** It also loads the code that adopts kernels, so that an attempt to recover a session is short. */
  async find(): Promise<void> {
    for (const id of namesIn(kernelsFolder(this.home))) this.unclaimed.add(id);
    // If that fails, each session that needs it says why.
    if (this.unclaimed.size > 0) await import('../kernel/provisioners/local/adopt.js').catch(() => undefined);
  }

  claim(id: string | undefined): void {
    if (id !== undefined) this.unclaimed.delete(id);
  }

  /** Resolves when these are gone, and those that were being ended already. */
  async end(ids: string[] = [...this.unclaimed]): Promise<void> {
    for (const id of ids.filter((each) => this.unclaimed.delete(each))) {
      const ended = import('../kernel/provisioners/local/adopt.js')
        .then(({ endStray }) => endStray(this.home, id))
        .catch(() => undefined)
        .finally(() => this.ending.delete(ended));
      this.ending.add(ended);
    }
    await within(END_MS, Promise.all(this.ending));
  }
}
