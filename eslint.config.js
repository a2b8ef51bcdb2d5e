import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';

// A folder of src/ may import only from those after it.
const LAYERS = [
  'cli',
  'relay',
  'supervisor',
  'viewer',
  'http',
  'mcp',
  'files',
  'runs',
  'sessions',
  'kernel',
  'envs',
  'store',
  'outputs',
  'core',
];
// A library may appear only in the folders that own it.
const OWNERS = {
  '@modelcontextprotocol/': ['http', 'mcp', 'runs'],
  zeromq: ['kernel'],
  '@jupyterlab/': ['kernel'],
};

function boundaries(layer, index) {
  const above =
    layer === 'relay'
      ? LAYERS.filter((other) => other !== 'relay' && other !== 'core')
      : LAYERS.slice(0, index);
  const banned = [
    [
      `^(\\.\\.\\/)+(${above.join('|')})\\/`,
      `${layer}/ may not import this layer; see docs/architecture.md.`,
    ],
    ...Object.entries(OWNERS)
      .filter(([, owners]) => !owners.includes(layer))
      .map(([name, owners]) => [
        `^${name.replaceAll('/', '\\/')}`,
        `${name} belongs in ${owners.join(', ')}/.`,
      ]),
    ...(layer === 'outputs' ? [['^node:(fs|net|child_process)', 'outputs/ does no I/O.']] : []),
  ];
  const importing =
    ':matches(ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration)';
  return {
    files: [`src/${layer}/**`],
    rules: {
      'no-restricted-syntax': [
        'error',
        ...banned.map(([pattern, message]) => ({
          selector: `${importing}[source.value=/${pattern}/]`,
          message,
        })),
      ],
    },
  };
}

export default defineConfig(
  { ignores: ['dist', '.cache'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['src/**/*.{ts,tsx}'],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': ['error', { allowTypedFunctionExpressions: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': [
        'error',
        { ignoreArrowShorthand: true, ignoreVoidOperator: true },
      ],
      '@typescript-eslint/no-meaningless-void-operator': 'off',
    },
  },
  {
    files: ['src/core/problems/*.ts'],
    rules: { '@typescript-eslint/explicit-module-boundary-types': 'off' },
  },
  LAYERS.map(boundaries),
);
