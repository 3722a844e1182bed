// The latest events, as DISPLAY EVENT has them, and which types are not being recorded.

import {display} from './api.js';
import {empty, h, link, table} from './dom.js';
import {moment, sentence} from './format.js';
import {command} from './advice.js';
import {cluster} from './cluster.js';
import {Reading} from './reading.js';

const types = {CONFIG: 'Changes', COMMAND: 'Commands', QMGR: 'Refusals', CHANNEL: 'Channels', PERFM: 'Depth and parking'};
// Each switch of the queue manager, with the type that it gives and a value that turns it on.
const switches = [
  ['configev', 'CONFIG', 'ENABLED'], ['cmdev', 'COMMAND', 'NODISPLAY'], ['authorev', 'QMGR', 'ENABLED'],
  ['chlev', 'CHANNEL', 'ENABLED'], ['perfmev', 'PERFM', 'ENABLED'], ['parkev', 'PERFM', 'ENABLED'],
];

export function eventsView() {
  let shown = {};
  const choices = h('span.switch.last');
  const reading = new Reading(h('section.card'), async () => {
    const [{records}, {records: [manager]}] = await Promise.all([display('event', '*', {show: ['all']}), display('qmgr', '', {show: switches.map(([name]) => name)})]);
    const wanted = type => !shown.type || type === shown.type;
    return draw(records.filter(event => wanted(event.type)), switches.filter(([name, type]) => wanted(type) && manager?.[name] === 'DISABLED'));
  });
  return {
    title: 'Events',
    element: h('div.stack', h('div.heading', h('h1', 'Events'), reading.stamp, choices), reading.element),
    close: () => reading.close(),
    show(parameters) {
      if (!choices.hasChildNodes()) choices.append(link('All', 'events'), ...Object.entries(types).map(([type, title]) => link(title, 'events', {type})));
      for (const choice of choices.children) choice.ariaCurrent = choice.textContent === (types[parameters.type] ?? 'All') ? 'true' : null;
      shown = parameters;
      reading.again();
    },
    refresh: () => reading.poll(),
  };
}

const draw = (events, off) => [
  off.length > 0 && h('p.note', 'Some events are not being recorded. To turn them on: ', command(`ALTER QMGR ${off.map(([name, , on]) => `${name.toUpperCase()}(${on})`).join(' ')}`)),
  events.length === 0 ? empty(`There has been no such event since the start${cluster.admin ? '' : ' that you may see'}.`) : h('div.events', table([
    {title: 'What happened', cell: event => sentence(event.explain)},
    {title: 'Event', cell: event => `${event.reasonnm} (${event.reason})`},
    {title: 'User', cell: event => event.userid || '–'},
    {title: 'When', number: true, cell: event => moment(1000 * event.epoch)},
  ], events)),
  !cluster.admin && empty('This leaves out the event queues that you may not browse.'),
];
