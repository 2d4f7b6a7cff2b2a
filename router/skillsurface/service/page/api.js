// Requests to the server.

const PATIENCE_MS = 60_000;
/** The server's advice is written for the command line too. Here there is a control for it. */
const CONTROLS = [
  [/See `skillsurface list`\./g, "Look for it with Find a skill."],
  [/ See `skillsurface feedback --list`\./g, ""],
  [/run `skillsurface feedback --remove \S+`/g, "remove the mark"],
];

let token = "";

class Unauthorized extends Error {}

const forPage = (advice) => CONTROLS.reduce((said, [flag, control]) => said.replace(flag, control), advice);

async function call(method, path, body) {
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const sent = { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(PATIENCE_MS) };
  const response = await fetch(path, sent).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.status === 401) throw new Unauthorized(token ? "That is not this server's token." : "");
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  // Without the server's own message, this is a proxy's page.
  throw new Error(forPage(answer?.error?.message ?? `The server cannot be reached (status ${response.status}).`));
}

/** Throws if it could not travel in a header, where `fetch` would fail as if the server were away. */
function useToken(typed) {
  const odd = typed.trim().match(/[^ -~]/u)?.[0];
  if (odd) {
    const code = odd.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
    throw new Unauthorized(`A token is plain ASCII, but this one has ${odd} (U+${code}). Copy it again, without quotes.`);
  }
  token = typed.trim();
}
