// Finding the active instance of a replicated queue manager. Each instance has an address, and logins, of its own.

import {h} from './dom.js';
import {hasWork} from './view-mqsc.js';

const storedAs = 'siding-consoles';
const mark = '?failover';
const probePatience = 3000;

export const cameByFailover = location.search === mark;
if (cameByFailover) history.replaceState(null, '', location.pathname + location.hash);

/** Keeps the other instances' consoles, each {instance, url}, so that a bookmark of this one leads to the active one too. */
export const rememberConsoles = consoles => localStorage.setItem(storedAs, JSON.stringify(consoles));

async function probe(other) {
  const response = await fetch(`${other.url}api/active`, {signal: AbortSignal.timeout(probePatience)});
  if (await response.json() !== true) throw new Error('it is a replica');
  return other;
}

/** Goes to this view on the active instance, if that is another one and nothing would be lost. It returns what to tell the user. */
export async function followActive() {
  const others = JSON.parse(localStorage.getItem(storedAs)) ?? [];
  const active = await Promise.any(others.map(probe)).catch(() => null);
  const open = ({url}, text, search = '') => h('a', {href: url + search + location.hash, target: '_blank'}, text);
  if (!active) return others.length > 0 && ['No other instance answers as the active one. Their consoles: ', others.map((other, i) => [i > 0 && ', ', open(other, other.instance)]), '.'];
  if (!hasWork()) location.replace(active.url + mark + location.hash);
  return [`Instance ${active.instance} is now the active one. `, open(active, 'Open its console', mark), ' in a new tab; what is in the MQSC pane stays in this one.'];
}
