export declare class Transit {
    #private;
    ticket: number[];
    /**
     * Only the same scheme will do, so a session never falls from TLS to cleartext.
     * @param {string} from
     * @param {{ ticket: number[], addresses: string[] }} redirect
     */
    constructor(from: string, { ticket, addresses }: {
        ticket: number[];
        addresses: string[];
    });
    /** @returns {string | undefined} Where to dial next. */
    get url(): string | undefined;
    /**
     * Counts a failed attempt.
     * @returns {number | undefined} The pause before the next in milliseconds, if there is to be one.
     */
    retry(): number | undefined;
    /**
     * Says why the move has failed.
     * @param {string} [cause] That of the last attempt.
     */
    failure(cause?: string): string;
}
