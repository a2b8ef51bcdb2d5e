/**
 * Marks the versions that were computed from something that has changed since. The work for a new
 * version is in proportion to what it affects, and not to the length of the history.
 */
import type { Input, Node, Version } from './graph.js';
import { FILE, isFact, isResult, isValue } from './step.js';

/** The inputs that read one name. */
interface Readers {
  /** They have its present value. */
  current: Set<Input>;
  /** It changed, but by way of their own results, as with `df -= df.mean()`. Only a new definition outdates them. */
  absorbed: Set<Input>;
  /** By the token of the value that they had, which may yet come back. */
  outdated: Map<unknown, Set<Input>>;
}

export class Staleness {
  private readonly byName = new Map<string, Readers>();

  /** Takes in a cell whose versions are linked to their sources. Returns the earlier versions that it makes stale. */
  onCell(node: Node): Version[] {
    for (const input of node.inputs) if (input.kind !== 'own') this.follow(input);
    refresh([...node.versions, ...(node.output ? [node.output] : [])]);
    const made = node.versions.flatMap((version) => this.onVersion(version));
    for (const input of node.inputs) if (input.kind === 'own') this.follow(input);
    return made;
  }

  /** Returns the versions that it makes stale. */
  onVersion(version: Version): Version[] {
    const { name, write, previous, twin, token } = version;
    const isChange = previous && isFact(write) && write.how !== 'deleted' && canBeOutdated(name);
    if (isChange && ancestorsOf(version, previous.order).has(previous))
      version.definition ??= previous.definition ?? previous;
    const inputs = isChange ? this.outdate(version) : [];
    // What read a cell's work now reads that of its rerun.
    const adopted =
      twin && twin.token === token ? [...twin.readers].filter(({ node }) => node !== version.node) : [];
    for (const input of adopted) {
      const readers = this.readersOf(name);
      readers.outdated.get(token)?.delete(input);
      readers.absorbed.delete(input);
      if (canBeOutdated(name)) readers.current.add(input);
      moveTo(input, version);
    }
    return refresh([...inputs, ...adopted].flatMap(({ feeds }) => feeds));
  }

  /** Sorts the readers of a name anew, now that it has this version. Returns those that it looked at. */
  private outdate(version: Version): Input[] {
    const { token, node, definition } = version;
    const { current, absorbed, outdated } = this.readersOf(version.name);
    const inputs = [...current, ...(definition ? [] : absorbed), ...(outdated.get(token) ?? [])];
    current.clear();
    if (!definition) absorbed.clear();
    outdated.delete(token);
    const earliest = inputs.reduce((least, input) => Math.min(least, input.node.order), Infinity);
    const ancestors = ancestorsOf(version, earliest);
    const makers = new Set([
      node,
      ...[...ancestors].filter(({ write }) => isFact(write)).map((each) => each.node),
    ]);
    // A cell is always behind what it defined itself, so there only what it went on to compute counts.
    const isBehind = (input: Input): boolean =>
      input.kind === 'own' ? input.feeds.some((each) => ancestors.has(each)) : makers.has(input.node);
    const rerun = node?.step.rerun?.first;

    for (const input of inputs) {
      const had = input.version;
      input.outdatedBy = undefined;
      if (had.token === token) {
        current.add(input);
        const isNewDefinition = !definition && !version.twin;
        if (isNewDefinition && !isBehind(input)) moveTo(input, version);
      } else if (
        isBehind(input) ||
        feedsOnlyViews(input, version) ||
        (rerun !== undefined && input.node.step.rerun?.first === rerun)
      ) {
        absorbed.add(input); // A rerun, too, has put its cells in the order of a run from the top.
      } else {
        input.outdatedBy = version;
        outdated.set(had.token, (outdated.get(had.token) ?? new Set<Input>()).add(input));
      }
    }
    return inputs;
  }

  private follow(input: Input): void {
    const { name } = input.version;
    if (input.kind !== 'context' && input.kind !== 'kept' && canBeOutdated(name))
      this.readersOf(name).current.add(input);
  }

  private readersOf(name: string): Readers {
    const readers = this.byName.get(name) ?? { current: new Set(), absorbed: new Set(), outdated: new Map() };
    this.byName.set(name, readers);
    return readers;
  }
}

/** Whether all that was made from it is another name for the changed object, or a view of the array. */
function feedsOnlyViews({ feeds, node: reader }: Input, { name, write, node }: Version): boolean {
  const isView = (made: Version): boolean => {
    const now = node?.versions.find((each) => each.name === made.name);
    if (!now || now.definition !== made || !made.write.shares?.includes(name)) return false;
    return made.write.kind === 'ndarray' || (write.digest !== undefined && now.write.digest === write.digest);
  };
  const variables = feeds.filter((each) => each !== reader.output && !isResult(each.name));
  return write.how === 'changed' && variables.length > 0 && variables.every(isView);
}

function moveTo(input: Input, version: Version): void {
  input.version.readers.delete(input);
  input.version = version;
  input.outdatedBy = undefined;
  version.readers.add(input);
}

/** Random state and settings move on without making anything wrong. */
function canBeOutdated(name: string): boolean {
  return isValue(name) || name.startsWith(FILE);
}

/** The versions that one was computed from, back to a place in the graph. */
function ancestorsOf(version: Version, earliest: number): Set<Version> {
  const found = new Set<Version>();
  const add = ({ sources }: Version): void => {
    for (const { had, version: equal } of sources)
      for (const each of [had, equal]) if (each.order >= earliest) found.add(each);
  };
  add(version);
  for (const each of found) add(each);
  return found;
}

/** Brings these versions' marks up to date, and those of what follows from them. Returns the newly stale. */
function refresh(versions: Version[]): Version[] {
  const wasStale = new Map<Version, boolean>();
  const pending = new Set(versions);
  for (const version of pending) {
    pending.delete(version);
    const before = version.staleBy;
    // A change that was only assumed is outdated by the next one, but passes on no more than it had.
    const isLink = (input: Input): boolean => input.version.name === version.name && !isFact(version.write);
    const causes = version.sources.flatMap(
      (input) => (isLink(input) ? undefined : input.outdatedBy) ?? input.version.staleBy ?? [],
    );
    version.staleBy = before && causes.includes(before) ? before : causes[0];
    if (version.staleBy === before) continue;
    if (!wasStale.has(version)) wasStale.set(version, before !== undefined);
    if (!version.staleBy) version.wasReadStale = undefined;
    for (const { feeds } of version.readers) for (const each of feeds) pending.add(each);
  }
  return [...wasStale].flatMap(([version, was]) => (version.staleBy && !was ? [version] : []));
}
