/** The lines of the tools that list things. */
import type { FileListing } from '../api/tools/list-files.js';
import type { SessionInfo } from '../api/tools/list-sessions.js';
import type { FunctionInfo } from '../runs/programs/upstream.js';
import { count, duration, size } from '../util/format.js';

export function sessionLine(session: SessionInfo): string {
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
