/**
 * Which version of each name each cell read and made, along one line of a session's history, and which
 * versions are stale. It depends only on the steps that are added, and does no I/O.
 */
import type { Stamps, Write } from '../../kernel/effects.js';
import {
  FILE,
  isFact,
  isResult,
  isValue,
  isVariable,
  RANDOM,
  SETTINGS,
  TABLE,
  UNRECORDED,
  type Step,
} from './step.js';
import { Staleness } from './staleness.js';

export interface Node {
  readonly step: Step;
  /** Its place in the graph. */
  readonly order: number;
  /** Its place in a run from the top, which for a cell of a rerun is that of the cell that it repeats. */
  readonly place: number;
  readonly inputs: Input[];
  readonly versions: Version[];
  /** Those of its own record, by name. */
  readonly made: Map<string, Version>;
  /** Stands for what the cell showed, which can be stale as a variable can. */
  output?: Version;
  /** The variables that it made stale, and the stale ones that it was the first to read. */
  readonly madeStale: Version[];
  readonly firstToRead: Version[];
}

export interface Version {
  readonly name: string;
  /** Absent if no cell made it, as with a data file. */
  readonly node?: Node;
  readonly order: number;
  readonly write: Write;
  readonly previous?: Version;
  /** The version that defined the name, of which this one is an update. Absent for that one. */
  definition?: Version;
  /** For a cell of a rerun: what the cell that it repeats made of this name. */
  twin?: Version;
  /** Versions with equal tokens have equal values. */
  token: unknown;
  /** What it was computed from. An assumed change has only the version before it here. */
  readonly sources: Input[];
  /** What it may have been computed from too. */
  readonly guesses: Input[];
  readonly readers: Set<Input>;
  /** The definitions whose objects it has a share in. */
  shares?: Version[];
  /** The change that makes it stale. */
  staleBy?: Version;
  wasReadStale?: true;
}

export interface Input {
  readonly node: Node;
  /**
   * - `read`: the code names it.
   * - `changed`: the cell changed it through another name.
   * - `kept`: it would stay, were a conditional binding not made.
   * - `own`: the cell defined it, and went on to use it.
   * - `context`: a setting, or what the cell may have read.
   */
  readonly kind: 'read' | 'changed' | 'kept' | 'own' | 'context';
  /** The version that the cell had, and its latest equal. */
  readonly had: Version;
  version: Version;
  readonly feeds: Version[];
  /** The first later version with another value. */
  outdatedBy?: Version;
}

/** Settings of these apply to any cell that uses a library, since many libraries show their values through them. */
const UBIQUITOUS: readonly string[] = ['numpy', 'pandas'];
/** The settings of the interpreter itself, such as its folder, apply to every cell. */
const INTERPRETER = 'python';
const DATABASE = `${SETTINGS}duckdb`;

export function definitionOf(version: Version): Version {
  return version.definition ?? version;
}

/** Not after `del`, nor where a branch that would have bound the name was not taken. */
export function hasValue({ write, definition }: Version): boolean {
  return write.how === 'possible'
    ? definition !== undefined && hasValue(definition)
    : write.how !== 'deleted';
}

export class Graph {
  readonly nodes: Node[] = [];
  /** The latest version of each name. */
  readonly current = new Map<string, Version>();
  private readonly byCell = new Map<number, Node>();
  private readonly settings = new Set<string>();
  private readonly staleness = new Staleness();
  private readonly files = new Map<string, string>();

  /** The data files that cells have read, with the stamps last seen. The latest read comes last. */
  get watched(): ReadonlyMap<string, string> {
    return this.files;
  }

  nodeOf(cell: number): Node | undefined {
    return this.byCell.get(cell);
  }

  /** Whether it is the present value of a variable or a table. */
  isLive(version: Version): boolean {
    return isValue(version.name) && this.current.get(version.name) === version && hasValue(version);
  }

