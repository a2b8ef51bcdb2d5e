import { pipeline } from 'node:stream/promises';
import { mimeOf } from '../../files/mime.js';
import type { OpenFile } from '../../files/folder.js';
import { ALREADY_SENT, type HttpContext } from './listen.js';

/** A browser saves it, and never shows it as a page of this server. The client's pace sets the reading's. */
export async function sendFile({ env: { outgoing }, req }: HttpContext, file: OpenFile): Promise<Response> {
  const name = file.name.slice(file.name.lastIndexOf('/') + 1).toWellFormed();
  const encoded = encodeURIComponent(name).replace(
    /['()*]/g,
    (each) => `%${each.charCodeAt(0).toString(16)}`,
  );
  const headers = {
    'Content-Type': mimeOf(name),
    'Content-Length': String(file.bytes),
    'Content-Disposition': `attachment; filename="${name.replace(/[^\w. -]/g, '_')}"; filename*=UTF-8''${encoded}`,
    'Content-Security-Policy': 'sandbox',
  };
  if (req.method === 'HEAD') {
    file.close();
    return new Response(null, { headers });
  }
  outgoing.strictContentLength = true; // A file that shrinks meanwhile breaks the connection.
  await pipeline(file.read(), outgoing.writeHead(200, headers)).catch(() => outgoing.destroy());
  return ALREADY_SENT;
}
