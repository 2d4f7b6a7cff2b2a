// What each mode costs: the cards, and the table that compares them.

const MODES = {
  auto: "What fits, plus the picks",
  retrieval: "Only the picks",
  names: "All names, plus the picks",
  "all-off": "Every skill as one line",
  default: "In full if autoloaded",
  "all-on": "Every skill in full",
};
const COMPARED_ROWS = 10;

const totalTokens = (prompt) => prompt.tokens.system + prompt.tokens.turn;
const onSurface = (prompt, surface) => prompt.skills.filter((shown) => shown.surface === surface);
const shownById = (prompt) => new Map(prompt.skills.map((shown) => [shown.id, shown]));
const fits = (answer, mode) => answer.modes[mode].mode === mode;

/** Of a mode that is over the budget. */
function wouldCost(answer, mode) {
  const cost = answer.would_cost[mode];
  if (!cost) return `>${count(answer.modes[mode].budget)}`;
  return cost.estimated ? `≈${count(Number(cost.tokens.toPrecision(2)))}` : count(cost.tokens);
}

function modeCard(mode) {
  const radio = element("input", { type: "radio", name: "mode", value: mode });
  const cost = element("span.cost", { id: `cost-${mode}` });
  return text("label.card.mode", radio, text("span.id", mode), text("span.muted.meaning", MODES[mode]), cost);
}

/** What goes under a mode's name. A full bar is the costliest mode that fits. */
function modeCost(answer, mode) {
  const prompt = answer.modes[mode];
  const figure = (tokens) => text("span", text("b", tokens), text("span.muted", " tokens"));
  if (!fits(answer, mode)) {
    const times = (answer.would_cost[mode]?.tokens ?? 0) / prompt.budget;
    const excess = times >= 2 ? `${count(Math.round(times))} times the budget` : "Over the budget";
    return [text("span.over", figure(wouldCost(answer, mode))), text("span.bar.overflowing"), text("span.over", excess)];
  }
  const most = Math.max(1, ...Object.values(answer.modes).map(totalTokens));
  const part = (name, tokens) =>
    element(`span.${name}`, { title: `${name}: ${count(tokens)} tokens`, style: `width: ${(100 * tokens) / most}%` });
  const groups = ["inline", "listed", "named"].map((surface) => [surface, onSurface(prompt, surface)]);
  const parts = groups.map(([surface, skills]) => part(surface, sum(skills.map((shown) => shown.tokens))));
  const sizes = [...groups.map(([surface, skills]) => [surface, skills.length]), ["hidden", answer.total - prompt.skills.length]];
  return [
    figure(count(totalTokens(prompt))),
    text("span.bar", parts, part("overhead", prompt.tokens.overhead)),
    text("span.muted", sizes.filter(([, size]) => size).map(([surface, size]) => `${count(size)}\xa0${surface}`).join(" · ")),
  ];
}

function overBudget(answer, mode, actions) {
  const { budget } = answer.modes[mode];
  const needed = answer.would_cost[mode]?.tokens;
  const enough = Math.ceil((needed * 1.1) / 1000) * 1000; // with room for the turn
  return text(
    "li",
    `${mode} would take ${wouldCost(answer, mode)} tokens and the budget is ${count(budget)}, so the model gets retrieval instead. `,
    enough <= MAX_BUDGET && button(`Raise the budget to ${count(enough)}`, "", () => actions.setBudget(enough)),
  );
}

function comparisonTable(answer, skills, actions) {
  const modes = Object.keys(MODES);
  const shown = Object.fromEntries(modes.map((mode) => [mode, shownById(answer.modes[mode])]));
  const row = (title, cell, over = () => null) =>
    text(
      "tr",
      element("th", { scope: "row" }, title),
      modes.map((mode) => (fits(answer, mode) ? text("td", cell(answer.modes[mode], mode)) : text("td.over", over(mode)))),
    );
  const skillRow = (skill) =>
    row(text("span.cell", text("span.id", skill.id), skill.confidence != null && text("span.muted", decimal(skill.confidence))), (_, mode) => {
      const found = shown[mode].get(skill.id);
      return element("span.cell", { title: found?.reason ?? skill.why_hidden }, chip(found?.surface ?? "hidden"), found && count(found.tokens));
    });
  const [first, more] = firstRows("compare", skills, COMPARED_ROWS, actions);
  const others = answer.total - first.length;
  const inRows = (mode) => sum(first.map(({ id }) => shown[mode].get(id)?.tokens ?? 0));
  const heading = (mode) => element("th", { scope: "col" }, text("span.id", mode), !fits(answer, mode) && text("span.over", "over the budget"));
  return text(
    "table",
    text(
      "thead",
      text("tr", element("th.muted", { scope: "col" }, `Counted by ${answer.modes.auto.tokens.counter}`), modes.map(heading)),
      row("Total tokens", (prompt) => count(totalTokens(prompt)), (mode) => wouldCost(answer, mode)),
    ),
    text(
      "tbody.totals",
      row("In system, which providers cache", (prompt) => count(prompt.tokens.system), () => text("span.muted", "falls back to")),
      row("In this turn", (prompt) => count(prompt.tokens.turn), () => text("span.muted", "retrieval")),
    ),
    text("tbody.skills", first.map(skillRow)),
    text(
      "tbody.totals",
      others > 0 && row([counted(others, "other skill"), " ", more], (prompt, mode) => count(totalTokens(prompt) - prompt.tokens.overhead - inRows(mode))),
      row("Headings and instructions", (prompt) => count(prompt.tokens.overhead)),
    ),
  );
}
