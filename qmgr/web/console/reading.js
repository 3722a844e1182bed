// A part of a page that may be too dear to read at each tick, or would move while it is being read. It is stamped with its time.

import {h, patch, problem} from './dom.js';
import {clock, sentence} from './format.js';

// After a reading, it rests for this many times as long as that took.
const restFactor = 10;

export class Reading {
  stamp = h('span.stamp', {role: 'status'});
  #reading = new AbortController();
  #due = true;
  #latest; // {version}, as last heard
  #shown; // {version, at}
  #restUntil = 0;

  /** read(signal) gives the nodes for the element. */
  constructor(element, read) {
    Object.assign(this, {element, read});
  }

  /** Is told at each tick the version of what it shows, and reads again once that has changed. */
  follow(version) {
    this.#latest = {version};
    this.#readIf(version !== this.#shown?.version);
  }

  /** Stands for follow where nothing tells of a change. */
  poll() {
    this.#latest = {version: 'any'};
    this.#readIf(true);
  }

  /** It leaves the element alone while the user is looking into it. */
  #readIf(outdated) {
    const inUse = this.element.matches(':hover, :focus-within, :has(details[open])');
    if (this.#due || outdated && !inUse && performance.now() >= this.#restUntil) this.#readNow();
    else this.#showStamp();
  }

  /** Reads now, or as soon as the version is known. */
  again() {
    this.#due = true;
    this.element.ariaBusy = 'true';
    if (this.#latest) this.#readNow();
  }

  close() {
    this.#reading.abort();
  }

  async #readNow() {
    this.close();
    const {signal} = this.#reading = new AbortController();
    const shown = {version: this.#latest.version, at: new Date()}, began = performance.now();
    [this.#due, this.#restUntil] = [false, Infinity];
    const content = await this.read(signal).catch(error => {
      if (error.status === undefined) reportError(error);
      if (error.absent || error.status === 401) shown.version = null; // so that it is tried again
      return problem(sentence(error.message));
    });
    if (signal.aborted) return;
    this.#restUntil = performance.now() + restFactor * (performance.now() - began);
    this.#shown = shown;
    this.element.ariaBusy = null;
    const key = this.element.contains(document.activeElement) && document.activeElement.dataset.key;
    this.element.replaceChildren(...h('div', null, content).childNodes);
    if (key) this.element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({preventScroll: true});
    this.#showStamp();
  }

  #showStamp() {
    if (!this.#shown) return;
    const {version, at} = this.#shown;
    patch(this.stamp, version === this.#latest.version ? h('small', `As of ${clock(at)}`) : h('span.pill.warn', `Changed since ${clock(at)}`));
  }
}
