/** The results of `checkpoint` and `restore`. */
import type { CheckpointResult } from '../api/schemas.js';
import type { Restored, Saved } from '../sessions/events.js';
import { EMPTY } from '../store/records.js';
import { count, quoted, size, some } from '../util/format.js';
import { hints } from './errors/index.js';
import { changeInWords, sentences, stateInWords, summaryInWords } from './errors/phrases.js';
import { missingInWords, missingItems, waysBackInWords } from './missing.js';

export type CheckpointFacts = Omit<CheckpointResult, 'ok' | 'session' | 'warning'>;

const MAX_REMOVED = 200;

export function savedInWords({ variables, bytes, after, label, labelMoved, unsaved }: Saved): string {
  return sentences(
    `Saved ${count(variables, 'variable')} (${size(bytes)}) ${stateInWords(after)}${label === undefined ? '' : ` as ${quoted(label)}`}.`,
    labelMoved && 'The label no longer names its earlier checkpoint.',
    missingInWords('Not saved', unsaved),
  );
}

export function restoredInWords({
  after,
  summary,
  removed,
  kept,
  lost,
  notes = [],
  undid,
  fork,
}: Restored): string {
  const variables = sentences(
    `The variables are as they were ${stateInWords(after)}${summary ? `: ${summaryInWords(summary)}` : ''}.`,
    removed.length > 0 && `Removed: ${some(removed)}.`,
    missingInWords('Kept as they are now', kept),
    missingInWords('Not restored', lost),
    waysBackInWords(lost),
    ...notes,
  );
  if (!fork)
    return sentences(
      undid && `Undid ${changeInWords(undid)}.`,
      variables,
      'Files and other side effects stay.',
    );
  return sentences(
    `Session ${quoted(fork.name)} is new, and ${quoted(fork.from)} is unchanged.`,
    variables,
    undid && `That is from before ${changeInWords(undid)}; pass checkpoint to fork from elsewhere.`,
  );
}

export function savedResult(saved: Saved): CheckpointFacts {
  const { after, label, variables, bytes, written, unsaved } = saved;
  const cell = Math.max(after, EMPTY);
  return {
    status: 'ok',
    message: savedInWords(saved),
    cell,
    label,
    variables,
    bytes,
    written_bytes: written,
    unsaved: missingItems(unsaved),
  };
}

export function restoredResult(facts: Restored): CheckpointFacts {
  const { after, restored, removed, kept, lost, undoable } = facts;
  return {
    status: 'ok',
    message: restoredInWords(facts),
    cell: Math.max(after, EMPTY),
    variables: restored,
    removed: removed.slice(0, MAX_REMOVED),
    kept: missingItems(kept),
    lost: missingItems(lost),
    hint: undoable ? hints.restored : undefined,
  };
}

export function unfinishedResult(operation: 'checkpoint' | 'restore'): CheckpointFacts {
  return { status: 'running', message: `The ${operation} goes on.`, hint: hints.goesOn };
}
