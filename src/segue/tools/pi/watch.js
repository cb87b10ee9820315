// The extension for one launch by `segue open`. It tells watch.py which conversation is open, and whether Pi is idle.
import { writeFileSync } from "node:fs";

export default function (pi) {
  const report = (isSettled) => (_event, context) => {
    const record = { sessionId: context.sessionManager.getSessionId(), isSettled };
    try {
      writeFileSync(new URL(`${process.pid}.json`, import.meta.url), JSON.stringify(record));
    } catch {
      // Segue has gone, and Pi must go on working.
    }
  };

  pi.on("session_start", report(false));
  pi.on("agent_start", report(false));
  pi.on("agent_settled", report(true)); // the turn is over, retries included
}
