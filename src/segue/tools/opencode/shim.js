// OpenCode's plugin, for versions 1 and 2. It passes OpenCode's events to `ask`, which Segue puts above this line.

// Return the handlers that both versions use. Each takes the id of a conversation.
function segueHandlers(cwd) {
  // OpenCode has no event for the end of a conversation, so they all end when OpenCode exits.
  const conversations = new Set();
  const tellSegue = (event, id, details) => ask(event, { session_id: id, cwd, ...details });

  return {
    // Return Segue's text for the model, if there is any. The first prompt also starts the conversation.
    async onPrompt(id) {
      if (!conversations.has(id)) {
        conversations.add(id);
        await tellSegue("session.created", id);
      }
      const reply = await tellSegue("chat.message", id);
      return reply.additionalContext;
    },

    // Throw if the guard refuses the call. OpenCode then skips the call, and shows the model the reason.
    async beforeCall(id, tool, input) {
      const reply = await tellSegue("tool.execute.before", id, { tool_name: tool, tool_input: input });
      if (reply.permissionDecisionReason) throw new Error(reply.permissionDecisionReason);
    },

    // Return Segue's text for the model, if there is any.
    async afterCall(id) {
      const reply = await tellSegue("tool.execute.after", id);
      return reply.additionalContext;
    },

    onExit() {
      return Promise.all([...conversations].map((id) => tellSegue("dispose", id)));
    },
  };
}

export default {
  id: "segue",

  // The entry point of version 2. It returns the function to call on exit.
  async setup(context) {
    if (!context.session) return; // Version 1 calls this too, without `session`.
    const segue = segueHandlers(context.location?.directory ?? process.cwd());

    async function showModel(sessionID, text) {
      if (text) await context.session.synthetic({ sessionID, text, resume: false });
    }

    await context.session.hook("prompt", async ({ sessionID }) => {
      await showModel(sessionID, await segue.onPrompt(sessionID));
    });
    await context.tool.hook("execute.before", ({ sessionID, tool, input }) => segue.beforeCall(sessionID, tool, input));
    await context.tool.hook("execute.after", async ({ sessionID }) => {
      await showModel(sessionID, await segue.afterCall(sessionID));
    });
    return segue.onExit;
  },

  // The entry point of version 1. It returns the hooks, which change their second argument in place.
  async server({ directory }) {
    const segue = segueHandlers(directory);
    return {
      "chat.message": async ({ sessionID }, { message, parts }) => {
        const text = await segue.onPrompt(sessionID);
        if (!text) return;
        const id = `prt_${message.id.slice("msg_".length)}segue`; // A part's id must start with prt_.
        parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
      },

      "tool.execute.before": ({ sessionID, tool }, { args }) => segue.beforeCall(sessionID, tool, args),

      "tool.execute.after": async ({ sessionID }, result) => {
        if (typeof result?.output !== "string") return; // Mail stays unread until there is a text to add it to.
        const text = await segue.afterCall(sessionID);
        if (text) result.output += `\n\n${text}`;
      },

      // Let a Segue command tell which conversation called it.
      "shell.env": ({ sessionID }, { env }) => {
        if (sessionID) env.OPENCODE_SESSION_ID = sessionID;
      },

      dispose: segue.onExit,
    };
  },
};
