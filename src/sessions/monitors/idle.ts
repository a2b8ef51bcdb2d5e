/** Hibernates a session that has been idle for long, and stops one that has been idle for longer. */
const MAX_CHECK_MS = 600_000;

export interface Idler {
  /** Undefined while it has work. */
  idleSince(): number | undefined;
  hibernate(): Promise<void>;
  stop(): Promise<void>;
}

export class IdleMonitor {
  private readonly timer: NodeJS.Timeout;
  private hibernating = false;

  constructor(
    private readonly session: Idler,
    private readonly after: { hibernateS: number; stopS: number },
  ) {
    // By the date and not by a long timer, which stands still while a laptop sleeps.
    const everyMs = Math.min(after.stopS, after.hibernateS) * 250;
    this.timer = setInterval(() => this.check(), Math.min(everyMs, MAX_CHECK_MS)).unref();
  }

  close(): void {
    clearInterval(this.timer);
  }

  private check(): void {
    const since = this.session.idleSince();
    if (since === undefined || this.hibernating) return;
    const idleS = (Date.now() - since) / 1000;
    if (idleS >= this.after.stopS) return void this.session.stop();
    if (idleS < this.after.hibernateS) return;
    this.hibernating = true;
    void this.session.hibernate().finally(() => (this.hibernating = false));
  }
}
