/** Chooses the env and the folder of a session that is made to run a notebook. */
import path from 'node:path';
import type { Caller } from '../../config/caller.js';
import { languageOf, resolveEnv } from '../../envs/resolve.js';
import type { Runnable } from '../../notebooks/document/types.js';
import { fail, KernelmuxError, problems } from '../../replies/errors/index.js';
import { warnings } from '../../replies/warnings.js';
import type { BindingRequest } from '../../sessions/binding.js';
import { isDirectory } from '../../util/files.js';
import type { Call } from '../call.js';
import { languageFor } from './admission.js';
import type { NotebookFile } from './places.js';

/** Jupyter's own rule. A file must not be able to name a path or a remote kernel. */
const KERNELSPEC_NAME = /^\w[\w.-]*$/;

/** Refuses a notebook of another language than the session's. */
export function bindingForNotebook(
  call: Call,
  name: string,
  given: string | undefined,
  { file, of }: NotebookFile,
  { language: its, kernelspec }: Runnable,
): { binding: BindingRequest; language: string; warning?: string } {
  const { sessions, caller } = call;
  const isNew = !sessions.find(caller, name);
  // A session's own notebook goes on where that session was.
  let env = given ?? (isNew ? of?.env.name : undefined);
  let ours = languageFor(call, name, env);
  const mayChoose = isNew && env === undefined && ours !== undefined && its !== ours;
  const offered = mayChoose ? languageOfKernelspec(caller, kernelspec) : undefined;
  const takesOwn = offered !== undefined && offered !== ours && offered === (its ?? offered);
  if (takesOwn) [env, ours] = [kernelspec, offered];
  if (its && ours && its !== ours)
    fail(problems.otherLanguage(file, its, ours, mayChoose ? kernelspec : undefined));

  const folder = of ? (!caller.owner && isDirectory(of.cwd) ? of.cwd : undefined) : path.dirname(file);
  return {
    binding: { env, cwd: isNew && ours !== undefined ? folder : undefined },
    language: ours ?? 'python',
    warning: takesOwn ? warnings.ownKernelspec(kernelspec ?? '') : undefined,
  };
}

/** Undefined unless it is a local env. */
function languageOfKernelspec(caller: Caller, name = ''): string | undefined {
  try {
    return KERNELSPEC_NAME.test(name) ? languageOf(resolveEnv(name, caller)) : undefined;
  } catch (error) {
    if (error instanceof KernelmuxError) return undefined;
    throw error;
  }
}
