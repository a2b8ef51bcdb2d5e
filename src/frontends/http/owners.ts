/** From a request's token to the caller that it stands for. */
import path from 'node:path';
import type { Caller } from '../../config/caller.js';
import { fail, problems } from '../../replies/errors/index.js';
import { realPath } from '../../util/files.js';
import { DEFAULT_TOOLSETS, type Options } from '../../config/settings.js';
import type { AuditLog, Transport } from '../../store/audit.js';
import { digestOf } from '../../store/programs.js';
import { checkToken } from '../../store/tokens.js';
import type { HttpContext } from './listen.js';

const MAX_USER_CHARS = 200;
/** Of the requests that are turned away, so many a minute are logged. More could push the real entries out. */
const REFUSALS_LOGGED = 30;

/** Allows so many a minute, at once or spread out. */
class Allowance {
  private left: number;
  private at = performance.now();

  constructor(private readonly perMinute: number) {
    this.left = perMinute;
  }

  /** 0 if one was taken, and otherwise the seconds until one can be. */
  take(): number {
    const now = performance.now();
    this.left = Math.min(this.perMinute, this.left + ((now - this.at) * this.perMinute) / 60_000);
    this.at = now;
    if (this.left < 1) return Math.ceil(((1 - this.left) * 60) / this.perMinute);
    this.left -= 1;
    return 0;
  }
}

export class Owners {
  private readonly options: Options;
  private readonly root: string;
  private readonly allowances = new Map<string, Allowance>();
  private readonly refusals = new Allowance(REFUSALS_LOGGED);

  constructor(
    private readonly operator: Caller,
    sandbox: boolean,
    private readonly audit: AuditLog,
  ) {
    const { toolsets, home } = operator.options;
    this.options = {
      ...operator.options,
      sandbox,
      toolsets: toolsets === DEFAULT_TOOLSETS ? [...toolsets, 'files'] : toolsets,
    };
    this.root = path.join(realPath(home), 'owners');
  }

  admit(c: HttpContext, transport: Transport): Caller {
    const { options } = this;
    const bearer = /^Bearer +(\S+)$/i.exec(c.req.header('authorization') ?? '')?.[1];
    const token = [bearer, c.req.header('x-api-key')]
      .map((given) => checkToken(options.home, given ?? ''))
      .find(Boolean);
    const scheme = c.req.header('x-forwarded-proto') === 'https' ? 'https' : 'http';
    const name = token?.owner ?? '';
    const owner = {
      name,
      token: token?.id ?? '',
      space: path.join(this.root, name),
      origin: `${scheme}://${c.req.header('host') ?? ''}`,
    };
    const allowance = this.allowances.get(name) ?? new Allowance(options.maxRequestsPerMinute);
    this.allowances.set(name, allowance);
    const waitS = token ? allowance.take() : 0;
    if (!token || waitS > 0) {
      const problem = token ? problems.rateLimited(options.maxRequestsPerMinute) : problems.unauthorized();
      if (this.refusals.take() === 0)
        this.audit.record({ options, owner }, transport, { tool: c.req.method }, problem.code);
      if (token) c.env.outgoing.setHeader('Retry-After', waitS);
      fail(problem);
    }
    // REST and MCP's newest protocol have no connections, so all the requests with one token count as one.
    const connection = `${transport}:${token.id}`;
    return this.asUser(
      { ...this.operator, options, kind: 'model', owner, connection },
      c.req.header('user-id') ?? c.req.query('user_id'),
    );
  }

  /** A user only divides its owner's space, so an owner may name any. */
  asUser(caller: Caller, given: string | null | undefined): Caller {
    const { owner = fail(problems.unauthorized()) } = caller;
    const user = given || owner.user;
    if (user !== undefined && user.length > MAX_USER_CHARS)
      fail(problems.badBody(`user_id is over ${MAX_USER_CHARS} characters`));
    const workspace = user === undefined ? owner.space : path.join(owner.space, digestOf(user).slice(0, 24));
    return { ...caller, options: { ...caller.options, workspace }, owner: { ...owner, user } };
  }
}
