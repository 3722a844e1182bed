// Calls to the queue manager.

import {query} from './dom.js';

const rest = '../rest/v3';
const pollPatience = 15_000;

/** An answer other than success. Its status is 0 if none came. */
export class Failure extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const session = {manager: '', user: '', onEnded() {}};

async function call(method, path, body, signal) {
  let response, answer;
  try {
    response = await fetch(path, {
      method, signal, body: JSON.stringify(body),
      headers: {'Siding-Console': '1', 'ibm-mq-rest-csrf-token': '1', 'Content-Type': 'application/json'},
    });
    answer = response.status === 204 ? null : await response.json();
  } catch {
    throw new Failure(0, `${session.manager || 'The queue manager'} does not answer`);
  }
  if (response.ok) return answer;
  if (response.status === 401) session.onEnded();
  throw new Failure(response.status, answer.error[0].message.replace(/^SIDW\w+: /, ''));
}

export const get = (name, parameters = {}, signal = AbortSignal.timeout(pollPatience)) => call('GET', `api/${name}?${query(parameters)}`, undefined, signal);

export const post = (name, body) => call('POST', `api/${name}`, body);

export const logIn = (username, password) => call('POST', `${rest}/login`, {username, password});

export const logOut = () => call('DELETE', `${rest}/login`);

/** Runs a DISPLAY, whose name and values cannot become MQSC. It gives the records, and the text of a failure. */
export async function display(qualifier, name, {parameters = {}, show = []} = {}) {
  const {commandResponse: replies} = await call('POST', `${rest}/admin/action/qmgr/${encodeURIComponent(session.manager)}/mqsc`,
    {type: 'runCommandJSON', command: 'display', qualifier, name, parameters, responseParameters: show}, AbortSignal.timeout(pollPatience));
  return {
    records: replies.map(reply => reply.parameters).filter(Boolean),
    failure: replies.flatMap(reply => reply.message ?? []).join('\n'),
  };
}
