// The queue manager's own account of why messages wait, and what to do about it.

import {session} from './api.js';
import {h, href} from './dom.js';
import {count, sentence} from './format.js';

/** A link that types a command into the MQSC pane. */
export const command = text => h('a.command', {href: href('mqsc', {command: text}), 'data-key': text, title: 'Type this into the MQSC pane'}, h('code', text));

/** An explanation with its advice and its commands, each {manager, text}. Only this queue manager's can be typed here. */
export function diagnosis(lead, {explanation, advice, commands = [], moreCommands}, tone = 'warn') {
  const item = ({manager, text}) => h('li', manager === session.manager ? command(text) : [`On ${manager}: `, h('code', text)]);
  return h(`div.note.${tone}`, h('p', h('b', lead), ' ', sentence(explanation)), advice && h('p', advice),
    commands.length > 0 && h('ul', commands.map(item), moreCommands > 0 && h('li', `And ${count(moreCommands)} more, which siding doctor --json lists.`)));
}

/** Reads the EXPLAIN and FIX of a record. A FIX is advice, and then "On QM: COMMAND;" for each command. */
export function diagnosisOf({explain, fix = ''}) {
  const [advice, ...parts] = fix.split(/(?:^|;? )On (\S+): /);
  return {explanation: explain, advice, commands: parts.flatMap((manager, i) => (i % 2 ? [] : {manager, text: parts[i + 1]}))};
}

export const finding = found => (found.acknowledged
  ? diagnosis('Acknowledged.', {explanation: found.explanation, advice: found.reason}, 'idle')
  : diagnosis(`${sentence(found.severity.toLowerCase())} on ${found.manager}.`, found, found.severity === 'PROBLEM' ? 'bad' : 'warn'));
