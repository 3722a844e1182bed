// Builds and updates the page. A string only ever becomes a text node or an attribute's value.

const nodes = children => children.flat(Infinity).filter(child => child || child === 0);

export const byId = id => document.getElementById(id);

/** h('a.pill', {href}, 'text') makes an element. The attributes are optional, and a function among them is a listener. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = ['svg', 'polyline'].includes(tag) ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice('on'.length), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? '' : value);
  }
  element.append(...nodes(children));
  return element;
}

/**
 * Makes parent hold these children, changing only what differs, so that selections and animations outlast a refresh.
 * Focus follows an element's data-key when rows change places. Listeners are not updated, so live content uses links.
 */
export function patch(parent, ...children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  reconcile(parent, h('div', null, children));
  if (key && document.activeElement.dataset.key !== key) {
    parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({preventScroll: true});
  }
}

function reconcile(old, fresh) {
  const wanted = [...fresh.childNodes];
  wanted.forEach((node, i) => {
    const present = old.childNodes[i];
    if (!present) {
      old.append(node);
    } else if (present.nodeName !== node.nodeName) {
      present.replaceWith(node);
    } else if (node instanceof Text) {
      if (present.data !== node.data) present.data = node.data;
    } else if (!present.isEqualNode(node)) {
      if (present instanceof HTMLDetailsElement) node.open = present.open; // that is the user's choice
      for (const name of present.getAttributeNames()) if (!node.hasAttribute(name)) present.removeAttribute(name);
      for (const {name, value} of node.attributes) if (present.getAttribute(name) !== value) present.setAttribute(name, value);
      reconcile(present, node);
    }
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

/** Returns a function that keeps items in their last order while the pointer is over an element. New ones come last. */
export function heldOrder(element, keyOf) {
  let places = new Map();
  return items => {
    const place = item => places.get(keyOf(item)) ?? places.size;
    const ordered = element.matches(':hover') ? items.toSorted((a, b) => place(a) - place(b)) : items;
    places = new Map(ordered.map((item, i) => [keyOf(item), i]));
    return ordered;
  };
}

/** The query of a URL, without the parameters that are blank or zero. */
export const query = parameters => new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();

/** The address of a view. */
export const href = (view, parameters = {}) => [`#${view}`, query(parameters)].filter(Boolean).join('?');

export const link = (text, view, parameters) => h('a', {href: href(view, parameters), 'data-key': href(view, parameters) + text}, text);

export const card = (title, ...content) => h('section.card', h('h2', title), content);

export const tile = (label, value, note, tone = '') => h(`div.tile.${tone}`, h('span', label), h('b', value), h('small', note));

export const empty = (...text) => h('p.empty', null, text);

export const problem = text => h('p.problem', {role: 'alert'}, text);

/** A list of [name, value], without the blank values. */
export const facts = pairs => h('dl.facts', pairs.filter(([, value]) => value || value === 0).map(([name, value]) => [h('dt', name), h('dd', value)]));

/** A table whose columns are {title, cell(row), number?, sorted?, label?}. In a narrow window each cell has its label, or else its title. */
export function table(columns, rows) {
  const kind = column => (column.number ? '.number' : '');
  return h('div.scrolls', h('table.list',
    h('thead', h('tr', columns.map(column => h(`th${kind(column)}`, {scope: 'col', 'aria-sort': column.sorted}, column.title)))),
    h('tbody', rows.map(row => h('tr', columns.map(column => h(`td${kind(column)}`, {'data-label': column.label ?? column.title}, column.cell(row))))))));
}

/** Links to the pages before and after, which go above a list and stay in view. go(skip) gives a page's address. */
export function pager({skip, shown, perPage, more, total}, go, note) {
  const step = (text, to, possible) => possible
    ? h('a.button', {href: go(to), 'data-key': text}, text)
    : h('a.button', {role: 'link', 'aria-disabled': 'true', tabindex: -1, 'data-key': text}, text);
  const range = shown ? `${(skip + 1).toLocaleString()}–${(skip + shown).toLocaleString()}` : 'None';
  return h('div.pager', h('small', note), h('span.quiet', range, total !== undefined && ` of ${total.toLocaleString()}`),
    step('Previous', Math.max(0, skip - perPage), skip > 0), step('Next', skip + perPage, more));
}
