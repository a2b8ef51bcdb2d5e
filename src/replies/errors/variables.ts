/** Inspecting, saving and restoring variables. */
import { quoted } from '../../util/format.js';
import { nearest, problem } from './problem.js';

export const variables = {
  noHelpers: (feature: string) =>
    problem(
      'unsupported_kernel',
      `${feature} needs a kernel that kernelmux set up, and this one is a person's or has a launcher of its own.`,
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
  notSaved: (why: string) =>
    problem(
      'checkpoint_failed',
      `No checkpoint was taken: ${why}. Earlier ones are kept.`,
      'Mend the cause, or write what matters to files.',
    ),
  noCheckpoint: (what: string, choices: string) =>
    problem('unknown_checkpoint', `There is no checkpoint ${what}. Nothing was changed.`, choices),
  damagedCheckpoint: (state: string, fault: string, offer: string) =>
    problem(
      'checkpoint_damaged',
      `The checkpoint ${state} cannot be used: ${fault}. Nothing was changed.`,
      offer,
    ),
  notRestored: (why: string, died: boolean) =>
    problem(
      'restore_failed',
      `The checkpoint was not restored: ${why}.`,
      died
        ? 'The next call recovers the variables from before. Another restore leaves out the variable that caused it.'
        : 'Call inspect to see the variables, or try again.',
    ),
};
