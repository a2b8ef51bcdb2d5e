/** Notes which local kernel was last sent a message, so that one that floods can make way for another. */

/** A kernel counts as in use for this long after a message to it. */
const IN_USE_MS = 250;

export class Traffic {
  private kernelId: string | undefined;
  private sentAt = -Infinity;

  noteSent(kernelId: string): void {
    this.kernelId = kernelId;
    this.sentAt = performance.now();
  }

  isAnotherInUse(kernelId: string): boolean {
    return this.kernelId !== kernelId && performance.now() - this.sentAt < IN_USE_MS;
  }
}
