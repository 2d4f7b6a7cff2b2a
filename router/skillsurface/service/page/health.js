// What is wrong with the library or the server.

const DIAGNOSTIC_ROWS = 20;

function librarySummary(answer) {
  const retrieval = { partial: " · still embedding", lexical: " · routing by words alone" }[answer.ranking?.retrieval];
  return [`${counted(answer.total, "skill")} · version ${answer.library_version.slice(0, 8)}`, retrieval];
}

/** What must be seen in every view: the server's own notes, and files that do not load. */
function healthNotes({ diagnostics, notes }, actions) {
  const broken = new Set(diagnostics.filter(({ level }) => level === "error").map(({ path }) => path)).size;
  const said = `${counted(broken, "file")} ${broken === 1 ? "does" : "do"} not load. A skill that loaded before is served from its last good version. `;
  return [notes.map((note) => text("li", note)), broken > 0 && text("li", said, button("See Diagnostics", "", () => actions.setView("diagnostics")))];
}

function diagnosticsList({ diagnostics, total, notes }, query, actions) {
  if (!total) return text("p.pad.muted", notes.length ? "No file had a problem when the library was last read." : "Every skill loaded cleanly.");
  const [first, more] = firstRows("diagnostics", diagnostics.filter(({ path, message }) => holds(query, path, message)), DIAGNOSTIC_ROWS, actions);
  const row = ({ level, path, line, message }) =>
    text("li.entry", text("div", text("p", chip(level), " ", text("span.id", line ? `${path}:${line}` : path)), text("p", message)));
  return [text("ul", first.map(row)), listEnd(first.length, total, more, query)];
}
