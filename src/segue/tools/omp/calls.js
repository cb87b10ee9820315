// Oh My Pi's `--tools` leaves MCP servers' and extensions' tools on, so this extension refuses every tool that is not
// listed. Segue fills in the list.
const allowedTools = SEGUE_TOOLS;

// A URL as a path reaches the web, another machine, or one of Oh My Pi's other tools. These forms count as URLs.
const URL_OPENINGS = [
  /[a-z][\w+.-]*:\/\//,
  /https?:\//, // Oh My Pi adds the missing slash
  /www\./,
];
const ANY_URL_OPENING = URL_OPENINGS.map((opening) => opening.source).join("|");
const URL_PATH = new RegExp(`^(?!artifact:|skill:|rule:)(?:${ANY_URL_OPENING})`, "i");
// One `path` may be a list, as in `src; tests` or `["src", "tests"]`, and each entry may be quoted or begin with `@`.
const AROUND_A_PATH = /[\s;,"'@[\]{}]+/;
// An edit is a text. It names its files in lines such as `[src/app.py#1A2B]`, `MV new.py` or `*** Add File: new.py`.
const NAMES_A_FILE = /^\s*(?:\[|MV\s|\*\*\* )/;

function namesUrl(toolName, input) {
  const places = [String(input.path ?? "")];
  if (toolName === "edit") {
    const lines = String(input.input ?? "").split("\n");
    places.push(...lines.filter((line) => NAMES_A_FILE.test(line)));
  }
  const paths = places.flatMap((place) => place.split(AROUND_A_PATH));
  return paths.some((path) => URL_PATH.test(path));
}

function refusal(toolName, input) {
  if (!allowedTools.includes(toolName)) return `You may use only these tools: ${allowedTools.join(", ")}`;
  if (namesUrl(toolName, input)) return "You may use only the paths of files.";
  if (toolName === "bash" && Object.keys(input.env ?? {}).length) return "You may not set a command's variables.";
}

export default function (omp) {
  omp.on("tool_call", ({ toolName, input }) => {
    const reason = refusal(toolName, input);
    if (reason) return { block: true, reason };
  });
}
