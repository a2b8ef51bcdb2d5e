/** A call that could not be carried out. A cell that fails is a result, and throws nothing. */
export class KernelmuxError extends Error {
  override readonly name = 'KernelmuxError';
  /** Stable, such as `unknown_session`. docs/troubleshooting.md lists the codes. */
  readonly code: string;
  /** What to do next. */
  readonly hint: string;

  constructor({ code, message, hint }: { code: string; message: string; hint: string }) {
    super(message);
    this.code = code;
    this.hint = hint;
  }
}
