/** Works out which cells to run again, and in what order, so that each finds the values that it should. */
import { replacingTables } from '../../util/sql.js';
import { codeThatRan, withoutDefinitions } from './code.js';
import { Edits } from './edits.js';
import { definitionOf, type Graph, type Input, type Node, type Version } from './graph.js';
import { FILE, isValue, SETTINGS, tablesMade, UNRECORDED, type Step } from './step.js';

export interface RerunPlan {
  /** `step` is the earlier cell, and `code` what to run of it. */
  cells: { step: Step; code: string }[];
  /** Cells whose output the rerun leaves out of date. */
  outdated: Step[];
}

/** Why the values that a cell needs cannot be had again. */
export type Obstacle =
  /** It was stopped half way, and the variables have its work. */
  | { kind: 'halfDone'; step: Step }
  /** `name` is a file that was overwritten, or a variable that no cell made and one has changed. */
  | { kind: 'gone'; step: Step; name: string }
  | { kind: 'tangled'; step: Step };

/** A plan may run each cell about this often, where the order leaves no other way. */
const MAX_REPEATS = 4;
const MAX_DEPTH = 500;

class Blocked extends Error {
  constructor(readonly obstacle: Obstacle) {
    super(obstacle.kind);
  }
}

/** `forced` are run whatever their state. With none, it plans for every stale variable. `lost` are not in the kernel. */
export function planRerun(graph: Graph, forced: Node[], lost: readonly string[]): RerunPlan | Obstacle {
  try {
    return new Planner(graph, new Set(forced), lost).plan();
  } catch (error) {
    if (error instanceof Blocked) return error.obstacle;
    throw error;
  }
}

/** What a name holds at a point of the plan. */
interface Held {
  version: Version;
  /** The plan has made it. */
  isRemade: boolean;
}

class Planner {
  private readonly edits: Edits;
  private readonly live: Version[];
  /** The versions that would come out otherwise. */
  private readonly dirty = new Set<Version>();
  /** What the cells that are asked for made. */
  private readonly asked: Map<string, Version>;
  /** By a definition: the versions that have a share in its objects. */
  private readonly holders = new Map<Version, Version[]>();
  /** A name that is not here holds its latest version. Undefined is nothing of use. */
  private held = new Map<string, Held | undefined>();
  private sequence: Node[] = [];

  constructor(
    private readonly graph: Graph,
    private readonly forced: Set<Node>,
    private readonly lost: readonly string[],
  ) {
    this.live = [...graph.current.values()].filter(
      ({ name, write }) => isValue(name) && write.how !== 'deleted' && !lost.includes(name),
    );
    this.asked = new Map([...forced].flatMap(({ made }) => [...made]));
    this.edits = new Edits(graph, this.live, [...forced]);
    this.markDirty();
    for (const version of graph.nodes.flatMap(({ versions }) => versions))
      for (const shared of version.shares ?? []) append(this.holders, shared, version);
  }

  plan(): RerunPlan {
    const stale = this.live
      .map(({ name }) => this.finalOf(name))
      .filter((each) => each && this.dirty.has(each));
    const chosen = new Set(this.forced.size > 0 ? this.forced : stale.flatMap((each) => each?.node ?? []));
    // Running a cell can call for others, which are best run in their own place.
    for (let size = -1; size < chosen.size;) {
      size = chosen.size;
      this.addProviders(chosen);
      this.simulate(this.inOrder(chosen), (wanted) => wanted.node && chosen.add(wanted.node));
    }
    // Where that order is not enough, a cell is run again.
    this.simulate(this.inOrder(chosen), (wanted, reader) => this.remake(wanted, reader, 0));
    return {
      cells: this.sequence.map((node) => ({ step: node.step, code: this.codeOf(node) })),
      outdated: this.outdatedOutputs(new Set(this.sequence)),
    };
  }

