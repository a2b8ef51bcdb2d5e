/** Variables as text. */
import type { Detail, Inspection, Variable } from '../api/tools/inspect.js';
import { count, size } from '../util/format.js';
import { kindInWords } from './errors/phrases.js';
import { missingInGroups } from './missing.js';

const NOTABLE_BYTES = 10_000;

function line(variable: Variable): string {
  const { name, size_bytes: bytes = 0, cell, preview, because } = variable;
  const facts = [
    kindInWords(variable),
    bytes >= NOTABLE_BYTES && size(bytes),
    cell && `cell ${cell}`,
    because && `stale: ${because}`,
  ];
  return `${name} (${facts.filter(Boolean).join(', ')})${preview ? `: ${preview}` : ''}`;
}

function detailLines(detail: Detail): (string | undefined)[] {
  const { columns, members, shape = [], dtype, min, max, nulls, signature } = detail;
  const more = (shown: number, total = 0): string | undefined =>
    total > shown ? `  and ${total - shown} more` : undefined;
  const range = [dtype, min && `from ${min} to ${max ?? ''}`, nulls !== undefined && count(nulls, 'NaN')];
  return [
    line((columns ?? signature) ? { ...detail, preview: signature } : detail),
    range.filter(Boolean).join(', '),
    detail.depends_on && `computed from ${detail.depends_on.join(', ')}`,
    ...(columns?.map(
      (column) =>
        `  ${/^$|^\s|\s$/.test(column.name) ? JSON.stringify(column.name) : column.name}: ${column.type}, ${count(column.nulls, 'null')}`,
    ) ?? []),
    columns && more(columns.length, shape[1]),
    ...(members?.map((member) => `  ${line(member)}`) ?? []),
    members && more(members.length, shape[0]),
    detail.head,
    detail.doc,
    detail.note && `[${detail.note}]`,
  ];
}

export function inspectionText(inspection: Inspection): string {
  const { variables = [], total = 0, variable, unsaved, lost, hint, warning } = inspection;
  const tally = `[${variables.length < total ? `${variables.length} of ` : ''}${count(total, 'variable')}]`;
  const lines = variable ? detailLines(variable) : [...variables.map(line), tally];
  const gaps = Object.entries({ unsaved, lost }).map(
    ([heading, list]) => list && `[${heading}: ${missingInGroups(list).join('; ')}]`,
  );
  return [...lines, ...gaps, hint, warning && `[warning: ${warning}]`].filter(Boolean).join('\n');
}
