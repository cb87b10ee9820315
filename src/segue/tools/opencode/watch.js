// The plugin for one launch by `segue open`. It tells watch.py which conversations this process works in.
import { writeFileSync } from "node:fs";

// For each conversation: when version 1 will next retry, in milliseconds, or null.
const retries = {};

function report(sessionID, retryAt = null) {
  retries[sessionID] = retryAt;
  try {
    writeFileSync(new URL(`${process.pid}.json`, import.meta.url), JSON.stringify(retries));
  } catch {
    // Segue has gone, and OpenCode must go on working.
  }
}

export default {
  id: "segue-open",

  // Version 2. Version 1 calls this too, with less.
  async setup(context) {
    await context.session?.hook("prompt", (event) => report(event.sessionID));
  },

  // Version 1, which stores nothing while it waits to retry.
  async server() {
    return {
      async event({ event: { type, properties } }) {
        if (type === "session.status") report(properties.sessionID, properties.status.next);
      },
    };
  },
};
