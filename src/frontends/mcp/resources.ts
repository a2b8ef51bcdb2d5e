/** Notebooks, images and full outputs as MCP resources. */
import fs from 'node:fs/promises';
import path from 'node:path';
import {
  ProtocolError,
  ProtocolErrorCode,
  ResourceNotFoundError,
  type McpServer,
  type ReadResourceResult,
  type Resource,
} from '@modelcontextprotocol/server';
import type { Caller } from '../../config/caller.js';
import { namesIn, statOf } from '../../util/files.js';
import { size } from '../../util/format.js';
import type { Registry } from '../../sessions/registry.js';
import type { Session } from '../../sessions/session.js';
import { audited, doorOf } from '../../store/audit.js';

const ROOT = 'kernelmux://sessions/';
const URI =
  /^kernelmux:\/\/sessions\/([^/]+)\/(?:notebook\.ipynb|cells\/(\d+)\/(output\.txt|display-\d+\.\w+))$/;
/** A stdio message over 10 MiB closes the connection, and escaping or base64 adds to the size. */
const MOST_BYTES = 4_000_000;
const LISTED_CELLS = 50;
const TYPES: Record<string, string | undefined> = {
  '.ipynb': 'application/x-ipynb+json',
  '.txt': 'text/plain',
  '.html': 'text/html',
  '.svg': 'image/svg+xml',
  '.png': 'image/png',
  '.jpg': 'image/jpeg',
  '.gif': 'image/gif',
  '.webp': 'image/webp',
  '.pdf': 'application/pdf',
};

const TEMPLATES = [
  {
    name: 'notebook',
    uriTemplate: `${ROOT}{session}/notebook.ipynb`,
    description: "A session's notebook.",
    mimeType: TYPES['.ipynb'],
  },
  {
    name: 'output',
    uriTemplate: `${ROOT}{session}/cells/{cell}/output.txt`,
    description: "A cell's full output.",
    mimeType: TYPES['.txt'],
  },
  {
    name: 'display',
    uriTemplate: `${ROOT}{session}/cells/{cell}/{file}`,
    description: 'An image or page that a cell showed, by the file name in its path.',
  },
];

export function addResources({ server }: McpServer, registry: Registry, caller: Caller): void {
  server.registerCapabilities({ resources: {} });
  server.setRequestHandler('resources/templates/list', () => ({ resourceTemplates: TEMPLATES }));
  server.setRequestHandler('resources/list', () => ({
    resources: registry.of(caller).flatMap(resourcesOf),
  }));
  server.setRequestHandler('resources/read', async ({ params: { uri } }) => {
    const [, name = '', cell, file] = URI.exec(uri) ?? [];
    const session = registry.of(caller).find(({ header }) => header.name === decoded(name));
    const found = session && (await locate(session, Number(cell), file));
    audited(caller, doorOf(caller), { tool: 'resources/read', session: decoded(name) })(
      found ? 'ok' : 'not_found',
    );
    if (!found) throw new ResourceNotFoundError(uri);
    return { contents: [await contentOf(uri, found)] };
  });
}

function decoded(name: string): string {
  try {
    return decodeURIComponent(name).normalize('NFC');
  } catch {
    return name;
  }
}

function resourcesOf({ header, ledger }: Session): Resource[] {
  const resource = (tail: string, name: string): Resource => ({
    uri: `${ROOT}${encodeURIComponent(header.name)}/${tail}`,
    name: `${header.name}: ${name}`,
    mimeType: TYPES[path.extname(tail)],
  });
  const cells = namesIn(ledger.paths.folder)
    .map(Number)
    .filter(Number.isInteger)
    .sort((a, b) => a - b);
  const files = cells.slice(-LISTED_CELLS).flatMap((cell) =>
    namesIn(ledger.paths.cell(cell))
      .filter((name) => TYPES[path.extname(name)])
      .slice(0, LISTED_CELLS)
      .map((name) => resource(`cells/${cell}/${name}`, `cell ${cell}, ${name}`)),
  );
  return [resource('notebook.ipynb', 'notebook'), ...files];
}

async function locate(
  { ledger, notebook }: Session,
  number: number,
  name: string | undefined,
): Promise<string | undefined> {
  const cell = ledger.cells.get(number);
  if (name === undefined) await notebook.flush();
  else if (cell && name === 'output.txt') ledger.outputOf(cell).syncTranscript();
  const file = name === undefined ? notebook.file : path.join(ledger.paths.cell(number), name);
  return statOf(file)?.isFile() ? file : undefined;
}

async function contentOf(uri: string, file: string): Promise<ReadResourceResult['contents'][number]> {
  const bytes = statOf(file)?.size ?? 0;
  if (bytes > MOST_BYTES) {
    throw new ProtocolError(
      ProtocolErrorCode.InvalidParams,
      `It is ${size(bytes)}, past the ${size(MOST_BYTES)} that one message may carry. Open ${file}, or page through an output with read_history.`,
    );
  }
  const mimeType = TYPES[path.extname(file)];
  const content = await fs.readFile(file);
  return /^text|json$|xml$/.test(mimeType ?? '')
    ? { uri, mimeType, text: content.toString() }
    : { uri, mimeType, blob: content.toString('base64') };
}
