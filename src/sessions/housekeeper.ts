/** Keeps the home small: automatic checkpoints thin out with age, and make way past `--max-home-bytes`. */
import PQueue from 'p-queue';
import type { Caller } from '../config/caller.js';
import { homeLimitOf, NUMBERS } from '../config/settings.js';
import { messageOf } from '../replies/errors/index.js';
import { measureHome } from '../store/usage.js';
import { log } from '../util/log.js';
import type { Thinned, Thinning } from './checkpoints/index.js';
import type { Known, Registry } from './registry.js';
import { Session } from './session.js';
import { summaryOfKnown } from './stored.js';

const DELAY_MS = 1000;
const EVERY_MS = 600_000;
/** Other files grow too, so a measure is trusted only this long. */
const MEASURE_LIFE_MS = 3_600_000;
/** A pass is followed by a rest so many times as long, since a full home would start one after every cell. */
const REST_FACTOR = 20;

export class Housekeeper {
  private readonly passes = new PQueue({ concurrency: 1 });
  /** The last measure, plus the most that checkpoints have added since. */
  private estimate = { bytes: 0, measuredAt: -Infinity };
  private timer: NodeJS.Timeout | undefined;
  private restUntil = 0;
  private isStopped = false;

  constructor(
    private readonly home: string,
    private readonly registry: Registry,
  ) {
    setInterval(() => this.schedule(), EVERY_MS).unref();
  }

  private get limit(): number {
    return this.registry.maxHomeBytes ?? NUMBERS.maxHomeBytes.initial;
  }

  /** The latest client's limit holds. A command that only connects, such as a dry run, sets off nothing. */
  onClient({ kind, options }: Caller): void {
    if (kind !== 'model') return;
    this.registry.maxHomeBytes = options.maxHomeBytes;
    this.schedule();
  }

  /** Whoever runs code may name a limit too, as `exec` and `serve` do. */
  onUse({ options }: Caller): void {
    this.registry.maxHomeBytes = homeLimitOf(options, this.limit);
  }

  onCheckpoint(bytes: number): void {
    this.estimate.bytes += bytes;
    if (this.mayBeFull) this.schedule();
  }

  /** Makes a pass now, with a fresh measure and the caller's own limit. `freedBytes` are counted as gone already. */
  thin({ options }: Caller, dryRun: boolean, freedBytes: number): Promise<Thinned> {
    return this.passes.add(() => {
      this.estimate.measuredAt = -Infinity;
      return this.pass(homeLimitOf(options, this.limit) + freedBytes, dryRun);
    });
  }

  stop(): void {
    this.isStopped = true;
  }

  private get mayBeFull(): boolean {
    return this.estimate.bytes > this.limit || Date.now() - this.estimate.measuredAt > MEASURE_LIFE_MS;
  }

  private schedule(): void {
    const work = async (): Promise<void> => {
      const began = Date.now();
      this.timer = undefined;
      await this.pass(this.limit, false);
      this.registry.writeIndex();
      this.restUntil = Date.now() + Math.min((Date.now() - began) * REST_FACTOR, EVERY_MS);
    };
    const delayMs = Math.max(DELAY_MS, this.restUntil - Date.now());
    this.timer ??= setTimeout(() => void this.passes.add(work), delayMs).unref();
  }

  private async pass(limit: number, dryRun: boolean): Promise<Thinned> {
    const now = Date.now();
    const candidates = this.registry
      .all()
      .flatMap((known) => {
        const expiry = summaryOfKnown(this.home, known)?.firstExpiry;
        return expiry === undefined ? [] : { known, hasExpired: expiry <= now };
      })
      .sort((a, b) => a.known.lastActive - b.known.lastActive);
    const done = new Map<Known, Thinned>();
    const sum = (key: keyof Thinned): number => [...done.values()].reduce((all, each) => all + each[key], 0);
    if (candidates.length > 0 && this.mayBeFull) await this.measure();
    const excess = this.estimate.bytes - limit;

    for (const { known } of candidates.filter(({ hasExpired }) => hasExpired))
      done.set(known, await this.thinOne(known, { now, bytes: 0, dryRun }));
    for (const { known } of candidates) {
      const left = excess - sum('bytes');
      if (left <= 0) break;
      // After a dry run, what has expired is still there and is counted again.
      const before = done.get(known) ?? { checkpoints: 0, bytes: 0 };
      const more = await this.thinOne(known, { now, bytes: left + (dryRun ? before.bytes : 0), dryRun });
      const both = { checkpoints: before.checkpoints + more.checkpoints, bytes: before.bytes + more.bytes };
      done.set(known, dryRun ? more : both);
    }
    if (!dryRun) this.estimate.bytes -= sum('bytes');
    return { checkpoints: sum('checkpoints'), bytes: sum('bytes') };
  }

  private async measure(): Promise<void> {
    // What is saved during the scan is added to it, and so may count twice until the next one.
    const estimate = (this.estimate = { bytes: 0, measuredAt: Date.now() });
    const { total } = await measureHome(this.home);
    estimate.bytes += total;
  }

  private async thinOne(known: Known, thinning: Omit<Thinning, 'isInUse'>): Promise<Thinned> {
    const { id } = known.header;
    // A fork reads its source's checkpoint in a turn of its own queue.
    const isForking = (other: Known): boolean =>
      other.header.forkOf?.id === id &&
      (other instanceof Session ? other.checkpoints.mayBeLoading : !other.isIdle);
    const isInUse = (): boolean => this.isStopped || this.registry.all().some(isForking);
    try {
      const thinned = await this.registry.visit(known, ({ checkpoints }) =>
        checkpoints.thin({ ...thinning, isInUse }),
      );
      if (thinned) return thinned;
      if (known instanceof Session) this.schedule();
    } catch (error) {
      log(`The checkpoints of session ${id} could not be thinned: ${messageOf(error)}`);
    }
    return { checkpoints: 0, bytes: 0 };
  }
}
