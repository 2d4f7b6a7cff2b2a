// What the model sees in one mode: the picks, the skills by surface, and the exact prompt.

const SURFACES = {
  inline: "The model sees the whole skill",
  listed: "It sees the name and description",
  named: "It sees the name, and can load the skill",
  hidden: "Not in the prompt",
};
const FIRST_ROWS = 5;
const FEW_ROWS = 15; // a list this short is shown whole
const MORE_ROWS = 50;

/** The first of a long list, and a button for more if there are any. */
function firstRows(list, items, least, actions) {
  const limit = items.length <= FEW_ROWS ? FEW_ROWS : least + actions.extraRows(list);
  const left = items.length - limit;
  const label = `Show ${Math.min(left, MORE_ROWS)} more`;
  return [items.slice(0, limit), left > 0 && button(label, "", () => actions.showMore(list), { ariaLabel: `Show more: ${list}` })];
}

/** The skills that match the search, best match for the task first. `found` has those that the answer leaves out. */
function matchingSkills({ answer, found, diagnostics }, query) {
  const known = new Set(answer.skills.map(({ id }) => id));
  const others = (found?.skills ?? []).filter(({ id }) => !known.has(id));
  const broken = new Set(diagnostics?.diagnostics.filter(({ level }) => level === "error").map(({ path }) => path));
  return [...answer.skills, ...others]
    .filter((skill) => holds(query, skill.id, skill.description))
    .map((skill) => ({ ...skill, stale: broken.has(skill.path) }));
}

function outcome({ ranking }, actions) {
  const say = (...words) => element("p", { id: "verdict", role: "status" }, words);
  if (!ranking) return say(text("span.muted", "With no task, the model sees only the system prompt."));
  const pick = ({ id, confidence }) => text("span.pick", text("span.id", id), " ", text("span.muted", decimal(confidence)));
  const picks = ranking.ranked.filter(({ id }) => ranking.selected.includes(id)).map((match) => [" ", pick(match)]);
  return [
    picks.length ? say(ranking.chosen_by === "task" ? "The task names" : "The router picks", picks) : say("No skill fits this task."),
    text("div.actions", button("Why?", "The picks", () => actions.explain()), button("Mark as needing no skill", "", () => actions.mark([]))),
  ];
}

function skillGroups(answer, prompt, skills, query, mark, actions) {
  const shown = shownById(prompt);
  const groups = Object.entries(SURFACES).map(([surface, meaning]) => {
    const members = skills.filter((skill) => (shown.get(skill.id)?.surface ?? "hidden") === surface);
    const all = onSurface(prompt, surface);
    const total = surface === "hidden" ? answer.total - prompt.skills.length : all.length;
    if (!members.length && (query || !total)) return null;
    const [first, more] = firstRows(surface, members, query ? MORE_ROWS : FIRST_ROWS, actions);
    const left = (query ? members.length : total) - first.length;
    const size = query ? `${count(members.length)} of ${count(total)}` : counted(total, "skill");
    const cost = !query && all.length > 0 && ` · ${counted(sum(all.map(({ tokens }) => tokens)), "token")}`;
    return element(
      "section",
      { id: `${surface}-skills` },
      text("div.head", text("h2", chip(surface)), text("span.muted", meaning), text("span.number", size, cost)),
      text("ul", first.map((skill) => skillRow(skill, shown.get(skill.id), answer.ranking, mark, actions))),
      left > 0 && text("p.more.muted", `And ${count(left)} more. `, more || "Find a skill by its name."),
    );
  });
  if (groups.some(Boolean)) return groups;
  if (!query) return text("p.pad.muted", "The library has no skills.");
  const why = answer.ranking && button("Why?", query, () => actions.explain(query));
  return text("p.pad.muted", `No skill matches “${query}”. If its file did not load, see Diagnostics. `, why);
}

function skillRow(skill, shown, ranking, mark, actions) {
  const marked = mark?.skills.includes(skill.id);
  const needsTask = { disabled: !ranking, title: ranking ? "" : "Type a task first" };
  return text(
    ranking?.selected.includes(skill.id) ? "li.skill.picked" : "li.skill",
    text("p.name", text("span.id", skill.id), " ", skill.stale && chip("last good version", "error"), " ", marked && chip("marked right", "inline")),
    text("p.figures", skill.confidence != null && meter(skill.confidence)),
    element("p.description", { title: skill.description }, skill.description),
    text("p.reason.muted", present([shown && counted(shown.tokens, "token"), skill.kind, shown?.reason ?? skill.why_hidden]).join(" · ")),
    text(
      "div.actions",
      button("Why?", skill.id, () => actions.explain(skill.id), needsTask),
      button("Mark right", skill.id, () => actions.mark([skill.id]), needsTask),
    ),
  );
}

function promptParts(prompt, actions) {
  const part = (name, meaning) =>
    text(
      "div.card",
      text(
        "div.head",
        text("h2.id", name),
        text("span.muted", meaning),
        element("span.number", { title: `Counted by ${prompt.tokens.counter}` }, counted(prompt.tokens[name], "token")),
        button("Copy", name, () => actions.copy(prompt[name])),
      ),
      element("pre", { id: name, tabIndex: 0, role: "region", ariaLabel: `The text of ${name}` }, prompt[name]),
    );
  return [part("turn", "Appended to this message"), part("system", "The same for every task, so it is cached")];
}
