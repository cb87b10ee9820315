// Written by segue install, which replaces this file. It only passes events on to `segue hook`.
import { execFile } from "node:child_process";

// Segue fills in the command that runs its hook for this tool.
const [program, ...hookArguments] = SEGUE_HOOK;
const HOOK_TIMEOUT_MS = 15000;

// Run Segue's hook for an event, and return what it prints.
function runHook(event, payload) {
  return new Promise((resolve) => {
    const options = { timeout: HOOK_TIMEOUT_MS };
    const child = execFile(program, [...hookArguments, event], options, (_error, output) => resolve(output));
    child.stdin.on("error", () => {}); // The hook may exit before it has read the payload.
    child.stdin.end(JSON.stringify(payload));
  });
}

// Tell Segue about an event, and return its reply. The reply may have `additionalContext`, a text for the model, or
// `permissionDecisionReason`, the reason to refuse a call. After any failure it is empty, so that the agent can go on.
async function ask(event, payload) {
  try {
    const output = await runHook(event, payload);
    return JSON.parse(output).hookSpecificOutput ?? {};
  } catch {
    return {};
  }
}
