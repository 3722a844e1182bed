// The picture of the cluster: this queue manager, and a track to each peer. Parked messages stand on the track.

import {h, href} from './dom.js';
import {count, plural, rate, reason, statePill, toneOf} from './format.js';
import {sum} from './cluster.js';

// With more peers than this, those that need no attention share one track.
const mostTracks = 6;

export function drawMap({self, peers}, chosen) {
  const own = peers.length <= mostTracks ? peers : peers.filter(peer => peer.parked || peer.down).slice(0, mostTracks - 1);
  const rest = peers.slice(own.length);
  return h('div.map',
    h('div.origin', station(self, chosen, h('span.pill.here', 'Here')), self.parked > 0 && wagons(self)),
    h('ul.lines',
      own.map(peer => h('li', track(peer), station(peer, chosen, statePill(peer.state)))),
      rest.length > 0 && h('li.shared', sharedTrack(rest), h('div.yard', rest.map(peer => chip(peer, chosen)))),
      peers.length === 0 && h('li', h('div.track.idle'), h('p.quiet', 'No other queue manager is known.'))));
}

const choice = (peer, chosen) => ({href: href('cluster', {member: peer.name}), 'data-key': peer.name, 'aria-current': peer === chosen && 'true'});

function station(peer, chosen, pill) {
  const highest = attribute => Math.max(0, ...peer.records.map(record => record[attribute]));
  const some = (attribute, value) => peer.records.some(record => record[attribute] === value);
  const tags = peer.unanswered ? ['has not answered yet'] : [
    some('qmtype', 'REPOS') && 'repository',
    some('draining', 'YES') && 'draining',
    some('suspend', 'YES') && 'suspended',
    highest('clwlrank') > 0 && `rank ${highest('clwlrank')}`,
    highest('clwlprty') > 0 && `priority ${highest('clwlprty')}`,
    peer.records.length > 0 && `weight ${highest('clwlwght')}`,
  ];
  return h(`a.station.${peer.down ? 'bad' : ''}`, choice(peer, chosen),
    h('b', {title: peer.label}, peer.label), pill, h('small', tags.filter(Boolean).join(' · ')));
}

const flow = (sent, received) => h('span.below', h('span', {title: 'Sent'}, `→ ${rate(sent)}`), h('span', {title: 'Received'}, `← ${rate(received)}`));

function track(peer) {
  const channels = new Set([...peer.senders, ...peer.records].map(record => record.channel));
  return h(`div.track.${toneOf(peer.state)}.${peer.sent > 0 && !peer.down ? 'moving' : ''}`,
    peer.parked > 0 ? wagons(peer) : [h('span.above', [...channels].join(', ')), !peer.down && flow(peer.sent, peer.received)]);
}

function sharedTrack(peers) {
  const troubled = peers.filter(peer => peer.parked || peer.down).length;
  const running = peers.some(peer => peer.state === 'RUNNING');
  return h(`div.track.${running ? 'good' : 'idle'}.${sum(peers, 'sent') > 0 ? 'moving' : ''}`,
    h('span.above', plural(peers.length, 'member'), troubled > 0 && `, ${troubled} in trouble`),
    peers[0].sent === undefined ? flow() : flow(sum(peers, 'sent'), sum(peers, 'received')));
}

/** One wagon for each digit of the count. */
const wagons = ({parked, causes}) => h('span.wagons',
  h('span.train', {'aria-hidden': 'true'}, Array.from(String(parked), () => h('i'))),
  h('span.load', h('b', `${count(parked)} parked`), ' ', causes.slice(0, 2).map(lane => reason(lane.why)).join(', ')));

function chip(peer, chosen) {
  const state = `${peer.state.toLowerCase()}${peer.parked ? `, ${count(peer.parked)} parked` : ''}`;
  return h(`a.pill.${peer.parked ? 'warn' : toneOf(peer.state)}`, {...choice(peer, chosen), title: state, 'aria-label': `${peer.label}: ${state}`}, peer.label);
}
