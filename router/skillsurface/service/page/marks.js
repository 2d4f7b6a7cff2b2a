// The user's feedback: the mark on this task, and the list of them all.

const MARK_ROWS = 20;

const isLearning = (mark) => mark.state === "used" && !mark.in_use;
const markedIds = (mark) => (mark.skills.length ? mark.skills : mark.gold);
const markLabel = (mark) => (mark.gold.length ? idList(markedIds(mark)) : "no skill");

function markState(mark) {
  if (isLearning(mark)) return chip("learning…", "warning");
  return mark.state === "used" ? chip("in use", "inline") : chip("not in use", "error");
}

/** `replaced` is the mark that this one has just taken the place of. */
function taskMark(mark, replaced, actions) {
  if (!mark) return null;
  const earlier = replaced?.state !== "orphaned" && replaced;
  const both = earlier?.skills?.length > 0 && mark.skills.length > 0 && [...new Set([...earlier.skills, ...mark.skills])];
  return [
    text(
      "p",
      markState(mark),
      mark.gold.length ? [" You marked ", markLabel(mark), " right for this task."] : " You marked this task as needing no skill.",
      replaced && [" That replaced your mark of ", markLabel(replaced), "."],
      mark.problem && ` ${forPage(mark.problem)}`,
    ),
    text(
      "div.actions",
      both.length > mark.skills.length && button("Keep both", "", () => actions.mark(both, { undoable: false })),
      button("Undo", "this mark", () => (earlier ? actions.mark(earlier.skills, { undoable: false }) : actions.withdraw(mark))),
    ),
  ];
}

function markList({ feedback, total }, query, actions) {
  if (!total) return text("p.pad.muted", "No marks yet. When the router picks wrongly, press Mark right on the right skill. It learns from that, for similar tasks too.");
  const [first, more] = firstRows("marks", feedback.filter((mark) => holds(query, mark.prompt, ...markedIds(mark))), MARK_ROWS, actions);
  const row = (mark) =>
    text(
      "li.entry",
      text(
        "div",
        text("p.description", mark.prompt),
        text("p", markState(mark), " ", markLabel(mark), text("span.muted", ` · ${new Date(mark.time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}`)),
        mark.problem && text("p.muted", forPage(mark.problem)),
      ),
      text("div.actions", button("Try", mark.id, () => actions.setTask(mark.prompt)), button("Remove", mark.id, () => actions.withdraw(mark))),
    );
  return [text("ul", first.map(row)), listEnd(first.length, total, more, query)];
}

function listEnd(shown, total, more, query) {
  return shown < total && text("p.more.muted", `Showing ${count(shown)} of ${count(total)}${query && ", for this search"}. `, more);
}
