/** The lines of the tools that list things. */
import type { FileListing } from '../api/tools/list-files.js';
import type { SessionInfo } from '../api/tools/list-sessions.js';
import type { FunctionInfo } from '../runs/programs/upstream.js';
import { sessionPaths } from '../store/layout.js';
import { count, duration, size, some } from '../util/format.js';

interface SessionsPage {
  workspace: string;
  total: number;
  offset: number;
  /** The latest first. */
  page: SessionInfo[];
  warning?: string;
}

/** As many sessions as fit in so many characters, and how to get the rest. */
export function sessionsText(
  { workspace, total, offset, page, warning }: SessionsPage,
  room: number,
): string {
  const more = (shown: number): string =>
    offset + shown < total
      ? `${count(total - offset - shown, 'more session')}: call again with offset ${offset + shown}.`
      : '';
  const notice = cut(warning ?? '', room / 3);
  const lines: string[] = [];
  let left = room - notice.length - more(0).length - 8;
  for (const line of page.map(sessionLine)) {
    if (line.length >= left && lines.length > 0) break;
    lines.push(cut(line, left));
    left -= line.length + 1;
  }
  const none =
    total === 0
      ? `No sessions in ${workspace}. execute creates one.`
      : `There are only ${count(total, 'session')}.`;
  return [lines.join('\n') || none, more(lines.length), notice].filter(Boolean).join('\n');
}

function cut(text: string, chars: number): string {
  return text.length > chars ? `${text.slice(0, chars - 1)}…`.toWellFormed() : text;
}

/** For the sessions whose journal has a damaged first line, and no copy of it. */
export function namelessInWords(home: string, ids: string[]): string | undefined {
  if (ids.length === 0) return undefined;
  const folders = some(
    ids.map((id) => sessionPaths(home, id).folder),
    3,
  );
  return `${count(ids.length, 'session')} cannot be recovered, because the journal's first line, with the name and workspace, is damaged: ${folders}. A notebook has the cells, and ends its name with the folder's. Mend the line, or delete the folder.`;
}

function sessionLine(session: SessionInfo): string {
  if (session.set_aside !== undefined)
    return `${session.name}: set aside, since ${session.set_aside}; notebook ${session.notebook}`;
  const {
    name,
    status,
    env,
    python,
    language,
    version,
    exec_count: cells,
    pid,
    memory_bytes: memory,
  } = session;
  const facts = [
    status,
    count(cells, 'cell'),
    `env ${env}${language ? ` (${[python ?? language, version].filter(Boolean).join(', ')})` : ''}`,
    `${session.sandboxed ? 'sandboxed ' : ''}in ${session.cwd}`,
    pid && `pid ${pid}, up ${duration(session.uptime_s * 1000)}`,
    memory && size(memory),
    session.awake_because && `stays awake because ${session.awake_because}`,
    `notebook ${session.notebook}`,
  ];
  return `${name}: ${facts.filter(Boolean).join(', ')}`;
}

export function fileLine({ name, type, bytes = 0, modified, mime }: FileListing['files'][number]): string {
  const facts = [type === 'link' && 'link', mime && `${size(bytes)}, ${mime}`, modified]
    .filter(Boolean)
    .join(', ');
  return `${name}${type === 'folder' ? '/' : ''}${facts && ` (${facts})`}`;
}

export function functionText({
  name,
  description = '',
  input_schema: takes,
  output_schema: gives,
}: FunctionInfo): string {
  return [
    `${name}: ${description}`,
    `  takes: ${JSON.stringify(takes)}`,
    gives && `  returns: ${JSON.stringify(gives)}`,
  ]
    .filter(Boolean)
    .join('\n');
}
