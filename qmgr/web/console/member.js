// One member's details, and the instances of those that are replicated.

import {session} from './api.js';
import {card, facts, h, table} from './dom.js';
import {clock, count, quoted, sentence, size, statePill} from './format.js';
import {diagnosis, finding} from './advice.js';
import {cluster} from './cluster.js';
import {whyParked} from './lanes.js';
import {survey} from './survey.js';

const mostNotes = 3;

export function memberDetails(peer) {
  const own = peer === cluster.self;
  const distinct = attribute => [...new Set(peer.records.map(record => record[attribute]))].filter(value => value !== '').join(', ');
  const errors = new Set([...peer.senders, ...peer.receivers, ...peer.records].map(record => record.lasterr).filter(Boolean));
  for (const channel of peer.failing) errors.delete(channel.lasterr);
  const channel = (direction, c) => [direction, [c.channel, ' ', statePill(c.status), c.nextrty && h('small.description', `next try at ${c.nextrty}`)]];
  return [
    h('h2', peer.label),
    peer.causes.slice(0, mostNotes).map(whyParked),
    peer.failing.map(whyFailing),
    [...errors].map(error => h('p.note.bad', sentence(error))),
    !own && ownAccount(peer),
    facts([
      ['Cluster', distinct('cluster')], ['Address', distinct('conname') || peer.senders[0]?.conname], ['Description', distinct('descr')],
      ['Receiver', own && distinct('channel')],
      ['Rank', distinct('clwlrank')], ['Priority', distinct('clwlprty')], ['Weight', distinct('clwlwght')],
      ['Parked there', peer.overview && count(peer.overview.parked)], ['Answered at', peer.answered && clock(survey.at)],
      ...peer.senders.map(c => channel('Out', c)), ...peer.receivers.map(c => channel('In', c)),
    ]),
  ];
}

const whyFailing = ({channel, status, lasterr = ''}) => diagnosis(`${channel} is ${status.toLowerCase()}.`, {
  explanation: lasterr,
  commands: [{manager: session.manager, text: `${status === 'RETRYING' ? 'PING' : 'START'} CHANNEL(${quoted(channel)})`}],
}, 'bad');

/** What the survey found of a peer, or why nothing is known of it. */
function ownAccount({name, unreached, answered, overview, problems, standing, failing}) {
  if (unreached !== undefined) return failing.length === 0 && diagnosis(`${name} could not be reached at ${clock(survey.at)}.`, {explanation: unreached}, 'bad');
  if (standing.tone === 'idle' && !cluster.admin) return h('p.note', `No channel runs to ${name}, so it may be up or down. Only an admin’s console asks it.`);
  return [
    problems.slice(0, mostNotes).map(finding),
    answered && !overview && h('p.note', `${name} does not say how much is parked there: it is of an older release, or keeps that from ${session.manager}.`),
  ];
}

/** A card of the instances of this queue manager and of the peers, if any is replicated. */
export function instancesCard(peers) {
  const of = (member, instances) => instances?.map(instance => ({...instance, member})) ?? [];
  const others = peers.flatMap(peer => of(peer.name, peer.overview?.instances));
  const all = [...of(session.manager, cluster.instances), ...others];
  const lag = ({role, inSync, lagBytes}) => (role === 'Active' ? '–' : role === 'Unknown' && !inSync && !lagBytes ? 'not known' : size(lagBytes));
  return all.length > 0 && card('Instances', h('div.instances', table([
    {title: 'Instance', cell: ({member, name}) => [h('b', name), ` of ${member}`]},
    {title: 'Role', cell: ({role}) => h(`span.pill.${{Active: 'good', Replica: 'here'}[role] ?? 'bad'}`, role)},
    {title: 'State', cell: ({inSync, condition}) => (inSync ? 'In sync' : h('span.pill.warn', condition === 'Normal' ? 'Behind' : condition))},
    {title: 'Lags by', number: true, cell: lag},
  ], all)), others.length > 0 && h('small', `Other members’ instances are as they were at ${clock(survey.at)}.`));
}
