/** From a ready env to a kernel that answers. */
import { once } from 'node:events';
import { confinedCaller } from '../../../config/confinement.js';
import { fail, problems } from '../../../replies/errors/index.js';
import { discard } from '../../../util/files.js';
import { within } from '../../../util/time.js';
import type { Envs } from '../../../envs/index.js';
import type { ReadyEnv } from '../../../envs/prepare.js';
import type { Traffic } from '../../transports/traffic.js';
import type { Exit, KernelListener, StartRequest } from '../../types.js';
import { endedKeeper, reachKeeper } from './shim.js';
import { LocalKernel } from './kernel.js';
import { kernelFolder, launch, type Launched, type Source } from './launch.js';
import { abandon } from './process.js';

const ATTEMPTS = 3;
const PORT_TAKEN = /address.*in use|AddrInUse|EADDRINUSE/i;

/** What all the local kernels of one supervisor share. */
export interface LocalContext {
  envs: Envs;
  traffic: Traffic;
}

export async function startLocalKernel(
  { envs, traffic }: LocalContext,
  request: StartRequest,
  env: ReadyEnv,
  listener: KernelListener,
  source: Source = {},
): Promise<LocalKernel | undefined> {
  const { header, caller, signal, report } = request;
  const { startTimeoutS: timeoutS } = caller.options;
  for (let attempt = 1; !signal.aborted; attempt += 1) {
    const launched = await launch({ ...source, header, caller, env, signal });
    if ('needs' in launched) {
      if (attempt === ATTEMPTS)
        fail(problems.startFailed(env.name, 'cannot use the ipykernel that was fetched for it', ''));
      await Promise.race([
        envs.buildOverlay(
          header.sandbox ? confinedCaller(caller) : caller,
          env.python,
          launched.needs,
          report,
        ),
        once(signal, 'abort'),
      ]);
      continue;
    }
    const outcome = await answering(launched, request, traffic, listener);
    if (outcome instanceof LocalKernel) return outcome;
    const printed = outcome.printed ?? '';
    // Ports are picked before a kernel that is not ours binds them, so another can come between.
    if (attempt < ATTEMPTS && PORT_TAKEN.test(printed)) continue;
    const ended =
      outcome.reason === undefined &&
      (outcome.signal ?? (outcome.code !== undefined && `exit code ${outcome.code}`));
    fail(
      problems.startFailed(
        env.name,
        ended ? `ended while starting (${ended})` : `did not answer within ${timeoutS} s`,
        printed,
      ),
    );
  }
  return undefined;
}

/** The kernel, or how it ended. */
async function answering(
  launched: Launched,
  { caller, signal }: StartRequest,
  traffic: Traffic,
  listener: KernelListener,
): Promise<LocalKernel | Exit> {
  const { home, startTimeoutS } = caller.options;
  const { address, launcher } = launched;
  const folder = kernelFolder(home, address.id);
  const keeper = await reachKeeper(address.keeper, address.key);
  let exit: Exit | undefined;
  const listen: KernelListener = (event) => {
    if (event.type === 'exit') exit = event.exit;
    listener(event);
  };
  const kernel = new LocalKernel(address, folder, keeper ?? endedKeeper(folder), traffic, listen, launched);
  if (await within(startTimeoutS * 1000, kernel.start(), signal)) return kernel;
  await kernel.stop();
  await abandon(launcher, true);
  discard(folder);
  return exit ?? {};
}
