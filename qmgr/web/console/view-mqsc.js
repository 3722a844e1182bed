// The MQSC pane. Its transcript and history last as long as the login, and are never stored: a command may hold a password.

import {post, session} from './api.js';
import {h, patch} from './dom.js';
import {count, sentence} from './format.js';

const mostEntries = 200;
const longestSuggestion = 300;
const examples = ['DISPLAY HEALTH', 'DISPLAY CLUSQMGR(*) STATUS', 'DISPLAY XMITSTAT(*)', 'DISPLAY QSTATUS(*) WHERE(CURDEPTH GT 0)', 'HELP'];

const transcript = h('div.transcript', {role: 'log', tabindex: 0, 'aria-label': 'Replies'});
const past = [];

export function mqscView() {
  let recalled = past.length, draft = '', running = false;
  const choices = h('p.choices', {role: 'status'});
  const input = h('textarea.code', {
    rows: 1, spellcheck: 'false', autocapitalize: 'none', 'aria-label': 'MQSC command', 'aria-describedby': 'keys', 'data-first': true, 'data-start': true,
    onkeydown, oninput: () => type(input.value),
  });

  function type(text) {
    if (input.value !== text) input.value = text;
    input.rows = Math.min(10, text.split('\n').length);
    patch(choices);
  }

  function onkeydown(event) {
    const {value, selectionStart: caret} = input;
    if (event.isComposing || event.shiftKey || event.altKey) return;
    if (event.key === 'Enter' && event.repeat) event.preventDefault(); // it is still held from following a link
    else if (event.key === 'Enter' && !/[+-][ \t]*$/.test(value)) run();
    else if (event.key === 'Tab' && value.trim() && caret === value.length) complete();
    else if (event.key === 'Escape') runButton.focus();
    else if (event.key === 'ArrowUp' && !value.slice(0, caret).includes('\n') && recalled > 0) recall(-1);
    else if (event.key === 'ArrowDown' && !value.slice(caret).includes('\n') && recalled < past.length) recall(+1);
    else return;
    event.preventDefault();
  }

  function recall(step) {
    if (recalled === past.length) draft = input.value;
    recalled += step;
    type(past[recalled] ?? draft);
  }

  async function complete() {
    const before = input.value;
    try {
      const command = before.replace(/[+-][ \t]*\n/g, ' ').split('\n').at(-1);
      const {partial, shared, endings = [], total} = await post('complete', {text: command});
      if (input.value !== before) return;
      type(before + shared);
      if (total > 1) patch(choices, endings.map(ending => h('code', partial + ending)), total > endings.length && `and ${count(total - endings.length)} more`);
    } catch (error) {
      patch(choices, sentence(error.message));
    }
  }

  async function run() {
    const text = input.value;
    if (running || !text.trim()) return;
    if (past.at(-1) !== text) past.push(text);
    recalled = past.length;
    running = true;
    transcript.setAttribute('aria-busy', 'true');
    type('');
    const replies = await post('script', {text}).catch(error =>
      [{command: text, failed: true, report: sentence(error.message) + (error.status ? '' : ', so this may or may not have run.')}]);
    running = false;
    transcript.removeAttribute('aria-busy');
    const entries = replies.map(entry);
    transcript.append(...entries);
    // A long script keeps all of its replies, so that no failure in it goes unseen.
    while (transcript.children.length > Math.max(mostEntries, entries.length)) transcript.firstChild.remove();
    const failures = entries.filter(entry => entry.matches('.failed'));
    if (entries.length > 1) patch(choices, `${count(entries.length)} commands, of which ${count(failures.length)} failed.`);
    if (entries.length > 0) transcript.scrollTop = (failures[0] ?? entries[0]).offsetTop;
  }

  const runButton = h('button.primary', {onclick: run}, 'Run');
  const example = text => h('button', {onclick() { type(text); input.focus(); }}, h('code', text));
  return {
    title: 'MQSC',
    element: h('div.stack',
      h('div.heading', h('h1', 'MQSC'), h('span.actions', examples.map(example))),
      h('section.card.terminal', transcript, h('div.prompt', h('code', `${session.manager}>`), input, runButton), choices),
      h('p.quiet', {id: 'keys'}, 'Enter runs, and Shift+Enter starts another line. Tab completes, ↑ and ↓ recall, and Esc leaves the field. End a command with ? for its help.')),
    // A link may suggest a command, but only one that can be read at a glance, and only the user runs it.
    show({command = ''}) {
      if (command.length <= longestSuggestion && /^[!-~]+( [!-~]+)*$/.test(command)) type(command);
      transcript.scrollTop = transcript.scrollHeight;
    },
  };
}

const entry = ({command, report, notices = [], failed, cut}) => h(`div.entry.${failed ? 'failed' : ''}`,
  h('pre.typed', command, failed && h('span.pill.bad', 'Failed')),
  h('pre', report),
  notices.map(notice => h('p.note.warn', sentence(notice))),
  cut && h('p.note.warn', 'The report is cut short here. Narrow the command with a name or WHERE, or use siding mqsc.'));
