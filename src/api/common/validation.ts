/** Checks and tidies what a caller sends, before anything is created. */
import { fail, problems } from '../../replies/errors/index.js';
import { MAX_NAME_CHARS, type Limits } from '../../config/settings.js';
import { count } from '../../util/format.js';

const NAME = new RegExp(`^[\\p{L}\\p{M}\\p{N} ._-]{1,${MAX_NAME_CHARS}}$`, 'u');

export function sessionName(given: string): string {
  const name = given.normalize('NFC').trim();
  return NAME.test(name) ? name : fail(problems.badSessionName(given));
}

export function isSessionName(given: string): boolean {
  return NAME.test(given) && given === given.normalize('NFC').trim();
}

export function checkCode(code: string, { maxCodeBytes }: Limits): void {
  const bytes = Buffer.byteLength(code);
  if (bytes <= maxCodeBytes) return;
  fail(
    problems.overLimit(
      `The code is ${count(bytes, 'byte')}`,
      'maxCodeBytes',
      maxCodeBytes,
      'Split it into cells, or keep data in a file and read that.',
    ),
  );
}

export function checkInputs(inputs: object, { maxInputsBytes, maxInputsDepth }: Limits): void {
  const advice = 'Keep the data in a file and read that.';
  let level: object[] = [inputs];
  for (let depth = 1; level.length > 0; depth += 1) {
    if (depth > maxInputsDepth)
      fail(problems.overLimit('inputs has too many levels', 'maxInputsDepth', maxInputsDepth, advice));
    level = level
      .flatMap((each): unknown[] => Object.values(each))
      .filter((value) => typeof value === 'object' && value !== null);
  }
  const bytes = Buffer.byteLength(JSON.stringify(inputs));
  if (bytes > maxInputsBytes)
    fail(problems.overLimit(`inputs is ${count(bytes, 'byte')}`, 'maxInputsBytes', maxInputsBytes, advice));
}
