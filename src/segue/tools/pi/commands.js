// Pi has no permissions, so this extension limits a builder to its allowed commands. Segue fills in the list.
const allowedCommands = SEGUE_COMMANDS;

// The pieces that arguments may be made of. None of them can start another command or redirect to a file.
const SAFE_PIECES = [
  /[^;&|<>()$`\\'"\n\r#]/, // a character that is not one of the shell's operators
  /'[^'\n]*'/, // text in single quotes
  /"[^"$`\\\n]*"/, // text in double quotes, with nothing to expand
  /2>&1(?= |$)/, // errors sent to the output
];
const ANY_SAFE_PIECE = SAFE_PIECES.map((piece) => piece.source).join("|");
// Either nothing, or a space and then safe pieces.
const PLAIN_ARGUMENTS = new RegExp(`^( (?:${ANY_SAFE_PIECE})*)?$`);

function isAllowed(command) {
  return allowedCommands.some((allowed) => {
    const commandArguments = command.slice(allowed.length);
    return command.startsWith(allowed) && PLAIN_ARGUMENTS.test(commandArguments);
  });
}

export default function (pi) {
  pi.on("tool_call", ({ toolName, input }) => {
    if (toolName !== "bash" || isAllowed(input.command.trim())) return;
    const reason = `You may run only these, one a call, with plain arguments: ${allowedCommands.join(", ")}`;
    return { block: true, reason };
  });
}
