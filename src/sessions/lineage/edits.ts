/**
 * Decides which version each input should have, were the history run again with its later definitions in
 * place of the earlier ones.
 */
import { definitionOf, type Graph, type Input, type Node, type Version } from './graph.js';
import { FILE, isFact, isResult, isVariable } from './step.js';

/** A change that has outdated the inputs of some cells. */
interface Edit {
  /** The new definition, or else the latest change in place. */
  version: Version;
  isDefinition: boolean;
  inputs: Input[];
}

export class Edits {
  /** For each input that should have another version than it had. */
  readonly providers = new Map<Input, Version>();
  /** For each name that should end with another version than its latest. */
  readonly finals = new Map<string, Version>();
  /** The cells behind each version that was offered to an input. */
  private readonly makers = new Map<Version, Set<Node | undefined>>();

  /** `live` are the present variables. The cells that are `asked` for get the present values of what they read. */
  constructor(
    private readonly graph: Graph,
    live: Version[],
    asked: Node[],
  ) {
    const own = asked.flatMap(({ versions, output }) => (output ? [output, ...versions] : versions));
    const edits = this.editsOf(
      [...this.inputsBehind([...live, ...own])].filter(({ outdatedBy }) => outdatedBy),
    );
    const wanted = new Set(meant(graph, edits));
    for (const edit of edits) {
      const inputs = wanted.has(edit) ? edit.inputs : edit.inputs.filter(({ node }) => asked.includes(node));
      const olds = new Set(inputs.map(({ version }) => definitionOf(version)));
      if (!edit.isDefinition) for (const input of inputs) this.update(input, edit.version);
      else if (olds.size > 0) this.redefine(edit.version, olds);
    }
    // A rerun that was cut short may have made a value again, and not yet the changes to it.
    const cutShort = unfinishedReruns(graph);
    for (const definition of live.map(definitionOf))
      if (
        definition.twin &&
        cutShort.has(definition.node?.step.rerun?.first) &&
        !this.finals.has(definition.name)
      )
        this.redefine(definition, new Set([definitionOf(definition.twin)]));
  }

  providerOf(input: Input): Version {
    return this.providers.get(input) ?? input.version;
  }

  private inputsBehind(roots: Version[]): Set<Input> {
    const inputs = new Set(roots.flatMap(({ sources, guesses }) => [...sources, ...guesses]));
    for (const input of inputs) {
      const { sources, guesses } = this.providerOf(input);
      for (const each of [...sources, ...guesses]) inputs.add(each);
    }
    return inputs;
  }

  /** Oldest first. */
  private editsOf(inputs: Input[]): Edit[] {
    const edits = new Map<Version, Edit>();
    for (const input of inputs) {
      let latest = this.graph.current.get(input.version.name) ?? input.version;
      while (latest.previous && (!isFact(latest.write) || latest.write.how === 'deleted'))
        latest = latest.previous;
      const isFile = latest.name.startsWith(FILE);
      const isDefinition = !isFile && definitionOf(latest) !== definitionOf(input.version);
      const version = isDefinition ? definitionOf(latest) : latest;
      const edit = edits.get(version) ?? { version, isDefinition, inputs: [] };
      edit.inputs.push(input);
      edits.set(version, edit);
    }
    return [...edits.values()].sort((a, b) => placeOf(a.version) - placeOf(b.version));
  }

  /** The reader gets the latest change that does not itself come from the reader. */
  private update(input: Input, latest: Version): void {
    for (let each: Version | undefined = latest; each && each !== input.version; each = each.previous)
      if (this.provide(input, each)) return;
  }

