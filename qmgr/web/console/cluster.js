// What this queue manager knows of the others: DISPLAY CLUSQMGR, CHSTATUS and XMITSTAT, joined by peer, and the latest survey.

import {get, session} from './api.js';
import {History} from './chart.js';
import {rememberConsoles} from './failover.js';
import {count, few, sentence, toneOf} from './format.js';
import {forgetSurvey, keepSurveyed, survey, surveyOf} from './survey.js';

const senders = ['CLUSSDR', 'SDR', 'SVR'];
const receivers = ['CLUSRCVR', 'RCVR', 'RQSTR'];
const bestFirst = ['RUNNING', 'BINDING', 'INACTIVE', 'RETRYING', 'STOPPED'];
const unanswered = 'SYSTEM.TEMPQMGR.';
const longestRateSeconds = 15;

export const sum = (items, figure) => items.reduce((total, item) => total + (item[figure] ?? 0), 0);

export const isParked = lane => lane.why !== 'SENDING';

const fails = state => state === 'RETRYING' || state === 'STOPPED';

/** The latest picture. parked and failing are this queue manager's own, and partial says that the user's rights may hide some. */
export const cluster = {self: null, peers: [], lanes: [], parked: 0, failing: [], instances: [], partial: false, admin: false, history: new History()};

let earlier = {at: 0, counts: new Map()};

export async function refreshCluster() {
  const {at, members, channels, lanes, partial, admin, instances = [], consoles} = await get('cluster');
  rememberConsoles(consoles);
  const rated = addRates(channels, at / 1000);
  const all = join(members, channels, lanes).map(peer => summarise(peer, rated));
  const [self, ...peers] = all;
  Object.assign(cluster, {self, peers, lanes, partial, admin, instances, parked: sum(all, 'parked'), failing: all.flatMap(peer => peer.failing)});
  cluster.history.add(at / 1000, {parked: cluster.parked, ...(rated && {sent: sum(all, 'sent'), received: sum(all, 'received')})});
  if (admin) keepSurveyed(JSON.stringify(all.map(peer => [peer.name, peer.failing.length, peer.parked > 0])));
  else forgetSurvey();
}

/** Gives each channel its rate, and reports whether there was a recent count to take it from. */
function addRates(channels, at) {
  const seconds = at - earlier.at, rated = seconds > 0 && seconds < longestRateSeconds;
  const counts = new Map();
  for (const channel of channels) {
    const key = JSON.stringify([channel.channel, channel.chltype, channel.rqmname]);
    counts.set(key, channel.msgs ?? 0);
    if (rated) channel.rate = Math.max(0, counts.get(key) - (earlier.counts.get(key) ?? Infinity)) / seconds;
  }
  earlier = {at, counts};
  return rated;
}

/** Gives this queue manager first. */
function join(members, channels, lanes) {
  const peers = new Map();
  const peer = name => {
    if (!peers.has(name)) peers.set(name, {name, records: [], senders: [], receivers: [], lanes: [], failing: []});
    return peers.get(name);
  };
  const self = peer(session.manager);
  const noteFailure = (owner, channel) => {
    if (fails(channel.status) && !owner.failing.some(other => other.channel === channel.channel)) owner.failing.push(channel);
  };
  // A channel that has never run knows no peer, and goes by its own name.
  const owners = new Map(members.map(member => [member.channel, member.clusqmgr]));
  for (const channel of channels) {
    const far = channel.rqmname || owners.get(channel.channel) || channel.channel;
    if (senders.includes(channel.chltype)) {
      peer(far).senders.push(channel);
      owners.set(channel.channel, far);
    } else if (receivers.includes(channel.chltype)) {
      peer(far).receivers.push(channel);
    }
    // A receiver or an AMQP channel that takes nothing is this queue manager's trouble, whoever is connected to it.
    noteFailure(senders.includes(channel.chltype) ? peer(far) : self, channel);
  }
  for (const member of members) {
    peer(member.clusqmgr).records.push(member);
    noteFailure(peer(member.clusqmgr), member);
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
    parked: sum(parkedLanes, 'curdepth'),
    // The deepest lane for each reason.
    causes: parkedLanes.filter(lane => lane === parkedLanes.find(other => other.why === lane.why)),
    ...(rated && {sent: sum(peer.senders, 'rate'), received: sum(peer.receivers, 'rate')}),
  };
}

/** The peers, each with its part of the survey and its standing, and with the troubled first. */
export function surveyedPeers() {
  return cluster.peers.map(peer => {
    const told = surveyOf(peer.name);
    // A running channel is later news than the survey.
    if (peer.state === 'RUNNING') told.unreached = undefined;
    const down = fails(peer.state) || told.unreached !== undefined;
    const troubled = down || peer.parked > 0 || peer.failing.length > 0 || told.problems.length > 0 || told.overview?.parked > 0;
    return {...peer, ...told, down, troubled, standing: standing(peer, told)};
  }).sort((a, b) => (b.parked > 0) - (a.parked > 0) || b.down - a.down || b.troubled - a.troubled || a.name.localeCompare(b.name, undefined, {numeric: true}));
}

/** A peer's state in a word or two. An idle channel says nothing of whether its member is up. */
function standing({state, failing, receivers}, {answered, unreached}) {
  if (fails(state)) return {word: sentence(state.toLowerCase()), tone: 'bad'};
  if (unreached !== undefined) return {word: 'Unreachable', tone: 'bad'};
  if (failing.length > 0) return {word: `${count(failing.length)} failing`, tone: 'bad'};
  if (state !== 'INACTIVE') return {word: sentence(state.toLowerCase()), tone: toneOf(state)};
  return answered || receivers.length > 0 ? {word: 'Up', tone: 'good'} : {word: 'Not in touch', tone: 'idle'};
}

/** What is parked here and on the other members. leavesOut says, unless it is blank, what the count lacks. */
export function parkedInAll() {
  const members = cluster.peers.filter(peer => peer.records.length > 0 && !peer.unanswered).map(({name}) => ({name, ...surveyOf(name).overview}));
  const uncounted = members.filter(member => member.parked === undefined).map(member => member.name);
  const elsewhere = sum(members, 'parked'), total = cluster.parked + elsewhere;
  const leavesOut = [
    cluster.partial && 'the channels that you may not see',
    uncounted.length > 0 && (survey.at ? few(uncounted) : 'the other members'),
  ].filter(Boolean).join(' and ');
  return {total, elsewhere, leavesOut, text: count(total) + (leavesOut && total > 0 ? '+' : '')};
}
