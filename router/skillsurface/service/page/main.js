// State and events. The page follows the server by asking again, and draws only what differs.

const TYPING_MS = 250;
const POLL_MS = 2000;
const LEARNING_POLL_MS = 300;
const HURRY_MS = 3000;
const ANSWER_MS = 15_000; // new embeddings change an answer without any other sign
const VIEWS = ["detail", "compare", "marks", "diagnostics"];

let state = {}; // { request, answer, marks, diagnostics, found, error }; a part that failed is missing
let receipt = null; // { request, id, replaced } of the last mark made here
let latest = 0; // an answer to any earlier request is dropped
let poll;
let hurryUntil = 0;
let answeredAt = 0;
const extraRows = new Map();

const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const isSameTask = (one, other) => isSame([one.task, one.history], [other.task, other.history]);

/** While only `following`, the large answer is kept for as long as the small ones show no change. */
async function load(following) {
  const next = {};
  const ask = async (part, fetching) => {
    try {
      next[part] = await fetching();
    } catch (error) {
      if (error instanceof Unauthorized) throw error;
      next.error ??= error.message;
    }
  };
  // These come first: once a mark is in use, the answer after it has learned from it.
  await Promise.all([
    ask("marks", () => call("GET", "v1/feedback?limit=1000")),
    ask("diagnostics", () => call("GET", "v1/diagnostics?limit=1000")),
  ]);
  if (!byId("sign-in").hidden && !next.diagnostics) throw new Unauthorized(next.error);
  if (byId("main").hidden) enter();
  const isCurrent = !state.error && performance.now() < answeredAt + ANSWER_MS;
  if (following && isCurrent && isSame([next.marks, next.diagnostics], [state.marks, state.diagnostics])) return state;
  const query = encodeURIComponent(typed("search"));
  await Promise.all([
    ask("answer", () => call("POST", "v1/compare", (next.request = readRequest()))),
    query && ask("found", () => call("GET", `v1/skills?limit=${MORE_ROWS}&q=${query}`)),
  ]);
  answeredAt = performance.now();
  return next;
}

async function refresh({ following = false } = {}) {
  const number = ++latest;
  clearTimeout(poll);
  let next;
  try {
    next = await load(following);
  } catch (error) {
    if (number === latest) askForToken(error.message);
    return;
  }
  if (number !== latest) return;
  const hurried = performance.now() < hurryUntil || next.marks?.feedback.some(isLearning);
  poll = setTimeout(() => document.hidden || refresh({ following: true }), hurried ? LEARNING_POLL_MS : POLL_MS);
  // Redrawing what has not changed would drop the user's selection.
  const changed = next !== state && Object.keys({ ...state, ...next }).some((part) => !isSame(state[part], next[part]));
  state = next;
  setPending(false);
  if (changed) draw();
}

/** What is on show answers an earlier input. It fades if that lasts. */
const setPending = (pending) => byId("main").classList.toggle("pending", pending);

function enter() {
  byId("token").value = "";
  byId("sign-in").hidden = true;
  byId("main").hidden = false;
  byId("task").focus();
}

/** Nothing else is on show, so a token cannot be typed into another box. */
function askForToken(message) {
  byId("why").close();
  byId("main").hidden = true;
  byId("sign-in").hidden = false;
  fill("token-error", message);
  byId("token").value = "";
  byId("token").focus();
}

function draw() {
  keepingPlace(() => {
    const { answer, marks, diagnostics, error } = state;
    const [query, view] = [typed("search"), chosen("view")];
    fill("error", error);
    fill("health", diagnostics && healthNotes(diagnostics, actions));
    fill("faults", diagnostics?.total > 0 && count(diagnostics.total));
    fill("diagnostics", diagnostics && diagnosticsList(diagnostics, query, actions));
    fill("mark-count", marks?.total > 0 && count(marks.total));
    fill("marks", marks && markList(marks, query, actions));
    if (answer) drawAnswer(query);
    else for (const id of ["outcome", "mark", "notes", "skills", "prompt", "compare"]) fill(id);
    byId("modes").hidden = !answer;
    for (const id of VIEWS) byId(id).hidden = id !== view || (id === "detail" && !answer);
  });
}

