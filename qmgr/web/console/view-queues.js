// The list of queues. The queue manager filters, sorts and pages it, so its length does not matter here.

import {empty, h, href, link, pager, patch, table} from './dom.js';
import {count, rate} from './format.js';
import {sparkline} from './chart.js';
import {nearlyFull, readQueues} from './queues.js';

const typingPause = 150;

export function queuesView() {
  let shown = {}, typing;
  const apply = () => location.replace(href('queues', {sort: shown.sort, filter: filter.value.trim(), system: system.checked && 'yes'}));
  const filter = h('input', {
    type: 'search', placeholder: 'Filter by name or description', 'aria-label': 'Filter queues', 'data-first': true, maxlength: 256,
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
      shown = parameters;
      if (!typing && filter.value.trim() !== (shown.filter ?? '')) filter.value = shown.filter ?? '';
      system.checked = Boolean(shown.system);
    },
    async refresh(parameters) {
      const page = await readQueues({filter: parameters.filter, system: parameters.system, sort: parameters.sort, skip: parameters.skip});
      if (parameters === shown) patch(list, draw(page, shown));
    },
  };
}

function draw({queues, total, perPage}, shown) {
  const skip = Number(shown.skip ?? 0);
  if (total === 0) return empty(shown.filter ? `No queue that you may display matches “${shown.filter}”.` : 'There is no queue that you may display. DEFINE QLOCAL makes one.');
  const by = (sort, title) => ({
    title: link(title, 'queues', {...shown, sort, skip: 0}),
    sorted: (shown.sort ?? 'name') === sort && (sort === 'name' ? 'ascending' : 'descending'),
  });
  return [
    table([
      {...by('name', 'Name'), cell: name},
      {...by('depth', 'Depth'), number: true, cell: queue => h('span.trend', sparkline(queue.history, 'depth'), count(queue.depth))},
      {...by('full', 'Full'), cell: fullness},
      {...by('in', 'In'), number: true, cell: queue => rate(queue.in)},
      {...by('out', 'Out'), number: true, cell: queue => rate(queue.out)},
      {...by('producers', 'Producers'), number: true, cell: queue => count(queue.producers)},
      {...by('consumers', 'Consumers'), number: true, cell: queue => count(queue.consumers)},
    ], queues),
    (skip > 0 || total > perPage) && pager({skip, perPage, total, shown: queues.length, more: skip + perPage < total}, skip => href('queues', {...shown, skip})),
  ];
}

const name = queue => [
  h('b', link(queue.name, 'queue', {name: queue.name})),
  queue.clustered && h('span.tag', 'cluster'), queue.transmission && h('span.tag', 'transmission'),
  queue.description && h('small.description', queue.description),
];

function fullness(queue) {
  const part = queue.depth / Math.max(1, queue.maxDepth);
  return h(`span.gauge.${nearlyFull(queue) ? 'bad' : ''}`, {title: `MAXDEPTH is ${count(queue.maxDepth)}`},
    h('progress', {value: part, 'aria-hidden': 'true'}), `${Math.floor(100 * part)}%`);
}
