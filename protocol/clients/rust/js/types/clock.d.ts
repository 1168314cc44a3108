/** The round trip and the server's clock, from the quickest of the last pings: the others waited for a tick. */
export declare class Clock {
    #private;
    /** @type {{ roundTrip: number, offset: number } | undefined} */
    best: {
        roundTrip: number;
        offset: number;
    } | undefined;
    /**
     * @param {number} sent
     * @param {number} serverTime
     * @param {number} now
     */
    handlePong(sent: number, serverTime: number, now: number): void;
}
