/**
 * The names that a Python cell reads and changes, going by its syntax alone. No kernel is needed, and code with
 * an error in it is read as far as it goes. A file counts as the name `file:<its name>`.
 */
import type { SyntaxNode } from '@lezer/common';
import { parser } from '@lezer/python';
import { scan } from '../../util/python-lines.js';

export class Names {
  /** Before it has bound them itself. */
  readonly reads = new Set<string>();
  /** After it has. */
  readonly own = new Set<string>();
  /** Whenever it runs to its end. */
  binds = new Set<string>();
  /** All that it can bind, delete or change in place. */
  readonly writes = new Set<string>();
  /** It calls a method of each for its effect. That changes an object, but seldom a module. */
  readonly actsOn = new Set<string>();
  /** A function, and a variable that is passed to it. */
  readonly passes: [callee: string, argument: string][] = [];
  readonly imports = new Set<string>();
  /** What its functions and classes do when they are called. */
  readonly definitions = new Map<string, Definition>();
  /** By variable: the name that was called to make it, which may be a class. */
  readonly madeBy = new Map<string, string>();
}

export interface Definition extends Pick<Names, 'reads' | 'writes' | 'actsOn'> {
  changesArguments: boolean;
  isClass?: boolean;
}

/** Stands for whatever `import *` binds. */
export const ANY_NAME = '*';

const MUTATORS =
  /^(append\w*|extend\w*|insert|remove|pop\w*|clear|sort|reverse|add|discard|setdefault|\w*update|fill|resize|put|\w*fit(_\w+)?|step|backward)$/;
