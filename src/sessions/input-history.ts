/** The code that `In`, `%history` and `%rerun` need, of the cells that ran in a session's earlier kernels. */
import { cellsBetween, type SessionState } from './state.js';

const USES_HISTORY =
  /\bIn\b|\b_(i{1,3}|i\d+|ih)\b|history_manager|(^|[%'"])(hist(ory)?|rerun|recall|rep|save|macro|notebook)\b/m;
const MAX_CHARS = 8_000_000;

/** Undefined for a cell that does not seem to use them. The latest are kept if not all fit. */
export function historyFor(state: SessionState, code: string): [number, string][] | undefined {
  const first = state.kernel?.cells?.[0] ?? 1;
  if (first === 1 || !USES_HISTORY.test(code)) return undefined;
  let left = MAX_CHARS;
  return cellsBetween(state, 1, first - 1)
    .reverse()
    .filter(({ startedAt, spec }) => startedAt !== undefined && (left -= spec.code.length) > 0)
    .reverse()
    .map(({ number, spec }) => [number, spec.code]);
}
