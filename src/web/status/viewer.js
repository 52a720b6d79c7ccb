// The drawer that shows a step, one of its attempts, an artifact or the run's changes.
import { h, patch } from "../shared/dom.js";
import { loadView } from "../shared/feed.js";
import { age, compact, dollars, dotted, duration, fileSize, plural } from "../shared/format.js";
import { MARKS, badge, icon, lineCounts, mark } from "../shared/parts.js";
import { asDiff, asProse, asText } from "./documents.js";

/** @import { Run } from "./run.js" */
/** @import { Content } from "../shared/types.js" */

/**
 * What the viewer is asked to show. With neither a step nor a file, it shows the run's changes.
 * @typedef {{step?: string, attempt?: string, file?: string, tab?: string}} ViewerRequest
 */

/** A longer text is probably a log, so it opens as plain text. */
const LONGEST_PROSE = 300_000;
const IMAGE_FILE = /\.(png|jpe?g|gif|webp|svg)$/i;

/**
 * @param {Run} run
 * @param {ViewerRequest} request
 */
function subjectOf(run, request) {
  const named = run.index.files.find(({ path }) => path === request.file);
  const step = run.steps.find(({ id }) => id === (request.step ?? named?.step));
  const attempts = step ? run.attemptsOf(step.id) : [];
  const path = request.file ?? step?.writes;
  const attempt =
    attempts.find(({ id }) => `${id}` === request.attempt) ??
    attempts.findLast(({ writes }) => writes === path);
  const shown = (!request.file && attempt?.writes) || path;
  const isLatest =
    !attempt || attempt === attempts.findLast(({ writes }) => writes === attempt.writes);
  const present = isLatest ? run.index.files.find((file) => file.path === shown) : undefined;
  const file = present ?? (attempt && run.index.earlier[attempt.id]);
  const diff =
    run.index.diffs[request.step || request.file ? (attempt?.id ?? `step-${attempts[0]?.id}`) : "run"];
  return { step, attempts, attempt, path: shown, file, mtime: present?.mtime, diff };
}

/** @typedef {ReturnType<typeof subjectOf>} Subject */

/**
 * @param {Run} run
 * @param {Subject} subject
 */
function attemptList(run, { attempts, attempt: chosen }) {
  const buttons = attempts.map((attempt) =>
    h(
      "button",
      {
        class: "button",
        "data-step": attempt.step,
        "data-attempt": attempt.id,
        "aria-pressed": `${attempt === chosen}`,
      },
      mark(attempt.status),
      attempt.part
        ? dotted(attempt.part, attempt.number > 1 && `attempt ${attempt.number}`)
        : `Attempt ${attempt.number}`,
    ),
  );
  if (attempts[0]?.part) {
    const whole = { class: "button", "data-step": attempts[0].step, "aria-pressed": `${!chosen}` };
    buttons.unshift(h("button", whole, "Whole step"));
  }
  const { usage } = chosen ?? {};
  const facts =
    chosen &&
    dotted(
      chosen.cause,
      chosen.agent,
      duration(run.took(chosen)),
      usage && `${compact(usage.total)} tokens`,
      usage?.usd && `about ${dollars(usage.usd)}`,
    );
  return [
    buttons.length > 1 && h("div", { class: "attempts", "data-key": "attempts" }, buttons),
    facts && h("p", { class: "muted", "data-key": "facts" }, facts),
  ];
}

export class Viewer {
  /** @type {ViewerRequest | null} */
  #request = null;
  /** @type {Run | null} */
  #run = null;
  /** Identifies the document that is shown, its display mode and its version. */
  #shown = { document: "", version: "" };

