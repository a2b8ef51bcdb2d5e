/** Numbers and lists as messages spell them. */
import { distance } from 'fastest-levenshtein';

/** `toLocaleString` would load its tables on first use, which holds up every session for 15 ms. */
export function grouped(amount: number): string {
  return String(amount).replace(/(?<!\.\d*)\B(?=(\d{3})+(?!\d))/g, ',');
}

export function count(amount: number, noun: string): string {
  return `${grouped(amount)} ${noun}${amount === 1 ? '' : 's'}`;
}

export function size(bytes: number): string {
  const [unit, factor] =
    bytes >= 1e9 ? ['GB', 1e9] : bytes >= 1e6 ? ['MB', 1e6] : bytes >= 1e3 ? ['kB', 1e3] : ['B', 1];
  return `${Number((bytes / factor).toFixed(1))} ${unit}`;
}

export function duration(ms: number): string {
  const seconds = ms / 1000;
  if (seconds < 120) return `${Number(seconds.toFixed(seconds < 10 ? 1 : 0))} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  if (seconds < 172_800) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86_400)} days`;
}

/** In UTC, to the second. */
export function timestamp(ms: number): string {
  return new Date(ms).toISOString().replace(/\.\d+/, '');
}

export function some(items: readonly (string | number)[], most = 12): string {
  const more = items.length > most ? ` and ${items.length - most} more` : '';
  return items.slice(0, most).join(', ') + more;
}

/** A caller's text inside a message, where it must not take over the reply. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > 200 ? `${text.slice(0, 200)}…`.toWellFormed() : text);
}

/** `known`, with the most alike first. */
export function byLikeness(name: string, known: readonly string[]): string[] {
  const wanted = name.slice(0, 100).toLowerCase();
  const score = (other: string): number => {
    const lower = other.toLowerCase();
    const edits = distance(wanted, lower);
    return lower.includes(wanted) || wanted.includes(lower) ? edits / 10 : edits;
  };
  return known
    .map((other) => ({ other, score: score(other) }))
    .sort((a, b) => a.score - b.score)
    .map(({ other }) => other);
}

/** Not where the names differ in a number or in a word of their own, as a series of sessions does. */
export function mayBeTypoOf(name: string, other: string): boolean {
  const [a = '', b = ''] = [name, other].map((each) => each.toLowerCase().replace(/[ ._-]/g, ''));
  if (a === b) return true;
  const isSeries =
    a.replace(/\D/g, '') !== b.replace(/\D/g, '') || [name, other].some((each) => /[ ._-].$/.test(each));
  if (isSeries || Math.min(a.length, b.length) < 4 || Math.abs(a.length - b.length) > 1) return false;
  const sorted = (text: string): string => text.split('').sort().join('');
  return distance(a, b) <= (sorted(a) === sorted(b) ? 2 : 1);
}
