// Reads queues, and remembers the figures of those seen lately.

import {get} from './api.js';
import {History} from './chart.js';

const mostRemembered = 500;
const histories = new Map();

/** One page of queues, each with its history. A rate that is not known is undefined. */
export async function readQueues(parameters) {
  const page = await get('queues', parameters);
  for (const queue of page.queues) {
    // What passes through a transmission queue is counted by its channels.
    if (!page.rated || queue.transmission) queue.in = queue.out = undefined;
    queue.history = histories.get(queue.name) ?? new History();
    queue.history.add(page.at / 1000, {depth: queue.depth, in: queue.in, out: queue.out});
    histories.delete(queue.name);
    histories.set(queue.name, queue.history);
    if (histories.size > mostRemembered) histories.delete(histories.keys().next().value);
  }
  return page;
}

export const nearlyFull = queue => queue.depth > 0 && queue.depth >= 0.8 * queue.maxDepth;
