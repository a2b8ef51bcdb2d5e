import type * as Library from 'mime';

export function mimeOf(name: string): string {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- its tables are built on first use
  return (require('mime') as typeof Library).default.getType(name) ?? 'application/octet-stream';
}
