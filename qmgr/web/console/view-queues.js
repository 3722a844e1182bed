// The list of queues. The queue manager filters, sorts and pages it, so its length does not matter here.

import {empty, h, href, link, pager, patch, table} from './dom.js';
import {count, rate} from './format.js';
import {sparkline} from './chart.js';
import {nearlyFull, readAgain, readQueues} from './queues.js';

const typingPause = 150;

export function queuesView() {
  let shown = {}, drawn = {}, typing;
  const apply = () => location.replace(href('queues', {sort: shown.sort, reverse: shown.reverse, filter: filter.value.trim(), system: system.checked && 'yes'}));
  const filter = h('input', {
    type: 'search', placeholder: 'Part of a name or description, or APP.*', 'aria-label': 'Filter queues', 'data-first': true, maxlength: 256,
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(() => { typing = 0; apply(); }, typingPause);
    },
  });
  const system = h('input', {type: 'checkbox', onchange: apply});
  const list = h('section.card');
  return {
    title: 'Queues',
    element: h('div.stack', h('div.heading', h('h1', 'Queues'), filter, h('label.inline', system, 'Show all SYSTEM queues')), list),
    close: () => clearTimeout(typing),
    show(parameters) {
      if (parameters.skip !== shown.skip) scrollTo(0, 0);
      shown = parameters;
      if (!typing && filter.value.trim() !== (shown.filter ?? '')) filter.value = shown.filter ?? '';
      system.checked = Boolean(shown.system);
    },
    async refresh(parameters) {
      // Rows stay where they are while the pointer is among them, so that a click opens what it was aimed at.
      const pointedAt = () => parameters === drawn.parameters && list.querySelector('tbody:hover') !== null;
      const held = pointedAt(), {filter, system, sort, reverse, skip} = parameters;
      const page = await (held ? readAgain(drawn.page) : readQueues({filter, system, sort, reverse, skip}));
      if (parameters !== shown || !held && pointedAt()) return;
      drawn = {parameters, page};
      patch(list, draw(page, shown, held));
    },
  };
}

function draw({queues, total, perPage}, shown, held) {
  const skip = Number(shown.skip ?? 0), sorted = shown.sort ?? 'name';
  if (total === 0) return empty(whyNone(shown));
  const by = (sort, title) => ({
    title: h('a', {href: href('queues', {...shown, sort, reverse: sort === sorted && !shown.reverse && 'yes', skip: 0}), 'data-key': `sort ${sort}`}, title),
    label: title,
    // Names begin with the least, and figures with the greatest.
    sorted: sort === sorted && ((sort === 'name') === !shown.reverse ? 'ascending' : 'descending'),
  });
  const figure = cell => queue => (queue.gone ? '–' : cell(queue));
  return [
    pager({skip, perPage, total, shown: queues.length, more: skip + perPage < total}, skip => href('queues', {...shown, skip}), held && 'Rows stay put under the pointer'),
    table([
      {...by('name', 'Name'), cell: name},
      {...by('depth', 'Depth'), number: true, cell: figure(queue => h('span.trend', sparkline(queue.history, 'depth'), count(queue.depth)))},
      {...by('full', 'Full'), cell: figure(fullness)},
      {...by('in', 'In'), number: true, cell: queue => rate(queue.in)},
      {...by('out', 'Out'), number: true, cell: queue => rate(queue.out)},
      {...by('producers', 'Producers'), number: true, cell: figure(queue => count(queue.producers))},
      {...by('consumers', 'Consumers'), number: true, cell: figure(queue => count(queue.consumers))},
    ], queues),
  ];
}

function whyNone({filter, system}) {
  if (filter) return `No queue that you may display matches “${filter}”.`;
  return `There is no queue that you may display${system ? '' : ', apart from any empty SYSTEM ones'}. DEFINE QLOCAL makes one.`;
}

const name = queue => [
  h('b', link(queue.name, 'queue', {name: queue.name})),
  queue.clustered && h('span.tag', 'cluster'), queue.transmission && h('span.tag', 'transmission'), queue.gone && h('span.tag', 'deleted'),
  queue.description && h('small.description', queue.description),
];

function fullness(queue) {
  const part = queue.depth / Math.max(1, queue.maxDepth);
  return h(`span.gauge.${nearlyFull(queue) ? 'bad' : ''}`, {title: `MAXDEPTH is ${count(queue.maxDepth)}`},
    h('progress', {value: part, 'aria-hidden': 'true'}), `${Math.floor(100 * part)}%`);
}
