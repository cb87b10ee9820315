// OpenCode's plugin for one headless turn. It adds Segue's hooks, and stops OpenCode from silently waiting out a limit.
import { writeSync } from "node:fs";
import shim from "./shim.js";

const LONGEST_WAIT_MS = 60_000;
const STDOUT = 1;

export default {
  id: "segue-turn", // The shim may be installed as well, under its own id.

  // Version 2 lets a plugin cancel a retry.
  async setup(context) {
    if (!context.session) return; // Version 1 calls this too, without `session`.
    await context.session.hook("retry", (event) => {
      if (event.decision?.delay > LONGEST_WAIT_MS) event.decision = { retry: false };
    });
    return shim.setup(context);
  },

  // Version 1 does not. So print a `long_wait` event among OpenCode's own output, and Segue's runner ends the turn.
  async server(input) {
    const hooks = await shim.server(input);
    return {
      ...hooks,
      async event({ event }) {
        if (event.type !== "session.status") return;
        const { status, sessionID } = event.properties ?? {};
        const isLongWait = status.type === "retry" && status.next - Date.now() > LONGEST_WAIT_MS;
        if (isLongWait) {
          const line = JSON.stringify({ ...status, type: "long_wait", sessionID });
          writeSync(STDOUT, `\n${line}\n`);
        }
      },
    };
  },
};
