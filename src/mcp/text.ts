/** Results as text. The server's own words are in square brackets, apart from a cell's output. */
import type { Problem } from '../core/errors.js';
import { duration, size, some } from '../core/words.js';
import { endLine } from '../outputs/text.js';
import {
  isFailure,
  type CellReply,
  type CellResult,
  type ControlResult,
  type Output,
} from '../sessions/results.js';
import type { Answer } from './tool.js';

const NOTABLE_MS = 2000;

export function problemText({ code, message, hint }: Problem): string {
  return `[error: ${code}] ${message}\nNext: ${hint}`;
}

export function outputsText(outputs: Output[]): string {
  let text = '';
  let section = '';
  for (const output of outputs) {
    const own = [output.cell && `from cell ${output.cell}`, output.type === 'stderr' && 'stderr']
      .filter(Boolean)
      .join(', ');
    if (own !== section) text += `[${own || (output.type === 'stdout' ? 'stdout' : output.type)}]\n`;
    section = own;
    text += endLine(output.path ? `${output.text} [saved: ${output.path}]` : output.text);
  }
  return text;
}

/** All that follows the output. */
export function endingText(result: CellResult): string {
  const { cell, status, duration_ms: ms, error, prompt, warning, files } = result;
  const lines: string[] = [];
  if (error?.traceback) lines.push(error.traceback.trimEnd());
  if (files?.length)
    lines.push(
      `[wrote: ${some(
        files.map((file) => `${file.path} (${size(file.bytes)})`),
        files.length,
      )}]`,
    );
  if (warning) lines.push(`[warning: ${warning}]`);
  const tag = [`cell ${cell}${status === 'ok' ? '' : `: ${status}`}`, ms >= NOTABLE_MS && duration(ms)]
    .filter(Boolean)
    .join(', ');
  const toldAbove = error?.name !== undefined && error.traceback?.includes(error.name);
  const words = [
    prompt !== undefined && `It asks: ${JSON.stringify(prompt)}.`,
    !toldAbove && error?.message,
    error?.hint,
    result.hint,
  ];
  lines.push([`[${tag}]`, ...words].filter(Boolean).join(' '));
  return lines.join('\n');
}

export function cellAnswer({ result, pictures }: CellReply): Answer<CellResult> {
  return {
    text: outputsText(result.outputs) + endingText(result),
    data: result,
    pictures,
    isError: isFailure(result.status),
  };
}

export function controlAnswer(result: ControlResult): Answer<ControlResult> {
  const { message, hint, warning } = result;
  return {
    text: [message, hint, warning && `[warning: ${warning}]`].filter(Boolean).join(' '),
    data: result,
  };
}
