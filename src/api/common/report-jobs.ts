/** Reports that are being made. The work outlasts a call, and the same call joins it again. */
import type { Report } from '../../envs/installers.js';
import { Jobs, type Job } from '../../envs/jobs.js';
import { stampOf } from '../../notebooks/file.js';
import { problemOf } from '../../replies/errors/index.js';
import type { Notice, ReportSaved } from '../../sessions/events.js';
import type { Session } from '../../sessions/session.js';

/** An outcome that no call waited for is kept this long for one. */
const KEEP_MS = 600_000;

export interface Made {
  saved: ReportSaved;
  warning?: string;
  hint?: string;
}

export class ReportJobs {
  private readonly jobs = new Jobs<Made>();
  /** For outcomes that are kept: how things stood then. They hold only while that is so. */
  private readonly kept = new WeakMap<Job<Made>, string>();

  get isAtWork(): boolean {
    return this.jobs.isAtWork;
  }

  /** Those for one file take turns. `leave` must be called when the caller stops waiting. */
  join(
    session: Session,
    file: string,
    request: unknown,
    work: (report: Report) => Promise<Made>,
    listener: Report,
  ): { job: Job<Made>; leave: (hasOutcome: boolean) => void } {
    const lane = `${session.header.id} ${file}`;
    const key = JSON.stringify([lane, request]);
    const standing = (): string => `${session.history.state.lastNumber} ${stampOf(file) ?? ''}`;
    const tell = (notice: Notice): void => {
      if (job.listeners.size > 0) return;
      this.kept.set(job, standing());
      setTimeout(() => this.jobs.forget(key, job), KEEP_MS).unref();
      if (session.history.state.lastStop !== 'shutdown') session.notify(notice);
    };
    const told = async (report: Report): Promise<Made> => {
      try {
        const made = await work(report);
        tell({ kind: 'reportLate', saved: made.saved, warning: made.warning });
        return made;
      } catch (error) {
        tell({ kind: 'failedLate', operation: 'report', problem: problemOf(error) });
        throw error;
      }
    };
    let job = this.jobs.join(key, told, lane);
    if (this.kept.has(job) && this.kept.get(job) !== standing()) {
      this.jobs.forget(key, job);
      job = this.jobs.join(key, told, lane);
    }
    job.listeners.add(listener);
    const leave = (hasOutcome: boolean): void => {
      job.listeners.delete(listener);
      if (hasOutcome) this.jobs.forget(key, job);
    };
    return { job, leave };
  }
}
