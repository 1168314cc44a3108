const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { files: [".ci/**/*.js", "tests/**/*.js"], languageOptions: { globals: globals.node } },
  { files: [".ci/**/*.js", "tests/bench/**/*.js"], languageOptions: { sourceType: "commonjs" } },
  { files: ["protocol/clients/rust/js/**/*.js"], languageOptions: { globals: globals["shared-node-browser"] } },
  { files: ["bin/web/**/*.js", "tests/interop/browser/**/*.js"], languageOptions: { globals: globals.browser } },
];
