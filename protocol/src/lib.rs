//! Frames, the codec and typed messages of the mapbound MMO server framework.
