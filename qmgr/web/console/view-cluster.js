// The first view: the map, one member's details, and what waits to be sent.

import {card, empty, facts, h, link, patch, table, tile} from './dom.js';
import {age, count, plural, quoted, rate, reason, sentence, statePill} from './format.js';
import {command, diagnosis} from './advice.js';
import {Chart} from './chart.js';
import {cluster, isParked} from './cluster.js';
import {drawMap} from './map.js';

export function clusterView() {
  const [figures, main, side] = [h('div'), h('div.stack'), h('div.stack')];
  const charts = [
    new Chart('Channel traffic', [{figure: 'sent', label: 'Sent', colour: 'accent'}, {figure: 'received', label: 'Received', colour: 'good'}], rate),
    new Chart('Parked messages', [{figure: 'parked', label: 'Parked', colour: 'wagon'}], count),
  ];
  return {
    title: 'Cluster',
    element: h('div.stack', h('h1.unseen', 'Cluster'), figures,
      h('div.with-side', main, side, h('div.pair', charts.map(chart => chart.element)))),
    close: () => charts.forEach(chart => chart.close()),
    refresh({member}) {
      const {self, peers} = cluster;
      if (!self) return;
      const chosen = [self, ...peers].find(peer => peer.name === member) ?? (peers[0]?.parked || peers[0]?.down ? peers[0] : self);
      patch(figures, tiles());
      patch(main, card(`Seen from ${self.name}`, drawMap(cluster, chosen), refusal()), waiting());
      patch(side, details(chosen));
      charts.forEach(chart => chart.show(cluster.history));
    },
  };
}

const refusal = () => cluster.refused.length > 0 && empty(`This leaves out the ${cluster.refused.join(' and ')} that you have no DSP right on.`);

function tiles() {
  const {peers, lanes, parked, history} = cluster;
  const {sent, received} = history.points.at(-1);
  const down = peers.filter(peer => peer.down).length;
  const oldest = Math.max(0, ...lanes.filter(isParked).map(lane => lane.msgage || 0));
  const partial = cluster.refused.length > 0 && 'as far as you may see';
  return h('div.tiles',
    tile('Parked', count(parked), parked ? `the oldest for ${age(oldest)}` : partial || 'nothing is held up', parked ? 'warn' : ''),
    tile('Queue managers', count(peers.length + 1), down ? `${count(down)} out of reach` : partial || 'no channel is failing', down ? 'bad' : ''),
    tile('Sent', rate(sent), 'to other queue managers'),
    tile('Received', rate(received), 'from other queue managers'));
}

const queues = lane => (lane.folded ? plural(lane.folded, 'other queue') : lane.queue);

function details(peer) {
  const own = peer === cluster.self;
  const distinct = attribute => [...new Set(peer.records.map(record => record[attribute]))].filter(value => value !== '').join(', ');
  const errors = new Set([...peer.senders, ...peer.receivers, ...peer.records].map(record => record.lasterr).filter(Boolean));
  const channel = (direction, c) => [direction, [c.channel, ' ', statePill(c.status), c.nextrty && h('small.description', `next try at ${c.nextrty}`)]];
  return h('section.card.side', {'aria-label': 'Member'}, h('h2', peer.label),
    peer.causes.slice(0, 3).map(lane => diagnosis(`${plural(lane.curdepth, 'message')} for ${queues(lane)}.`, lane)),
    [...errors].map(error => h('p.note.bad', sentence(error))),
    facts([
      ['Cluster', distinct('cluster')], ['Address', distinct('conname') || peer.senders[0]?.conname], ['Description', distinct('descr')],
      ['Receiver', own && distinct('channel')],
      ['Rank', distinct('clwlrank')], ['Priority', distinct('clwlprty')], ['Weight', distinct('clwlwght')],
      ...peer.senders.map(c => channel('Out', c)), ...peer.receivers.map(c => channel('In', c)),
    ]),
    h('div.actions', peer.senders.filter(c => c.status !== 'RUNNING').map(c => command(`${c.status === 'RETRYING' ? 'PING' : 'START'} CHANNEL(${quoted(c.channel)})`))));
}

function waiting() {
  // A healthy lane holds a message for a moment, and would make the table flicker.
  const lanes = cluster.lanes.filter(lane => isParked(lane) || lane.msgage > 1);
  return lanes.length > 0 && card('Waiting to be sent', table([
    {title: 'For', cell: lane => h('b', queues(lane), lane.rqmname && ` on ${lane.rqmname}`)},
    {title: 'Why', cell: lane => h(`span.pill.${isParked(lane) ? 'warn' : 'good'}`, {title: lane.explain}, sentence(reason(lane.why)))},
    {title: 'Messages', number: true, cell: lane => count(lane.curdepth)},
    {title: 'Bound', number: true, cell: lane => count(lane.bound)},
    {title: 'In doubt', number: true, cell: lane => count(lane.indoubt + (lane.unresolv || 0))},
    {title: 'Oldest', number: true, cell: lane => age(lane.msgage)},
    {title: 'Look at', cell: lane => h('span.links', !lane.folded && link('Route', 'route', {address: lane.queue}), link('Messages', 'queue', {name: lane.xmitq}))},
  ], lanes), lanes.some(lane => lane.folded) && empty('Each queue is listed by ', command('DISPLAY XMITSTAT(*)')));
}
