// The answers to "Why?".

function explanation(found) {
  const { fix, standing, rivals, notes } = found;
  return [
    headline(found),
    fix && text("p", text("b", "To change that: "), forPage(fix)),
    standing && text("div.scroll", scoreTable([...rivals, standing])),
    noteList(notes),
  ];
}

function overview({ message, picks, closest, notes }) {
  const standings = [...picks.map(({ standing }) => standing).filter(Boolean), ...closest];
  return [text("p", message), picks.map(headline), standings.length > 0 && text("div.scroll", scoreTable(standings)), noteList(notes)];
}

const headline = ({ stage, cause, message }) => text("p", chip(cause.replaceAll("-", " "), stage), " ", message);
const noteList = (notes) => notes.map((note) => text("p.muted", forPage(note)));

/** A column for each skill, and a row for each signal that counts for any of them. */
function scoreTable(standings) {
  const row = (title, value) => text("tr", element("th", { scope: "row" }, title), standings.map((one) => text("td", value(one))));
  const signals = Object.keys(standings[0].signals).filter((name) => standings.some((one) => Math.abs(one.signals[name]) >= 0.005));
  return text(
    "table",
    text("thead", text("tr", text("td"), standings.map(({ id }) => element("th.id", { scope: "col" }, id)))),
    text(
      "tbody",
      row("Confidence", ({ confidence }) => meter(confidence)),
      row("Rank", ({ rank }) => rank ?? "over 100"),
      row("Shared words", ({ words }) => words.map(({ word }) => word).join(", ") || "none"),
      row("Score", ({ score }) => score.toFixed(2)),
    ),
    text("tbody.muted", signals.map((name) => row(`from ${name}`, (one) => (one.signals[name] ?? 0).toFixed(2)))),
  );
}
