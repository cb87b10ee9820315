// The extension for one launch by `segue open`. It tells watch.py which conversation is open, and whether it is idle.
import { writeFileSync } from "node:fs";

export default function (omp) {
  function report(context, isSettled) {
    if (!context.hasUI) return; // A sub-agent loads this extension too.
    const record = { sessionId: context.sessionManager.getSessionId(), isSettled };
    try {
      writeFileSync(new URL(`${process.pid}.json`, import.meta.url), JSON.stringify(record));
    } catch {
      // Segue has gone, and Oh My Pi must go on working.
    }
  }

  for (const name of ["session_start", "session_switch", "agent_start"]) {
    omp.on(name, (_event, context) => report(context, false));
  }
  omp.on("agent_end", (event, context) => report(context, !event.willContinue)); // it continues in order to retry
}
