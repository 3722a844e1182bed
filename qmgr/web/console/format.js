// Figures and states, in words.

import {h} from './dom.js';

export const count = n => Number(n).toLocaleString();

export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;

export const rate = n => (n == null ? '–' : `${n.toLocaleString(undefined, {maximumFractionDigits: n < 10 ? 1 : 0})}/s`);

export function age(seconds) {
  if (typeof seconds !== 'number') return '–';
  const [size, unit] = [[86400, 'd'], [3600, 'h'], [60, 'min']].find(([size]) => seconds >= 2 * size) ?? [1, 's'];
  return `${Math.floor(seconds / size)} ${unit}`;
}

export function size(bytes) {
  const [scale, unit] = [[1 << 20, 'MiB'], [1 << 10, 'KiB']].find(([scale]) => bytes >= scale) ?? [1, 'B'];
  return `${(bytes / scale).toLocaleString(undefined, {maximumFractionDigits: 1})} ${unit}`;
}

export const clock = time => new Date(time).toLocaleTimeString();

export const moment = time => time && new Date(time).toLocaleString();

/** Joins names as "A, B and C", and past a few only counts the rest. */
export const few = names => new Intl.ListFormat('en-GB').format(names.length > 4 ? [...names.slice(0, 3), `${count(names.length - 3)} more`] : names);

export const sentence = text => text && text[0].toUpperCase() + text.slice(1);

/** A name as MQSC must be given it. */
export const quoted = name => (/^[A-Z0-9._]+$/.test(name) ? name : `'${name.replaceAll("'", "''")}'`);

const tones = {RUNNING: 'good', BINDING: 'idle', INACTIVE: 'idle', RETRYING: 'bad', STOPPED: 'bad'};

export const toneOf = state => tones[state] ?? 'idle';

export const statePill = state => state && h(`span.pill.${toneOf(state)}`, sentence(state.toLowerCase()));

const reasons = {
  SENDING: 'sending', RANK: 'held by rank', BOUND: 'bound to it', NOCONSUMER: 'no consumer', FULL: 'destination full',
  STOPPED: 'channel stopped', UNREACHABLE: 'unreachable', REFUSED: 'refused', INDOUBT: 'in doubt', UNRESOLVED: 'to be resolved',
  REMOVED: 'member removed', NOCHANNEL: 'no channel', SELECTOR: 'no selector matches',
};

/** The WHY of DISPLAY XMITSTAT. */
export const reason = why => reasons[why] ?? why.toLowerCase();
