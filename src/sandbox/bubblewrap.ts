/** The sandbox on Linux. */
import fs from 'node:fs';
import os from 'node:os';
import type { Confinement } from '../config/confinement.js';
import { isFile, namesIn, realPath } from '../util/files.js';
import type { Variables } from '../config/platform.js';
import type { Readable } from '../envs/trust.js';
import type { Mount } from './mounts.js';

/** The shim opens a `held` path without following links, and puts its descriptor there. */
export type Argument = string | { held: string };

const SYSTEM =
  '/usr /bin /sbin /lib /lib32 /lib64 /nix/store /sys/devices/system/cpu /sys/devices/system/node /var/cache/fontconfig'.split(
    ' ',
  );
const SETTINGS =
  /^(ld\.so\..*|alternatives|fonts|localtime|timezone|mime\.types|matplotlibrc|os-release|R|python3[\d.]*|java.*|perl|protocols|services)$/;
const NETWORK =
  'resolv.conf hosts nsswitch.conf gai.conf ssl/certs ssl/cert.pem ssl/openssl.cnf pki/tls/certs pki/ca-trust ca-certificates'.split(
    ' ',
  );
const PRLIMIT = '/usr/bin/prlimit';
/** Where LibreChat's prompts tell a model that its files are. */
const DATA_ALIAS = '/mnt/data';
/** The system counts threads, and the shim processes. This only stops a burst between its checks. */
const THREADS_PER_PROCESS = 8;

/** The real ones would name the machine's users and neighbours, so they are written afresh in `folder`. */
function syntheticEtcFiles(network: boolean, folder: string): Readable[] {
  const [uid = 0, gid = 0] = [process.getuid?.(), process.getgid?.()];
  const texts = {
    passwd: `sandbox:x:${uid}:${gid}::/tmp:/bin/sh`,
    group: `sandbox:x:${gid}:`,
    ...(!network && { hosts: `127.0.0.1 localhost ${os.hostname()}` }),
  };
  return Object.entries(texts).map(([name, text]) => {
    fs.writeFileSync(`${folder}/${name}`, `${text}\n`);
    return { path: `/etc/${name}`, source: `${folder}/${name}` };
  });
}

export function linuxSystem(network: boolean, folder: string): Readable[] {
  const settings = [...namesIn('/etc').filter((name) => SETTINGS.test(name)), ...(network ? NETWORK : [])];
  const own = [...SYSTEM, ...settings.map((name) => `/etc/${name}`)].map((path): Readable =>
    SYSTEM.includes(path) && fs.lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()
      ? { path, target: realPath(path) }
      : { path, source: realPath(path) },
  );
  return [...own, ...syntheticEtcFiles(network, folder)];
}

function argumentsOf({ path, access, source, contested }: Mount): Argument[] {
  if (access === 'hide') return ['--tmpfs', path];
  if (access === 'link') return ['--symlink', source, path];
  const bind = access === 'read' ? '--ro-bind' : '--bind';
  return contested ? [`${bind}-fd`, { held: source }, path] : [bind, source, path];
}

/** They reach bubblewrap through a descriptor, so that no variable's value shows in a process listing. */
export function bubblewrapOptions(
  mounts: Mount[],
  { network, memoryBytes, root }: Confinement,
  cwd: string,
  envVars: Variables,
): Argument[] {
  const scratch = (folder: string): string[] => [
    '--size',
    String(Math.floor(memoryBytes / 4)),
    '--tmpfs',
    folder,
  ];
  const given = Object.entries<string | undefined>({ HOME: '/tmp', ...envVars }).flatMap(([name, value]) =>
    value === undefined ? [] : ['--setenv', name, value],
  );
  const hasAlias = !mounts.some(({ path }) => path === '/mnt' || path.startsWith(DATA_ALIAS));
  return [
    ...['--unshare-all', '--unshare-user', '--disable-userns', '--cap-drop', 'ALL', '--die-with-parent'],
    ...(network ? ['--share-net'] : []),
    ...['--proc', '/proc', '--dev', '/dev', ...scratch('/dev/shm'), ...scratch('/tmp')],
    ...mounts.flatMap(argumentsOf),
    ...(hasAlias ? ['--symlink', root ?? cwd, DATA_ALIAS] : []),
    ...[...mounts.filter(({ access }) => access === 'hide').map(({ path }) => path), '/dev', '/'].flatMap(
      (path) => ['--remount-ro', path],
    ),
    ...['--chdir', cwd, '--clearenv', ...given],
  ];
}

/** Before Linux 5.14, this limit would count all of the user's processes. */
export function withProcessLimit(argv: string[], { processes }: Confinement): string[] {
  const [major = 0, minor = 0] = os.release().split('.').map(Number);
  return isFile(PRLIMIT) && major * 100 + minor >= 514
    ? [PRLIMIT, `--nproc=${processes * THREADS_PER_PROCESS + 64}`, '--', ...argv]
    : argv;
}
