#!/usr/bin/env node
// The `dsanchor` command of the npm package: it runs the program from the package for this platform.
"use strict";

const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const { optionalDependencies } = require("./package.json");

/** @typedef {import("node:child_process").ChildProcess} ChildProcess */

const IS_WINDOWS = process.platform === "win32";

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`dsanchor: ${message}`);
  process.exit(1);
}

/** @returns {string} The path of the program. */
function findProgram() {
  const platform = `${process.platform}-${process.arch}`;
  const name = `dsanchor-${platform}`;
  if (!(name in optionalDependencies)) {
    fail(`npm has no build for ${platform}. Build dsanchor from its source, with cargo.`);
  }
  try {
    return require.resolve(`${name}/dsanchor${IS_WINDOWS ? ".exe" : ""}`);
  } catch {
    return fail(
      `the package ${name}, which holds the program, is not installed. Install dsanchor again with ` +
        "--include=optional. On a Linux without glibc, such as Alpine, build it from its source, with cargo.",
    );
  }
}

/**
 * Starts a shell that sends `child` one signal: the one that it is told, or SIGKILL if the launcher dies first.
 *
 * A second signal makes dsanchor quit without cleaning up, so one that went to the whole process group, as Ctrl+C does,
 * must not be passed on. Node cannot tell where a signal was sent, but such a signal ends this shell before it is told.
 * @param {ChildProcess} child
 * @returns {ChildProcess | undefined}
 */
function startRelay(child) {
  // On Windows the console signals the child itself, and Node's children end with it.
  if (IS_WINDOWS || !child.pid) return undefined;
  const script = `ulimit -c 0; read -r name; kill -s "\${name:-KILL}" ${child.pid}`;
  const relay = spawn("/bin/sh", ["-c", script], { stdio: ["pipe", "ignore", "ignore"], env: {} });
  relay.stdin.on("error", () => {});
  return relay;
}

/**
 * Runs the program as a child, and ends as it does.
 * @param {string} program
 * @param {string[]} args
 * @returns {void}
 */
function runAsChild(program, args) {
  for (const name of ["HUP", "INT", "QUIT", "TERM", "BREAK"]) {
    process.on(`SIG${name}`, () => {
      const witness = relay;
      relay = startRelay(child);
      witness?.stdin?.end(`${name}\n`);
    });
  }
  const child = spawn(program, args, { stdio: "inherit" });
  let relay = startRelay(child);
  child.on("error", (error) => fail(`${program} could not be started: ${error.message}`));
  child.on("exit", (code, signal) => {
    relay?.kill("SIGKILL");
    if (!signal) process.exit(code);
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
    // Node ignores some signals, such as SIGPIPE.
    process.exit(128 + constants.signals[signal]);
  });
}

const program = findProgram();
const args = process.argv.slice(2);
// From Node 22.15 the program can take the launcher's place, and then there is nothing to pass on.
if (process.execve && !IS_WINDOWS) process.execve(program, [program, ...args], process.env);
else runAsChild(program, args);
