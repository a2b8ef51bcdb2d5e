/**
 * Runs jobs in worker processes, which start when they are needed and end when they are idle.
 *
 * A session has one job at work at a time, and goes to the back of the line after each.
 */
import { JOB_LIMITS } from '../config/settings.js';
import { deferred } from '../util/time.js';
import { detailOf, type JobOutcome } from './failure.js';
import type { JobName, OptionsOf, ResultOf } from './protocol.js';
import { WorkerProcess, type Input } from './worker-process.js';

const MAX_WORKERS = 4;
const IDLE_MS = 30_000;

export class WorkerPool {
  /** By session: the end of its last job. */
  private readonly lastJobs = new Map<string, Promise<unknown>>();
  private readonly waiting: (() => void)[] = [];
  private busy = 0;
  /** Each with the timer that ends it. */
  private readonly idle = new Map<WorkerProcess, NodeJS.Timeout>();

  /** Never rejects. `open` is called when the job's turn has come. */
  run<Name extends JobName>(
    session: string,
    name: Name,
    open: () => Input | Promise<Input>,
    options: OptionsOf<Name>,
  ): Promise<JobOutcome<ResultOf<Name>>> {
    const work = (): Promise<JobOutcome<unknown>> =>
      this.withWorker((worker) => worker.run(name, open, options, JOB_LIMITS[name]));
    const job = this.lastJobs.get(session)?.then(work) ?? work();
    this.lastJobs.set(session, job);
    void job.then(() => this.lastJobs.get(session) === job && this.lastJobs.delete(session));
    return job as Promise<JobOutcome<ResultOf<Name>>>;
  }

  private async withWorker(
    use: (worker: WorkerProcess) => Promise<JobOutcome<unknown>>,
  ): Promise<JobOutcome<unknown>> {
    if (this.busy < MAX_WORKERS) this.busy += 1;
    else {
      const turn = deferred();
      this.waiting.push(turn.resolve);
      await turn.promise;
    }
    try {
      const worker = this.take();
      const outcome = await use(worker);
      if (worker.isAlive) this.idle.set(worker, setTimeout(() => this.retire(worker), IDLE_MS).unref());
      return outcome;
    } catch (error) {
      return { failure: { kind: 'unavailable', detail: detailOf(error) } };
    } finally {
      const next = this.waiting.shift();
      if (next) next();
      else this.busy -= 1;
    }
  }

  /** The one used last, so that the others can end. */
  private take(): WorkerProcess {
    const worker = [...this.idle.keys()].findLast(({ isAlive }) => isAlive) ?? new WorkerProcess();
    clearTimeout(this.idle.get(worker));
    this.idle.delete(worker);
    return worker;
  }

  private retire(worker: WorkerProcess): void {
    this.idle.delete(worker);
    worker.end();
  }
}
