// Reads queues, and remembers the figures of those seen lately.

import {get, post} from './api.js';
import {History} from './chart.js';

const mostRemembered = 500;
const histories = new Map();

/** Gives a queue its history. A rate that is not known becomes undefined. */
function remember(queue, {at, rated}) {
  // What passes through a transmission queue is counted by its channels.
  if (!rated || queue.transmission) queue.in = queue.out = undefined;
  queue.history = histories.get(queue.name) ?? new History();
  queue.history.add(at / 1000, {depth: queue.depth, in: queue.in, out: queue.out});
  histories.delete(queue.name);
  histories.set(queue.name, queue.history);
  if (histories.size > mostRemembered) histories.delete(histories.keys().next().value);
  return queue;
}

const rememberAll = page => ({...page, queues: page.queues.map(queue => remember(queue, page))});

export const readQueues = parameters => get('queues', parameters).then(rememberAll);

export const readQueue = name => get('queue', {name}).then(queue => remember(queue, queue));

/** A page with the same rows in the same order, and fresh figures. A queue that is no longer there is {name, gone}. */
export async function readAgain(page) {
  const {queues} = rememberAll(await post('queues', page.queues.map(queue => queue.name)));
  return {...page, queues: page.queues.map(({name}) => queues.find(queue => queue.name === name) ?? {name, gone: true})};
}

export const nearlyFull = queue => queue.depth > 0 && queue.depth >= 0.8 * queue.maxDepth;
