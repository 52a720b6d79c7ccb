// Builds elements without ever treating text as HTML, and updates a page in place.

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes False and absent values are left out.
 * @param {(Child | Child[])[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null && value !== false)
      element.setAttribute(name, value === true ? "" : `${value}`);
  }
  for (const child of children.flat()) {
    if (child instanceof Node) element.append(child);
    else if (child || child === 0) element.append(`${child}`);
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {Node} node */
function identity(node) {
  return node instanceof Element
    ? `${node.nodeName} ${node.getAttribute("data-key")}`
    : node.nodeName;
}

/**
 * Gives `parent` these children. Only differences are applied, which keeps scroll, focus and selection.
 * Siblings that come and go need a `data-key`. Listeners are not copied, so listen on an ancestor.
 * @param {Element} parent
 * @param {(Node | false | null | undefined)[]} children
 */
export function patch(parent, children) {
  const wanted = children.filter((child) => child instanceof Node);
  const identities = new Set(wanted.map(identity));
  for (const child of [...parent.childNodes]) {
    if (!identities.has(identity(child))) child.remove();
  }
  let present = parent.firstChild;
  for (const next of wanted) {
    if (present && identity(present) === identity(next)) {
      updateNode(present, next);
      present = present.nextSibling;
    } else {
      parent.insertBefore(next, present);
    }
  }
  while (present?.nextSibling) present.nextSibling.remove();
  present?.remove();
}

/**
 * @param {Node} present
 * @param {Node} next
 */
function updateNode(present, next) {
  if (present.isEqualNode(next)) return;
  if (!(present instanceof Element && next instanceof Element)) {
    present.nodeValue = next.nodeValue;
    return;
  }
  for (const name of present.getAttributeNames()) {
    if (!next.hasAttribute(name)) present.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (present.getAttribute(name) !== value) present.setAttribute(name, value);
  }
  patch(present, [...next.childNodes]);
}
