/** A notebook that is not written until a trial has shown that writing it is safe. The session is served meanwhile. */
import { FATAL_NOTEBOOK } from '../replies/errors/sessions.js';
import type { SessionNotebook } from './session.js';

export class HeldNotebook implements SessionNotebook {
  private real: SessionNotebook | undefined;
  private isFatal = false;
  private readonly decided: Promise<void>;

  constructor(
    private readonly lastFile: string,
    isSafe: Promise<boolean>,
    open: () => SessionNotebook,
  ) {
    this.decided = isSafe.then((safe) => {
      if (safe) this.real = open();
      this.isFatal = !safe;
    });
  }

  get file(): string {
    return this.real?.file ?? this.lastFile;
  }

  get writeError(): string | undefined {
    return this.isFatal ? FATAL_NOTEBOOK : this.real?.writeError;
  }

  async flush(): Promise<void> {
    await this.decided;
    await this.real?.flush();
  }

  async close(): Promise<void> {
    await this.decided;
    await this.real?.close();
  }
}
