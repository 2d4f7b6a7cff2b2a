// What the user typed: read, checked against the server's limits, and kept for this tab across a reload.

const MAX_BUDGET = 1_000_000;
const MAX_TASK_BYTES = 2 ** 20;
const MAX_REQUEST_BYTES = 4 * 2 ** 20;
const MAX_HISTORY = 200;
const MAX_IDS = 1000;
const MAX_ID_CHARACTERS = 2000;
const FIELDS = ["task", "budget", "history", "loaded", "search"];
const CHOICES = ["mode", "view"];
const STORAGE_KEY = "skillsurface";

const radios = (name) => [...document.getElementsByName(name)];
const chosen = (name) => radios(name).find((radio) => radio.checked)?.value;
const choose = (name, value) => radios(name).filter((radio) => radio.value === value).forEach((radio) => (radio.checked = true));
const typed = (id) => byId(id).value.toWellFormed().trim();
const lines = (id) => typed(id).split("\n").map((line) => line.trim()).filter(Boolean);
const bytes = (value) => new Blob([value]).size;

function readRequest() {
  const request = { task: typed("task") || null, budget: readBudget(), history: lines("history"), loaded: lines("loaded") };
  const faults = [
    [bytes(request.task) > MAX_TASK_BYTES, "The task is over 1 MB. Leave out what is pasted in it."],
    [request.history.length > MAX_HISTORY, `Give at most ${MAX_HISTORY} earlier messages. Only the latest matter.`],
    [request.loaded.length > MAX_IDS, `Give at most ${count(MAX_IDS)} skills that are already loaded.`],
    [request.loaded.some((id) => id.length > MAX_ID_CHARACTERS), "Give each loaded skill's name, not its text."],
    [bytes(JSON.stringify(request)) > MAX_REQUEST_BYTES, "The conversation is over 4 MB. Give only its latest messages."],
  ];
  const [, message] = faults.find(([found]) => found) ?? [];
  if (message) throw new Error(message);
  return request;
}

function readBudget() {
  if (!typed("budget")) return null;
  const digits = typed("budget").replace(/[,_\s]/g, "");
  if (/^\d+$/.test(digits) && Number(digits) >= 1 && Number(digits) <= MAX_BUDGET) return Number(digits);
  throw new Error(`The budget must be a whole number of tokens, from 1 to ${count(MAX_BUDGET)}.`);
}

function saveForm() {
  const entries = [...FIELDS.map((id) => [id, byId(id).value]), ...CHOICES.map((name) => [name, chosen(name)])];
  try {
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify(Object.fromEntries(entries)));
  } catch {} // storage is full or switched off, and the page works without it
}

function restoreForm() {
  try {
    const saved = JSON.parse(sessionStorage.getItem(STORAGE_KEY)) ?? {};
    for (const id of FIELDS) byId(id).value = saved[id] ?? "";
    for (const name of CHOICES) choose(name, saved[name]);
  } catch {} // as in saveForm
  byId("conversation").open = Boolean(typed("history") || typed("loaded"));
}
