/** Every option and limit, with its default. Flags, variables, help and docs derive from here. */

export const TOOLSETS = ['core', 'notebook', 'envs', 'runs', 'files', 'programs'] as const;
export const DEFAULT_TOOLSETS: Toolset[] = ['core', 'notebook', 'envs', 'runs'];
export type Toolset = (typeof TOOLSETS)[number];

interface NumberSetting {
  initial: number;
  min: number;
  max?: number;
  fractions?: true;
  help: string;
}

export const NUMBERS = {
  maxOutputChars: { initial: 16_000, min: 200, max: 400_000, help: 'Output text in one reply' },
  maxCodeBytes: { initial: 1_000_000, min: 1, help: "A cell's code" },
  maxInputsBytes: { initial: 1_000_000, min: 2, help: "A cell's `inputs`, as JSON" },
  maxInputsDepth: { initial: 64, min: 1, max: 500, help: 'Nesting of `inputs`' },
  maxReplyBytes: { initial: 900_000, min: 20_000, help: 'A whole reply, images included' },
  maxImages: { initial: 6, min: 0, help: 'Images in a reply; the rest are given by path' },
  maxImagePx: { initial: 1568, min: 64, help: 'The long side of an image in a reply' },
  maxDiskOutputBytes: { initial: 256_000_000, min: 100_000, help: "A cell's output on disk" },
  maxKernels: { initial: 64, min: 1, help: 'Live kernels' },
  maxQueuedCells: { initial: 100, min: 0, help: 'Cells waiting in one session' },
  startTimeoutS: { initial: 120, min: 0.1, max: 86_400, fractions: true, help: "A kernel's start" },
  clientTimeoutS: {
    initial: 50,
    min: 0,
    fractions: true,
    help: "A cancel after this long is the client's time-out, and leaves the cell running",
  },
  resumeNoticeS: {
    initial: 1800,
    min: 0,
    fractions: true,
    help: 'A session idle this long tells its next cell that it was resumed',
  },
  sessionIdleS: {
    initial: 604_800,
    min: 0.1,
    fractions: true,
    help: 'A session idle this long stops its kernel and keeps its history',
  },
  supervisorIdleS: {
    initial: 600,
    min: 0.1,
    fractions: true,
    help: 'The supervisor exits after this long with no client and no kernel',
  },
  checkpointIdleS: {
    initial: 0.25,
    min: 0,
    max: 604_800,
    fractions: true,
    help: 'A session idle this long after a cell takes a checkpoint',
  },
  maxCheckpointBytes: {
    initial: 20_000_000_000,
    min: 10_000,
    help: "A session's checkpoints on disk; old automatic ones go first",
  },
  maxUnforkedBytes: {
    initial: 1_000_000_000,
    min: 100_000,
    help: 'Where a kernel cannot fork, a larger variable is left to explicit checkpoints',
  },
  hibernateS: {
    initial: 3600,
    min: 0,
    fractions: true,
    help: 'A fully saved session idle this long frees its memory until its next call; 0 turns hibernation off',
  },
  maxMemoryBytes: { initial: 0, min: 0, help: "A kernel's resident memory; 0 for no limit" },
  memoryWarningPercent: {
    initial: 80,
    min: 0,
    fractions: true,
    help: "A reply warns when its kernel uses this share of the machine's memory, or of its limit",
  },
  sandboxMemoryBytes: {
    initial: 4_000_000_000,
    min: 100_000_000,
    help: 'The memory of all processes in a sandbox',
  },
  sandboxProcesses: { initial: 128, min: 4, help: 'Processes in a sandbox' },
  sandboxTimeoutS: {
    initial: 3600,
    min: 0.1,
    max: 86_400,
    fractions: true,
    help: 'A cell or snippet in a sandbox',
  },
  maxSnippets: { initial: 100, min: 1, help: 'Snippets in one `run_isolated`' },
  runKeepS: {
    initial: 86_400,
    min: 0.1,
    fractions: true,
    help: "A run's results and files are kept this long",
  },
  programTimeoutS: { initial: 300, min: 0.1, max: 86_400, fractions: true, help: "A program's time" },
  maxProgramCalls: { initial: 100, min: 0, help: "A program's calls to other servers" },
  maxInlineFileBytes: { initial: 3_000_000, min: 1, help: 'A file inside `upload_files`' },
  maxUploadBytes: { initial: 1_073_741_824, min: 1, help: 'The files of one upload over REST' },
  maxBodyBytes: { initial: 16_000_000, min: 1000, help: 'Any other HTTP request' },
  maxRequestsPerMinute: { initial: 6000, min: 1, help: "An owner's HTTP requests" },
  maxOwnerSessions: { initial: 100, min: 1, help: "An owner's sessions" },
  maxAuditBytes: {
    initial: 10_000_000,
    min: 1000,
    help: 'The audit log rotates at this size, and keeps five older files',
  },
  spares: {
    initial: 4,
    min: 0,
    help: 'Envs for which kernels are started ahead of need; 0 turns spares and templates off',
  },
  spareIdleS: {
    initial: 1800,
    min: 0.1,
    max: 604_800,
    fractions: true,
    help: "An env's spares end when it has not been used for this long",
  },
} satisfies Record<string, NumberSetting>;

