/** A copy of ipykernel for envs that have none that we can use (see kernels/kernelmux_kernel/overlay.py). */
import fs from 'node:fs';
import path from 'node:path';
import type { Caller } from '../config/caller.js';
import { fail, problems } from '../replies/errors/index.js';
import { discard, isDirectory, makePrivateFolder } from '../util/files.js';
import type { CommandRunner } from './command.js';
import { Installer, type Report } from './installers.js';
import { Jobs, newDraft } from './jobs.js';
import { isExposed, trustedBase } from './trust.js';
import { withKernelPackages } from './versions.js';

export function overlaysFolder(home: string): string {
  return path.join(home, 'overlays');
}

export class Overlays {
  private readonly builds = new Jobs<undefined>();

  constructor(private readonly commands: CommandRunner) {}

  /** `name` is the folder that the launcher asked for. It names the interpreter's ABI and the tested range. */
  async build(caller: Caller, python: string, name: string, report: Report): Promise<void> {
    // pip runs unconfined, so not in an interpreter that confined code could have written.
    const trusted = isExposed(caller, python) ? trustedBase(caller, python) : python;
    if (trusted === undefined)
      fail(
        problems.sandboxRefuses(
          'That env has no ipykernel, and its interpreter is in the workspace',
          'Ask the user to install ipykernel in it.',
        ),
      );
    const root = makePrivateFolder(overlaysFolder(caller.options.home));
    const target = path.join(root, path.basename(name));
    const reportFetch: Report = (step) =>
      report(`fetching ipykernel, once, without changing the env: ${step}`);
    await this.builds.finish(target, reportFetch, async (progress) => {
      const draft = newDraft(root, 'draft');
      try {
        progress('starting');
        await new Installer(this.commands, caller, root, progress).pip(
          trusted,
          withKernelPackages([]),
          '--target',
          draft,
        );
        fs.renameSync(draft, target);
      } catch (error) {
        if (!isDirectory(target)) throw error; // Otherwise another process was quicker.
      } finally {
        discard(draft);
      }
      return undefined;
    });
  }
}
