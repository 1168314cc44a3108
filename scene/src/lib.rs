//! Scenes, players and the tick of the mapbound MMO server framework.
