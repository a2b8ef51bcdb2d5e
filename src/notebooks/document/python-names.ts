/**
 * The names that a Python cell reads and changes, going by its syntax alone. No kernel is needed, and code with
 * an error in it is read as far as it goes.
 */
import type { SyntaxNode } from '@lezer/common';
import { parser } from '@lezer/python';
import { effectsOf, fileIn, fileName, RANDOM } from './python-calls.js';
import { withoutMagics } from './python-magics.js';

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
  /** By variable: those whose objects it may be, or be part of. */
  readonly aliases = new Map<string, string[]>();
  /** Changed in place. */
  readonly changes = new Set<string>();
}

export interface Definition extends Pick<Names, 'reads' | 'writes' | 'actsOn'> {
  changesArguments: boolean;
  isClass?: boolean;
}

/** Stands for whatever `import *` binds. */
export const ANY_NAME = '*';

export function namesIn(code: string): Names {
  const python = withoutMagics(code);
  const visitor = new Visitor(python);
  const statements = childrenOf(parser.parse(python).topNode).filter(({ name }) => name !== 'Comment');
  visitor.shown = statements.at(-1)?.from;
  visitor.each(statements);
  return visitor.names;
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
        for (const file of [fileIn(this.textOf(node)) ?? []].flat()) this.names.reads.add(file);
        return;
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

  /** The variable that `a.b[0].c` starts with. */
  private rootOf(node: SyntaxNode | null | undefined): string | undefined {
    if (node?.name === 'MemberExpression') return this.rootOf(node.firstChild);
    return node?.name === 'VariableName' ? this.textOf(node) : undefined;
  }

  private change(node: SyntaxNode | null | undefined): void {
    const name = this.rootOf(node);
    if (name === undefined) return;
    this.names.writes.add(name);
    this.names.changes.add(name);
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
    if (value?.name === 'VariableName' && !value.nextSibling)
      this.names.aliases.set(this.textOf(first), [this.textOf(value)]);
    if (/subplots\(/.test(this.textOf(value)))
      this.names.aliases.set(this.textOf(targets.at(-1)), [this.textOf(first)]);
    if (value?.name === 'CallExpression')
      this.names.madeBy.set(this.textOf(first), this.textOf(value.firstChild));
  }

  private import(children: SyntaxNode[]): void {
    const start = children.findIndex(({ name }) => name === 'import');
    const items = this.text.slice(children[start]?.to, children.at(-1)?.to).replace(/#.*/g, '').split(',');
    const modules = start > 0 ? [this.textOf(children[1])] : items;
    for (const module of modules) this.names.reads.add(fileName(`${/\w+/.exec(module)?.[0] ?? ''}.py`));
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
      const items = [...iterables, ...iterables.flatMap(childrenOf)].flatMap(
        (each) => this.rootOf(each) ?? [],
      );
      this.names.aliases.set(this.textOf(targets.at(-1)), items);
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
    const { names } = this;
    const [callee, list] = [node.firstChild, node.getChild('ArgList')];
    const [name, text] = [this.textOf(callee).slice(-200), this.textOf(list)];
    const isForEffect = node.parent?.name === 'ExpressionStatement' && node.parent.from !== this.shown;
    const { onSubject, changesFirstArgument, file, random } = effectsOf(name, text, isForEffect);
    this.each(children);
    if (/\b(query|eval)$/.test(name))
      for (const [, variable = ''] of text.matchAll(/@(\w+)/g)) this.read(variable);

    const given = childrenOf(list);
    const subject = callee?.name === 'MemberExpression' ? this.rootOf(callee) : undefined;
    if (subject && onSubject === 'changes') this.change(callee);
    for (const each of [onSubject === 'acts' && subject, /\bax\s*=\s*(\w+)/.exec(text)?.[1]])
      if (each) names.actsOn.add(each);
    if (changesFirstArgument) this.change(given[1]);
    if (random === 'draws') this.read(RANDOM);
    if (random) this.bind(RANDOM);
    for (const argument of given) {
      const variable = this.rootOf(argument);
      // A path in a variable goes by that variable's name.
      const path = variable ? `file:the file at ${variable}` : fileIn(this.textOf(argument));
      if (file && path && (!variable || argument.from === given[1]?.from)) names[file].add(path);
      if (variable && callee?.name === 'VariableName') names.passes.push([name, variable]);
    }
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
    const { names, globals, bound } = inner;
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
        .some((name) => names.changes.has(name) || names.actsOn.has(name)),
    };
  }
}