  /**
   * @param {HTMLDialogElement} dialog
   * @param {string} folder Where the run's files are.
   */
  constructor(dialog, folder) {
    this.dialog = dialog;
    this.folder = folder;
    this.head = dialog.children[0];
    this.body = dialog.children[1];
    dialog.addEventListener("close", () => (this.#request = dialog.open ? this.#request : null));
    dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
  }

  /** @param {ViewerRequest} request */
  open(request) {
    const { step, attempt, file } = request;
    const kept =
      this.dialog.open && (request.tab ? this.#request : { step, attempt, file, tab: this.#request?.tab });
    this.#request = { ...kept, ...request };
    if (!this.dialog.open) this.#show("", "", () => h("div"));
    this.update(this.#run);
    if (!this.dialog.open) this.dialog.showModal();
  }

  /** @param {Run | null} run */
  update(run) {
    this.#run = run;
    if (!run || !this.#request) return;
    const subject = subjectOf(run, this.#request);
    const { step, attempt, path, file, mtime, diff } = subject;
    const isMarkdown = /\.(md|markdown)$/i.test(path ?? "");
    const tabs = [
      path && isMarkdown && "Rendered",
      path && (IMAGE_FILE.test(path) ? "Picture" : "Plain text"),
      diff && "Changes",
    ].filter((tab) => !!tab);
    const isLog = isMarkdown && (attempt?.isCommand || (file?.bytes ?? 0) > LONGEST_PROSE);
    const tab = tabs.find((name) => name === this.#request?.tab) ?? tabs[isLog ? 1 : 0];
    const status = attempt?.status ?? step?.status;
    const note = attempt
      ? attempt.note || (attempt === subject.attempts.at(-1) && step?.note)
      : step?.note;
    const about =
      tab === "Changes" && diff
        ? h("span", { class: "muted" }, `${plural(diff.files, "file")} `, lineCounts(diff))
        : h(
            "span",
            { class: "muted clip" },
            dotted(path, file && fileSize(file.bytes), mtime && age(Date.now() - mtime)),
          );
    const title = h(
      "div",
      { class: "viewer-title" },
      h("h2", { id: "viewer-title", class: "clip" }, step?.title ?? path ?? "What the run changed"),
      step && h("code", { class: "muted clip" }, step.id),
      status &&
        badge(
          MARKS[status].tone,
          icon(status),
          attempt?.outcome ?? MARKS[status].words.toLowerCase(),
        ),
      h(
        "button",
        { class: "button", "data-close": true, "data-key": "close", "aria-label": "Close" },
        icon("close"),
      ),
    );
    const buttons = tabs.map((name) =>
      h("button", { "data-tab": name, "aria-pressed": `${name === tab}` }, name),
    );
    patch(this.head, [
      title,
      ...attemptList(run, subject).map((part) => part || null),
      note && status
        ? h("p", { class: "note", "data-key": "note", "data-tone": MARKS[status].tone }, note)
        : null,
      h("nav", { class: "tabs" }, buttons, about),
    ]);
    this.#fill(subject, tab || "");
  }

  /**
   * @param {Subject} subject
   * @param {string} tab
   */
  #fill({ step, attempt, path, file, mtime, diff }, tab) {
    /** @param {string} text */
    const say = (text) => this.#show(text, "", () => h("p", { class: "empty" }, text));
    if (tab === "Changes") {
      if (!diff?.files) return say("No file of the code changed.");
      return this.#load(diff.document, tab, diff.version, (text) => asDiff(text));
    }
    if (!file || !path) {
      const status = (attempt ?? step)?.status;
      if (status === "running")
        return say(`${path} is not written yet. To follow the work: orca-flow logs -f ${step?.id}`);
      return say(
        status === "pending"
          ? `${path} is not written yet.`
          : `There is no copy of ${path} to show.`,
      );
    }
    if (tab === "Picture" && mtime) {
      const src = `${this.folder}${path.split("/").map(encodeURIComponent).join("/")}?${mtime}`;
      return this.#show(path, `${mtime}`, () => h("img", { src, alt: path }));
    }
    return this.#load(file.document, tab, `${mtime} ${file.bytes}`, (text, html) =>
      tab === "Rendered" && html ? asProse(html) : asText(text),
    );
  }

  /**
   * @param {string} name
   * @param {string} tab
   * @param {string} version
   * @param {(text: string, html?: string | null) => Element} render
   */
  #load(name, tab, version, render) {
    this.#show(`${name} ${tab}`, version, async () => {
      /** @type {Content | undefined} */
      const content = await loadView(this.folder, name);
      if (!content?.text) {
        const why = !content
          ? "It could not be loaded."
          : content.text === null
            ? "This is not a text file."
            : "It is empty.";
        return h("p", { class: "empty" }, why);
      }
      const cut =
        content.isCut &&
        h("p", { class: "note", "data-tone": "warn" }, "Only the first 2 MiB are shown.");
      return h("div", {}, cut, render(content.text, content.html));
    });
  }

  /**
   * Fills the body, unless it already shows this document. A new version keeps the scroll position.
   * @param {string} document
   * @param {string} version
   * @param {() => Element | Promise<Element>} build
   */
  async #show(document, version, build) {
    const before = this.#shown;
    if (before.document === document && before.version === version) return;
    const shown = (this.#shown = { document, version });
    const content = await build();
    if (this.#shown !== shown) return;
    if (before.document === document) return patch(this.body, [content]);
    this.body.replaceChildren(content);
    this.body.scrollTop = 0;
  }
}
