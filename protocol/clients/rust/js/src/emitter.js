/**
 * Typed events.
 * @template {Record<string, unknown[]>} Events The arguments of each event, by its name.
 */
export class Emitter {
  /** @type {Map<keyof Events, Function[]>} */
  #listeners = new Map();

  /**
   * Adds a listener, and returns a function that removes it.
   * @template {keyof Events} Name
   * @param {Name} name
   * @param {(...values: Events[Name]) => void} listener
   * @returns {() => void}
   */
  on(name, listener) {
    const current = () => this.#listeners.get(name) ?? [];
    this.#listeners.set(name, [...current(), listener]);
    return () =>
      void this.#listeners.set(
        name,
        current().filter((other) => other !== listener),
      );
  }

  /**
   * What a listener throws is reported as uncaught, and disturbs neither the others nor the caller.
   * @protected
   * @template {keyof Events} Name
   * @param {Name} name
   * @param {Events[Name]} values
   */
  emit(name, ...values) {
    for (const listener of this.#listeners.get(name) ?? []) {
      try {
        listener(...values);
      } catch (error) {
        queueMicrotask(() => {
          throw error;
        });
      }
    }
  }
}
