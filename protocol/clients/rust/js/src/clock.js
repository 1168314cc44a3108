const SAMPLES = 8;

/** The round trip and the server's clock, from the quickest of the last pings: the others waited for a tick. */
export class Clock {
  /** @type {{ roundTrip: number, offset: number }[]} */
  #samples = [];
  /** @type {{ roundTrip: number, offset: number } | undefined} */
  best;

  /**
   * @param {number} sent
   * @param {number} serverTime
   * @param {number} now
   */
  handlePong(sent, serverTime, now) {
    const roundTrip = now - sent;
    this.#samples = [...this.#samples.slice(1 - SAMPLES), { roundTrip, offset: serverTime + roundTrip / 2 - now }];
    this.best = this.#samples.reduce((best, sample) => (sample.roundTrip < best.roundTrip ? sample : best));
  }
}
