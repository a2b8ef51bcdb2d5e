import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { fit } from '../../src/outputs/fit.ts';
import { draw, plain } from '../../src/outputs/screen.ts';
import { splitUnfinished, withoutStyling } from '../../src/outputs/text.ts';
import { OutputView } from '../../src/outputs/view.ts';

const seeded = { seed: 20_261_225, numRuns: 300 };
const of = (...pieces) =>
  fc.array(fc.constantFrom(...pieces), { maxLength: 60, size: 'max' }).map((parts) => parts.join(''));

describe('the screen', () => {
  it.each([
    ['Downloading\rDone\n', 'Done\n'],
    ['a\r\nb\r', 'a\nb'],
    ['10%\b\b\b20%', '20%'],
    ['😀\b!', '!'],
    ['one\ntwo\n\x1b[2A\x1b[2Kuno\n\x1b[2Kdos\n', 'uno\ndos\n'],
    ['keep\ndrop\ndrop\x1b[1F\x1b[J', 'keep\n'],
    ['\x1b[?25l\x1b[38;5;1mred\x1b(B\x1b[m\x1b', 'red'],
  ])('shows %j as %j', (text, shown) => {
    expect(plain(text)).toBe(shown);
  });

  it('leaves no control character or lone surrogate', () => {
    fc.assert(
      fc.property(
        of('a', '\x1b', '[', ']', '1', 'A', 'm', '\r', '\n', '\b', '\x07', '\x9b', '\ud83d', '\ude00', '\0'),
        (text) => {
          expect(plain(text)).toMatch(/^(?:[^\p{Cc}\p{Cs}]|\n)*$/u);
        },
      ),
      seeded,
    );
  });

  it('shows the same however the stream is split', () => {
    fc.assert(
      fc.property(
        of('a', 'bc', '\r', '\n', '\b', '\x1b[A', '\x1b[2K', '\x1b[31m'),
        fc.integer({ min: 1, max: 7 }),
        (text, step) => {
          const screen = { text: '' };
          for (let at = 0, whole, rest = ''; at < text.length; at += step) {
            [whole, rest] = splitUnfinished(rest + text.slice(at, at + step));
            draw(screen, withoutStyling(whole));
          }
          expect(screen.text).toBe(plain(text));
        },
      ),
      seeded,
    );
  });
});

describe('a bounded view', () => {
  const text = fc
    .tuple(of('x', 'yz\n', '😀'), fc.integer({ min: 1, max: 30 }))
    .map(([part, times]) => `.${part.repeat(times)}`);
  const event = fc.oneof(
    fc.record({ kind: fc.constant('stream'), name: fc.constantFrom('stdout', 'stderr'), text }),
    text.map((value) => ({ kind: 'display', display: { text: value, forms: {} } })),
  );
  const textOf = (entry) => entry.text ?? entry.display.text;

  it('accounts for every character, and keeps to the budget and the result', () => {
    fc.assert(
      fc.property(
        fc.array(event, { maxLength: 30, size: 'max' }),
        fc.integer({ min: 200, max: 2000 }),
        (events, budget) => {
          let settled = '';
          const view = new OutputView(2000, { settle: (entry) => (settled += textOf(entry)) });
          const all = [{ kind: 'display', display: { text: 'RESULT', result: true, forms: {} } }];
          all.unshift(...events.slice(0, 15));
          all.push(...events.slice(15));
          for (const each of all) view.apply(each);
          const full = all.map(textOf).join('');
          expect(settled + view.state.tail.map(textOf).join('')).toBe(full);

          const { pieces, omitted } = fit(view.entries(), budget, '');
          const shown = pieces.map((piece) => piece.text).join('');
          expect(shown.length).toBeLessThanOrEqual(budget);
          expect(shown).toContain('RESULT');
          expect(pieces.every((piece) => piece.text.isWellFormed())).toBe(true);
          // The note starts on a line of its own, which can add one newline.
          const accounted = shown.replace(/\[… .* …\]\n/, '').length + omitted - full.length;
          expect(omitted ? [0, 1] : [0]).toContain(accounted);
        },
      ),
      seeded,
    );
  });
});

it('keeps a view bounded when its displays grow by updates', () => {
  const view = new OutputView(1000);
  const display = (id, text) => ({ id: String(id), text, forms: {} });
  for (let id = 0; id < 60; id++) view.apply({ kind: 'display', display: display(id, '') });
  for (let id = 0; id < 60; id++) view.apply({ kind: 'update', display: display(id, 'x'.repeat(1000)) });
  const entries = view.entries();
  expect(entries.filter((entry) => entry.display?.text).length).toBeLessThan(45);
  expect(entries.at(-1).display).toMatchObject({ id: '59', text: 'x'.repeat(1000) });
});
