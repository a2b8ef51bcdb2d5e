// Writes dist/types/, the library's declarations. They import nothing, since zod is not a dependency.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import ts from 'typescript';

const PUBLIC = ['index.ts', 'library/connect.ts', 'library/error.ts', 'library/types.ts'];
const DERIVED = 'library/schema-types.ts';

const camelCase = (name) => name.replace(/[-_](.)/g, (_, letter) => letter.toUpperCase());

/** A type written out in full. `schema` is a JSON schema of the same shape, whose descriptions become comments. */
function expand(checker, type, schema, indent = '') {
  if (type.isUnion() && !(type.flags & ts.TypeFlags.Boolean)) {
    const members = type.types.map((member) => expand(checker, member, schema, indent));
    if (members[0] === 'undefined') members.push(members.shift());
    return members.join(' | ').replace('false | true', 'boolean');
  }
  if (checker.isArrayType(type))
    return `Array<${expand(checker, checker.getTypeArguments(type)[0], schema?.items, indent)}>`;
  if (!(type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection))) return checker.typeToString(type);

  const inner = `${indent}  `;
  const lines = checker.getPropertiesOfType(type).flatMap((property) => {
    const field = schema?.properties?.[property.name];
    const optional = property.flags & ts.SymbolFlags.Optional ? '?' : '';
    return [
      ...(field?.description ? [`/** ${field.description.replaceAll('*/', '*\\/')} */`] : []),
      `${property.name}${optional}: ${expand(checker, checker.getTypeOfSymbol(property), field, inner)};`,
    ];
  });
  const rest = type.getStringIndexType();
  if (rest) lines.push(`[key: string]: ${expand(checker, rest, undefined, inner)};`);
  return ['{', ...lines.map((line) => inner + line), `${indent}}`].join('\n');
}

/** What the built program says of its tools and options, in the shape of the derived types. */
function descriptions(dist) {
  const tools = JSON.parse(fs.readFileSync(path.join(dist, 'tools.json'), 'utf8'));
  const { options } = JSON.parse(
    execFileSync(process.execPath, [path.join(dist, 'main.js'), '--help', '--json']),
  );
  const objectOf = (entries) => ({ properties: Object.fromEntries(entries) });
  return {
    Methods: objectOf(
      tools.map(({ name, description, inputSchema: input, outputSchema: result }) => [
        camelCase(name),
        { description, properties: { input, result } },
      ]),
    ),
    ConnectOptions: objectOf(
      options.map(({ flag, help, initial }) => [
        camelCase(flag.slice(2)),
        { description: `${help}. Default on the command line: ${initial}.` },
      ]),
    ),
  };
}

export function writeDeclarations(root, dist) {
  const source = (name) => path.join(root, 'src', name);
  const write = (name, text) => {
    const file = path.join(dist, 'types', name.replace(/\.ts$/, '.d.ts'));
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text);
  };
  const { config } = ts.readConfigFile(path.join(root, 'tsconfig.json'), ts.sys.readFile);
  const { options } = ts.convertCompilerOptionsFromJson(config.compilerOptions, root);

  for (const name of PUBLIC)
    write(
      name,
      ts.transpileDeclaration(fs.readFileSync(source(name), 'utf8'), { fileName: name }).outputText,
    );

  const host = { ...ts.createCompilerHost(options), jsDocParsingMode: ts.JSDocParsingMode.ParseNone };
  const program = ts.createProgram([source(DERIVED)], options, host);
  const checker = program.getTypeChecker();
  const schemas = descriptions(dist);
  const types = checker
    .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(source(DERIVED))))
    .map(
      (symbol) =>
        `export interface ${symbol.name} ${expand(checker, checker.getDeclaredTypeOfSymbol(symbol), schemas[symbol.name])}\n`,
    );
  write(DERIVED, types.join('\n'));
}
