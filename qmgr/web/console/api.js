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

  /** Whether the queue manager may be gone from this address, rather than against the request. */
  get absent() {
    return this.status === 0 || this.status === 503;
  }
}

/** login is an object that stands for the current login, or null. onEnded is called when that is refused. */
export const session = {manager: '', user: '', login: null, onEnded() {}};

async function call(method, path, {body, signal = AbortSignal.timeout(pollPatience), headers} = {}) {
  const {login} = session;
  let response, answer;
  try {
    response = await fetch(path, {
      method, signal, body: JSON.stringify(body),
      headers: {'Siding-Console': '1', 'ibm-mq-rest-csrf-token': '1', 'Content-Type': 'application/json', ...headers},
    });
    answer = response.status === 204 ? null : await response.json();
  } catch {
    throw new Failure(0, `${session.manager || 'The queue manager'} does not answer`);
  }
  if (response.ok) return answer;
  if (response.status === 401 && login && login === session.login) session.onEnded();
  throw new Failure(response.status, answer.error[0].message.replace(/^SIDW\w+: /, ''));
}

/** A call gives up after pollPatience, unless it has a signal of its own, or null for none. */
export const get = (name, parameters = {}, signal) => call('GET', `api/${name}?${query(parameters)}`, {signal});

export const post = (name, body, signal) => call('POST', `api/${name}`, {body, signal});

export const logIn = (username, password) => call('POST', `${rest}/login`, {body: {username, password}});

export const logOut = () => call('DELETE', `${rest}/login`);

/** A get for a replica, which keeps no login. */
export function getAs(username, password, name) {
  const bytes = new TextEncoder().encode(`${username}:${password}`);
  return call('GET', `api/${name}`, {headers: {Authorization: `Basic ${btoa(String.fromCharCode(...bytes))}`}});
}

/** Runs a DISPLAY, whose name and values cannot become MQSC. It gives the records, and the text of a failure. */
export async function display(qualifier, name, {parameters = {}, show = [], signal} = {}) {
  const {commandResponse: replies} = await call('POST', `${rest}/admin/action/qmgr/${encodeURIComponent(session.manager)}/mqsc`,
    {body: {type: 'runCommandJSON', command: 'display', qualifier, name, parameters, responseParameters: show}, signal});
  return {
    records: replies.map(reply => reply.parameters).filter(Boolean),
    failure: replies.flatMap(reply => reply.message ?? []).join('\n'),
  };
}
