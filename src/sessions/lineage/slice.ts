import type { Graph, Node, Version } from './graph.js';
import { sideEffectsOf } from './step.js';

/** The cells that these need, and those that made these versions. */
export function sliceOf(graph: Graph, chosen: Node[], versions: Version[] = []): Node[] {
  const [needed, seen] = [new Set(chosen), new Set<Version>()];
  // A version takes the cell that bound its name, and those that have changed its object since.
  const addMakers = (version: Version): void => {
    for (let each: Version | undefined = version; each && !seen.has(each); each = each.previous) {
      seen.add(each);
      if (repeatsImport(each)) continue;
      if (each.node) needed.add(each.node);
      if (each.write.how === 'bound' || each.write.how === 'deleted') return;
    }
  };
  versions.forEach(addMakers);
  let lastUnrecorded = -1;
  for (const node of needed) {
    if (!node.step.effects) lastUnrecorded = Math.max(lastUnrecorded, node.order);
    for (const { kind, had } of node.inputs) if (kind === 'read' || kind === 'context') addMakers(had);
  }
  return graph.nodes.filter((node) => node.order < lastUnrecorded || needed.has(node));
}

/** An import amid other work, which an earlier cell that needs no others had made already. */
function repeatsImport({ write, node, previous }: Version): boolean {
  if (!write.same || write.kind !== 'module' || !node?.inputs.some(({ kind }) => kind === 'read'))
    return false;
  let first = previous;
  while (first?.write.same && first.node?.step.effects?.reads) first = first.previous;
  const step = first?.node?.step;
  return step?.status === 'ok' && !step.effects?.reads && sideEffectsOf(step).length === 0;
}
