// One queue: its figures, why its messages stay, its messages and its definition.

import {display, session} from './api.js';
import {card, empty, facts, h, href, patch, tile} from './dom.js';
import {age, count, moment, plural, quoted, rate, sentence} from './format.js';
import {diagnosis} from './advice.js';
import {Chart} from './chart.js';
import {cluster, isParked} from './cluster.js';
import {deadLetters} from './dead-letters.js';
import {laneTable, lingers, whyParked} from './lanes.js';
import {MessageBrowser} from './messages.js';
import {nearlyFull, readQueue} from './queues.js';
import {report} from './pulse.js';

const healthy = ['', 'CONSUMING', 'MOVING', 'DELAY'];
const mostCauses = 3;
const longSeconds = 30;

export function queueView({name = ''}) {
  const live = h('div.stack');
  const description = h('span.quiet');
  const route = h('a.button.last', {href: href('route', {address: name})}, 'Explain its route');
  const attributes = h('div.columns');
  const [browser, dead] = [new MessageBrowser(name), deadLetters(name)];
  const charts = [
    new Chart('Depth', [{figure: 'depth', label: 'Depth', colour: 'accent'}], count),
    new Chart('Rate', [{figure: 'in', label: 'In', colour: 'accent'}, {figure: 'out', label: 'Out', colour: 'good'}], rate),
  ];
  const plots = h('div.pair', charts.map(chart => chart.element));
  const definition = h('details.card', {ontoggle: () => report(readDefinition())}, h('summary', h('h2', 'Definition')), attributes);
  let earlier;

  async function readDefinition() {
    if (!definition.open) return;
    const {records: [record], failure} = await display('qlocal', name, {show: ['all']});
    patch(attributes, record ? facts(Object.entries(record).map(([attribute, value]) => [attribute.toUpperCase(), value])) : empty(failure));
  }

  /** The name may be an alias, and a user without DSP may still have the right to browse. */
  function showAbsence(error) {
    if (![400, 403, 404].includes(error.status)) throw error;
    patch(description);
    patch(live, h('p.note', error.status === 403 ? sentence(error.message) : `There is no local queue ${name}.`));
    plots.hidden = definition.hidden = true;
    dead.follow(null, false);
    // What a deleted queue held is not left on show, even while it is being looked at.
    if (earlier) browser.again();
    earlier = undefined;
    browser.follow('absent');
  }

  return {
    title: name,
    element: h('div.stack', h('div.heading', h('h1', name), description, route), live, dead.element, plots, browser.element, definition),
    suits: parameters => parameters.name === name,
    show: parameters => browser.show(parameters),
    close: () => [browser, dead, ...charts].forEach(part => part.close()),
    async refresh() {
      const queue = await readQueue(name).catch(showAbsence);
      if (!queue || !plots.isConnected) return;
      const version = JSON.stringify([queue.changes, queue.depth, queue.unsettled, queue.delayed]);
      const [, left, lastGet] = queue.changes, progress = `${left} ${lastGet}`, still = earlier === progress;
      earlier = progress;
      plots.hidden = definition.hidden = false;
      route.hidden = charts[1].element.hidden = queue.transmission;
      patch(description, queue.description);
      patch(live, tiles(queue), queue.transmission ? whyWaiting(queue) : whyStaying(queue, still));
      charts.forEach(chart => chart.show(queue.history));
      dead.follow(version, queue.dead > 0);
      browser.follow(version);
      await readDefinition();
    },
  };
}

const tiles = queue => h('div.tiles',
  tile('Depth', count(queue.depth), `of at most ${count(queue.maxDepth)}`, nearlyFull(queue) ? 'bad' : ''),
  tile('Oldest', age(queue.age), queue.depth ? 'since it arrived' : 'nothing waits'),
  !queue.transmission && [
    tile('In', rate(queue.in), plural(queue.producers, 'producer')),
    tile('Out', rate(queue.out), plural(queue.consumers, 'consumer')),
    tile('Unsettled', count(queue.unsettled + queue.uncommitted), queue.uncommitted ? `${count(queue.uncommitted)} in transactions` : 'with consumers'),
    tile('Not due', count(queue.delayed), queue.nextDue ? `until ${moment(queue.nextDue)}${queue.delayed > 1 ? ' or later' : ''}` : 'nothing is delayed'),
  ]);

/** A busy consumer always holds some messages, so the holders are listed only while none is being got, or the oldest has waited long. */
const whyStaying = (queue, still) => [
  !healthy.includes(queue.why) && diagnosis('Why messages stay.', queue.diagnosis),
  (still || queue.age >= longSeconds) && queue.unsettled > 0 && diagnosis(`Consumers hold ${plural(queue.unsettled, 'message')} that they have not settled.`, {
    explanation: queue.holders.map(holder => `Connection ${holder.connection} has ${count(holder.messages)} (${who(holder)}).`).join(' '),
    advice: 'If a consumer is stuck, ending its connection returns its messages to the queue.',
    commands: queue.holders.map(holder => ({manager: session.manager, text: `STOP CONN(${quoted(holder.connection)})`})),
  }),
];

const who = ({application, user, address}) => [application, `user ${user}`, address && `at ${address}`].filter(Boolean).join(', ');

/** A transmission queue's messages are on lanes, each with a reason of its own. */
function whyWaiting({name, depth}) {
  const lanes = cluster.lanes.filter(lane => lane.xmitq === name && lingers(lane));
  return [
    lanes.filter(isParked).slice(0, mostCauses).map(whyParked),
    lanes.length > 0 && card('Waiting to be sent', laneTable(lanes)),
    depth > 0 && cluster.partial && h('p.note', 'Why messages wait is shown only for the channels that you have the DSP right on.'),
  ];
}
