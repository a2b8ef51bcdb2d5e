/** Keeps web pages from reaching the server through a browser, as by DNS rebinding. */
import net from 'node:net';
import { fail, problems } from '../../replies/errors/index.js';
import type { HttpContext } from './listen.js';

const CORS = {
  'Access-Control-Allow-Methods': 'GET, POST, DELETE',
  'Access-Control-Expose-Headers': 'Mcp-Session-Id, Retry-After, Content-Disposition',
  Vary: 'Origin',
};

/** `hosts` are the names, beyond `localhost`, that it may be called by. */
export function checkHost({ req, env: { outgoing } }: HttpContext, hosts: string[]): void {
  const host = req.header('host') ?? '';
  const name = host
    .toLowerCase()
    .replace(/:\d*$/, '')
    .replace(/^\[(.*)\]$/, '$1');
  // A page can have an address as its host only if it was served from there.
  if (name !== 'localhost' && !net.isIP(name) && !hosts.includes(name))
    fail(problems.forbidden('Host', host, 'allow-hosts'));
  outgoing.setHeader('X-Content-Type-Options', 'nosniff');
}

/** True if the request is a preflight to answer. */
export function checkOrigin({ req, env: { outgoing } }: HttpContext, origins: string[]): boolean {
  const origin = req.header('origin');
  if (origin === undefined || origin.replace(/^https?:\/\//, '') === req.header('host')) return false;
  if (!origins.includes(origin)) fail(problems.forbidden('Origin', origin, 'allow-origins'));
  const asked = {
    'Access-Control-Allow-Origin': origin,
    'Access-Control-Allow-Headers': req.header('access-control-request-headers') ?? '',
  };
  for (const [header, value] of Object.entries({ ...CORS, ...asked })) outgoing.setHeader(header, value);
  return req.method === 'OPTIONS';
}
