/** Takes a Vega-Lite spec apart into its single views, and follows its columns through the transforms. */
import { isRecord, listOf, recordOf, stringOf } from '../../util/values.js';

type Spec = Record<string, unknown>;

export interface View {
  mark: string;
  title: unknown;
  encoding: Spec;
  /** Its inline data, before any transform. */
  rows?: unknown[];
  isTransformed: boolean;
  /** The fields that an enclosing `repeat` goes through. */
  repeated: Spec;
}

export interface MissingColumn {
  name: string;
  columns: string[];
}

interface Scope extends Omit<View, 'mark' | 'title'> {
  /** Undefined where the spec does not tell them. */
  columns?: Set<string>;
}

/** The columns that a transform adds if it has no `as`. */
const DEFAULT_NAMES = { fold: ['key', 'value'], density: ['value', 'density'], quantile: ['prob', 'value'] };
const OPERATIONS = ['aggregate', 'joinaggregate', 'window'];
/** The keys of a transform that name columns which it reads. */
const INPUTS =
  'field groupby fold flatten density quantile regression loess on pivot stack impute lookup extent';
const DATUM = /\bdatum(?:\.([\p{L}_$][\p{L}\d_$]*)|\[(['"])([^'"\\]+)\2\])/gu;

const stringsIn = (value: unknown): string[] => [value].flat().filter((each) => typeof each === 'string');

export function columnsOf(rows: unknown[] | undefined): Set<string> | undefined {
  if (!rows?.length) return undefined;
  const columns = new Set<string>();
  for (const row of rows) for (const key of isRecord(row) ? Object.keys(row) : ['data']) columns.add(key);
  return rows.some(Array.isArray) ? undefined : columns;
}

/** The column that a field starts from: dots and brackets go into nested data, unless they are escaped. */
export function columnOf(field: string): string {
  const [, bracketed, bare = ''] = /^(?:\[['"]?(.*?)['"]?\]|((?:\\.|[^.[\\])*))/s.exec(field) ?? [];
  return (bracketed ?? bare).replace(/\\(.)/gs, '$1');
}

/** The columns that an expression or a predicate reads, as fields. */
function fieldsTested(test: unknown): string[] {
  if (typeof test === 'string')
    return Array.from(test.matchAll(DATUM), ([, name, , key]) =>
      (name ?? key ?? '').replace(/[.[\]]/g, '\\$&'),
    );
  if (!isRecord(test)) return [];
  return [...stringsIn(test.field), ...[test.and, test.or, test.not].flat().flatMap(fieldsTested)];
}

function operationsOf(transform: Spec): Spec[] {
  return OPERATIONS.flatMap((key) => listOf(transform[key]).map(recordOf));
}

function fieldsRead(transform: Spec): string[] {
  return [
    ...INPUTS.split(' ').flatMap((key) => stringsIn(transform[key])),
    ...operationsOf(transform).flatMap(({ op, field }) => (op === 'count' ? [] : stringsIn(field))),
    ...[transform.filter, transform.calculate].flatMap(fieldsTested),
  ];
}

function columnsAfter(transform: Spec, before: Set<string> | undefined): Set<string> | undefined {
  const lookedUp = recordOf(transform.from).fields;
  if (!before || 'pivot' in transform || transform.params) return undefined;
  if ('lookup' in transform && !lookedUp && !transform.as) return undefined;
  const named = stringsIn(transform.as);
  const added = [
    ...named,
    ...stringsIn(lookedUp),
    ...operationsOf(transform).flatMap((operation) => stringsIn(operation.as)),
    ...Object.entries(DEFAULT_NAMES).flatMap(([key, names]) => (key in transform ? names : [])),
    ...('bin' in transform || 'stack' in transform || 'timeUnit' in transform
      ? named.map((name) => `${name}_end`)
      : []),
  ];
  const kept = 'aggregate' in transform ? stringsIn(transform.groupby) : [...before];
  const fresh = 'aggregate' in transform ? [...kept, ...added] : added;
  return new Set([...kept, ...added, ...fresh.map(columnOf)]);
}

/** The fields of one channel: several if it is repeated. */
export function fieldsOf({ field }: Spec, repeated: Spec): string[] {
  return stringsIn(isRecord(field) ? repeated[stringOf(field.repeat)] : field);
}

export function viewsOf(top: Spec): { views: View[]; missing: MissingColumn[] } {
  const views: View[] = [];
  const missing = new Map<string, MissingColumn>();
  const check = (fields: string[], columns: Set<string> | undefined): void => {
    for (const name of fields)
      if (columns && name !== '' && name !== '*' && !columns.has(columnOf(name)))
        missing.set(name, { name, columns: [...columns] });
  };
  const checkChannels = (channels: unknown[], { columns, repeated }: Scope): void => {
    for (const channel of channels.flat().map(recordOf))
      for (const part of [channel, channel.sort, channel.condition].flat().map(recordOf))
        if ((part.aggregate ?? part.op) !== 'count') check(fieldsOf(part, repeated), columns);
  };

  function visit(spec: Spec, outer: Scope): void {
    const scope = { ...outer, encoding: { ...outer.encoding } };
    for (const [name, channel] of Object.entries(recordOf(spec.encoding))) {
      const inherited = isRecord(channel) && !('value' in channel || 'datum' in channel);
      scope.encoding[name] = inherited ? { ...recordOf(outer.encoding[name]), ...channel } : channel;
    }
    if ('data' in spec) {
      const { values, name, format } = recordOf(spec.data);
      const rows = values ?? recordOf(top.datasets)[stringOf(name)];
      scope.rows = Array.isArray(rows) && !recordOf(format).property ? rows : undefined;
      scope.columns = columnsOf(scope.rows);
      scope.isTransformed = false;
    }
    for (const transform of listOf(spec.transform).map(recordOf)) {
      check(fieldsRead(transform), scope.columns);
      scope.columns = columnsAfter(transform, scope.columns);
      scope.isTransformed = true;
    }
    if (spec.repeat) scope.repeated = isRecord(spec.repeat) ? spec.repeat : { repeat: spec.repeat };
    if (isRecord(spec.facet))
      Object.assign(scope.encoding, 'field' in spec.facet ? { facet: spec.facet } : spec.facet);
    if ('mark' in spec) {
      checkChannels(Object.values(scope.encoding), scope);
      const mark = stringOf(spec.mark) || stringOf(recordOf(spec.mark).type);
      views.push({ ...scope, mark, title: spec === top ? undefined : spec.title });
    }
    const children = [spec.layer, spec.concat, spec.hconcat, spec.vconcat, spec.spec].flat();
    for (const child of children.filter(isRecord)) visit(child, scope);
  }

  visit(top, { encoding: {}, repeated: {}, isTransformed: false });
  return { views, missing: [...missing.values()] };
}
