// The messages that wait on transmission queues, by destination.

import {empty, h, link, table} from './dom.js';
import {age, count, plural, reason, sentence} from './format.js';
import {command, diagnosis, diagnosisOf} from './advice.js';
import {isParked} from './cluster.js';

const queues = lane => (lane.folded ? plural(lane.folded, 'other queue') : lane.queue);

/** A healthy lane holds a message for a moment, and would make a table flicker. */
export const lingers = lane => isParked(lane) || lane.msgage > 1;

export const laneKey = lane => JSON.stringify([lane.xmitstat, lane.rqmname, queues(lane)]);

export const whyParked = lane => diagnosis(`${plural(lane.curdepth, 'message')} for ${queues(lane)}.`, diagnosisOf(lane));

export const laneTable = lanes => [
  table([
    {title: 'For', cell: lane => h('b', queues(lane), lane.rqmname && ` on ${lane.rqmname}`)},
    {title: 'Why', cell: lane => h(`span.pill.${isParked(lane) ? 'warn' : 'good'}`, {title: lane.explain}, sentence(reason(lane.why)))},
    {title: 'Messages', number: true, cell: lane => count(lane.curdepth)},
    {title: 'Bound', number: true, cell: lane => count(lane.bound)},
    {title: 'In doubt', number: true, cell: lane => count(lane.indoubt + (lane.unresolv || 0))},
    {title: 'Oldest', number: true, cell: lane => age(lane.msgage)},
    {title: 'Look at', cell: lane => h('span.links', !lane.folded && link('Route', 'route', {address: lane.queue}), link('Messages', 'queue', {name: lane.xmitq}))},
  ], lanes),
  lanes.some(lane => lane.folded) && empty('Each queue is listed by ', command('DISPLAY XMITSTAT(*)')),
];
