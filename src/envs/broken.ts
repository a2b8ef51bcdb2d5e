/** The error for an env that exists but cannot be used. */
import { KernelmuxError, problems } from '../replies/errors/index.js';

export class BrokenEnvError extends KernelmuxError {
  /** `fault` is a sentence, which a listing shows beside the env's name. */
  constructor(
    env: string,
    readonly fault: string,
  ) {
    super(problems.brokenEnv(env, fault));
  }
}
