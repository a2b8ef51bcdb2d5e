/** What a call is taken to do, going by its name. A file counts as the name `file:<its name>`. */

/** Stands for the state of the libraries' own random generators. */
export const RANDOM = 'random:a library';

const MUTATORS =
  /^(append\w*|extend\w*|insert|remove|pop\w*|clear|sort|reverse|add|discard|setdefault|\w*update|fill|resize|put|\w*fit(_\w+)?|step|backward)$/;
/** These change nothing, even where their result is dropped. */
const LOOKS =
  /^(head|tail|info|describe|hist|boxplot|show|summary|predict\w*|score|value_counts|sum|mean|count|to_\w+|save\w*|print\w*)$/;
/** These change a module too. */
const SETTERS = /^(set_\w+|use|filterwarnings|simplefilter|chdir)$/;
const FILE_NAME = /^\w*["'](?:[^"'\n]*[/\\])?([^"'/\\\n]+\.\w{1,8})["']$/;

export interface CallEffects {
  /** `acts` changes an object, but seldom a module. */
  onSubject?: 'changes' | 'acts';
  changesFirstArgument: boolean;
  file?: 'reads' | 'writes';
  random?: 'seeds' | 'draws';
}

/** `callee` is such as `df.dropna`, and `given` the text of its arguments. */
export function effectsOf(callee: string, given: string, isForEffect: boolean): CallEffects {
  const [root = '', name = root] = [/^\w+/.exec(callee)?.[0], /\w+$/.exec(callee)?.[0]];
  const seeds = name.endsWith('seed');
  const draws = /^(\w+\.)?random\.(?!default_rng|RandomState|Random)\w+$|^torch\.rand\w*$/.test(callee);
  const isLook = LOOKS.test(name) || (name === 'plot' && !/^ax/.test(root));
  const acts = MUTATORS.test(name) || /rng|^rs$/.test(root) || (isForEffect && !isLook);
  const writes =
    /^(to_\w+|save\w*|write\w*|dump)$/.test(name) ||
    (name === 'open' && /,\s*(mode\s*=\s*)?["'][wax]/.test(given));
  return {
    onSubject:
      SETTERS.test(name) || /\binplace\s*=\s*True/.test(given) ? 'changes' : acts ? 'acts' : undefined,
    changesFirstArgument: name === 'shuffle' || callee === 'next',
    file: writes ? 'writes' : /^(read\w*|load\w*|open|scan_\w+)$/.test(name) ? 'reads' : undefined,
    random: seeds ? 'seeds' : draws ? 'draws' : undefined,
  };
}

export function fileName(file: string): string {
  return `file:${file.replace(/^.*[/\\]/, '')}`;
}

/** The file that a string literal names, if it looks like one. */
export function fileIn(literal: string): string | undefined {
  const name = FILE_NAME.exec(literal.slice(-300))?.[1];
  return name && fileName(name);
}
