// SPDX-License-Identifier: MIT
// Turns on V8's jitdump in each Node process: NODE_OPTIONS="--require .../preload.cjs".
//
// NODE_OPTIONS takes --perf-prof but not the flags that say where V8 writes, so V8 would litter the
// working folder, and crash where that is read-only. V8 reads them only at start-up. So before any
// of the program has run, this starts Node again in the same process with the flags on its command
// line. The second time round it hides what it did. On any doubt it does nothing.
'use strict';

const fs = require('fs');

const FLAGS_VARIABLE = 'PERFCY_NODE_FLAGS'; // one a line, for restart.c and for the second start
const PATH_FLAG = '--perf-prof-path=';
const LINK_TRIES = 50;
const LINK_WAIT_MILLISECONDS = 10;
const DUMP_NAME = `jit-${process.pid}.dump`;
// "+" is a file in /tmp with no name. V8 refuses /dev/null, and then logs to standard output.
const WITHOUT_LOG = ['--no-logfile-per-isolate', '--logfile=+'];
// The user's own use of V8's log, and what does not survive a second start.
const CONFLICTING = /(^|\s)--(prof|log|perf[-_](prof|basic[-_]prof)|ll[-_]prof|inspect|title|jitless|build-snapshot)(?![-_]unw)/;

function isPlainNode() {
  const { versions } = process;
  if (versions.electron || versions.bun || versions.deno || process.pkg) return false;
  // A single executable application takes no Node flags. Early versions warn if asked directly.
  return parseInt(versions.node, 10) >= 18 && /^node(js)?[-\d.]*$/.test(require('path').basename(process.execPath));
}

function hasPathFlag() {
  const [major, minor] = process.versions.v8.split('.').map(Number);
  return major > 12 || (major === 12 && minor >= 4);
}

// A process with the same pid, earlier or in another namespace, may have that name already.
function claimDump(folder) {
  try {
    fs.writeFileSync(`${folder}/${DUMP_NAME}`, '', { flag: 'wx' });
    return folder;
  } catch {
    return fs.mkdtempSync(`${folder}/node-`);
  }
}

function mayBeLink(path) {
  const status = fs.lstatSync(path, { throwIfNoEntry: false });
  return !status || status.isSymbolicLink();
}

// An older V8 can write only in the working folder, so a link there leads it to ours.
// Such another process has its own link there while it starts.
function linkDump(folder) {
  for (let tries = 0; tries < LINK_TRIES; tries++) {
    try {
      fs.symlinkSync(`${folder}/${DUMP_NAME}`, DUMP_NAME);
      return true;
    } catch (error) {
      if (error.code !== 'EEXIST' || !mayBeLink(DUMP_NAME)) break;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, LINK_WAIT_MILLISECONDS);
    }
  }
  return false;
}

function findDump(flags) {
  if (!hasPathFlag() && flags.includes('--perf-prof')) return fs.readlinkSync(DUMP_NAME);
  const folder = flags.find((flag) => flag.startsWith(PATH_FLAG))?.slice(PATH_FLAG.length);
  return `${folder || process.env.PERFCY_JITDUMP_DIR}/${DUMP_NAME}`;
}

function unlinkDump(flags) {
  if (!hasPathFlag() && flags.includes('--perf-prof')) fs.unlinkSync(DUMP_NAME);
}

function chooseFlags(folder) {
  if (hasPathFlag()) return ['--perf-prof', PATH_FLAG + folder];
  if (linkDump(folder)) return ['--perf-prof'];
  // A perf map in /tmp gives names without lines.
  return fs.existsSync(`/tmp/perf-${process.pid}.map`) ? [] : ['--perf-basic-prof'];
}

// The library acts as it is loaded, on the variable. It is no addon, so Node then refuses it.
function callNative(variable, value) {
  process.env[variable] = value;
  try {
    process.dlopen({ exports: {} }, `${__dirname}/native.so`);
  } catch {
    delete process.env[variable];
  }
}

function restart() {
  const folder = process.env.PERFCY_JITDUMP_DIR;
  if (!folder || !folder.startsWith('/') || folder.includes('\n') || !isPlainNode()) return;
  if (CONFLICTING.test([process.env.NODE_OPTIONS, ...process.execArgv].join(' '))) return;
  fs.accessSync(folder, fs.constants.W_OK);
  fs.accessSync('/tmp', fs.constants.W_OK);
  const own = claimDump(folder);
  const flags = chooseFlags(own);
  if (!flags.includes('--perf-prof')) fs.rmSync(`${own}/${DUMP_NAME}`, { force: true });
  if (!flags.length) return;
  callNative(FLAGS_VARIABLE, [...flags, ...WITHOUT_LOG].join('\n'));
  unlinkDump(flags); // only if the restart failed
}

// Programs pass execArgv on to workers, which refuse V8's flags.
function hideRestart() {
  const flags = process.env[FLAGS_VARIABLE].split('\n');
  delete process.env[FLAGS_VARIABLE];
  if (process.execArgv[0] !== flags[0]) return;
  process.execArgv.splice(0, flags.length);
  const dump = findDump(flags);
  unlinkDump(flags);
  callNative('PERFCY_NODE_FLUSH', dump);
}

try {
  delete require.cache[__filename];
  if (require('worker_threads').isMainThread) (FLAGS_VARIABLE in process.env ? hideRestart : restart)();
} catch {
  // The program runs without a jitdump, and perfcy says so if it matters.
}
