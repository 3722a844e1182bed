// The replies in the MQSC pane. Replies that need attention, and each script's summary, outlast the others.

import {h} from './dom.js';
import {count, plural, sentence} from './format.js';

// The replies that went well are folded away in a script of more commands than this.
const longestUnfolded = 20;
const mostFine = 2000;
const mostEntries = 10_000;

export const transcript = h('div.transcript', {role: 'log', tabindex: 0, 'aria-label': 'Replies'});

const isFine = ({failed, notices = [], cut}) => !failed && !cut && notices.length === 0;

const entry = (reply, numbered) => h(`div.entry.${reply.failed ? 'failed' : isFine(reply) ? 'fine' : ''}`,
  h('pre.typed', reply.command, reply.failed && h('span.pill.bad', numbered ? `Failed, on line ${count(reply.line)}` : 'Failed')),
  h('pre', reply.report),
  reply.notices?.map(notice => h('p.note.warn', sentence(notice))),
  reply.cut && h('p.note.warn', 'The report is cut short here. Narrow the command with a name or WHERE, or use siding mqsc.'));

export function addReplies({replies, endLine, unrun}) {
  const failures = replies.filter(reply => reply.failed).length, several = replies.length > 1;
  const folded = replies.length > longestUnfolded ? replies.filter(isFine) : [];
  add(h('div.run',
    (several || unrun > 0) && h(`p.note.summary.${failures > 0 ? 'bad' : unrun > 0 ? 'warn' : 'good'}`,
      `${plural(replies.length, 'command')}, of which ${count(failures)} failed.`,
      unrun > 0 && ` END on line ${count(endLine)} ended the script, so ${plural(unrun, 'more command')} did not run. What followed it is back in the field.`),
    replies.filter(reply => folded.length === 0 || !isFine(reply)).map(reply => entry(reply, several)),
    folded.length > 0 && h('details', h('summary', `${count(folded.length)} succeeded`), folded.map(reply => entry(reply)))));
}

/** Tells of a script that got no replies. It is not repeated here, since it may be long. */
export const addFailure = text => add(h('div.run', h('p.note.summary.bad', {role: 'alert'}, text)));

function add(run) {
  if (!run.hasChildNodes()) return;
  transcript.append(run);
  trim();
  transcript.scrollTop = (run.querySelector('.summary') ?? run).offsetTop;
}

function trim() {
  const length = selector => transcript.querySelectorAll(selector).length;
  while (length('.fine') > mostFine) {
    const run = transcript.querySelector('.fine').closest('.run');
    run.querySelectorAll('.fine, details').forEach(part => part.remove());
    if (run.hasChildNodes()) run.append(h('small', 'The replies of the commands that succeeded are no longer kept.'));
    else run.remove();
  }
  while (length('.entry, .summary') > mostEntries) transcript.firstChild.remove();
}
