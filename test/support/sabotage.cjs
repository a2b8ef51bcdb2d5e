// Preloaded into supervisors and their trials. It logs the journals that they open, and makes them fail or dawdle
// as `sabotage.json` in the world says: on a record, a notebook's cell or a file with some text in it, so many times.
const fs = require('node:fs');
const path = require('node:path');

const [role] = process.argv.slice(2);
const file = (name) => path.join(process.env.TEST_WORLD, name);
const { parse, stringify } = JSON;
const { openSync } = fs;

function strike(kind, text) {
  if (plan[kind] === undefined || !text.includes(plan[kind])) return;
  if (plan.how === 'delay') {
    if (fs.existsSync(file('sabotage.json')))
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
    return;
  }
  const past = fs.existsSync(file('strikes')) ? fs.readFileSync(file('strikes'), 'utf8') : '';
  if (past.split('\n').length > (plan.times ?? Infinity)) return;
  fs.appendFileSync(file('strikes'), `${role}\n`);
  if (plan.how === 'throw') throw new Error('sabotaged');
  if (plan.how === 'kill') process.kill(process.pid, 'SIGKILL');
  for (;;);
}

const plan = fs.existsSync(file('sabotage.json'))
  ? parse(fs.readFileSync(file('sabotage.json'), 'utf8'))
  : {};
if (role === 'supervise' || role === 'replay-journal') {
  JSON.parse = (text, reviver) => {
    if (String(text).startsWith('{"t":')) strike('record', String(text));
    return parse(text, reviver);
  };
  JSON.stringify = (value, ...rest) => {
    if (value?.cell_type) strike('notebook', String(value.source));
    return stringify(value, ...rest);
  };
  fs.openSync = (name, ...rest) => {
    if (String(name).endsWith('journal.jsonl')) fs.appendFileSync(file('opened'), `${name}\n`);
    strike('file', String(name));
    return openSync(name, ...rest);
  };
}
