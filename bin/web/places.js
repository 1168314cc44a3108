// The demo's maps.

export const FIELD = 100_000;
export const DUNGEON = 100_001;
export const STEPPE = 100_004;

/** @type {Record<number, string | undefined>} */
const NAMES = { [FIELD]: "The Field", [DUNGEON]: "The Dungeon", 100_002: "The Arena", [STEPPE]: "The Steppe" };

/** @param {number} map */
export const placeName = (map) => NAMES[map] ?? `Plaza ${map}`;

/** @param {number} map */
export const hasGround = (map) => [FIELD, DUNGEON, STEPPE].includes(map);
