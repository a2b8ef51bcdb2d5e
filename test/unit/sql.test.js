import { expect, it } from 'vitest';
import { tidyCode } from '../../src/util/code.ts';
import { mayNeedDuckDB, replacingTables } from '../../src/util/sql.ts';

it.each([
  ['```sql\nselect 1\n```', 'python', '%%sql\nselect 1'],
  ['```SQL totals --con db\r\nselect 1\r\n```', 'python', '%%sql totals --con db\nselect 1'],
  ['```sql title="a.sql"\nselect 1\n```', 'python', '%%sql\nselect 1'],
  ['```sql\n%%sql totals\nselect 1\n```', 'python', '%%sql totals\nselect 1'],
  ['```sql\nselect 1\n```', 'sql', 'select 1'],
])('reads the fence %j in a %s session', (given, language, code) => {
  expect(tidyCode(given, language)).toBe(code);
});

it('wants DuckDB only for a %%sql with no connection', () => {
  const cells = [
    '%%sql\nfrom t',
    '%%time\n%%sql a\n--con',
    '%%sql a --con db\nfrom t',
    '%%sqlite\n',
    '"%%sql"',
  ];
  expect(cells.map(mayNeedDuckDB)).toEqual([true, true, false, false, false]);
});

it('replaces, in a rerun, only the tables that the cell made', () => {
  const kept = "-- create table t\nselect 'create table t', $a$create table t$a$; create table t.u (a int);";
  const made =
    'create temp table if not exists T (a int); create view "my ""v" as from t; create table u (a int)';
  expect(replacingTables(`%%sql\n${kept}${made}`, ['t', 'my "v'])).toBe(
    `%%sql\n${kept}CREATE OR REPLACE temp table T (a int); CREATE OR REPLACE view "my ""v" as from t; create table u (a int)`,
  );
});
