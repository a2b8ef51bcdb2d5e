/** The sandbox on macOS. Paths are parameters of the profile, and never part of its text. */
import type { Readable } from '../envs/trust.js';
import type { Mount } from './mounts.js';

const SYSTEM =
  '/usr /bin /sbin /System/Library /System/Volumes/Preboot/Cryptexes /Library/Frameworks /Library/Fonts /Library/Apple /Library/Developer/CommandLineTools /Applications/Xcode.app /opt/homebrew/Cellar /opt/homebrew/opt /opt/homebrew/lib /opt/homebrew/bin /private/var/db/timezone /private/var/db/dyld /private/var/select /private/etc/localtime /private/etc/ssl'.split(
    ' ',
  );

const BASE = [
  '(version 1)',
  '(deny default)',
  '(allow process-fork process-exec)',
  '(allow signal process-info* (target same-sandbox))',
  '(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os") (sysctl-name "kern.hostname" "kern.version" "kern.argmax" "kern.maxfilesperproc" "kern.usrstack64" "kern.boottime"))',
  '(allow ipc-posix-sem file-read-metadata)',
  '(allow file-read* (literal "/" "/dev/random" "/dev/urandom"))',
  '(allow file-read* file-write-data (literal "/dev/null" "/dev/zero") (subpath "/dev/fd"))',
  '(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))',
];
const NETWORK = [
  '(allow system-socket)',
  '(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))',
  '(allow network-bind network-inbound (local ip))',
  '(allow file-read* (literal "/private/etc/hosts" "/private/var/run/resolv.conf"))',
  '(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd"))',
];

export function macSystem(): Readable[] {
  return SYSTEM.map((path) => ({ path, source: path }));
}

/** `sockets` is the folder where it may listen. A later rule overrides an earlier one. */
export function seatbeltOptions(mounts: Mount[], network: boolean, sockets: string | undefined): string[] {
  const places = mounts.filter(({ access }) => access !== 'link');
  const rules = places.flatMap(({ access }, index) => {
    const [tree, top] = ['subpath', 'literal'].map((filter) => `(${filter} (param "P${index}"))`);
    if (access === 'hide') return [`(deny file-read-data file-read-xattr file-write* ${tree ?? ''})`];
    if (access === 'read') return [`(allow file-read* ${tree ?? ''})`, `(deny file-write* ${tree ?? ''})`];
    return [`(allow file-read* file-write* ${tree ?? ''})`, `(deny file-write-unlink ${top ?? ''})`];
  });
  const listening = [
    '(allow system-socket (socket-domain AF_UNIX))',
    '(allow network-bind network-inbound (subpath (param "SOCKETS")))',
  ];
  return [
    ...places.flatMap(({ source }, index) => ['-D', `P${index}=${source}`]),
    ...(sockets === undefined ? [] : ['-D', `SOCKETS=${sockets}`]),
    '-p',
    [...BASE, ...(network ? NETWORK : []), ...(sockets === undefined ? [] : listening), ...rules].join('\n'),
  ];
}
