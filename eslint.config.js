import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import { createTypeScriptImportResolver } from 'eslint-import-resolver-typescript';
import { importX } from 'eslint-plugin-import-x';
import globals from 'globals';
import ts from 'typescript-eslint';

// A folder of src/ may import only from those after it.
const LAYERS = [
  'library',
  'frontends/cli',
  'supervisor',
  'frontends',
  'replies',
  'api',
  'files',
  'runs',
  'sessions',
  'notebooks',
  'kernel',
  'sandbox',
  'envs',
  'store',
  'outputs',
  'render',
  'relay',
  'config',
  'util',
];
// A library may appear only in the folders that own it.
const OWNERS = {
  '@modelcontextprotocol/*': ['frontends', 'api', 'replies', 'runs'],
  zeromq: ['kernel'],
  '@jupyterlab/**': ['kernel'],
};

// Any layer may word an error, and the command line is a layer of its own above the other frontends.
const EXCEPT = { replies: ['errors'] };

const zones = LAYERS.flatMap((layer, index) =>
  LAYERS.slice(0, index).map((above) => ({
    target: layer === 'frontends' ? 'src/frontends/!(cli)/**' : `src/${layer}`,
    from: `src/${above}`,
    except: EXCEPT[above],
    message: `${layer}/ may not import ${above}/; see docs/architecture.md.`,
  })),
);

function libraries(layer) {
  const patterns = Object.entries(OWNERS)
    .filter(([, owners]) => !owners.includes(layer))
    .map(([name, owners]) => ({ group: [name], message: `It belongs in ${owners.join(', ')}/.` }));
  if (layer === 'outputs')
    patterns.push({ regex: '^node:(fs|net|child_process)', message: 'outputs/ does no I/O.' });
  return { files: [`src/${layer}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
}

export default defineConfig(
  { ignores: ['dist', '.cache'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['src/**/*.{ts,tsx}'],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { 'import-x': importX },
    settings: {
      'import-x/extensions': ['.ts', '.tsx'],
      'import-x/resolver-next': [createTypeScriptImportResolver()],
    },
    rules: {
      'import-x/no-cycle': ['error', { ignoreExternal: true }],
      'import-x/no-restricted-paths': ['error', { zones }],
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
    files: ['src/replies/errors/*.ts'],
    rules: { '@typescript-eslint/explicit-module-boundary-types': 'off' },
  },
  LAYERS.filter((layer) => !layer.includes('/')).map(libraries),
);
