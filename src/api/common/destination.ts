/** A file that a session saves for the user. It replaces only its own, and stays where its caller may write. */
import fs from 'node:fs';
import path from 'node:path';
import type { Caller } from '../../config/caller.js';
import { resolvePath } from '../../config/platform.js';
import { stampOf, writeWhole } from '../../notebooks/file.js';
import { fail, problems } from '../../replies/errors/index.js';
import { holdFolder, resolveInside } from '../../sandbox/paths.js';
import type { Session } from '../../sessions/session.js';
import { rootFor } from './path-root.js';

export class Destination<Kind extends string> {
  readonly file: string;
  readonly kind: Kind;
  private readonly root: string | undefined;

  /** Refuses at once what `write` would, and makes nothing. */
  constructor(
    caller: Caller,
    private readonly session: Session,
    given: string,
    kinds: readonly Kind[],
  ) {
    const { header, history } = session;
    const { language = 'python' } = history;
    const file = (this.file = resolvePath(caller.machine, header.cwd, given));
    const endings = `${kinds.slice(0, -1).join(', ')} or ${kinds.at(-1) ?? ''}`;
    this.kind =
      kinds.find((kind) => kind === path.extname(file).toLowerCase()) ??
      fail(problems.badArgument('path', `must end in ${endings}`, `such as "analysis${kinds[0] ?? ''}".`));
    if (this.kind === '.py' && language !== 'python')
      fail(problems.pythonOnly('A .py file', language, 'Save it as .ipynb.'));
    this.root = rootFor(caller, header, file);
    if (this.root !== undefined) resolveInside(this.root, path.dirname(file));
    this.checkOurs(file);
  }

  async write(parts: Iterable<string>): Promise<void> {
    const { file, root } = this;
    if (root === undefined) fs.mkdirSync(path.dirname(file), { recursive: true });
    const folder = root === undefined ? undefined : holdFolder(root, path.dirname(file), true);
    const place = path.join(folder?.path ?? path.dirname(file), path.basename(file));
    try {
      await writeWhole(path.dirname(place), parts, () => this.checkOurs(place));
      this.session.noteSaved(file, stampOf(place) ?? '');
    } finally {
      folder?.close();
    }
  }

  private checkOurs(place: string): string {
    const [stamp, ours] = [stampOf(place), this.session.history.state.savedFiles.get(this.file)];
    return stamp === undefined || stamp === ours
      ? place
      : fail(problems.notOurs(this.file, ours !== undefined));
  }
}
