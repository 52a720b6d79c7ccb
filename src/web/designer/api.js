// Calls the designer's server.
/** @import { Json } from "./types.d.ts" */

const token = new URLSearchParams(location.search).get("t") ?? "";

export class RequestError extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message.charAt(0).toUpperCase() + message.slice(1));
    this.status = status;
  }
}

/**
 * @param {string} route
 * @param {object} [body] With a body, the request is a POST.
 * @returns {Promise<Json>}
 */
export async function call(route, body) {
  const headers = { "x-designer-token": token, "content-type": "application/json" };
  const request = { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body) };
  const response = await fetch(`/api/${route}`, request).catch(() => {
    throw new RequestError("The designer has stopped. Copy any unsaved work from the Source tab.", 0);
  });
  if (!response.ok) throw new RequestError(await response.text(), response.status);
  return response.json();
}

/**
 * Returns a function that gives the latest reply at once. If the request has changed, the function
 * also sends it, and calls `arrived` when the new reply is there.
 * @param {() => void} arrived
 */
export function latestReply(arrived) {
  let asked = "";
  /** @type {Json} */
  let reply;
  /**
   * @param {string} route
   * @param {object} [body]
   */
  return (route, body) => {
    const request = JSON.stringify([route, body]);
    if (request !== asked) {
      asked = request;
      call(route, body)
        .catch(() => undefined)
        .then((answer) => {
          if (request !== asked) return;
          reply = answer;
          arrived();
        });
    }
    return reply;
  };
}
