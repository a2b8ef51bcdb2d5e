/** Who has yet to be told that a session was shut down. It is kept in the home, since connections outlive a supervisor. */
import path from 'node:path';
import * as z from 'zod';
import { readJson, replaceFile } from '../util/files.js';
import { log } from '../util/log.js';

const FORMAT = 1;
const MAX_SHUTDOWNS = 200;

const shutdown = z.object({
  workspace: z.string(),
  name: z.string(),
  by: z.string(),
  readers: z.array(z.string()),
});
const stored = z.object({ format: z.literal(FORMAT), shutdowns: z.array(shutdown) });

export type Shutdown = z.infer<typeof shutdown>;

export class Shutdowns {
  private readonly file: string | undefined;
  /** The oldest first. It is read on first use. */
  private list: Shutdown[] | undefined;

  /** With no home, nothing is kept on disk. */
  constructor(home: string | undefined) {
    this.file = home && path.join(home, 'shutdowns.json');
  }

  find(workspace: string, name: string): Shutdown | undefined {
    return this.all().find((each) => each.workspace === workspace && each.name === name);
  }

  add(entry: Shutdown): void {
    if (entry.readers.length > 0) this.save([...this.all(), entry].slice(-MAX_SHUTDOWNS));
  }

  /** A new session has the name, and its journal takes over. */
  take(workspace: string, name: string): Shutdown | undefined {
    const found = this.find(workspace, name);
    if (found) this.save(this.all().filter((each) => each !== found));
    return found;
  }

  private all(): Shutdown[] {
    return (this.list ??= stored.safeParse(this.file && readJson(this.file)).data?.shutdowns ?? []);
  }

  private save(shutdowns: Shutdown[]): void {
    this.list = shutdowns;
    try {
      if (this.file) replaceFile(this.file, JSON.stringify({ format: FORMAT, shutdowns }));
    } catch (error) {
      log('The list of shutdowns could not be saved', error);
    }
  }
}
