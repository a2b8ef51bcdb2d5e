import fs from 'node:fs';
import path from 'node:path';
import { basePython } from './world.js';

const MAKE_WHEEL = `import sys, zipfile
file, name, version = sys.argv[1:]
info = f"{name}-{version}.dist-info/"
files = {
    name + ".py": f"VERSION = {version!r}\\ndef main(): print(VERSION)",
    info + "METADATA": f"Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\n",
    info + "WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
    info + "entry_points.txt": f"[console_scripts]\\n{name} = {name}:main\\n",
}
files[info + "RECORD"] = "".join(f"{each},,\\n" for each in [*files, info + "RECORD"])
with zipfile.ZipFile(file, "w") as wheel:
    for each, text in files.items(): wheel.writestr(each, text)`;

/** A package with one module and one command, in the world's `wheels` folder. */
export async function wheelOf(world, name, version) {
  const file = path.join(world.folder('wheels'), `${name}-${version}-py3-none-any.whl`);
  await world.run(basePython, ['-c', MAKE_WHEEL, file, name, version]);
  return file;
}

/** Each file's size and time, less the bytecode that Python itself keeps of its standard library. */
export function snapshot(folder, under = '') {
  return fs.readdirSync(path.join(folder, under), { withFileTypes: true }).flatMap((entry) => {
    const name = path.join(under, entry.name);
    if (entry.name === '__pycache__' && !under.includes('site-packages')) return [];
    if (entry.isDirectory()) return snapshot(folder, name);
    const { size, mtimeMs } = fs.lstatSync(path.join(folder, name));
    return [`${name} ${size} ${mtimeMs}`];
  });
}
