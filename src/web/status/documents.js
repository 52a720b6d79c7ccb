// Turns a document into elements, in pieces that the browser lays out only when they are visible.
import { h } from "../shared/dom.js";

const PIECE = 12_000;

/** @param {string} text Is split at line ends if it has any. */
function pieces(text) {
  const found = [];
  for (let from = 0; from < text.length;) {
    const window = text.slice(from, from + PIECE);
    const piece =
      window.length < PIECE ? window : window.slice(0, window.lastIndexOf("\n") + 1 || PIECE);
    found.push(piece);
    from += piece.length;
  }
  return found;
}

/** @param {string} text */
export function asText(text) {
  return h(
    "div",
    { class: "text" },
    pieces(text).map((piece) => h("pre", { class: "piece" }, piece)),
  );
}

/** @param {string} html Comes from orca-flow's renderer, which lets no markup of the source through. */
export function asProse(html) {
  const blocks = [...new DOMParser().parseFromString(html, "text/html").body.children];
  const prose = h("div", { class: "prose" });
  for (let from = 0; from < blocks.length; from += 100) {
    prose.append(h("div", { class: "piece" }, blocks.slice(from, from + 100)));
  }
  return prose;
}

/** @param {string} patch The patch of one file, without its `diff --git`. */
function fileOfDiff(patch) {
  const start = patch.indexOf("\n@@");
  const [head, hunks] = start < 0 ? [patch, ""] : [patch.slice(0, start), patch.slice(start + 1)];
  const name =
    /^(?:\+\+\+ "?b\/|rename to )(.*)/m.exec(head)?.[1] ?? / "?b\/(.*)/.exec(head)?.[1] ?? head;
  const remark = /^(new file|deleted file|rename from .*|Binary|new mode .*)/m.exec(head)?.[1];
  const lines = pieces(hunks).map((piece) => {
    // Consecutive lines of the same kind share one element.
    const runs = piece.match(/(?:\+.*\n?)+|(?:-.*\n?)+|@.*\n?|(?:[^-+@].*\n?)+/g) ?? [];
    /** @type {Record<string, string>} */
    const kinds = { "+": "added", "-": "removed", "@": "hunk" };
    return h(
      "div",
      { class: "piece" },
      runs.map((text) => h("pre", { class: kinds[text[0]] }, text)),
    );
  });
  return h(
    "section",
    { class: "card" },
    h("h3", {}, name, remark && h("span", { class: "muted" }, remark)),
    lines,
  );
}

/** @param {string} patch */
export function asDiff(patch) {
  return h(
    "div",
    { class: "diff" },
    patch
      .split(/(?:^|\n)diff --git /)
      .slice(1)
      .map(fileOfDiff),
  );
}
