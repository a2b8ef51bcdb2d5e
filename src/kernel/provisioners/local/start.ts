/**
 * From a ready env to a kernel that answers. For a Python env it tries, in order: the env's own
 * ipykernel, our copy of ipykernel, and the env's own as a plain Jupyter kernel.
 */
import { once } from 'node:events';
import { confinedCaller } from '../../../config/confinement.js';
import type { Envs } from '../../../envs/index.js';
import type { ReadyEnv } from '../../../envs/prepare.js';
import { fail, problemOf, type Problem } from '../../../replies/errors/index.js';
import { startProblem } from '../../../replies/errors/kernels.js';
import { discard } from '../../../util/files.js';
import { log } from '../../../util/log.js';
import { within } from '../../../util/time.js';
import type { Traffic } from '../../transports/traffic.js';
import type { Exit, KernelListener, StartFailure, StartRequest } from '../../types.js';
import { kernelFolder } from './folder.js';
import { LocalKernel } from './kernel.js';
import { launch, type Diagnosis, type FailedLaunch, type Launched, type Source } from './launch.js';
import { endLauncher } from './launcher.js';
import { connectShim, endedShim } from './shim.js';

const MAX_ATTEMPTS = 3;
const PORT_TAKEN = /address.*in use|AddrInUse|EADDRINUSE/i;
const STOCK_ARGUMENTS = ['-m', 'ipykernel_launcher', '-f', '{connection_file}'];

/** What all the local kernels of one supervisor share. */
export interface LocalContext {
  envs: Envs;
  traffic: Traffic;
}

interface Start extends LocalContext {
  request: StartRequest;
  listener: KernelListener;
}

interface FailedStart {
  problem: Problem;
  diagnosis: Diagnosis;
}

/** Undefined if the request's signal cancelled it. */
export async function startLocalKernel(
  context: LocalContext,
  request: StartRequest,
  env: ReadyEnv,
  listener: KernelListener,
  source: Source = {},
): Promise<LocalKernel | undefined> {
  const start = { ...context, request, listener };
  const first = await startOneWay(start, env, source);
  if (!first || first instanceof LocalKernel) return first;
  const { needs, incompatible, untested } = first.diagnosis;
  const detail = incompatible ?? (untested && `the kernel did not start on ${untested}`);
  if (!detail) fail(first.problem);

  // Untested versions can pass every probe, and fail all the same.
  if (untested && !needs && !source.useCopy) {
    const onCopy = await startOneWay(start, env, { ...source, useCopy: true });
    if (!onCopy || onCopy instanceof LocalKernel) return onCopy;
  }

  const command = { argv: [env.python, ...STOCK_ARGUMENTS], interruptByMessage: false };
  const plain = await startOneWay(start, { ...env, command }, {});
  if (!plain) return undefined;
  if (!(plain instanceof LocalKernel)) fail(first.problem);
  log(`Kernel ${plain.info.id} is a plain Jupyter kernel: ${first.problem.message.split('\n', 1).join('')}`);
  plain.info.python = env.python;
  plain.info.limitations = [{ feature: 'instrumentation', detail }];
  return plain;
}

/** Launches again after fetching our copy of ipykernel, or after a clash of ports. */
async function startOneWay(
  start: Start,
  env: ReadyEnv,
  source: Source,
): Promise<LocalKernel | FailedStart | undefined> {
  const { header, caller, signal } = start.request;
  const isCancelled = (): boolean => signal.aborted;
  for (let attempt = 1; !isCancelled(); attempt += 1) {
    const launched = await launch({ ...source, header, caller, env, signal });
    const outcome = 'failure' in launched ? launched : await connect(start, launched);
    if (outcome instanceof LocalKernel) return outcome;
    if (isCancelled()) break;
    const { failure, printed, diagnosis } = outcome;
    const mayRetry = attempt < MAX_ATTEMPTS;
    if (diagnosis.needs !== undefined) {
      const problem = mayRetry
        ? await fetchCopy(start, env, diagnosis.needs)
        : startProblem(env.name, { kind: 'copyNotFound' }, '');
      if (problem) return { problem, diagnosis };
    } else if (!mayRetry || !PORT_TAKEN.test(printed)) {
      // Ports are picked before a plain kernel binds them, so another process can take one first.
      return { problem: startProblem(env.name, failure, printed), diagnosis };
    }
  }
  return undefined;
}

/** Returns why the copy could not be fetched, if so. A cancelled start leaves the fetch running. */
async function fetchCopy(
  { envs, request }: Start,
  env: ReadyEnv,
  name: string,
): Promise<Problem | undefined> {
  const { header, caller, signal, report } = request;
  const fetched = envs.buildOverlay(
    header.sandbox ? confinedCaller(caller) : caller,
    'ipykernel',
    env.python,
    name,
    report,
  );
  return Promise.race([fetched, once(signal, 'abort')]).then(() => undefined, problemOf);
}

/** Waits for the kernel's first reply. The listener gets no `exit` of a kernel that never answered. */
async function connect(
  { request, traffic, listener }: Start,
  launched: Launched,
): Promise<LocalKernel | FailedLaunch> {
  const { home, startTimeoutS: timeoutS } = request.caller.options;
  const { address, launcher, diagnosis } = launched;
  const folder = kernelFolder(home, address.id);
  const shim = await connectShim(address.keeper, address.key);
  let exit: Exit | undefined;
  const noteExit: KernelListener = (event) => {
    if (event.type === 'exit') exit = event.exit;
  };
  const kernel = new LocalKernel(address, folder, shim ?? endedShim(folder), traffic, noteExit, launched);
  if ((await within(timeoutS * 1000, kernel.start(), request.signal)) && !exit)
    return kernel.handOver(listener);
  await kernel.stop();
  await endLauncher(launcher, true);
  discard(folder);
  return { failure: failureOf(exit ?? {}, timeoutS), printed: exit?.printed ?? '', diagnosis };
}

function failureOf({ reason, signal, code }: Exit, timeoutS: number): StartFailure {
  const endedByItself = reason === undefined && (signal ?? code) !== undefined;
  return endedByItself ? { kind: 'ended', signal, code } : { kind: 'notAnswering', timeoutS };
}
