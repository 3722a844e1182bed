// The first view: the map, one member's details, what waits to be sent, and the doctor's findings.

import {card, empty, h, heldOrder, patch, tile} from './dom.js';
import {age, clock, count, few, plural, rate, sentence} from './format.js';
import {finding} from './advice.js';
import {Chart} from './chart.js';
import {cluster, isParked, parkedInAll, surveyedPeers} from './cluster.js';
import {laneKey, laneTable, lingers} from './lanes.js';
import {arrange, drawMap} from './map.js';
import {instancesCard, memberDetails} from './member.js';
import {askMembers, kindOf, survey} from './survey.js';

export function clusterView() {
  const [figures, map, lists] = [h('div'), h('section.card'), h('div.stack')];
  const side = h('section.card.side', {'aria-label': 'Member'});
  const [asked, found] = [h('span.quiet.last', {role: 'status'}), h('div.stack.findings')];
  const askAgain = h('button', {onclick: () => askMembers(true)}, 'Ask again');
  const charts = [
    new Chart('Channel traffic', [{figure: 'sent', label: 'Sent', colour: 'accent'}, {figure: 'received', label: 'Received', colour: 'good'}], rate),
    new Chart('Messages parked here', [{figure: 'parked', label: 'Parked', colour: 'wagon'}], count),
  ];
  const [peerOrder, laneOrder] = [heldOrder(map, peer => peer.name), heldOrder(lists, laneKey)];
  let shownMember;
  return {
    title: 'Cluster',
    element: h('div.stack', h('h1.unseen', 'Cluster'), figures,
      h('div.with-side', map, side, h('div.stack', lists,
        h('section.card', h('div.heading', h('h2', 'Findings'), asked, askAgain), found),
        h('div.pair', charts.map(chart => chart.element))))),
    close: () => charts.forEach(chart => chart.close()),
    refresh({member}) {
      const {self} = cluster;
      if (!self) return;
      const peers = surveyedPeers(), {own, rest} = arrange(peers), lanes = laneOrder(cluster.lanes.filter(lingers));
      const chosen = [self, ...peers].find(peer => peer.name === member) ?? (self.failing.length === 0 && peers[0]?.troubled ? peers[0] : self);
      const placed = peerOrder([...own, ...rest]), tracks = map.matches(':hover') ? map.querySelectorAll('.lines .station').length : own.length;
      patch(figures, tiles(peers));
      patch(map, h('h2', `Seen from ${self.name}`), drawMap({own: placed.slice(0, tracks), rest: placed.slice(tracks)}, chosen),
        cluster.partial && empty('This leaves out the members and channels that you have no DSP right on.'));
      patch(side, memberDetails(chosen));
      patch(lists, lanes.length > 0 && card('Waiting to be sent', laneTable(lanes)), instancesCard(peers));
      patch(asked, survey.at && `${few([self.name, ...Object.keys(survey.answered)])}, as of ${clock(survey.at)}`);
      patch(found, findings());
      askAgain.hidden = !cluster.admin;
      askAgain.ariaDisabled = survey.asking ? 'true' : null;
      charts.forEach(chart => chart.show(cluster.history));
      if (member && member !== shownMember) side.scrollIntoView({block: 'nearest'});
      shownMember = member;
    },
  };
}

function tiles(peers) {
  const {sent, received} = cluster.history.points.at(-1);
  return h('div.tiles', parkedTile(), membersTile(peers),
    tile('Sent', rate(sent), cluster.partial ? 'on the channels that you may see' : 'to other queue managers'),
    tile('Received', rate(received), cluster.partial ? 'on the channels that you may see' : 'from other queue managers'));
}

function parkedTile() {
  const {total, elsewhere, leavesOut, text} = parkedInAll();
  const oldest = Math.max(0, ...cluster.lanes.filter(isParked).map(lane => lane.msgage || 0));
  const notes = [
    cluster.parked > 0 && `${elsewhere > 0 ? `${count(cluster.parked)} here, ` : ''}the oldest for ${age(oldest)}`,
    elsewhere > 0 && `${count(elsewhere)} on other members`,
    leavesOut && `a partial count, without ${leavesOut}`,
  ];
  return tile('Parked', text, notes.filter(Boolean).join('; ') || 'nothing is held up', total > 0 ? 'warn' : '');
}

function membersTile(peers) {
  const down = peers.filter(peer => peer.down).length, unknown = peers.filter(peer => peer.standing.tone === 'idle').length;
  const failing = cluster.failing.length, problems = survey.problems;
  const notes = [
    down > 0 && `${count(down)} out of reach`,
    failing > 0 && `${plural(failing, 'channel')} failing`,
    problems > 0 && `${plural(problems, 'problem')} found`,
    unknown > 0 && `${count(unknown)} not in touch`,
    cluster.partial && 'as far as you may see',
  ];
  return tile('Queue managers', count(peers.length + 1), notes.filter(Boolean).join('; ') || 'no channel here is failing', down + failing + problems > 0 ? 'bad' : '');
}

function findings() {
  if (!cluster.admin) return empty('Only an admin may ask the members for their state and findings, as with siding doctor.');
  const {at, failure, problems, warnings, acknowledged} = survey;
  const of = kind => survey.findings.filter(found => kindOf(found) === kind).map(finding);
  const unlisted = problems + warnings + acknowledged - survey.findings.length;
  return [
    h('p.problem', {role: 'alert'}, failure && `The members could not be asked: ${failure}.`),
    h('div.stack', of('PROBLEM'), problems === 0 && empty(at ? `No problem was found${acknowledged > 0 ? ' that has not been acknowledged' : ''}.` : 'Asking the members…')),
    warnings > 0 && h('details', h('summary', sentence(plural(warnings, 'warning'))), h('div.stack', of('WARNING'))),
    acknowledged > 0 && h('details', h('summary', `${count(acknowledged)} acknowledged`), h('div.stack', of('ACKNOWLEDGED'))),
    unlisted > 0 && empty(`And ${count(unlisted)} more, which siding doctor lists.`),
  ];
}
