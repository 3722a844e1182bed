// Makes a message's body readable.

import {size} from './format.js';

const dumpedBytes = 4096;
const deepestIndent = 20;

/** Gives the body as text, as one line, perhaps as it was sent, and with a note of what has been done to it. */
export function readBody(message) {
  const bytes = Uint8Array.from(atob(message.body), character => character.charCodeAt(0));
  const cut = shown => (shown < message.size ? `This is the first ${size(shown)}. siding get --browse gives all of it.` : '');
  if (message.structure) {
    const text = visible(message.structure);
    return {line: text, text: indent(text), note: `An AMQP value.${text.endsWith('…') ? ' It is cut short; siding get --browse gives all of it.' : ''}`};
  }
  const decoder = decoderFor(message, bytes);
  if (!decoder) return {line: '(binary)', text: dump(bytes), note: cut(Math.min(bytes.length, dumpedBytes))};
  const plain = decoder.decode(bytes, {stream: bytes.length < message.size}), text = visible(plain);
  const json = /^\s*[[{]/.test(plain) && (bytes.length < message.size ? /json/.test(message.type) : isJSON(plain));
  const foreign = decoder.encoding !== 'utf-8';
  return {
    line: text, text: json ? indent(text) : text, original: foreign ? dump(bytes) : json && text,
    note: [foreign && `Read as ${charsetOf(message) ?? 'ISO-8859-1, which is a guess'}.`, cut(bytes.length)].filter(Boolean).join(' '),
  };
}

const charsetOf = ({type}) => type.match(/charset="?(?!utf-?8)([\w.:-]+)/i)?.[1];

/** Is undefined for a body that is not text. */
function decoderFor(message, bytes) {
  const printable = byte => byte >= 0xa0 || byte >= 0x20 && byte < 0x7f || [9, 10, 13].includes(byte);
  const charset = charsetOf(message) ?? (message.text ? 'utf-8' : bytes.every(printable) && 'iso-8859-1');
  try {
    return charset ? new TextDecoder(charset, {ignoreBOM: true}) : undefined;
  } catch {
    return message.text ? new TextDecoder() : undefined; // the browser does not know that character set
  }
}

function isJSON(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Lays JSON out without reading its values, so that long numbers and repeated names stay as they were sent. */
function indent(json) {
  let depth = 0;
  const line = () => `\n${'  '.repeat(Math.min(Math.max(depth, 0), deepestIndent))}`;
  return json.replace(/"(?:[^"\\]|\\.)*"?|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/gs, token => {
    if (token === '{' || token === '[') depth++;
    if (token === '}' || token === ']') depth--;
    if (['{', '[', ','].includes(token)) return token + line();
    if (['}', ']'].includes(token)) return line() + token;
    return token === ':' ? ': ' : token.trim();
  });
}

/** Spells out the characters that would be unseen, or would reorder those around them. */
export const visible = text => text.replace(/(?!\r\n|[\t\n])[\p{Cc}\p{Bidi_Control}\uFEFF]/gu, character => `\\u${hex(character.codePointAt(0), 4)}`);

const hex = (n, digits) => n.toString(16).padStart(digits, '0');

function dump(bytes) {
  const lines = [];
  for (let at = 0; at < Math.min(bytes.length, dumpedBytes); at += 16) {
    const row = [...bytes.subarray(at, at + 16)];
    const letters = row.map(byte => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : '.'));
    lines.push(`${hex(at, 4)}  ${row.map(byte => hex(byte, 2)).join(' ').padEnd(47)}  ${letters.join('')}`);
  }
  return lines.join('\n');
}