export type Limits = Record<keyof typeof NUMBERS, number>;

export const TEXTS = {
  home: { value: 'DIR', shown: "the platform's data directory", help: 'Where kernelmux keeps its own files' },
  workspace: {
    value: 'DIR',
    shown: '`CLAUDE_PROJECT_DIR`, else the working directory',
    help: 'Where kernels start; session names are per workspace',
  },
  envsDir: { value: 'DIR', shown: '`~/envs`', help: 'Where bare env names resolve' },
  defaultEnv: {
    value: 'ENV',
    shown: "the workspace's `.venv`, else the active venv or conda env, else the managed env",
    help: 'What the env `default` means',
  },
  toolsets: {
    value: 'LIST',
    shown: '`core,notebook,envs,runs`; over HTTP also `files`',
    help: 'The toolsets to offer; `programs` is the last',
  },
  results: {
    value: 'MODE',
    shown: '`structured`',
    help: '`text` leaves out `structuredContent`, for clients that would hide images',
  },
  preload: {
    value: 'LIST',
    shown: "none; the managed env's packages",
    help: 'Modules to import ahead of need, each as `env=module`, or `module` for every env',
  },
  passEnv: { value: 'LIST', shown: 'none', help: 'The environment variables that the sandbox lets in' },
  searchDirs: {
    value: 'LIST',
    shown: 'the usual places',
    help: 'Folders to search for Python and uv after `PATH`, separated as in `PATH`',
  },
};

export const SWITCHES = {
  ephemeral: { help: 'No shared supervisor; kernels end with this process' },
  noFork: { help: 'Fork for no kernel start and no checkpoint, as on macOS and Windows' },
  noCheckpoints: { help: 'Take no automatic checkpoints, and so never hibernate' },
  sandbox: { help: 'Confine every session and run to the workspace' },
  allowNetwork: { help: 'Give the sandbox the network' },
  allowEnvChanges: {
    help: 'Let a confined or HTTP client use `create_env` and `install_packages`, which run unconfined',
  },
  allowRemotes: { help: 'Let a confined or HTTP client use the remotes, where nothing is confined' },
};

export interface Options extends Limits {
  home: string;
  workspace: string;
  envsDir: string;
  defaultEnv?: string;
  toolsets: Toolset[];
  results: 'structured' | 'text';
  searchDirs?: string[];
  ephemeral: boolean;
  fork: boolean;
  checkpoints: boolean;
  sandbox: boolean;
  allowNetwork: boolean;
  allowEnvChanges: boolean;
  allowRemotes: boolean;
  passEnv: string[];
  preload: string[];
}

const CARE = [
  'checkpointIdleS',
  'maxCheckpointBytes',
  'maxUnforkedBytes',
  'hibernateS',
  'maxMemoryBytes',
  'memoryWarningPercent',
  'fork',
  'checkpoints',
] as const;

/** The options that go on applying to a kernel after the client that started it has gone. */
export type Care = Pick<Options, (typeof CARE)[number]>;

export function careOf(options: Options): Care {
  return Object.fromEntries(CARE.map((key) => [key, options[key]])) as Care;
}

/** Bounds of the tools' own parameters. */
export const WAIT_S = { initial: 45, max: 3600 };
export const MAX_TIMEOUT_S = 86_400;
export const SNIPPET_TIMEOUT_S = 60;
/** How long a program's idempotency key holds. */
export const KEY_KEEP_S = 30 * 86_400;
export const MAX_NAME_CHARS = 64;
/** How long a cell may take to heed an interrupt before it is reported as still running. */
export const INTERRUPT_GRACE_S = 3;

export function flagOf(key: string): string {
  return key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

export function variableOf(key: string): string {
  return `KERNELMUX_${flagOf(key).replaceAll('-', '_').toUpperCase()}`;
}
