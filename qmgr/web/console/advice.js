// The queue manager's own account of why messages wait, and what to do about it.

import {session} from './api.js';
import {h, href} from './dom.js';
import {sentence} from './format.js';

/** A link that types a command into the MQSC pane. */
export const command = text => h('a.command', {href: href('mqsc', {command: text}), 'data-key': text, title: 'Type this into the MQSC pane'}, h('code', text));

/** The EXPLAIN and FIX of a record. A FIX is advice, and then "On QM: COMMAND;" for each command. */
export function diagnosis(lead, {explain, fix = ''}) {
  const [advice, ...parts] = fix.split(/(?:^|;? )On (\S+): /);
  const commands = parts.flatMap((manager, i) => {
    const text = parts[i + 1];
    return i % 2 ? [] : h('li', manager === session.manager ? command(text) : [`On ${manager}: `, h('code', text)]);
  });
  return h('div.note.warn', h('p', h('b', lead), ' ', sentence(explain)), advice && h('p', advice), commands.length > 0 && h('ul', commands));
}
