// The MQSC pane's history. No text that has been typed is dropped to make room for other text.

export class Recall {
  #past = [];
  #at = 0; // the length of the past, unless one of its entries is shown
  #draft = '';

  /** Keeps a text, and any draft that waited behind it, and returns to an empty draft. */
  keep(text) {
    for (const kept of [this.#at < this.#past.length ? this.#draft : '', text]) {
      if (kept.trim() && this.#past.at(-1) !== kept) this.#past.push(kept);
    }
    [this.#at, this.#draft] = [this.#past.length, ''];
  }

  /** Gives the text one step before or after the one that is shown, or undefined if there is none. */
  step(shown, by) {
    // An entry that has been edited is the newest text.
    if (this.#at < this.#past.length && shown !== this.#past[this.#at]) this.keep('');
    const to = this.#at + by;
    if (to < 0 || to > this.#past.length) return undefined;
    if (this.#at === this.#past.length) this.#draft = shown;
    this.#at = to;
    return this.#past[to] ?? this.#draft;
  }
}
