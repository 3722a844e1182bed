// One queue: its figures, why its messages stay, its messages and its definition.

import {display} from './api.js';
import {empty, facts, h, href, patch, tile} from './dom.js';
import {age, count, plural, rate, sentence} from './format.js';
import {diagnosis} from './advice.js';
import {Chart} from './chart.js';
import {MessageBrowser} from './messages.js';
import {nearlyFull, readQueues} from './queues.js';

const healthy = ['CONSUMING', 'MOVING', 'DELAY', 'SENDING'];

export function queueView({name = ''}) {
  const live = h('div.stack');
  const description = h('span.quiet');
  const route = h('a.button.last', {href: href('route', {address: name})}, 'Explain its route');
  const attributes = h('div.columns');
  const browser = new MessageBrowser(name);
  const charts = [
    new Chart('Depth', [{figure: 'depth', label: 'Depth', colour: 'accent'}], count),
    new Chart('Rate', [{figure: 'in', label: 'In', colour: 'accent'}, {figure: 'out', label: 'Out', colour: 'good'}], rate),
  ];
  const plots = h('div.pair', charts.map(chart => chart.element));
  const definition = h('details.card', {ontoggle: event => event.target.open && readDefinition()}, h('summary', h('h2', 'Definition')), attributes);

  async function readDefinition() {
    const {records: [record], failure} = await display('qlocal', name, {show: ['all']}).catch(error => ({records: [], failure: error.message}));
    patch(attributes, record ? facts(Object.entries(record).map(([attribute, value]) => [attribute.toUpperCase(), value])) : empty(failure));
  }

  return {
    title: name,
    element: h('div.stack',
      h('div.heading', h('h1', name), description, route),
      live, plots, browser.element, definition),
    suits: parameters => parameters.name === name,
    show: parameters => browser.show(parameters),
    close: () => [browser, ...charts].forEach(part => part.close()),
    async refresh() {
      let queue, absence = `There is no local queue ${name}.`;
      try {
        [queue] = (await readQueues({name})).queues.filter(queue => queue.name === name);
      } catch (error) {
        if (error.status !== 403) throw error;
        absence = sentence(error.message); // the user may still have the right to browse
      }
      plots.hidden = definition.hidden = !queue;
      if (!queue) return patch(live, h('p.note', absence));
      const {records: [status = {}]} = await display('qstatus', name, {show: ['all']});
      patch(description, queue.description);
      patch(live, tiles(queue, status), status.explain && !healthy.includes(status.why) && diagnosis('Why messages stay.', status));
      route.hidden = charts[1].element.hidden = queue.transmission;
      if (plots.isConnected) charts.forEach(chart => chart.show(queue.history));
    },
  };
}

const tiles = (queue, status) => h('div.tiles',
  tile('Depth', count(queue.depth), `of at most ${count(queue.maxDepth)}`, nearlyFull(queue) ? 'bad' : ''),
  tile('Oldest', age(queue.depth ? status.msgage : null), queue.depth ? 'since it arrived' : 'nothing waits'),
  !queue.transmission && [
    tile('In', rate(queue.in), plural(queue.producers, 'producer')),
    tile('Out', rate(queue.out), plural(queue.consumers, 'consumer')),
  ]);
