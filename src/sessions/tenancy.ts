/** What a session holds only while it has a kernel: the watches on its folder, its memory and its idleness. */
import type { Kernel } from '../kernel/types.js';
import { hibernate } from './hibernation.js';
import { MemoryWatch } from './memory.js';
import type { Session } from './session.js';
import { WrittenFiles } from './written.js';

const LONGEST_IDLE_CHECK_MS = 600_000;

export class Tenancy {
  readonly files: WrittenFiles | undefined;
  readonly memory: MemoryWatch | undefined;
  private readonly timer: NodeJS.Timeout;
  private hibernating = false;

  constructor(
    private readonly session: Session,
    kernel: Kernel,
    home: string,
  ) {
    const { header, ledger } = session;
    const care = ledger.kernel?.care;
    if (!header.env.remote) {
      this.files = new WrittenFiles(header.cwd, home);
      this.memory =
        care &&
        new MemoryWatch(
          kernel,
          care,
          () =>
            session.execution ??
            ((ledger.timeline.loading ?? session.saver.underWay) ? 'checkpoint' : undefined),
        );
    }
    // By the date and not by a long timer, which stands still while a laptop sleeps.
    const everyMs = Math.min(header.idleS, care?.hibernateS || Infinity) * 250;
    this.timer = setInterval(() => this.checkIdleness(), Math.min(everyMs, LONGEST_IDLE_CHECK_MS)).unref();
  }

  close(): void {
    this.files?.close();
    this.memory?.close();
    clearInterval(this.timer);
  }

  private checkIdleness(): void {
    const { session } = this;
    const { header, ledger } = session;
    if (session.isJoined || !session.isIdle || this.hibernating) return;
    const idleS = (Date.now() - ledger.lastActive) / 1000;
    if (idleS >= header.idleS) return void session.halt('idle');
    if (idleS < (ledger.kernel?.care?.hibernateS ?? Infinity)) return;
    this.hibernating = true;
    void hibernate(session).finally(() => (this.hibernating = false));
  }
}
