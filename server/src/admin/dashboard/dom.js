// Changes the page in place, so that selections and scroll positions last. Nothing here parses markup.

/** @type {(selector: string, within?: ParentNode) => HTMLElement} */
export function find(selector, within = document) {
  const found = within.querySelector(selector);
  if (!found) throw new Error(`the page has no ${selector}`);
  return /** @type {HTMLElement} */ (found);
}

/** @type {(template: string) => Node} */
export const copyOf = (template) =>
  find("*", /** @type {HTMLTemplateElement} */ (find(template)).content).cloneNode(true);

/** @type {(element: Element, text: string) => void} */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @type {(selector: string, within: ParentNode, texts: string[]) => void} */
export function writeEach(selector, within, texts) {
  within.querySelectorAll(selector).forEach((element, index) => write(element, texts[index]));
}

/**
 * Gives `parent` one child for each item.
 * @template Item
 * @param {Element} parent
 * @param {Item[]} items
 * @param {() => Node} make
 * @param {(child: HTMLElement, item: Item) => void} update
 */
export function mirror(parent, items, make, update) {
  while (parent.childElementCount > items.length) parent.lastElementChild?.remove();
  while (parent.childElementCount < items.length) parent.append(make());
  items.forEach((item, index) => update(/** @type {HTMLElement} */ (parent.children[index]), item));
}

/** @typedef {{share?: number, bad?: boolean}} Marks How full an element's bar is, and whether it stands out. */

/** @type {(element: HTMLElement, marks: Marks) => void} */
export function mark(element, { share = 0, bad = false }) {
  element.style.setProperty("--share", `${share * 100}%`);
  element.classList.toggle("bad", bad);
}

/**
 * Fills a section's table, and the note under it.
 * @param {Element} section
 * @param {({cells: string[]} & Marks)[]} rows
 * @param {string} note
 */
export function fillTable(section, rows, note) {
  const maker = (/** @type {string} */ tag) => () => document.createElement(tag);
  mirror(find("tbody", section), rows, maker("tr"), (line, row) => {
    mirror(line, row.cells, maker("td"), write);
    mark(line, row);
  });
  write(find(".note", section), note);
}
