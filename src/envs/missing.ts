/** The next step after a `ModuleNotFoundError`. */
import type { EnvRecord } from '../store/records.js';

/** Modules whose package has another name. */
const PACKAGES: ReadonlyMap<string, string> = new Map(
  Object.entries({
    sklearn: 'scikit-learn',
    skimage: 'scikit-image',
    cv2: 'opencv-python',
    PIL: 'pillow',
    yaml: 'pyyaml',
    bs4: 'beautifulsoup4',
    dateutil: 'python-dateutil',
    dotenv: 'python-dotenv',
    docx: 'python-docx',
    pptx: 'python-pptx',
    fitz: 'pymupdf',
    Bio: 'biopython',
    umap: 'umap-learn',
    imblearn: 'imbalanced-learn',
    psycopg2: 'psycopg2-binary',
    jwt: 'pyjwt',
    serial: 'pyserial',
    attr: 'attrs',
    pkg_resources: 'setuptools',
  }),
);

/** Undefined unless the exception says that a module is missing. */
export function missingModuleHint(
  exception: { name: string; value: string },
  env: EnvRecord,
  hasEnvTools: boolean,
  sealed = false,
): string | undefined {
  if (exception.name !== 'ModuleNotFoundError' && exception.name !== 'ImportError') return undefined;
  // pandas words it its own way for an optional dependency.
  const module = /No module named '(\w+)'|(?:optional dependency '|`Import )(\w+)/
    .exec(exception.value)
    ?.slice(1)
    .find(Boolean);
  if (module === undefined) return undefined;
  const name = PACKAGES.get(module) ?? module;
  const check = "Unless it is the user's own module or a typo,";
  if (sealed) return `${check} ask the user to install ${name}: this client may not change an env.`;
  if (env.kind === 'remote' || (!hasEnvTools && env.kind !== 'interpreter'))
    return `${check} execute "%pip install ${name}", then this cell again.`;
  if (env.kind === 'interpreter')
    return `${check} call create_env(name="work", packages=["${name}"]), and use that env in a new session.`;
  return `${check} call install_packages(env=${JSON.stringify(env.name)}, packages=["${name}"]), then execute again. Variables are kept.`;
}
