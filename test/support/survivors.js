// The cases of test/fixtures/survivors.txt.
import fs from 'node:fs';

export const SURVIVORS = fs
  .readFileSync(new URL('../fixtures/survivors.txt', import.meta.url), 'utf8')
  .split(/^# %% /m)
  .slice(1)
  .map((text) => {
    const [heading, ...lines] = text.split('\n');
    const [what, fate, needs] = heading.split(' | ');
    const [make, check] = lines.join('\n').split('# then\n');
    return { what, fate, needs, make, check };
  });