  private markDirty(): void {
    const { edits, dirty } = this;
    const fed = new Map<Input, Version[]>();
    const readers = new Map<Version, Input[]>();
    for (const { versions, output, inputs } of this.graph.nodes) {
      for (const version of output ? [output, ...versions] : versions)
        for (const input of [...version.sources, ...version.guesses]) append(fed, input, version);
      for (const input of inputs) append(readers, edits.providerOf(input), input);
    }
    const spread = (input: Input): void => fed.get(input)?.forEach((version) => dirty.add(version));
    for (const [input, provider] of edits.providers)
      if (provider.token !== input.version.token) spread(input);
    for (const version of dirty) readers.get(version)?.forEach(spread);
  }

  /** The version that a name should be left with. A cell that is asked for takes back a name that was defined anew. */
  private finalOf(name: string): Version | undefined {
    const last = this.edits.finals.get(name) ?? this.graph.current.get(name);
    const latest = last && (this.edits.dropped.get(last) ?? last);
    const asked = this.asked.get(name);
    const takesBack =
      asked && !asked.definition && asked.write.how === 'bound' && latest && !latest.node?.step.rerun;
    return takesBack && definitionOf(latest) !== asked && definitionOf(latest).token !== asked.token
      ? asked
      : latest;
  }

  /** The versions that must be in place for a cell to run. */
  private needsOf(node: Node): Version[] {
    const replaced = new Set(this.replacedIn(node).map(({ name }) => name));
    return node.inputs.flatMap((input) => {
      const provider = this.edits.providerOf(input);
      const { name } = provider;
      if (input.kind === 'context' || provider.node === node) return [];
      if (replaced.has(name) && input.kind !== 'own') return [];
      // A setting is never put back, and is made again only if it would come out otherwise.
      if (name.startsWith(SETTINGS))
        return input.kind === 'read' && this.dirty.has(provider) ? [provider] : [];
      if (input.kind !== 'changed' || name === UNRECORDED) return [provider];
      // What it changed by way of another name matters only while that value is in use.
      const made = node.made.get(name);
      const latest = this.graph.current.get(name);
      const isInUse =
        made && (made.readers.size > 0 || (latest && definitionOf(latest) === definitionOf(made)));
      return isInUse && !name.startsWith(FILE) ? [provider] : [];
    });
  }

  /** Adds the cells that make what the chosen ones need, and the kernel does not have. */
  private addProviders(chosen: Set<Node>): void {
    this.held = new Map(this.lost.map((name) => [name, undefined]));
    for (const node of chosen)
      for (const version of this.needsOf(node))
        if (version.node && !this.has(version)) chosen.add(version.node);
  }

  /** As they ran, but each after those that it needs. */
  private inOrder(chosen: Set<Node>): Node[] {
    const [ordered, seen] = [new Set<Node>(), new Set<Node>()];
    const pending = [...chosen].sort((a, b) => b.place - a.place || b.order - a.order);
    for (let node = pending.at(-1); node; node = pending.at(-1)) {
      if (seen.has(node)) {
        ordered.add(node);
        pending.pop();
        continue;
      }
      seen.add(node);
      const before = this.needsOf(node).flatMap(({ node: maker }) =>
        maker && chosen.has(maker) && !seen.has(maker) ? [maker] : [],
      );
      pending.push(...before.sort((a, b) => b.place - a.place || b.order - a.order));
    }
    return [...ordered];
  }

  /** `supply` is called for each version that a cell needs, or that should be left, and is not in place. */
  private simulate(nodes: Node[], supply: (wanted: Version, reader?: Node) => unknown): void {
    [this.held, this.sequence] = [new Map(this.lost.map((name) => [name, undefined])), []];
    for (const node of nodes) this.run(node, (wanted) => supply(wanted, node));
    const stale = this.forced.size > 0 ? [] : this.live.map(({ name }) => name);
    for (let done = -1; done < this.sequence.length;) {
      done = this.sequence.length;
      for (const name of [...this.held.keys(), ...stale]) {
        const isGoal = isValue(name) || name === UNRECORDED;
        const final =
          isGoal && (this.held.get(name) ?? !this.lost.includes(name)) ? this.finalOf(name) : undefined;
        if (final?.node && !this.has(final)) supply(final);
      }
    }
  }

