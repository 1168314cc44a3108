//! Derives the encoding of mapbound's typed messages.
