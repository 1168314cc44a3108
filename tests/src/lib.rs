//! Black-box and interop tests.
