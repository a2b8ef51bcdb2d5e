/** What the page can ask and do. It acts as a person, through the same tools as a model. */
import path from 'node:path';
import { Hono } from 'hono';
import type { Caller } from '../../config/caller.js';
import { fail, problems } from '../../replies/errors/index.js';
import { within } from '../../util/time.js';
import { recordOf, stringOf } from '../../util/values.js';
import { folderOf } from '../../files/calls.js';
import type { OpenFile } from '../../files/folder.js';
import { LocalFolder } from '../../files/local.js';
import { sendFile } from '../http/download.js';
import { jsonBody, type App, type HttpContext } from '../http/listen.js';
import type { Host } from '../mcp/admin.js';
import { callTool } from '../../api/call.js';
import { TOOLS } from '../../api/tools/index.js';
import { describe } from '../../sessions/control.js';
import type { Session } from '../../sessions/session.js';
import { failed } from '../../kernel/protocol.js';
import { describeFailure } from '../../replies/errors/kernels.js';
import { audited } from '../../store/audit.js';
import { notebookView } from './notebook.js';
import type { SessionRow } from './shapes.js';
import type { Tickets } from './tickets.js';

const ALLOWED = TOOLS.filter(({ name }) =>
  ['execute', 'wait', 'interrupt', 'reset', 'checkpoint', 'restore'].includes(name),
);
const VARIABLES_MS = 5000;
const MOST_FILES = 500;

async function openIn(folder: string, name: string): Promise<OpenFile> {
  const local = new LocalFolder(folder);
  return (await local.open(local.nameOf(name))) ?? fail(problems.notFound('That file'));
}

export function pageApi(
  { registry, runs }: Host,
  callerIn: (workspace: string) => Caller,
  tickets: Tickets,
): App {
  const app: App = new Hono();
  const sessionIn = (c: HttpContext): Session =>
    registry.all().find(({ header }) => header.id === c.req.param('id')) ??
    fail(problems.notFound('That session'));

  app.get('/sessions', async (c) => {
    const rows = registry.all().map(async (session): Promise<SessionRow> => ({
      ...(await describe(session)),
      id: session.header.id,
      workspace: session.header.workspace,
    }));
    return c.json(await Promise.all(rows));
  });
  app.get('/sessions/:id', (c) => Response.json(notebookView(sessionIn(c).ledger, c.req.query())));
  app.get('/sessions/:id/cells/:cell{[0-9]+}/:file', async (c) =>
    sendFile(
      c,
      await openIn(sessionIn(c).ledger.paths.cell(Number(c.req.param('cell'))), c.req.param('file')),
    ),
  );

  // Looking must neither wake a session nor keep it awake.
  app.get('/sessions/:id/variables', async (c) => {
    const kernel = sessionIn(c).loader.ready;
    if (!kernel?.instrumented) return Response.json({ failure: 'there is no Python kernel to ask' });
    const listing =
      (await within(VARIABLES_MS, kernel.request('list_variables', {}))) ?? failed('unreachable');
    return Response.json('failure' in listing ? { failure: describeFailure(listing.failure) } : listing);
  });
  app.get('/sessions/:id/files', async (c) => {
    const { header } = sessionIn(c);
    const folder = await folderOf(callerIn(header.workspace), header);
    return Response.json(
      (await folder.list(folder.nameOf(c.req.query('path') ?? '')))?.slice(0, MOST_FILES) ?? [],
    );
  });

  // A link can send no header, so a download is asked for first and then fetched by its ticket.
  app.post('/sessions/:id/download', async (c) => {
    const { header, notebook, ledger } = sessionIn(c);
    const caller = callerIn(header.workspace);
    const { file, cell } = recordOf(await jsonBody(c, caller.options.maxBodyBytes));
    const open = async (): Promise<OpenFile> => {
      if (file !== undefined) {
        const folder = await folderOf(caller, header);
        return (await folder.open(folder.nameOf(stringOf(file)))) ?? fail(problems.notFound('That file'));
      }
      const past = ledger.cells.get(Number(cell));
      if (past) ledger.outputOf(past).syncTranscript();
      else await notebook.flush();
      const place = past ? ledger.outputOf(past).transcriptFile : notebook.file;
      return openIn(path.dirname(place), path.basename(place));
    };
    (await open()).close();
    audited(caller, 'page', { tool: 'download', session: header.name })('ok');
    return c.json({ url: tickets.issue(async (later) => sendFile(later, await open())) });
  });
  app.post('/sessions/:id/:tool', async (c) => {
    const { header } = sessionIn(c);
    const caller = callerIn(header.workspace);
    const args = { ...recordOf(await jsonBody(c, caller.options.maxBodyBytes)), session: header.name };
    const call = { registry, runs, caller, signal: c.req.raw.signal, cancelled: () => false };
    return Response.json((await callTool(ALLOWED, c.req.param('tool'), args, call, 'page')).data);
  });
  return app;
}
