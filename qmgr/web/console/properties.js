// Reads the properties of a supposed message, written as in a selector: region = 'eu' AND total = 500, or region=eu, total=500.

const property = /^([^\s,;:='"<>!]+)(?::(int|float|bool))?\s*=\s*(?:'((?:[^']|'')*)'|"([^"]*)"|([^\s,;='"]+))(?:\s*[,;]\s*|\s+(?:AND\s+)?|$)/i;
const spellings = {int: /^[+-]?(0|[1-9]\d*)$/, float: /^[+-]?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i, bool: /^(true|false)$/i};
// A selector reads these from the message's header, whatever properties it has.
const header = /^(JMS(Priority|DeliveryMode|Timestamp|Expiration|MessageID|CorrelationID|Type|XGroupID|XGroupSeq|XUserID)|AMQ(Priority|Durable|Timestamp|Expiration|UserID|GroupID|Size|Address))$/;

/** Gives {properties}, each {name, type, value}, or else {mistake}. A value with no quotes is a number or a boolean if it is spelt like one. */
export function readProperties(text) {
  const properties = [];
  for (let rest = text.trim(); rest;) {
    const [all, name, stated, single, double, bare] = rest.match(property) ?? [];
    if (!all) return {mistake: `The properties cannot be read from “${rest}”. Write each as name=value, and put a value that has spaces in quotes.`};
    const value = bare ?? double ?? single.replaceAll("''", "'");
    const type = stated?.toLowerCase() ?? Object.keys(spellings).find(type => bare && spellings[type].test(bare)) ?? 'text';
    if (properties.some(other => other.name === name)) return {mistake: `The property ${name} is given twice.`};
    if (header.test(name)) return {mistake: `${name} is a header, not a property. Only a priority and a group can be supposed, in their own fields.`};
    if (value.includes(',')) return {mistake: `The value of ${name} has a comma, which DISPLAY ROUTE cannot be given.`};
    properties.push({name, type, value: type === 'bool' ? value.toLowerCase() : value});
    rest = rest.slice(all.length);
  }
  return {properties};
}

/** A property as readProperties reads it back. */
export function asTyped({name, type, value}) {
  if (type === 'text') return `${name} = '${value.replaceAll("'", "''")}'`;
  const implied = Object.keys(spellings).find(type => spellings[type].test(value)) === type;
  return `${name}${implied ? '' : `:${type}`} = ${value}`;
}

/** A property as PROPS takes it. */
export const asOption = ({name, type, value}) => `${name}${type === 'text' ? '' : `:${type}`}=${value}`;
