// The MQSC pane. Its text, transcript and history last as long as the page, and are never stored: a command may hold a password.

import {post, session} from './api.js';
import {h, patch} from './dom.js';
import {count, sentence} from './format.js';
import {Recall} from './recall.js';
import {addFailure, addReplies, transcript} from './transcript.js';

const longestSuggestion = 700;
const examples = ['DISPLAY HEALTH', 'DISPLAY CLUSQMGR(*) STATUS', 'DISPLAY XMITSTAT(*)', 'DISPLAY QSTATUS(*) WHERE(CURDEPTH GT 0)', 'HELP'];

const recall = new Recall();
const choices = h('p.choices', {role: 'status'});
const input = h('textarea.code', {
  rows: 1, spellcheck: 'false', autocapitalize: 'none', 'aria-label': 'MQSC command', 'aria-describedby': 'keys', 'data-first': true, 'data-start': true,
  onkeydown, oninput: () => type(input.value),
});
const runButton = h('button.primary', {onclick: run}, 'Run');
let running = false;

/** Whether leaving the page would lose something. */
export const hasWork = () => running || input.value.trim() !== '' || transcript.hasChildNodes();

// The browser asks before it drops a script.
addEventListener('beforeunload', event => session.user && input.value.trim().includes('\n') && event.preventDefault());

function type(text) {
  if (input.value !== text) input.value = text;
  input.rows = Math.min(10, text.split('\n').length);
  patch(choices);
}

/** Types a text in place of the user's, which goes into the history. */
function replace(text) {
  const displaced = input.value.trim() !== '' && input.value !== text;
  if (displaced) recall.keep(input.value);
  type(text);
  if (displaced) patch(choices, 'What was here is kept: ↑ recalls it.');
}

function onkeydown(event) {
  const {value, selectionStart: caret} = input;
  if (event.isComposing || event.shiftKey || event.altKey) return;
  if (event.key === 'Enter' && event.repeat) event.preventDefault(); // it is still held from following a link
  else if (event.key === 'Enter' && !/[+-][ \t]*$/.test(value)) run();
  else if (event.key === 'Tab' && value.trim() && caret === value.length) complete();
  else if (event.key === 'Escape') runButton.focus();
  else if (event.key === 'ArrowUp' && !value.slice(0, caret).includes('\n')) type(recall.step(value, -1) ?? value);
  else if (event.key === 'ArrowDown' && !value.slice(caret).includes('\n')) type(recall.step(value, +1) ?? value);
  else return;
  event.preventDefault();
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
  recall.keep(text);
  running = true;
  transcript.ariaBusy = 'true';
  type('');
  try {
    const script = await post('script', {text}, null);
    // The field is filled first, since it takes its room from the transcript.
    if (script.unrun > 0) replace(text.split('\n').slice(script.endLine).join('\n'));
    addReplies(script);
  } catch (error) {
    if (error.status) replace(text);
    addFailure(error.status ? `Nothing ran: ${error.message}.` : `${error.message}, so this may or may not have run. ↑ recalls it.`);
  }
  running = false;
  transcript.ariaBusy = null;
}

export function mqscView() {
  const example = text => h('button', {onclick() { replace(text); input.focus(); }}, h('code', text));
  return {
    title: 'MQSC',
    element: h('div.stack',
      h('div.heading', h('h1', 'MQSC'), h('span.actions', examples.map(example))),
      h('section.card.terminal', transcript, h('div.prompt', h('code', `${session.manager}>`), input, runButton), choices),
      h('p.quiet', {id: 'keys'}, 'Enter runs, and Shift+Enter starts another line. Tab completes, ↑ and ↓ recall, and Esc leaves the field. End a command with ? for its help.')),
    // A link may suggest a command, but only one whose every character shows, and only the user runs it.
    show({command}) {
      transcript.scrollTop = transcript.scrollHeight;
      if (!command) return;
      if (command.length <= longestSuggestion && /^[!-~]+( [!-~]+)*$/.test(command)) replace(command);
      else patch(choices, 'The link’s command was not typed, since it is not one short line of plain text.');
    },
  };
}
