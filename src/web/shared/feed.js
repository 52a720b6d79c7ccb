// Loads a run's files, which are scripts because a page on file:// cannot fetch.

/** @import { Index, Update, Pulse, Status } from "./types.js" */

const POLL_MS = 250;
/** Several of the coordinator's heartbeats. */
export const SILENT_MS = 12_000;
/** A gap that is longer than the timers of a hidden tab means that the machine slept. */
const SLEPT_MS = 90_000;

/** @type {WeakMap<Element, unknown>} */
const delivered = new WeakMap();
window.__ON_VIEW = (value) =>
  document.currentScript && delivered.set(document.currentScript, value);
window.__ON_STATUS = () => window.__ON_VIEW?.(window.__STATUS);

/**
 * Returns the value that a script carries, or undefined if the script is missing.
 * @param {string} path
 * @returns {Promise<unknown>}
 */
function load(path) {
  return new Promise((resolve) => {
    const script = Object.assign(document.createElement("script"), { nonce: "page" });
    script.onload = script.onerror = () => {
      resolve(delivered.get(script));
      script.remove();
    };
    script.src = `${path}?${Date.now()}`;
    document.head.append(script);
  });
}

/** @param {string} folder Empty, or ends in a slash. */
export function loadStatus(folder) {
  return /** @type {Promise<Status | undefined>} */ (load(`${folder}status.js`));
}

/**
 * @template T
 * @param {string} folder
 * @param {string} name
 */
export function loadView(folder, name) {
  return /** @type {Promise<T | undefined>} */ (load(`${folder}.view/${name}.js`));
}

/**
 * Calls `show` whenever something has changed, and once a second to update the times.
 * @param {string} folder
 * @param {(update: Update) => void} show
 */
export async function follow(folder, show) {
  /** @type {{status?: Status, index?: Index, pulse?: Pulse}} */
  const known = {};
  const loaded = { status: 0, index: 0 };
  let [shown, polled, woke] = ["", Date.now(), 0];
  for (;;) {
    const pulse = (known.pulse = (await loadView(folder, "pulse")) ?? known.pulse);
    if (!known.status || (pulse && pulse.status !== loaded.status)) {
      const status = await loadStatus(folder);
      if (status) [known.status, loaded.status] = [status, pulse?.status ?? 0];
    }
    if (pulse && pulse.index !== loaded.index) {
      /** @type {Index | undefined} */
      const index = await loadView(folder, "index");
      if (index) [known.index, loaded.index] = [index, pulse.index];
    }
    const now = Date.now();
    if (now - polled > SLEPT_MS) woke = now;
    polled = now;
    const isSilent =
      !pulse || (pulse.presence === "attended" && now - Math.max(pulse.at, woke) > SILENT_MS);
    const isMoving = pulse?.presence === "attended" && !isSilent;
    const moment = JSON.stringify([
      loaded,
      pulse?.activity,
      isSilent,
      Math.floor(now / (isMoving ? 1000 : 60_000)),
    ]);
    if (known.status && moment !== shown) {
      shown = moment;
      const index = known.index ?? { files: [], earlier: {}, diffs: {}, runs: [] };
      show({ status: known.status, index, pulse: pulse ?? null, isSilent });
    }
    await new Promise((resolve) => setTimeout(resolve, isMoving ? POLL_MS : 2 * POLL_MS));
  }
}