  add(step: Step): void {
    const order = this.nodes.length;
    const place = this.byCell.get(step.rerun?.of ?? 0)?.place ?? order;
    const node: Node = {
      step,
      order,
      place,
      inputs: [],
      versions: [],
      made: new Map(),
      madeStale: [],
      firstToRead: [],
    };
    const { found = {}, writes = [] } = step.effects ?? { writes: this.unrecordedWrites() };
    const foundStale = this.see(found);
    const inputs = this.readsOf(node);
    const reads = [...inputs.values()];
    for (const { version } of reads)
      if (version.staleBy && !version.wasReadStale && isValue(version.name)) {
        version.wasReadStale = true;
        node.firstToRead.push(version);
      }

    for (const write of [...this.withKnownTables(writes), ...resultsOf(step)]) {
      const version = this.versionOf(node, write, inputs, reads);
      if (!version) continue;
      node.versions.push(version);
      node.made.set(version.name, version);
    }
    this.linkOwn(node);
    node.output = { ...blank({ name: '', how: 'bound' }, order), node };
    for (const input of reads) link(input, node.output);
    node.inputs.push(...inputs.values(), ...this.contextOf(node));
    this.nodes.push(node);
    this.byCell.set(step.cell, node);

    for (const version of node.versions) this.setCurrent(version);
    const made = [...foundStale, ...this.staleness.onCell(node)];
    for (const version of new Set(made)) if (this.isLive(version)) node.madeStale.push(version);
  }

  /** Takes in how files are on disk. Returns what that makes stale. */
  see(stamps: Stamps): Version[] {
    return Object.entries(stamps).flatMap(([path, digest]) => {
      const previous = this.current.get(FILE + path);
      if (previous?.token === digest) return [];
      // A cell that was seen to write it, with no stamp taken, made what is there now.
      const writer = previous?.write.how === 'assumed' ? previous : undefined;
      const write = { name: FILE + path, how: writer ? 'changed' : 'bound', digest } as const;
      const version = {
        ...blank(write, writer?.order ?? this.nodes.length),
        node: writer?.node,
        previous,
        token: digest,
      };
      writer?.node?.versions.push(version);
      for (const input of writer?.guesses ?? []) link(input, version);
      this.setCurrent(version);
      return this.staleness.onVersion(version);
    });
  }

  private setCurrent(version: Version): void {
    const { name, write } = version;
    this.current.set(name, version);
    if (name.startsWith(SETTINGS)) this.settings.add(name);
    const path = name.slice(FILE.length);
    if (name.startsWith(FILE) && this.files.has(path) && write.digest !== undefined)
      this.files.set(path, write.digest);
  }

  /** A table that no cell is known to have made cannot be made again, so its change is one of the database. */
  private withKnownTables(writes: Write[]): Write[] {
    const known = writes.filter(({ name, how }) => {
      const latest = this.current.get(name);
      return !name.startsWith(TABLE) || how !== 'changed' || (latest && hasValue(latest));
    });
    const isTold = known.length === writes.length || known.some(({ name }) => name === DATABASE);
    return isTold ? known : [...known, { name: DATABASE, how: 'changed' }];
  }

  /** A cell with no record may have changed anything. */
  private unrecordedWrites(): Write[] {
    const names = [...this.current.values()].filter((each) => this.isLive(each)).map(({ name }) => name);
    return [UNRECORDED, ...names].map((name) => ({ name, how: 'assumed' }));
  }

  private readsOf(node: Node): Map<string, Input> {
    const inputs = new Map<string, Input>();
    for (const name of node.step.effects?.reads ?? []) {
      const version = this.latest(name);
      if (!version) continue;
      inputs.set(name, inputOf(node, 'read', version));
      if (!name.startsWith(FILE)) continue;
      this.files.delete(name.slice(FILE.length));
      this.files.set(name.slice(FILE.length), version.write.digest ?? '');
    }
    return inputs;
  }

  /** A variable that no known cell made is the work of those with no record, or else of a thread. */
  private latest(name: string): Version | undefined {
    const known = this.current.get(name);
    if (known ?? !isVariable(name)) return known;
    const node = this.current.get(UNRECORDED)?.node;
    const version = { ...blank({ name, how: 'bound' }, node?.order ?? -1), node };
    node?.versions.push(version);
    this.current.set(name, version);
    return version;
  }

  private contextOf(node: Node): Input[] {
    const { packages = [], everything } = node.step.effects ?? {};
    const applies = (owner: string): boolean =>
      owner === INTERPRETER || (UBIQUITOUS.includes(owner) ? packages.length > 0 : packages.includes(owner));
    const names = [
      UNRECORDED,
      ...[...this.settings].filter((name) => applies(name.slice(SETTINGS.length))),
      ...(everything ? [...this.current.keys()].filter(isVariable) : []),
    ];
    return names
      .flatMap((name) => this.current.get(name) ?? [])
      .map((each) => inputOf(node, 'context', each));
  }

