// Puts the status page together, and handles clicks.
import { h, patch } from "../shared/dom.js";
import { byId, restoreTheme, showVerdict } from "../shared/frame.js";
import { follow, loadStatus, loadView } from "../shared/feed.js";
import { dotted } from "../shared/format.js";
import { artifacts, spending } from "./usage.js";
import { checklists, pipeline, timeline, workers } from "./progress.js";
import { buildRun } from "./run.js";
import { alerts, runHeader, verdict } from "./summary.js";
import { Viewer } from "./viewer.js";

/** @import { Run } from "./run.js" */
/** @import { Index } from "../shared/types.js" */

/** @type {(id: string | null) => string} */
const folderOf = (id) => (id ? `runs/${encodeURIComponent(id)}/` : "");

const pastRun = new URLSearchParams(location.search).get("run");
const [main, selector] = [byId("main"), /** @type {HTMLSelectElement} */ (byId("runs"))];
const viewer = new Viewer(/** @type {HTMLDialogElement} */ (byId("viewer")), folderOf(pastRun));
/** @type {Map<string, string>} The selector's labels, by run id. The id of the current run is empty. */
const labels = new Map();
/** @type {Run | null} */
let shownRun = null;
let followedStep = "";

/** @param {Run} run */
function render(run) {
  shownRun = run;
  const left = h("div", { class: "column" }, workers(run), timeline(run), spending(run));
  const right = h("div", { class: "column" }, checklists(run), artifacts(run));
  const room =
    main.clientWidth - 2 * parseFloat(getComputedStyle(main).getPropertyValue("--inset")) - 2;
  patch(main, [
    alerts(run),
    runHeader(run),
    pipeline(run, room),
    h("div", { class: "columns" }, left, right),
  ]);
  document.body.classList.toggle("still", !run.isLive);
  viewer.update(run);
  followWork(run);

  const { status, words } = verdict(run);
  showVerdict(status, words, run.objective, run.needs.map((need) => need.headline));
}

/** @param {Run} run Keeps the running step visible in a long pipeline, until the reader scrolls away. */
function followWork(run) {
  const frame = byId("pipeline");
  /** @type {(id: string) => HTMLElement | null} */
  const box = (id) => frame.querySelector(`.graph-box[data-key="${CSS.escape(id)}"]`);
  const current = run.steps.find(
    ({ status }) => !["succeeded", "skipped", "pending"].includes(status),
  )?.id;
  if (!current || current === followedStep) return;
  const [last, next] = [box(followedStep), box(current)];
  const isInSight =
    !last ||
    (Math.abs(last.offsetLeft - frame.scrollLeft - frame.clientWidth / 2) < frame.clientWidth &&
      Math.abs(last.offsetTop - frame.scrollTop - frame.clientHeight / 2) < frame.clientHeight);
  followedStep = current;
  if (next && isInSight)
    frame.scrollTo(
      next.offsetLeft - frame.clientWidth / 3,
      next.offsetTop - frame.clientHeight / 3,
    );
}

/** @param {string[]} runs Are listed at once. Their objectives are added when they have loaded. */
async function listRuns(runs) {
  const fill = () => {
    const options = ["", ...runs].map((id) =>
      h(
        "option",
        { value: id, "data-key": id, selected: id === (pastRun ?? "") },
        labels.get(id) ?? (id || "Latest run"),
      ),
    );
    patch(selector, options);
    selector.hidden = false;
  };
  fill();
  const unread = ["", ...runs].filter((id) => !labels.has(id));
  for (const id of unread) labels.set(id, id || "Latest run");
  for (const id of unread) {
    const status = await loadStatus(folderOf(id));
    const name = id ? `Run ${parseInt(id, 10)}` : "Latest run";
    if (status)
      labels.set(
        id,
        dotted(
          name,
          id && (status.flow?.standing ?? status.overall).replace("running", "unfinished"),
          status.meta.objective.slice(0, 60),
        ),
      );
  }
  if (unread.length > 0) fill();
}

document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element && target.closest("button");
  if (!button) return;
  const { close, changes, step, file, tab } = button.dataset;
  if (close != null) viewer.dialog.close();
  else if (changes != null || step || file || tab) viewer.open({ ...button.dataset });
});

selector.addEventListener("change", () => {
  location.search = selector.value && new URLSearchParams({ run: selector.value }).toString();
});

addEventListener("resize", () => shownRun && render(shownRun));

follow(folderOf(pastRun), (news) => {
  if (shownRun && shownRun.runId !== news.status.meta.runId) labels.delete("");
  render(buildRun(news));
  // A page that is opened in the folder of a past run has no other runs beside it.
  if (!pastRun && !location.pathname.endsWith(`/${folderOf(news.status.meta.runId)}status.html`))
    listRuns(news.index.runs);
});
if (pastRun)
  loadView("", "index").then((index) =>
    listRuns(/** @type {Index | undefined} */ (index)?.runs ?? [pastRun]),
  );

restoreTheme();
