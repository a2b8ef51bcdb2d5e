/**
 * Finds the later cells that depend on edited ones, as a run from the top would have them. It goes by the names
 * in the code, and by what a session saw the same code read and change.
 */
import { fileName } from './python-calls.js';
import { ANY_NAME, namesIn, type Definition } from './python-names.js';
import { isSkipped } from './runnable.js';
import type { Consequences, DocumentCell, DraftCell, Observed } from './types.js';

const MAX_NAMES = 10;
/** What an `import *` is taken not to bind. */
const NOT_IMPORTED =
  /:|^(print|display|len|range|enumerate|zip|sorted|list|dict|set|tuple|str|int|float|type|isinstance|open)$/;

interface Access {
  reads: Set<string>;
  writes: Set<string>;
  /** Given a new value, whatever it was. */
  binds: Set<string>;
}

/** The functions, classes and modules that the cells so far have defined. */
class Scope {
  private readonly definitions = new Map<string, Definition>();
  private readonly modules = new Set<string>();
  private readonly aliases = new Map<string, string[]>();

  constructor(private readonly observed: Observed) {}

  /** What a cell reads and changes at this point, with the functions that it calls. */
  run({ source, digest }: DocumentCell): Access {
    const { definitions, modules, aliases } = this;
    const names = namesIn(source);
    const definitionOf = (name: string): Definition | undefined =>
      names.definitions.get(name) ?? definitions.get(name);
    const [reads, writes, actsOn] = [new Set(names.reads), new Set(names.writes), new Set(names.actsOn)];
    const reached = new Set([...reads, ...names.own]);
    for (const name of reached) {
      const body = definitionOf(name);
      for (const each of body?.reads ?? []) {
        reached.add(each);
        if (!names.binds.has(each)) reads.add(each);
      }
      for (const each of body?.writes ?? []) writes.add(each);
      for (const each of body?.actsOn ?? []) actsOn.add(each);
    }
    for (const name of names.imports) modules.add(name);
    for (const name of names.binds) aliases.delete(name);
    for (const [name, others] of names.aliases) aliases.set(name, others);
    const passed = names.passes.flatMap(([callee, argument]) =>
      definitionOf(callee)?.changesArguments ? argument : [],
    );
    for (const name of [...names.changes, ...[...actsOn].filter((each) => !modules.has(each)), ...passed])
      for (const each of [name, ...(aliases.get(name) ?? [])]) writes.add(each);

    const instances = [...names.madeBy].map(([name, maker]) => [name, definitionOf(maker)] as const);
    for (const name of names.binds) {
      definitions.delete(name);
      if (!names.imports.has(name)) modules.delete(name);
    }
    for (const [name, definition] of names.definitions) definitions.set(name, definition);
    for (const [name, maker] of instances) if (maker?.isClass) definitions.set(name, maker);

    const seen = this.observed.get(digest);
    const comparable = (name: string): string => (name.startsWith('file:') ? fileName(name.slice(5)) : name);
    for (const name of seen?.reads ?? []) reads.add(comparable(name));
    for (const name of seen?.writes ?? []) writes.add(comparable(name));
    return { reads, writes, binds: names.binds };
  }
}

/** `drafts` and `after` are the same cells. */
export function consequencesOf(
  before: DocumentCell[],
  drafts: DraftCell[],
  after: DocumentCell[],
  moved: Set<string>,
  observed: Observed,
): Consequences {
  // The cells that are as they were and where they were, by their old index.
  const steady = new Set(
    drafts.flatMap(({ id, from = -1 }, index) =>
      before[from]?.digest === after[index]?.digest && !moved.has(id) ? [from] : [],
    ),
  );
  // What each other cell changed, by the index of the steady cell below it.
  const lost = new Map<number, string[]>();
  let [scope, waiting] = [new Scope(observed), [] as string[]];
  for (const [index, cell] of before.entries()) {
    const writes = cell.isCode && !isSkipped(cell) ? scope.run(cell).writes : [];
    if (steady.has(index)) lost.set(index, waiting.splice(0));
    else waiting = [...waiting, ...writes];
  }

  scope = new Scope(observed);
  const [changed, known] = [new Set<string>(), new Set<string>()];
  // What the due cells so far have bound, and what they would take from a session as it is.
  const [fresh, taken] = [new Set<string>(), new Set<string>()];
  const found: Consequences = { dependents: [], due: [], canRunAlone: true };
  for (const [index, cell] of after.entries()) {
    const { from = -1 } = drafts[index] ?? {};
    for (const name of lost.get(from) ?? []) changed.add(name);
    if (cell.codeCell === undefined) continue;
    const { reads, writes, binds } = scope.run(cell);
    const mayBeImported = (name: string): boolean =>
      changed.has(ANY_NAME) && !known.has(name) && !NOT_IMPORTED.test(name);
    const by = [...reads].filter((name) => changed.has(name) || mayBeImported(name));
    if (steady.has(from) && by.length > 0)
      found.dependents.push({
        cell: index + 1,
        id: cell.id,
        code_cell: cell.codeCell,
        reads: by.slice(0, MAX_NAMES),
      });
    if (isSkipped(cell)) continue;

    for (const name of writes) known.add(name);
    if (steady.has(from) && by.length === 0) {
      for (const name of binds) if (name !== ANY_NAME) changed.delete(name);
      for (const name of writes) fresh.delete(name);
    } else {
      found.due.push(cell.codeCell);
      for (const name of reads) if (!fresh.has(name)) taken.add(name);
      for (const name of writes) changed.add(name);
      for (const name of binds) fresh.add(name);
    }
    if ([...writes].some((name) => taken.has(name))) found.canRunAlone = false;
  }
  if ([...lost.values(), waiting].flat().some((name) => taken.has(name))) found.canRunAlone = false;
  return found;
}