  private versionOf(
    node: Node,
    given: Write,
    inputs: Map<string, Input>,
    reads: Input[],
  ): Version | undefined {
    const twin = this.byCell.get(node.step.rerun?.of ?? 0)?.made.get(given.name);
    // The kernel cannot see a loop bind a name to the object that it had already.
    const isBoundAgain = given.how === 'possible' && twin?.write.how === 'bound' && !twin.write.conditional;
    const write: Write = isBoundAgain ? { ...given, how: 'bound', same: true } : given;
    const { name, how, sources } = write;
    const isInPlace = how !== 'bound' && how !== 'deleted';
    const latest = isInPlace && how !== 'possible' ? this.latest(name) : this.current.get(name);
    const previous = how === 'possible' && latest && !hasValue(latest) ? undefined : latest;
    // A draw with no seed cannot be repeated, so nothing is gained by following it.
    if (isInPlace && !previous && name.startsWith(RANDOM)) return undefined;
    const version: Version = { ...blank(write, node.order), node, previous };
    const isGuess = how === 'assumed' || (isInPlace && name.startsWith(RANDOM));
    for (const input of sources ? sources.flatMap((each) => inputs.get(each) ?? []) : reads)
      if (isInPlace && input.had === previous) continue;
      else if (isGuess) version.guesses.push(input);
      else link(input, version);
    if (previous && (isInPlace || write.conditional)) {
      const input = inputs.get(name) ?? inputOf(node, isInPlace ? 'changed' : 'kept', previous);
      inputs.set(name, input);
      if (isInPlace) link(input, version);
      version.definition = definitionOf(previous);
    }
    version.shares = write.shares?.flatMap((each) => this.current.get(each) ?? []).map(definitionOf);
    version.twin = twin;
    version.token = tokenOf(version);
    return version;
  }

  private linkOwn(node: Node): void {
    const own = new Map<string, Input>();
    for (const version of node.versions)
      for (const name of version.write.uses ?? []) {
        const definition = node.made.get(name);
        if (!definition || definition === version) continue;
        const input = own.get(name) ?? inputOf(node, 'own', definition);
        own.set(name, input);
        if (version.write.how === 'assumed') version.guesses.push(input);
        else link(input, version);
      }
    node.inputs.push(...own.values());
  }
}

function tokenOf(version: Version): unknown {
  const { write, previous, node, twin } = version;
  if (previous && (write.same ?? write.how === 'possible')) return previous.token;
  // The same code on the same values gives the same value, unless a digest shows otherwise.
  if (twin && twin.node?.step.code === node?.step.code && hasSameInputs(version, twin))
    if (!isFact(write) || !write.digest || !twin.write.digest) return twin.token;
  return (isFact(write) && write.digest) || version;
}

function blank(write: Write, order: number): Version {
  return { name: write.name, order, write, token: {}, sources: [], guesses: [], readers: new Set() };
}

function inputOf(node: Node, kind: Input['kind'], had: Version): Input {
  // A rerun may use a value that later cells have left as it was. It does not depend on those.
  let version = had;
  if (node.step.rerun && kind !== 'own')
    for (let each = had; each.definition && each.previous && (each.node?.place ?? -1) >= node.place;) {
      each = each.previous;
      if (each.token === had.token) version = each;
    }
  return { node, kind, had, version, feeds: [] };
}

function link(input: Input, version: Version): void {
  version.sources.push(input);
  input.feeds.push(version);
  input.version.readers.add(input);
}

function resultsOf({ cell, effects }: Step): Write[] {
  const names = effects?.result ? ['_', `_${cell}`].filter(isResult) : [];
  return names.map((name) => ({ name, how: 'bound' }));
}

function hasSameInputs(version: Version, twin: Version): boolean {
  const theirs = new Map([...twin.sources, ...twin.guesses].map(({ had }) => [had.name, had.token]));
  return [...version.sources, ...version.guesses].every(({ had }) => theirs.get(had.name) === had.token);
}