  private remake({ node, name }: Version, reader: Node | undefined, depth: number): void {
    if (!node) {
      if (reader) throw new Blocked({ kind: 'gone', step: reader.step, name });
      return;
    }
    if (depth > MAX_DEPTH || this.sequence.length > MAX_REPEATS * this.graph.nodes.length)
      throw new Blocked({ kind: 'tangled', step: node.step });
    this.run(node, (wanted) => this.remake(wanted, node, depth + 1));
  }

  private has(wanted: Version): boolean {
    const latest = this.graph.current.get(wanted.name);
    const held = this.held.has(wanted.name)
      ? this.held.get(wanted.name)
      : latest && { version: latest, isRemade: false };
    if (!held) return false;
    // Once a value is being made again, every step is taken, even one that changed nothing last time.
    if (held.isRemade) return held.version === wanted;
    return !this.dirty.has(wanted) && held.version.token === wanted.token;
  }

  private run(node: Node, supply: (wanted: Version) => unknown): void {
    const { step } = node;
    const needs = this.needsOf(node);
    // Making one may undo another.
    for (let done = -1; done < this.sequence.length;) {
      done = this.sequence.length;
      for (const wanted of needs) if (!this.has(wanted)) supply(wanted);
    }
    this.sequence.push(node);
    if (!step.effects) for (const { name } of this.live) this.held.set(name, undefined);
    const needed = new Set(needs.map(({ name }) => name));
    const replaced = new Set(this.replacedIn(node).map(({ name }) => name));
    const made = node.versions.filter((version) => {
      const { name, write, previous } = version;
      const isInPlace = write.how !== 'bound' && write.how !== 'deleted';
      const isReached = !isInPlace || !previous || !isValue(name) || needed.has(name);
      return isReached && !replaced.has(name) && !this.edits.dropped.has(version);
    });
    for (const version of made) if (version.write.how === 'bound') this.detachHolders(version);
    for (const version of made) this.held.set(version.name, { version, isRemade: true });
  }

  /** What holds the old object of a name that is bound again would no longer follow it. */
  private detachHolders(remade: Version): void {
    for (const holder of this.holders.get(definitionOf(remade)) ?? []) {
      const { name, node } = holder;
      const held = this.held.has(name) ? this.held.get(name)?.version : this.graph.current.get(name);
      const isHeld = held && definitionOf(held) === definitionOf(holder) && held.order >= holder.order;
      if (isHeld && node !== remade.node) this.held.set(name, undefined);
    }
  }

  /** The cell's own definitions that later ones stand in for. */
  private replacedIn({ inputs }: Node): Version[] {
    return inputs.flatMap((input) =>
      input.kind === 'own' && this.edits.providers.has(input) ? [input.had] : [],
    );
  }

  private codeOf(node: Node): string {
    const { step } = node;
    // A cell that failed only in an earlier rerun is meant to run to its end.
    const code = this.forced.has(node) || step.rerun ? step.code : codeThatRan(step);
    if (code === undefined) throw new Blocked({ kind: 'halfDone', step });
    return withoutDefinitions(
      replacingTables(code, tablesMade(step)),
      this.replacedIn(node).flatMap(({ name, write: { statements = [] } }) =>
        statements.map((statement) => ({ name, statement })),
      ),
    );
  }

  private outdatedOutputs(rerun: Set<Node>): Step[] {
    const superseded = new Set<string | number>();
    const outdated = [];
    for (const node of this.graph.nodes.toReversed()) {
      const { step, output } = node;
      const cause = output?.staleBy;
      // A look at a frame that was cleaned afterwards is not out of date.
      const isOld = output && (this.dirty.has(output) || (cause && !cause.definition));
      const shows =
        step.status === 'ok' && (step.hasOutput ?? node.versions.some(({ name }) => name.startsWith(FILE)));
      if (isOld && shows && !rerun.has(node) && !superseded.has(step.cell) && !superseded.has(step.code))
        outdated.push(step);
      superseded.add(step.code).add(step.rerun?.of ?? '');
    }
    return outdated.reverse();
  }
}

function append<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}