const SETTERS = /^(\w*seed|set_\w+|use|filterwarnings|simplefilter|chdir)$/;
const WRITES_FILE = /^(to_\w+|save\w*|write\w*|dump)$/;
const FILE_NAME = /^\w*["'](?:[^"'\n]*[/\\])?([^"'/\\\n]+\.\w{1,8})["']$/;
const RUNS_PYTHON = /^%%?(time|timeit|prun|capture)\b( +-\w( +\d+)?\d*)* */;
const MAGIC = /^(\s*)([\w, ]+=\s*)?(%[a-z].*|![^=].*)$/;

export function fileName(file: string): string {
  return `file:${file.replace(/^.*[/\\]/, '')}`;
}

export function namesIn(code: string): Names {
  const python = withoutMagics(code);
  const visitor = new Visitor(python);
  const statements = childrenOf(parser.parse(python).topNode).filter(({ name }) => name !== 'Comment');
  visitor.shown = statements.at(-1)?.from;
  visitor.each(statements);
  return visitor.names;
}

/** A magic or a command becomes a tuple of the names that it can take from Python. */
function withoutMagics(code: string): string {
  const named = (text: string): string => {
    const pattern = /^%+sql/.test(text) ? /(\b[a-z_]\w*)/gi : /[{$]\s*([a-z_]\w*)/gi;
    return `(${[...text.matchAll(pattern)].map(([, name = '']) => `${name},`).join('')})`;
  };
  const cell = code.trimStart();
  if (cell.startsWith('%%')) {
    const [first = '', ...rest] = cell.split('\n');
    const written = /^%%writefile +(?:-a +)?([^\s"']+)/.exec(first)?.[1];
    if (written) return `write("${written}")`;
    if (!RUNS_PYTHON.test(first)) return named(cell);
    const argument = first.replace(RUNS_PYTHON, '');
    return `${withoutMagics(rest.join('\n'))}${first.startsWith('%%capture') && argument ? `\n${argument} = 0` : ''}`;
  }
  const lines = [...scan(code)].map(([line, inString]) => {
    const [, indent, target = '', magic] = (!inString && MAGIC.exec(line)) || [];
    if (indent === undefined || magic === undefined) return line;
    return indent + target + (RUNS_PYTHON.test(magic) ? magic.replace(RUNS_PYTHON, '') : named(magic));
  });
  return lines.join('\n');
}

function childrenOf(node: SyntaxNode | null): SyntaxNode[] {
  const children: SyntaxNode[] = [];
  for (let child = node?.firstChild; child; child = child.nextSibling) children.push(child);
  return children;
}

/** It goes in the order of evaluation. */
class Visitor {
  readonly names = new Names();
  /** Where the cell's last statement starts. Its value is shown, so a call there need not be for an effect. */
  shown: number | undefined;
  private readonly globals = new Set<string>();
  private readonly bound = new Set<string>();
  private readonly changedInPlace = new Set<string>();

  constructor(private readonly text: string) {}

  each(nodes: SyntaxNode[]): void {
    for (const node of nodes) this.visit(node);
  }

  private visit(node: SyntaxNode): void {
    const children = childrenOf(node);
    switch (node.name) {
      case 'VariableName':
        return void this.variable(node);
      case 'String':
        return void this.file(node, this.names.reads);
      case 'AssignStatement':
      case 'NamedExpression':
        return void this.assignment(children);
      case 'UpdateStatement':
      case 'DeleteStatement':
        this.each(children);
        for (const target of node.name === 'UpdateStatement' ? children.slice(0, 1) : children)
          this.change(target);
        return;
      case 'ImportStatement':
        return void this.import(children);
      case 'ScopeStatement':
        for (const name of node.getChildren('VariableName')) this.globals.add(this.textOf(name));
        return;
      case 'FunctionDefinition':
      case 'ClassDefinition':
        return void this.define(node, node.getChild('VariableName'));
      case 'LambdaExpression':
        return void this.include(this.bodyOf(node));
      case 'CallExpression':
        return void this.call(node, children);
      case 'Body':
        return void (/^(With|Try)/.test(node.parent?.name ?? '')
          ? this.each(children)
          : this.branch(() => this.each(children)));
      default:
        return void (children.some(({ name }) => name === 'for')
          ? this.loop(node, children)
          : this.each(children));
    }
  }

  private textOf(node: SyntaxNode | null | undefined): string {
    return node ? this.text.slice(node.from, node.to) : '';
  }

  private read(name: string): void {
    this.names[this.names.binds.has(name) ? 'own' : 'reads'].add(name);
  }

  private bind(name: string): void {
    for (const names of [this.bound, this.names.binds, this.names.writes]) names.add(name);
  }

  private variable(node: SyntaxNode): void {
    if (node.prevSibling?.name === 'as' || node.parent?.name === 'CapturePattern')
      this.bind(this.textOf(node));
    else if (node.nextSibling?.name !== 'AssignOp') this.read(this.textOf(node)); // Or else it is a keyword.
  }

  private file(node: SyntaxNode, into: Set<string>): void {
    const name = FILE_NAME.exec(this.textOf(node).slice(-300))?.[1];
    if (name !== undefined) into.add(fileName(name));
  }

  /** The variable that `a.b[0].c` starts with. */
  private rootOf(node: SyntaxNode | null | undefined): string | undefined {
    if (node?.name === 'MemberExpression') return this.rootOf(node.firstChild);
    return node?.name === 'VariableName' ? this.textOf(node) : undefined;
  }

  private change(node: SyntaxNode | null | undefined): void {
    const name = this.rootOf(node);
    if (name === undefined) return;
    this.names.writes.add(name);
    this.changedInPlace.add(name);
  }

  private target(node: SyntaxNode): void {
    if (node.name === 'VariableName') this.bind(this.textOf(node));
    else if (/^(Tuple|Array|Parenthesized)Expression/.test(node.name))
      for (const each of childrenOf(node)) this.target(each);
    else {
      this.visit(node);
      this.change(node);
    }
  }

  private assignment(children: SyntaxNode[]): void {
    const operator = children.findLastIndex(({ name }) => name === 'AssignOp');
    const [targets, value] = [children.slice(0, Math.max(operator, 0)), children[operator + 1]];
    const [first] = targets;
    if (value?.name === 'LambdaExpression' && first?.name === 'VariableName')
      return void this.define(value, first);
    this.each(children.slice(operator + 1));
    for (const target of targets) this.target(target);
    if (value?.name === 'CallExpression')
      this.names.madeBy.set(this.textOf(first), this.textOf(value.firstChild));
  }

  private import(children: SyntaxNode[]): void {
    const start = children.findIndex(({ name }) => name === 'import');
    const items = this.text.slice(children[start]?.to, children.at(-1)?.to).replace(/#.*/g, '').split(',');
    for (const item of items) {
      const name = (/\bas\s+(\S+?)[\s)]*$/.exec(item) ?? /([^\s().\\]+)/.exec(item))?.[1];
      if (name === undefined) continue;
      this.bind(name);
      this.names.imports.add(name);
    }
  }

  /** What it binds may not be bound after it. */
  private branch(visit: () => void): void {
    const before = new Set(this.names.binds);
    visit();
    this.names.binds = before;
  }

  /** A `for` statement, or a comprehension, whose variables are its own. */
  private loop(node: SyntaxNode, children: SyntaxNode[]): void {
    const [targets, iterables, rest]: [SyntaxNode[], SyntaxNode[], SyntaxNode[]] = [[], [], []];
    let part = rest;
    for (const child of children) {
      if (child.name === 'for') part = targets;
      else if (part === targets && child.name === 'in') part = iterables.length === 0 ? iterables : rest;
      else if (child.name === 'Body' || child.name === 'if') (part = rest).push(child);
      else part.push(child);
    }
    this.each(iterables);
    if (node.name === 'ForStatement') {
      for (const target of targets) this.target(target);
      return void this.each(rest);
    }
    this.branch(() => {
      for (const name of targets
        .map((target) => this.textOf(target))
        .join()
        .match(/[\p{L}\p{N}_]+/gu) ?? [])
        this.names.binds.add(name);
      this.each(rest);
    });
  }

  private call(node: SyntaxNode, children: SyntaxNode[]): void {
    const [callee, list] = [node.firstChild, node.getChild('ArgList')];
    const name = this.textOf(callee?.getChild('PropertyName') ?? callee);
    const isMethod = callee?.name === 'MemberExpression';
    const [given, text] = [childrenOf(list), this.textOf(list)];
    if (WRITES_FILE.test(name) || (name === 'open' && /,\s*(mode\s*=\s*)?["'][wax]/.test(text)))
      for (const each of given) this.file(each, this.names.writes);
    this.each(children);
    if (isMethod && (SETTERS.test(name) || /\binplace\s*=\s*True/.test(text))) this.change(callee);
    const isForEffect = node.parent?.name === 'ExpressionStatement' && node.parent.from !== this.shown;
    const subject = isMethod ? this.rootOf(callee) : undefined;
    if (subject && (isForEffect || MUTATORS.test(name))) this.names.actsOn.add(subject);
    if (name === 'shuffle' || name === 'next') this.change(given[1]);
    for (const argument of isMethod ? [] : given.flatMap((each) => this.rootOf(each) ?? []))
      this.names.passes.push([name, argument]);
  }

  private define(node: SyntaxNode, name: SyntaxNode | null): void {
    const isClass = node.name === 'ClassDefinition';
    const bases = node.getChild('ArgList');
    if (bases) this.visit(bases);
    const body = this.bodyOf(node);
    for (const base of childrenOf(bases)) if (base.name === 'VariableName') body.reads.add(this.textOf(base));
    this.bind(this.textOf(name));
    this.names.definitions.set(this.textOf(name), { ...body, isClass });
  }

  private include({ reads }: Definition): void {
    for (const name of reads) this.read(name);
  }

  /** Its parameters' defaults are read now, and the rest when it is called. */
  private bodyOf(node: SyntaxNode): Definition {
    const inner = new Visitor(this.text);
    const parameters = childrenOf(node.getChild('ParamList')).filter((each) => {
      const isDefault = each.prevSibling?.name === 'AssignOp';
      if (isDefault) this.visit(each);
      return !isDefault && each.name === 'VariableName';
    });
    for (const parameter of parameters) inner.target(parameter);
    inner.each(
      node.name === 'LambdaExpression' ? childrenOf(node).slice(2) : childrenOf(node.getChild('Body')),
    );
    const { names, globals, changedInPlace, bound } = inner;
    for (const each of names.definitions.values()) {
      inner.include(each);
      for (const name of each.writes) names.writes.add(name);
      for (const name of each.actsOn) names.actsOn.add(name);
    }
    const isOutside = (name: string): boolean => globals.has(name) || name.includes(':') || !bound.has(name);
    return {
      reads: new Set([...names.reads].filter(isOutside)),
      writes: new Set([...names.writes].filter(isOutside)),
      actsOn: new Set([...names.actsOn].filter(isOutside)),
      changesArguments: parameters
        .map((each) => this.textOf(each))
        .some((name) => changedInPlace.has(name) || names.actsOn.has(name)),
    };
  }
}
