/** What takes the room in the home, as `prune` and `doctor` show it. */
import { homeLimitOf, type Options } from '../../config/settings.js';
import { readHeader } from '../../store/header.js';
import { sessionPaths } from '../../store/layout.js';
import { readIndex } from '../../store/session-index.js';
import { measureHome, type SessionUsage } from '../../store/usage.js';
import { size } from '../../util/format.js';
import { keysOf } from '../../util/values.js';
import { table } from './command.js';

const MAX_SESSIONS = 5;
const PARTS = {
  checkpoints: 'checkpoints',
  history: 'journals and outputs of sessions',
  ended: 'ended sessions, which prune deletes',
  notebooks: 'notebooks',
  folders: 'folders of sessions made over HTTP',
  runs: 'runs',
  envs: 'the managed env',
  other: 'other files',
};

export interface DiskUse {
  bytes: number;
  max_bytes: number;
  parts: Record<keyof typeof PARTS, number>;
  /** Those that have not ended, the largest first. */
  largest_sessions: { name: string; workspace?: string; bytes: number; checkpoint_bytes: number }[];
}

function sumOf(amounts: number[]): number {
  return amounts.reduce((sum, amount) => sum + amount, 0);
}

export async function diskUse(options: Options): Promise<DiskUse> {
  const { home } = options;
  const { total, sessions, others } = await measureHome(home);
  const bytesOf = ({ checkpoints, history }: SessionUsage): number => checkpoints + history;
  const kept = sessions.filter(({ isEnded }) => !isEnded);
  const named = {
    checkpoints: sumOf(kept.map(({ checkpoints }) => checkpoints)),
    history: sumOf(kept.map(({ history }) => history)),
    ended: sumOf(sessions.filter(({ isEnded }) => isEnded).map(bytesOf)),
    notebooks: others.get('notebooks') ?? 0,
    folders: others.get('folders') ?? 0,
    runs: others.get('runs') ?? 0,
    envs: others.get('envs') ?? 0,
  };
  const largest = kept.sort((a, b) => bytesOf(b) - bytesOf(a)).slice(0, MAX_SESSIONS);
  return {
    bytes: total,
    max_bytes: homeLimitOf(options, readIndex(home).maxHomeBytes),
    parts: { ...named, other: total - sumOf(Object.values(named)) },
    largest_sessions: largest.map((session) => {
      const reading = readHeader(sessionPaths(home, session.id));
      const { name = session.id, workspace } = reading.kind === 'found' ? reading.header : {};
      return { name, workspace, bytes: bytesOf(session), checkpoint_bytes: session.checkpoints };
    }),
  };
}

export function diskUseText({ bytes, max_bytes: limit, parts, largest_sessions: largest }: DiskUse): string {
  const rows = keysOf(PARTS)
    .filter((part) => parts[part] > 0)
    .sort((a, b) => parts[b] - parts[a])
    .map((part) => [`  ${size(parts[part])}`, PARTS[part]]);
  const sessions = largest.map(({ name, workspace = '', ...each }) => [
    `  ${size(each.bytes)}`,
    name,
    `${size(each.checkpoint_bytes)} in checkpoints`,
    workspace,
  ]);
  return [
    `The home holds ${size(bytes)}; --max-home-bytes is ${size(limit)}.`,
    table(rows),
    sessions.length > 0 && `Largest sessions:\n${table(sessions)}`,
    bytes > limit && "A session's latest and labelled checkpoints go only when it is shut down.",
  ]
    .filter(Boolean)
    .join('\n');
}
