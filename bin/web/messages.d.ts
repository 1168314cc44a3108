// Generated from the game's Rust declarations by its `bindings` command. Do not edit.

import type { Codec as $Codec } from "./mapbound/index.js";

/** A square of [`Chart::SIDE`] tiles a side. */
export type Chart = {
  /** The columns and rows of the whole map. */
  size: [number, number];
  /** As in [`Request::Look`]. */
  block: [number, number];
  /**
   * Row by row: 0 grass, 1 flowers, 2 road or 3 floor, which can be walked on; or 4 wall, 5 tree or 6 water.
   * Beyond the map's edge is wall.
   */
  tiles: Uint8Array;
  /** The index in `tiles` of each portal tile, and the map that it leads to. */
  portals: [number, number][];
};

/** A square of [`Chart::SIDE`] tiles a side. */
export const Chart: $Codec<Chart>;

/** Why a request was turned down, or why the connection is about to close. */
export type Reply$Refused = {
  type: "Refused";
  value: string;
};

/** The player has entered a map. */
export type Reply$Welcome = {
  type: "Welcome";
  /** The player's number, which lasts for the session. */
  number: number;
  /** The map entered. */
  map: number;
};

/** Someone on the map spoke. */
export type Reply$Said = {
  type: "Said";
  /** The speaker's number. */
  from: number;
  /** The speaker's bytes, unchanged. */
  text: Uint8Array;
};

/** Someone on the map emoted. A client that is falling behind may miss it. */
export type Reply$Emoted = {
  type: "Emoted";
  /** The sender's number. */
  from: number;
  /** The sender's bytes, unchanged. */
  text: Uint8Array;
};

/** Someone spoke to this player alone. */
export type Reply$Whispered = {
  type: "Whispered";
  /** The speaker's name. */
  from: string;
  /** The speaker's bytes, unchanged. */
  text: Uint8Array;
};

/** The player's balance. */
export type Reply$Gold = {
  type: "Gold";
  value: bigint;
};

/**
 * For the client's [`Mirror`](mapbound::protocol::view::Mirror). An entity's fields are its kind (a `byte`: 0 for
 * a player, 1 for an NPC) and its name (`utf`).
 */
export type Reply$View = {
  type: "View";
  value: Uint8Array;
};

/** The shard is full, and the login waits. */
export type Reply$Queued = {
  type: "Queued";
  /** Its place in the queue, counted from 1. */
  place: number;
};

/** A block of the ground. */
export type Reply$Chart = {
  type: "Chart";
  value: Chart;
};

/** A player on this map. */
export type Reply$Named = {
  type: "Named";
  /** Its number. */
  number: number;
  /** Its name. */
  name: string;
};

/** What the server sends. */
export type Reply = Reply$Refused | Reply$Welcome | Reply$Said | Reply$Emoted | Reply$Whispered | Reply$Gold | Reply$View | Reply$Queued | Reply$Chart | Reply$Named;

/** What the server sends. */
export const Reply: $Codec<Reply>;

/** Asks to enter a map. The answer is [`Reply::Welcome`], or [`Reply::Refused`] and then a close. */
export type Request$Login = {
  type: "Login";
  /** The first map. */
  map: number;
  /** 1 to 32 code points, none of them a control character. */
  name: string;
  /** `None` logs in a guest. A password registers the name on first use. */
  password: string | null;
};

/** Sends [`Reply::Said`] to everyone on the map, the sender too. */
export type Request$Say = {
  type: "Say";
  value: Uint8Array;
};

/** Sends [`Reply::Emoted`] to everyone on the map, the sender too. */
export type Request$Emote = {
  type: "Emote";
  value: Uint8Array;
};

/** Asks to move. The answer is [`Reply::Welcome`] from the new map, or [`Reply::Refused`] and the player stays. */
export type Request$Travel = {
  type: "Travel";
  /** Where to go. */
  map: number;
};

/**
 * Sends [`Reply::Whispered`] to one player on any map. The answer, if they are not online, is
 * [`Reply::Refused`].
 */
export type Request$Whisper = {
  type: "Whisper";
  /** Their name. */
  to: string;
  /** Any bytes. */
  text: Uint8Array;
};

/**
 * Gives gold to another registered name: as a trade on the same map, and otherwise by mail. The answer is
 * [`Reply::Gold`] once the gift is on disk, or [`Reply::Refused`].
 */
export type Request$Give = {
  type: "Give";
  /** Their name. */
  to: string;
  /** From 1 to the giver's balance. */
  amount: bigint;
};

/** Collects the mail. The answer is [`Reply::Gold`]. */
export type Request$Purse = {
  type: "Purse";
};

/** Sends [`Reply::Said`] to everyone on the map except the sender. */
export type Request$Announce = {
  type: "Announce";
  value: Uint8Array;
};

/**
 * Joins the matchmaking queue. The answer, once there is a partner, is [`Reply::Welcome`] from an arena; or
 * else [`Reply::Refused`].
 */
export type Request$Match = {
  type: "Match";
};

/** Leaves the queue, which ends the [`Match`](Self::Match) with [`Reply::Refused`], unless it is too late. */
export type Request$Unmatch = {
  type: "Unmatch";
};

/**
 * Walks in a straight line, on a map that has ground. The server refuses a step that is too long or blocked by
 * leaving the player where it is.
 */
export type Request$Move = {
  type: "Move";
  /** The client's number for this input, which comes back in its view. */
  number: number;
  /** Where to. */
  to: [number, number];
};

/** Appears on the open ground, once for each visit. Until then the player sees nothing there, and is not seen. */
export type Request$Appear = {
  type: "Appear";
  /** Where. */
  at: [number, number];
};

/** Asks to be sent no more than this, for the rest of the session. */
export type Request$Rate = {
  type: "Rate";
  /** 0 is the shard's default. */
  bytes_per_sec: number;
};

/** Like [`Login`](Self::Login), with a signed token. A new character is named by its `name` claim, or else its `sub`. */
export type Request$Token = {
  type: "Token";
  /** The first map. */
  map: number;
  /** A JWT. */
  token: string;
};

/**
 * Asks what a block of the ground is like. The answer, on a map that has ground, is [`Reply::Chart`]. In the
 * dungeon a player neither sees nor is seen until it has looked.
 */
export type Request$Look = {
  type: "Look";
  /** Its column and row, counted in blocks. */
  block: [number, number];
};

/** Asks who has a number. The answer, on a map that has ground and that player, is [`Reply::Named`]. */
export type Request$Who = {
  type: "Who";
  /** As in [`Reply::Said`]. */
  number: number;
};

/** What a client sends. */
export type Request = Request$Login | Request$Say | Request$Emote | Request$Travel | Request$Whisper | Request$Give | Request$Purse | Request$Announce | Request$Match | Request$Unmatch | Request$Move | Request$Appear | Request$Rate | Request$Token | Request$Look | Request$Who;

/** What a client sends. */
export const Request: $Codec<Request>;