  /** The old definition's changes in place are made to the new one, unless their code has been run on it already. */
  private redefine(definition: Version, olds: Set<Version>): void {
    const { name } = definition;
    const history = historyOf(this.graph.current.get(name));
    const own = history.filter((each) => definitionOf(each) === definition && each.write.how !== 'deleted');
    const carriedFrom = history.findLast((each) => olds.has(each));
    const redone = (old: Version): Version | undefined => own.find((each) => repeats(each.node, old.node));
    const oldOnes = history.filter((each) => olds.has(definitionOf(each)) && each.write.how !== 'deleted');
    const updates = oldOnes.filter((each) => each.definition && each.write.how !== 'assumed');
    const base = own.findLast((each) => updates.some((old) => redone(old) === each)) ?? definition;

    let [equivalent, tail] = [definition, base];
    const carried = new Set<Input>();
    for (const old of oldOnes) {
      if (!old.definition) equivalent = definition;
      else if (updates.includes(old)) {
        const link = old.node?.inputs.find(({ had, kind }) => had.name === name && kind !== 'context');
        const isCarried = !redone(old) && old.definition === carriedFrom && link && this.provide(link, tail);
        if (isCarried) {
          carried.add(link);
          tail = old;
        }
        equivalent = tail === base ? (redone(old) ?? equivalent) : tail;
      }
      for (const input of old.readers)
        if (!carried.has(input) && equivalent !== old) this.provide(input, equivalent);
    }
    if (tail === base) return;
    // What followed the new definition now follows the changes that were carried over.
    for (const input of base.readers) if (input.node.order > base.order) this.provide(input, tail);
    if (this.graph.current.get(name) === base) this.finals.set(name, tail);
  }

  /** False if the version itself comes from the reader. */
  private provide(input: Input, version: Version): boolean {
    const { makers } = this;
    const nodes = makers.get(version) ?? this.makersOf(version);
    makers.set(version, nodes);
    if (nodes.has(input.node)) return false;
    this.providers.set(input, version);
    for (const [each, its] of makers) if (its.has(input.node)) makers.delete(each);
    return true;
  }

  private makersOf(version: Version): Set<Node | undefined> {
    return new Set([
      version.node,
      ...[...this.inputsBehind([version])].map((each) => this.providerOf(each).node),
    ]);
  }
}

/**
 * A history also has changes in place, and names that were used again for something else. A run from the
 * top keeps those where they are. So where there is a new definition, those before it are left alone.
 */
function meant({ nodes }: Graph, edits: Edit[]): Edit[] {
  const isNew = ({ version, isDefinition }: Edit): boolean => isDefinition || version.name.startsWith(FILE);
  const isChange = ({ name, write }: Version): boolean => isVariable(name) && isFact(write);
  // The caller's last change may be a new definition that nothing depends on.
  const last = nodes.findLast(({ step, versions }) => !step.rerun && versions.some(isChange));
  const isLastNew = last?.versions.filter(isChange).every((each) => each.previous && !each.definition);
  const from = Math.max(
    last && isLastNew ? last.place : -1,
    ...edits.filter(isNew).map(({ version }) => placeOf(version)),
  );
  return edits.filter(
    (edit) =>
      placeOf(edit.version) >= from ||
      (isNew(edit) && edit.inputs.some(({ version }) => isAlike(definitionOf(version), edit.version))),
  );
}

/** By their first cells. */
function unfinishedReruns({ nodes }: Graph): Set<number | undefined> {
  const unfinished = new Set<number | undefined>();
  for (const { step } of nodes)
    if (step.rerun && (step.status !== 'ok' || !step.rerun.isLast)) unfinished.add(step.rerun.first);
    else unfinished.delete(step.rerun?.first);
  return unfinished;
}

function placeOf({ node, order }: Version): number {
  return node?.place ?? order;
}

/** Both are computed from the same variables, as two constants are. */
function isAlike(old: Version, definition: Version): boolean {
  const names = ({ sources }: Version): string =>
    sources
      .map(({ version }) => version.name)
      .filter((name) => isVariable(name) || isResult(name))
      .sort()
      .join();
  return (
    old.name.startsWith(FILE) ||
    (old.write.kind === definition.write.kind && names(old) === names(definition))
  );
}

function historyOf(latest: Version | undefined): Version[] {
  const versions = [];
  for (let each = latest; each; each = each.previous) versions.push(each);
  return versions.reverse();
}

function repeats(later: Node | undefined, earlier: Node | undefined): boolean {
  if (!later || !earlier) return false;
  const [code, lines] = [earlier.step.code.trim(), `\n${later.step.code.trim()}\n`];
  return later.step.rerun?.of === earlier.step.cell || lines.includes(`\n${code}\n`);
}
