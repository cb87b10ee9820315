// Oh My Pi's `--tools` leaves MCP servers' and extensions' tools on, so this extension refuses every tool that is not
// listed. Segue fills in the list.
const allowedTools = SEGUE_TOOLS;

function refusal(toolName, input) {
  if (!allowedTools.includes(toolName)) return `You may use only these tools: ${allowedTools.join(", ")}`;
  // A URL as a path reaches the web, another machine, or one of Oh My Pi's other tools.
  const isUrl = /^(?!artifact:|skill:|rule:)[a-z][\w+.-]*:\/\//i.test(String(input.path ?? "").trim());
  if (isUrl) return "You may use only the paths of files.";
  if (toolName === "bash" && Object.keys(input.env ?? {}).length) return "You may not set a command's variables.";
}

export default function (omp) {
  omp.on("tool_call", ({ toolName, input }) => {
    const reason = refusal(toolName, input);
    if (reason) return { block: true, reason };
  });
}
