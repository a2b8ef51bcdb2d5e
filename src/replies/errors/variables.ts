/** Inspecting, saving and restoring variables. */
import type { Change, RequestFault } from '../../sessions/events.js';
import type { Checkpoint } from '../../store/records.js';
import { quoted } from '../../util/format.js';
import { describeFailure } from './kernels.js';
import { changeInWords, choicesInWords, restoreInWords, sentences, stateInWords } from './phrases.js';
import { nearest, problem } from './problem.js';

type Wanted = { before: Change } | { cell: number } | { label: string };

function wantedInWords(wanted: Wanted | undefined): string {
  if (!wanted) return 'to go back to, since no cell has run';
  if ('before' in wanted) return `from just before ${changeInWords(wanted.before)}`;
  return 'cell' in wanted ? `after cell ${wanted.cell}` : `labelled ${quoted(wanted.label)}`;
}

export const variables = {
  notInstrumented: (feature: string) =>
    problem(
      'unsupported_kernel',
      `${feature} needs a kernel that kernelmux set up, and this one is a person's, has a launcher of its own or runs as a plain Jupyter kernel.`,
      'Use execute, e.g. with %whos or pickle.',
    ),
  unknownVariable: (name: string, cause: string, known: readonly string[]) =>
    problem(
      'unknown_variable',
      `${quoted(name)} was not found: ${cause}.`,
      `${nearest(/\w*/.exec(name)?.[0] ?? '', known)}inspect with no name lists the variables.`,
    ),
  notInspected: (why: string) =>
    problem(
      'inspect_failed',
      `The kernel gave no answer, because ${why}. Nothing was changed.`,
      'Try again when any running cell has ended, or use execute.',
    ),
  sessionBusy: (tool: string, cell: number | undefined) =>
    problem(
      'session_busy',
      `The ${tool} was not done, because ${cell === undefined ? 'an earlier checkpoint or restore' : `cell ${cell}`} has not ended.`,
      'Call wait or interrupt, then try again.',
    ),
  endedMeanwhile: () =>
    problem(
      'interrupted',
      'The session was reset, shut down or stopped during this call, which was not carried out.',
      'Repeat it if it is still wanted.',
    ),
  sessionExists: (name: string) =>
    problem(
      'session_exists',
      `There is a session ${quoted(name)} already. Nothing was changed.`,
      'Give into a new name.',
    ),
  notSaved: (failure: RequestFault) =>
    problem(
      'checkpoint_failed',
      `No checkpoint was taken: ${describeFailure(failure)}. Earlier ones are kept.`,
      'Mend the cause, or write what matters to files.',
    ),
  noCheckpoint: (checkpoints: readonly Checkpoint[], wanted?: Wanted) =>
    problem(
      'unknown_checkpoint',
      `There is no checkpoint ${wantedInWords(wanted)}. Nothing was changed.`,
      choicesInWords(checkpoints),
    ),
  /** `own` is this caller's last cell, and `before` the checkpoint from just before that. */
  restoreConflict: (theirs: Change, own: number | undefined, before?: Pick<Checkpoint, 'label' | 'after'>) =>
    problem(
      'restore_conflict',
      `Nothing was changed: a bare restore would undo ${changeInWords(theirs)}, which was another caller's.`,
      sentences(
        own !== undefined && `Your last cell is cell ${own}.`,
        before && `To undo it and all that came after, call ${restoreInWords(before)}.`,
        `To undo only ${changeInWords(theirs)}, repeat this call.`,
      ),
    ),
  damagedCheckpoint: (state: number, fault: string, intact: Checkpoint | undefined) =>
    problem(
      'checkpoint_damaged',
      `The checkpoint ${stateInWords(state)} cannot be used: ${fault}. Nothing was changed.`,
      intact ? `The one before it is intact: ${restoreInWords(intact)}.` : 'No earlier one is intact.',
    ),
  /** With no failure, the kernel ended. */
  notRestored: (failure: RequestFault | undefined, died: boolean) =>
    problem(
      'restore_failed',
      `The checkpoint was not restored: ${failure ? describeFailure(failure) : 'the kernel ended while loading it'}.`,
      died
        ? 'The next call recovers the variables from before. Another restore leaves out a variable that crashed the kernel, or got it killed twice.'
        : 'Call inspect to see the variables, or try again.',
    ),
};
