// Run from the project's root. The packages are found through NODE_PATH.
const js = require("@eslint/js");
const globals = require("globals");

const strict = {
  eqeqeq: "error",
  "no-var": "error",
  "prefer-const": "error",
  "no-eval": "error",
  "no-new-func": "error",
};
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
  property,
  message: "A user's name must never become markup.",
}));

module.exports = [
  js.configs.recommended,
  { rules: strict },
  {
    files: ["**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: { "no-restricted-properties": ["error", ...markup] },
  },
  {
    files: ["**/*.cjs"],
    languageOptions: { sourceType: "commonjs", globals: { ...globals.node, ...globals.browser } },
  },
];
