// The clock that refreshes the page, and the word on how fresh the page is. It says Live only while every refresh succeeds in time.

import {session} from './api.js';
import {byId, patch} from './dom.js';
import {clock, sentence} from './format.js';
import {followActive} from './failover.js';

const tickMilliseconds = 2000;

let refresh, nextTick;
let paused = false, running = false;
let lastHeard = null;
let trouble = null; // {word, text, elsewhere}

export function startPulse(work) {
  refresh = work;
  byId('pause').onclick = () => {
    paused = !paused;
    show();
    tick();
  };
  document.onvisibilitychange = tick;
  show();
  tick();
}

async function tick() {
  clearTimeout(nextTick);
  if (running || paused || !session.login) return;
  running = true;
  // This comes two ticks after the last answer, long before a request gives up.
  const late = setTimeout(() => trouble ?? setTrouble('Stale', `${session.manager} is slow to answer`, true), tickMilliseconds);
  if (await report(refresh())) [lastHeard, trouble] = [new Date(), null];
  clearTimeout(late);
  show();
  running = false;
  nextTick = setTimeout(tick, tickMilliseconds);
}

/** Says so when work fails, and greys what is left on the page, so that old figures cannot pass for live ones. */
export async function report(work) {
  try {
    await work;
    return true;
  } catch (error) {
    if (error.status === undefined) reportError(error);
    if (error.status !== 401) setTrouble(error.absent ? 'Offline' : 'Stale', sentence(error.message), error.absent);
    return false;
  }
}

async function setTrouble(word, text, mayHaveMoved) {
  trouble = {word, text, elsewhere: trouble?.elsewhere};
  show();
  const elsewhere = mayHaveMoved && await followActive();
  if (trouble) trouble.elsewhere = elsewhere;
  show();
}

function show() {
  const since = lastHeard ? ` These figures are from ${clock(lastHeard)}. ` : ' ';
  patch(byId('trouble'), trouble && [`${trouble.text}.${since}`, trouble.elsewhere]);
  byId('view').classList.toggle('stale', Boolean(trouble));
  const [text, tone] = paused ? [`Paused${lastHeard ? ` at ${clock(lastHeard)}` : ''}`, 'warn'] : trouble ? [trouble.word, 'bad'] : ['Live', 'good'];
  byId('pause').className = `live ${tone}`;
  byId('pause').title = paused ? 'Resume updates' : 'Pause updates';
  patch(byId('pause'), text);
}
