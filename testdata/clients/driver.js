// Drives rhea for the client stories. Each line of input is a JSON request, and is
// answered by a line of JSON. cmd/siding/clients_test.go describes the requests.
const { randomUUID } = require('node:crypto');
const { readFileSync } = require('node:fs');
const { createInterface } = require('node:readline');
const { isDeepStrictEqual } = require('node:util');
const rhea = require('rhea');

const connections = new Map();
const links = new Map();
const everyType = [null, true, -8, 2 ** 40, 0.25, new Date(1700000000000), Buffer.from([0, 255]), 'größe', { key: [1, 2] }];

// first waits for any of the events, and returns its name and context.
function first(emitter, ...names) {
  return new Promise((resolve) => {
    const listeners = names.map((name) => [name, (context) => {
      listeners.forEach((pair) => emitter.removeListener(...pair));
      resolve([name, context]);
    }]);
    listeners.forEach((pair) => emitter.on(...pair));
  });
}

function failure(error) {
  return new Error(`${error?.condition}: ${error?.description ?? error?.message}`);
}

// flush returns once the queue manager has read all that was sent: it answers frames in order.
async function flush(connection) {
  await new Promise(setImmediate);
  const session = connection.create_session();
  session.begin();
  await first(session, 'session_open');
  session.close();
  await first(session, 'session_close');
}

function terminus(r) {
  return { address: r.address, dynamic: 'dynamic' in r, capabilities: r.capabilities?.split(',') };
}

async function attached(name, link, role, end) {
  link.on(`${role}_error`, () => {});
  await first(link, `${role}_open`);
  // A refusal is an attach with no terminus, and then a detach.
  await flush(link.connection);
  if (link.error) throw failure(link.error);
  links.set(name, link);
  return link[end].address;
}

const verbs = {
  async connect(name, r) {
    const options = { host: '127.0.0.1', port: Number(r.port), reconnect: false, username: r.user, password: r.password };
    if (r.ca) Object.assign(options, { transport: 'tls', servername: '', ca: [readFileSync(r.ca)] });
    if (r.cert) Object.assign(options, { cert: readFileSync(r.cert), key: readFileSync(r.key), enable_sasl_external: true });
    else options.username ??= 'anonymous';
    const container = rhea.create_container({ id: r.container ?? randomUUID() });
    container.on('error', () => {}).on('disconnected', () => {});
    const connection = container.connect(options);
    const [event, context] = await first(connection, 'connection_open', 'connection_error', 'disconnected');
    if (event !== 'connection_open') throw failure(context.error);
    connections.set(name, connection);
  },

  async disconnect(name) {
    connections.get(name).close();
    await first(connections.get(name), 'connection_close');
  },

  sender(name, r) {
    return attached(name, connections.get(r.on).open_sender({ name, target: terminus(r) }), 'sender', 'target');
  },

  receiver(name, r) {
    const source = terminus(r);
    if (r.selector) source.filter = rhea.filter.selector(r.selector);
    if ('browse' in r) source.distribution_mode = 'copy';
    if ('durable' in r) Object.assign(source, { durable: 2, expiry_policy: 'never' });
    const options = { name: r.name ?? name, source, credit_window: 0, autoaccept: false };
    return attached(name, connections.get(r.on).open_receiver(options), 'receiver', 'source');
  },

  async close(name) {
    const link = links.get(name);
    link.close();
    await first(link, 'sender_close', 'receiver_close');
    if (link.error) throw failure(link.error);
  },

  async send(name, r) {
    const link = links.get(name);
    link.send({
      body: 'typed' in r ? everyType : r.body, durable: true, priority: Number(r.priority ?? 4), ttl: r.ttl && Number(r.ttl),
      to: r.to, reply_to: r.reply, group_id: r.group,
      application_properties: r.colour && { colour: r.colour },
      message_annotations: r.delay && { 'x-opt-delivery-delay': Number(r.delay) },
    });
    const [event, context] = await Promise.race([first(link, 'accepted', 'rejected', 'sender_close'), first(link.connection, 'connection_error')]);
    if (event === 'connection_error') throw failure(context.error);
    if (event !== 'accepted') throw failure(link.error ?? context.delivery.remote_state.error);
  },

  async receive(name, r) {
    const link = links.get(name);
    link.drain = 'now' in r;
    link.add_credit(Number(r.credit ?? 1));
    const [event, { message, delivery }] = await first(link, 'message', 'receiver_close', ...('now' in r ? ['receiver_drained'] : []));
    if (event === 'receiver_close') throw failure(link.error);
    if (event === 'receiver_drained') return 'empty';
    ({
      accept: () => delivery.accept(),
      release: () => delivery.release(),
      reject: () => delivery.reject(),
      fail: () => delivery.modified({ delivery_failed: true }),
      elsewhere: () => delivery.modified({ undeliverable_here: true }),
      hold: () => {},
    })[r.outcome ?? 'accept']();
    await flush(link.connection);
    const body = isDeepStrictEqual(message.body, everyType) ? 'typed' : message.body.content ?? message.body;
    return `${body} count=${message.delivery_count} priority=${message.priority} group=${message.group_id ?? ''} reply=${message.reply_to ?? ''}`;
  },
};

(async () => {
  for await (const line of createInterface({ input: process.stdin })) {
    const request = JSON.parse(line);
    const answer = await verbs[request.Verb](request.Name, request.With).then(
      (text) => ({ Text: text ?? '' }),
      (error) => ({ Error: error.message }));
    console.log(JSON.stringify(answer));
  }
  process.exit();
})();
