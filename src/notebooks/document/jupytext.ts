/** How jupytext keeps IPython's syntax in a script that must stay valid Python. */
import { scan } from '../../util/python-lines.js';
import { parseJson, stringOf } from '../../util/values.js';

/** A magic or a command, behind any number of `#`. */
const MAGIC = /^\s*(# ?)*(%{1,3}[a-z]|[!?]\s*[a-z.~$\\/{}]|[a-z_]\w*\s*=\s*(%{1,3}|!)[a-z])/i;
/** The cell magics whose body is not Python. It is commented out whole, and the mark names the language. */
const FOREIGN =
  /^%%(R|bash|sh|javascript|js|perl|html|latex|markdown|ruby|script|svg|sql)(?: +(.*))?(?:\n|$)/;
const OPTION = /\s+(language|magic_args)=("(?:[^"\\]|\\.)*")/g;

export function commentsMagics(header: string): boolean {
  return /^# +(jupyter|jupytext):/m.test(header) && !/^# +comment_magics: false/m.test(header);
}

export function uncommented(text: string): string {
  return text.replace(/(?<![^\n])# ?/g, '');
}

export function commented(line: string): string {
  return line === '' ? '#' : `# ${line}`;
}

/** Changes each magic's line, and those that it is continued on. */
function withMagics(code: string, change: (line: string, isContinued: boolean) => string): string {
  let isContinued = false;
  const lines = [...scan(code)].map(([line, inString]) => {
    if (!isContinued && (inString || !MAGIC.test(line))) return line;
    const changed = change(line, isContinued);
    isContinued = /\\\s*$/.test(line);
    return changed;
  });
  return lines.join('\n');
}

function languageIn(mark: string): string | undefined {
  const options = new Map(
    [...mark.matchAll(OPTION)].map(([, key, value = '']) => [key, stringOf(parseJson(value))]),
  );
  const [language, args] = [options.get('language'), options.get('magic_args')];
  return language && [`%%${language}`, args].filter(Boolean).join(' ');
}

/** A code cell as a notebook would have it. */
export function codeFrom(mark: string, body: string, hasComments: boolean): string {
  const magic = languageIn(mark);
  if (magic) return body === '' ? magic : `${magic}\n${uncommented(body)}`;
  return hasComments ? withMagics(body, (line) => line.replace(/^(\s*)# ?/, '$1')) : body;
}

/** The reverse. The mark keeps its title and other options. */
export function codeInto(mark: string, code: string, hasComments: boolean): { mark: string; body: string } {
  const [opening, language, args] = ((hasComments || languageIn(mark)) && FOREIGN.exec(code)) || [];
  const bare = mark.replace(OPTION, '');
  if (opening === undefined) {
    const comment = (line: string, isContinued: boolean): string =>
      isContinued ? `# ${line}` : line.replace(/^\s*/, '$&# ');
    return { mark: bare, body: hasComments ? withMagics(code, comment) : code };
  }
  const options = `${args ? ` magic_args=${JSON.stringify(args)}` : ''} language=${JSON.stringify(language)}`;
  const rest = code.slice(opening.length);
  return {
    mark: languageIn(mark) === opening.trimEnd() ? mark : bare + options,
    body: rest === '' ? '' : rest.split('\n').map(commented).join('\n'),
  };
}
