// What this queue manager knows of the others: DISPLAY CLUSQMGR, CHSTATUS and XMITSTAT, joined by peer.

import {get, session} from './api.js';
import {History} from './chart.js';

const senders = ['CLUSSDR', 'SDR', 'SVR'];
const receivers = ['CLUSRCVR', 'RCVR', 'RQSTR'];
const bestFirst = ['RUNNING', 'BINDING', 'INACTIVE', 'RETRYING', 'STOPPED'];
const unanswered = 'SYSTEM.TEMPQMGR.';
const longestRateSeconds = 15;

export const sum = (items, figure) => items.reduce((total, item) => total + (item[figure] ?? 0), 0);

export const isParked = lane => lane.why !== 'SENDING';

/** The latest picture. Its peers come with the troubled first. */
export const cluster = {self: null, peers: [], lanes: [], parked: 0, refused: [], history: new History()};

let earlier = {at: 0, counts: new Map()};

export async function refreshCluster() {
  const {members, channels, lanes} = await get('cluster');
  const at = Date.now() / 1000;
  const rated = addRates(channels.records, at);
  const peers = join(members.records, channels.records, lanes.records).map(peer => summarise(peer, rated));
  cluster.self = peers.find(peer => peer.name === session.manager);
  cluster.peers = peers.filter(peer => peer !== cluster.self).sort((a, b) =>
    (b.parked > 0) - (a.parked > 0) || b.down - a.down || a.name.localeCompare(b.name, undefined, {numeric: true}));
  cluster.lanes = lanes.records;
  cluster.parked = sum(peers, 'parked');
  cluster.refused = [members.refused && 'members', (channels.refused || lanes.refused) && 'channels'].filter(Boolean);
  cluster.history.add(at, {parked: cluster.parked, ...(rated && {sent: sum(peers, 'sent'), received: sum(peers, 'received')})});
}

/** Gives each channel its rate, and reports whether there was a recent count to take it from. */
function addRates(channels, at) {
  const seconds = at - earlier.at;
  const counts = new Map();
  for (const channel of channels) {
    const key = JSON.stringify([channel.channel, channel.chltype, channel.rqmname]);
    counts.set(key, channel.msgs ?? 0);
    if (seconds < longestRateSeconds) channel.rate = Math.max(0, counts.get(key) - (earlier.counts.get(key) ?? Infinity)) / seconds;
  }
  earlier = {at, counts};
  return seconds < longestRateSeconds;
}

function join(members, channels, lanes) {
  const peers = new Map();
  const peer = name => {
    if (!peers.has(name)) peers.set(name, {name, records: [], senders: [], receivers: [], lanes: []});
    return peers.get(name);
  };
  peer(session.manager);
  // A channel that has never run knows no peer, and goes by its own name.
  const owners = new Map(members.map(member => [member.channel, member.clusqmgr]));
  for (const member of members) peer(member.clusqmgr).records.push(member);
  for (const channel of channels) {
    const far = channel.rqmname || owners.get(channel.channel) || channel.channel;
    if (senders.includes(channel.chltype)) {
      peer(far).senders.push(channel);
      owners.set(channel.channel, far);
    } else if (receivers.includes(channel.chltype)) {
      peer(far).receivers.push(channel);
    }
  }
  // Messages that are held for a consumer have no destination yet, and stay with this queue manager.
  for (const lane of lanes) peer(owners.get(lane.xmitstat) || lane.rqmname || lane.xmitstat || session.manager).lanes.push(lane);
  return [...peers.values()];
}

function summarise(peer, rated) {
  const states = [...peer.senders, ...peer.records, ...peer.lanes].map(record => record.status);
  const state = bestFirst.find(state => (states.length ? states : peer.receivers.map(channel => channel.status)).includes(state)) ?? 'INACTIVE';
  const parkedLanes = peer.lanes.filter(isParked);
  return {
    ...peer, state,
    label: peer.name.startsWith(unanswered) ? peer.name.slice(unanswered.length) : peer.name,
    unanswered: peer.name.startsWith(unanswered),
    down: state === 'RETRYING' || state === 'STOPPED',
    parked: sum(parkedLanes, 'curdepth'),
    // The deepest lane for each reason.
    causes: parkedLanes.filter(lane => lane === parkedLanes.find(other => other.why === lane.why)),
    ...(rated && {sent: sum(peer.senders, 'rate'), received: sum(peer.receivers, 'rate')}),
  };
}
