// The picture of the cluster: this queue manager, and a track to each peer. Parked messages stand on the track.

import {h, href} from './dom.js';
import {count, plural, rate, reason, toneOf} from './format.js';
import {cluster, sum} from './cluster.js';

// With more peers than this, those that need no attention share one track.
const mostTracks = 6;

/** Parts the peers, which have the troubled first, into those with a track of their own and the rest. */
export function arrange(peers) {
  const own = peers.length <= mostTracks ? peers : peers.filter(peer => peer.troubled).slice(0, mostTracks - 1);
  return {own, rest: peers.slice(own.length)};
}

export function drawMap({own, rest}, chosen) {
  const self = {...cluster.self, overview: {instances: cluster.instances}, down: cluster.self.failing.length > 0};
  const here = self.down ? {word: `${count(self.failing.length)} failing`, tone: 'bad'} : {word: 'Here', tone: 'here'};
  return h('div.map',
    h('div.origin', station({...self, standing: here}, chosen), self.parked > 0 && wagons(self)),
    h('ul.lines',
      own.map(peer => h('li', track(peer), station(peer, chosen))),
      rest.length > 0 && h('li.shared', sharedTrack(rest), h('div.yard', rest.map(peer => chip(peer, chosen)))),
      own.length + rest.length === 0 && h('li', h('div.track.idle'), h('p.quiet', `No other queue manager is known${cluster.partial ? ' that you may see' : ''}.`))));
}

const choice = (peer, chosen) => ({href: href('cluster', {member: peer.name}), 'data-key': peer.name, 'aria-current': peer.name === chosen.name && 'true'});

function station(peer, chosen) {
  const highest = attribute => Math.max(0, ...peer.records.map(record => record[attribute]));
  const some = (attribute, value) => peer.records.some(record => record[attribute] === value);
  const instances = peer.overview?.instances ?? [];
  const tags = peer.unanswered ? ['has not answered yet'] : [
    some('qmtype', 'REPOS') && 'repository',
    some('draining', 'YES') && 'draining',
    some('suspend', 'YES') && 'suspended',
    highest('clwlrank') > 0 && `rank ${highest('clwlrank')}`,
    highest('clwlprty') > 0 && `priority ${highest('clwlprty')}`,
    peer.records.length > 0 && `weight ${highest('clwlwght')}`,
    instances.length > 0 && `${instances.filter(instance => instance.inSync).length} of ${instances.length} instances in sync`,
  ];
  const there = troubleThere(peer);
  return h(`a.station.${peer.down || peer.failing.length > 0 ? 'bad' : ''}`, choice(peer, chosen),
    h('b', peer.label), h(`span.pill.${peer.standing.tone}`, peer.standing.word),
    h('small', tags.filter(Boolean).join(' · ')), there && h('small.there.warn', there));
}

/** What a member has said of itself. */
const troubleThere = ({overview, problems = []}) =>
  [overview?.parked > 0 && `${count(overview.parked)} parked there`, problems.length > 0 && plural(problems.length, 'problem')].filter(Boolean).join(' · ');

const flow = (sent, received) => h('span.below', h('span', {title: 'Sent'}, `→ ${rate(sent)}`), h('span', {title: 'Received'}, `← ${rate(received)}`));

function track(peer) {
  const channels = [...new Set([...peer.senders, ...peer.records].map(record => record.channel))].join(', ');
  const tone = peer.down ? 'bad' : peer.failing.length > 0 ? 'warn' : toneOf(peer.state);
  return h(`div.track.${tone}.${peer.sent > 0 && !peer.down ? 'moving' : ''}`,
    peer.parked > 0 ? wagons(peer) : [h('span.above', {title: channels}, channels), !peer.down && flow(peer.sent, peer.received)]);
}

function sharedTrack(peers) {
  const troubled = peers.filter(peer => peer.troubled).length;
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
  const state = [peer.standing.word.toLowerCase(), peer.parked > 0 && `${count(peer.parked)} parked`, troubleThere(peer)].filter(Boolean).join(', ');
  const tone = peer.troubled && peer.standing.tone !== 'bad' ? 'warn' : peer.standing.tone;
  return h(`a.pill.${tone}`, {...choice(peer, chosen), title: state, 'aria-label': `${peer.label}: ${state}`}, peer.label);
}