function drawAnswer(query) {
  const { request, answer, marks, diagnostics } = state;
  const mode = chosen("mode") ?? answer.server_mode;
  const [prompt, skills] = [answer.modes[mode], matchingSkills(state, query)];
  // A follow-up is stored with the request that it follows, so only its receipt can find it.
  const made = receipt && isSameTask(receipt.request, request) && marks?.feedback.find(({ id }) => id === receipt.id);
  const mark = made || marks?.feedback.find(({ prompt }) => prompt === request.task);
  const notes = prompt.notes.slice(fits(answer, mode) ? 0 : 1).filter((note) => !diagnostics?.notes.includes(note));
  choose("mode", mode);
  for (const name of Object.keys(MODES)) fill(`cost-${name}`, modeCost(answer, name));
  fill("library", librarySummary(answer));
  fill("outcome", outcome(answer, actions));
  fill("mark", taskMark(mark, made && receipt.replaced, actions));
  fill("notes", !fits(answer, mode) && overBudget(answer, mode, actions), notes.map((note) => text("li", forPage(note))));
  fill("skills", skillGroups(answer, prompt, skills, query, mark, actions));
  fill("prompt", promptParts(prompt, actions));
  fill("compare", comparisonTable(answer, skills, actions));
  if (!request.budget) byId("budget").placeholder = count(prompt.budget);
}

/** For what the user does with a button: a failure is said, and never left to the console. */
async function attempt(failure, action) {
  try {
    await action();
  } catch (error) {
    if (error instanceof Unauthorized) askForToken(error.message);
    else toast(`${failure} ${error.message}`);
  }
}

function change(apply) {
  apply();
  saveForm();
  setPending(true);
  draw();
  refresh();
}

/** Routing changes a moment after a mark does, so the page looks often for a while. */
function followFeedback() {
  hurryUntil = performance.now() + HURRY_MS;
  setPending(true);
  return refresh();
}

const actions = {
  extraRows: (list) => extraRows.get(list) ?? 0,
  showMore(list) {
    extraRows.set(list, actions.extraRows(list) + MORE_ROWS);
    draw();
  },
  setBudget: (tokens) => change(() => (byId("budget").value = count(tokens))),
  setView: (view) =>
    change(() => {
      byId("search").value = "";
      choose("view", view);
    }),
  setTask: (task) =>
    change(() => {
      [byId("task").value, byId("history").value] = [task, ""];
      choose("view", "detail");
      byId("task").focus();
    }),
  explain: (skill) =>
    attempt("There is no answer.", async () => {
      const { request: { task, history, loaded }, answer } = state;
      const mode = chosen("mode");
      const found = await call("POST", "v1/explain", { task, history, loaded, skill, mode, budget: answer.modes[mode].budget });
      fill("why-title", skill ? text("span.id", found.skill) : found.picks.length ? "Why these picks" : "Why no skill");
      fill("why-body", skill ? explanation(found) : overview(found));
      byId("why").showModal();
    }),
  mark: (gold, { undoable = true } = {}) =>
    attempt("The mark was not saved.", async () => {
      const { request } = state;
      const saved = await call("POST", "v1/feedback", { task: request.task, history: request.history, gold });
      const differs = String(saved.replaced?.gold) !== String(saved.gold);
      receipt = { request, id: saved.id, replaced: undoable && differs && saved.replaced };
      await followFeedback();
      byId("mark").scrollIntoView({ block: "nearest", behavior: "smooth" });
    }),
  withdraw: (mark) =>
    attempt("The mark was not removed.", async () => {
      await call("DELETE", `v1/feedback/${encodeURIComponent(mark.id)}`);
      toast("The mark is removed.");
      await followFeedback();
    }),
  async copy(value) {
    try {
      await navigator.clipboard.writeText(value);
      toast("Copied.");
    } catch {
      toast("The browser does not allow copying here. Select the text instead.");
    }
  },
};

const refreshSoon = debounced(refresh, TYPING_MS);

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  attempt("", () => {
    useToken(byId("token").value);
    return refresh();
  });
});
byId("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  refresh();
});
byId("task").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  refresh();
});
byId("ask").addEventListener("input", () => {
  latest++;
  clearTimeout(poll);
  setPending(true);
  refreshSoon();
});
byId("search").addEventListener("input", () => {
  extraRows.clear();
  draw();
  refreshSoon();
});
byId("main").addEventListener("input", saveForm);
byId("modes").addEventListener("change", draw);
byId("views").addEventListener("change", draw);
document.addEventListener("visibilitychange", () => document.hidden || byId("main").hidden || refresh());

byId("modes").append(...Object.keys(MODES).map(modeCard));
restoreForm();
refresh();
