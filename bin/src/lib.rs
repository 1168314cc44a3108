//! The mapbound command and its demo game.
