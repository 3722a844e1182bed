// A queue's dead letters by reason and destination, each with the command that would put them again.

import {display} from './api.js';
import {empty, h, link, problem, table} from './dom.js';
import {count, quoted} from './format.js';
import {command} from './advice.js';
import {Reading} from './reading.js';

const mostRows = 50;

const literal = text => `'${text.replaceAll("'", "''")}'`;

export function deadLetters(queue) {
  const reading = new Reading(h('div'), async signal => {
    const {records, failure} = await display('deadmsg', queue, {show: ['all'], signal});
    return failure ? problem(failure) : draw(queue, records.filter(record => record.msgs > 0));
  });
  const element = h('section.card.dead', {hidden: true}, h('div.heading', h('h2', 'Dead letters'), reading.stamp), reading.element);
  return {
    element,
    close: () => reading.close(),
    follow(version, any) {
      element.hidden = !any;
      if (any) reading.follow(version);
    },
  };
}

function draw(queue, rows) {
  const selector = row => `JMS_SIDING_DeadReason = ${literal(row.reasonnm)} AND _AMQ_ORIG_QUEUE = ${literal(row.destq)}`;
  const time = (date, clock) => `${date} ${clock.replaceAll('.', ':')}`;
  return [
    table([
      {title: 'Was for', cell: row => h('b', link(`${row.destq}@${row.destqmgr}`, 'route', {address: `${row.destq}@${row.destqmgr}`}))},
      {title: 'Reason', cell: row => h('span.pill.bad', `${row.reasonnm} (${row.reason})`)},
      {title: 'Messages', number: true, cell: row => link(count(row.msgs), 'queue', {name: queue, selector: selector(row)})},
      {title: 'Latest', number: true, cell: row => time(row.lastda, row.lastti)},
      {title: 'Once that is mended', cell: row => command(`REPLAY QLOCAL(${quoted(queue)}) REASON(${row.reason}) DESTQ(${literal(`${row.destq}@${row.destqmgr}`)})`)},
    ], rows.slice(0, mostRows)),
    rows.length > mostRows && empty(`And ${count(rows.length - mostRows)} more, which siding dlq lists.`),
    h('small', 'A replay puts each where it was going, or with TO(address) elsewhere. One that is refused stays here.'),
  ];
}
