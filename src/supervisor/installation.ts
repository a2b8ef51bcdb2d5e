/**
 * Tells when this process no longer matches the files that it was started from, and whether a new
 * one would work. A module that failed to load cannot be loaded again, so only a new process helps.
 */
import { execFile } from 'node:child_process';
import { isDeepStrictEqual, promisify } from 'node:util';
import { packageFile, SELF } from '../config/installation.js';
import { addonFolder, partStamps } from '../config/parts.js';
import type { KernelFactory } from '../kernel/factory.js';
import { problems, type Problem } from '../replies/errors/index.js';
import { recordOf, stringOf } from '../util/values.js';

const TRIAL_MS = 20_000;
/** A trial that failed is repeated after this long, since an install can end in files that have no stamp. */
const RETRY_MS = { first: 1000, longest: 60_000 };

export class InstallationWatch {
  private readonly atStart = partStamps();
  private latest = this.atStart;
  /** `fault` is why no new process works with these files. */
  private trial: { fault?: string; pauseMs: number; nextAt: number } | undefined;

  constructor(private readonly kernels: Pick<KernelFactory, 'loadError'>) {}

  /** It can start no kernel. */
  get isCrippled(): boolean {
    return this.kernels.loadError !== undefined;
  }

  /** What is wrong, unless it is about to be mended by a new process. */
  fault(): Problem | undefined {
    const missing = Object.entries(partStamps()).flatMap(([name, stamp]) => (stamp ? [] : name));
    const cause =
      missing.length > 0 ? `it lacks ${missing.join(', ')}` : (this.trial?.fault ?? this.kernels.loadError);
    return cause === undefined ? undefined : problems.installationDamaged(packageFile(), cause);
  }

  /** Call it at intervals. True when this process is outdated, the files have settled, and a trial run works. */
  async isReplaceable(): Promise<boolean> {
    const [before, now] = [this.latest, (this.latest = partStamps())];
    const isOutdated = this.isCrippled || !isDeepStrictEqual(now, this.atStart);
    const lacksPart = Object.entries(now).some(([name, stamp]) => !stamp && this.atStart[name]);
    if (!isOutdated || lacksPart || !isDeepStrictEqual(now, before)) {
      this.trial = undefined;
      return false;
    }
    if (!this.trial || (this.trial.fault !== undefined && Date.now() >= this.trial.nextAt)) {
      const pauseMs = Math.min(this.trial ? this.trial.pauseMs * 2 : RETRY_MS.first, RETRY_MS.longest);
      this.trial = { fault: await trialFault(), pauseMs, nextAt: Date.now() + pauseMs };
    }
    return this.trial.fault === undefined && isDeepStrictEqual(now, partStamps());
  }
}

/** Loads ZeroMQ and both bundles in a new process. */
async function trialFault(): Promise<string | undefined> {
  const args = ['--require', addonFolder('zeromq') ?? 'zeromq', SELF.main, '--version'];
  try {
    await promisify(execFile)(SELF.node, args, { cwd: packageFile(), timeout: TRIAL_MS, windowsHide: true });
    return undefined;
  } catch (error) {
    const printed = /^\w*Error\b.*/m.exec(stringOf(recordOf(error).stderr))?.[0];
    return `a new process fails to start from it${printed ? ` (${printed.slice(0, 200)})` : ''}`;
  }
}
