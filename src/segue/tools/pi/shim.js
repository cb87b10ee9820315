// Pi's extension. It passes Pi's events to `ask`, which Segue puts above this line.
export default function (pi) {
  function tellSegue(eventName, event, context) {
    return ask(eventName, {
      session_id: context.sessionManager.getSessionId(),
      cwd: context.cwd,
      tool_name: event.toolName,
      tool_input: eventName === "tool_call" ? event.input : undefined,
    });
  }

  pi.on("session_start", async (event, context) => {
    await tellSegue("session_start", event, context);
  });

  // Give the model Segue's text, such as new mail, with the user's prompt.
  pi.on("before_agent_start", async (event, context) => {
    const reply = await tellSegue("before_agent_start", event, context);
    if (!reply.additionalContext) return;
    return { message: { customType: "segue", content: reply.additionalContext, display: false } };
  });

  // Block a call that the guard refuses.
  pi.on("tool_call", async (event, context) => {
    const reply = await tellSegue("tool_call", event, context);
    if (!reply.permissionDecisionReason) return;
    return { block: true, reason: reply.permissionDecisionReason };
  });

  // Add Segue's text to the result of a call.
  pi.on("tool_result", async (event, context) => {
    const reply = await tellSegue("tool_result", event, context);
    if (!reply.additionalContext) return;
    return { content: [...event.content, { type: "text", text: reply.additionalContext }] };
  });

  pi.on("session_shutdown", async (event, context) => {
    await tellSegue("session_shutdown", event, context);
  });
}
