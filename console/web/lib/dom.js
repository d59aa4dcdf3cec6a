// Makes elements. Strings become text nodes, and nothing in the console parses HTML, so data cannot become markup.

/** @typedef {Node | string | number | null | undefined | false | Child[]} Child */

/** @param {Element} node @param {Child[]} children */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(child => child != null && child !== false));
  return node;
}

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) node.addEventListener(name.slice(2), value);
    else if (name === 'style') Object.assign(node.style, value);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? '' : value);
  }
  return fill(node, children);
}

/** @param {string} tag @param {Child[]} children @returns {HTMLElement} */
export const el = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Child[]} children @returns {SVGElement} */
export const svg = (tag, attributes = {}, ...children) => build(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

/** The address of a page. @param {string[]} parts */
export const href = (...parts) => '#/' + parts.map(encodeURIComponent).join('/');

/** Adds the values that are not empty to an address. @param {string} address @param {Record<string, string>} values */
export function withQuery(address, values) {
  const query = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));
  return query ? `${address}?${query}` : address;
}

/** Keeps a page's choices in its address, without loading it again. @param {Record<string, string>} values */
export const remember = values => history.replaceState(null, '', withQuery(location.hash.split('?')[0] || '#/', values));

const scripts = new Map();

/** Loads a library that is not a module, once. @param {string} path */
export function loadScript(path) {
  if (!scripts.has(path)) {
    scripts.set(path, new Promise((onload, reject) => {
      const script = el('script', { src: path, onload, onerror: () => reject(new Error(`cannot load ${path}`)) });
      script.async = false;
      document.head.append(script);
    }));
  }
  return scripts.get(path);
}

/** Fills a node anew. The keyboard's focus and the scroll positions stay with the elements of the same data-key. */
export function refill(node, ...children) {
  const focused = node.contains(document.activeElement) && document.activeElement;
  const keyOf = element => element.dataset.key ?? element.getAttribute('href') ?? element.textContent;
  const scrolled = new Map([...node.querySelectorAll('.scroll[data-key]')].map(box => [keyOf(box), [box.scrollLeft, box.scrollTop]]));
  fill(node, children);
  node.querySelectorAll('.scroll[data-key]').forEach(box => scrolled.has(keyOf(box)) && box.scrollTo(...scrolled.get(keyOf(box))));
  if (focused) [...node.querySelectorAll(focused.localName)].find(other => keyOf(other) === keyOf(focused))?.focus({ preventScroll: true });
}
